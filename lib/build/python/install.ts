// Installs packages with uv, and takes out whatever tells of this machine.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { stringify } from 'smol-toml';
import { PYTHON_PATHS } from '../../../containers/shared/python.js';
import { packLayer } from '../../oci/layer.js';
import { APP_DIR } from '../../oci/settings.js';
import { withScratch } from '../../util/cache.js';
import { HireableError } from '../../util/errors.js';
import { hashOf } from '../../util/hash.js';
import type { ShippedPackage } from '../built-app.js';
import { copyFiles, filesBelow, isSecret, listFiles } from '../files.js';
import { cachedPart, type Part } from '../part.js';
import { compileBytecode } from './bytecode.js';
import { normalizeName, type Resolution } from './resolve.js';
import { explain, type Interpreter, uv, writeFile } from './tools.js';

/** The glibc of Amazon Linux 2023, which is older than that of any official Python image. */
const PLATFORM = 'aarch64-manylinux_2_34';

/** What comes from an index: for arm64 in a layer, and in the same versions for this machine in a folder. */
export function packPackages(python: Interpreter, { packages }: Resolution, cwd: string): Promise<Part> {
  return cachedPart(hashOf(['python layer', python, packages]), (tree) =>
    withScratch(async (scratch) => {
      const [lock, forImage] = [join(scratch, 'pylock.toml'), join(scratch, 'image')];
      const forHost = join(tree, PYTHON_PATHS.packages);
      writeFile(lock, stringify({ 'lock-version': '1.0', 'created-by': 'hireable', packages }));
      const wanted = ['-r', lock, '--python-version', python.version];
      const forArm = ['--python-platform', PLATFORM, '--link-mode', 'hardlink'];
      await install(python, forImage, [...wanted, ...forArm], { cwd }).catch(explainNoWheel);
      assertPortable(forImage, /-(any|.*manylinux\w+)$/);
      const ofImage = installedFiles(forImage);
      const [bytecode] = await Promise.all([
        compileBytecode(python, forImage, ofImage, posix.join(APP_DIR, PYTHON_PATHS.packages)),
        install(python, forHost, wanted, { cwd }).catch(
          explain('The packages cannot be installed for this machine, where the app is checked.'),
        ),
      ]);
      const filesOf = (paths: readonly string[], prefix = '') =>
        new Map(paths.map((path) => [posix.join(prefix, path), join(forImage, path)]));
      const layer = await packLayer('dependencies', filesOf([...ofImage, ...bytecode], PYTHON_PATHS.packages));
      const shared = bytecode.filter((path) => existsSync(join(forHost, dirname(dirname(path)))));
      copyFiles(filesOf(shared), forHost, renameSync);
      const treeId = [layer.diffId, process.platform, process.arch];
      return { layer, treeId, packages: distributionsIn(forImage).map(describe), warnings: [], paths: [] };
    }),
  );
}

/**
 * uv links the seller's own environments to its cache, so an edit there changes it. What is kept is therefore a copy, and
 * a changed cache is passed by. Where `args` ask for hard links, change a file only with `writeFile`.
 */
export async function install(python: Interpreter, target: string, args: string[], options: Parameters<typeof uv>[1]) {
  const fixed = ['--no-deps', '--no-installer-metadata', '--no-compile-bytecode'];
  const command = ['pip', 'install', '--python', python.command, '--target', target, ...fixed, ...args];
  const copying = { ...options, env: { ...options.env, UV_LINK_MODE: 'copy' } };
  await uv(command, copying);
  if (hasEditedCode(target)) {
    rmSync(target, { recursive: true });
    await uv([...command, '--no-cache'], copying);
  }
  const bin = join(target, 'bin');
  for (const file of existsSync(bin) ? filesBelow(bin).values() : []) {
    // A long path makes a shebang of three lines.
    const shebang = /^#!(\/bin\/sh\n'''exec'.*\n' '''|.*python.*)\n/;
    rewrite(file, (text) => text.replace(shebang, `#!/usr/bin/env python${python.version}\n`));
  }
  for (const info of distributionsIn(target)) {
    // A dependency's URL may hold a password, or a path of this machine.
    rewrite(join(info, 'METADATA'), (text) => text.replace(/^(Requires-Dist:[^@;\n]+?) *@ *\S+?(?=;?\s)/gm, '$1'));
    rewrite(join(info, 'RECORD'), (text) => text.replace(/^(bin\/[^,]+|[^/,]+(?:\.pth|\/METADATA)),.*/gm, '$1,,'));
  }
  rmSync(join(target, '.lock'), { force: true });
}

/** Whether a module is not as its wheel's RECORD has it. Two wheels may hold the same path. */
function hasEditedCode(dir: string): boolean {
  const records = distributionsIn(dir).map((info) => read(join(info, 'RECORD')));
  const rows = [...records.join('\n').matchAll(/^([^,\n]+\.py),sha256=([\w-]{43})(?![\w-])/gm)];
  const published = new Set(rows.map(([row]) => row));
  const sha256 = (path: string) =>
    createHash('sha256')
      .update(readFileSync(join(dir, path)))
      .digest('base64url');
  return rows.some(([, path = '']) => existsSync(join(dir, path)) && !published.has(`${path},sha256=${sha256(path)}`));
}

/** Those that ship. A package's test keys are no secret of the seller's, yet Marketplace's scan would find them. */
export function installedFiles(dir: string): string[] {
  return listFiles(dir, (entry) => entry.path.endsWith('__pycache__/') || isSecret(dir, entry, true)).files;
}

/** Throws if a wheel in `dir` has no tag that fits `allowed`, as one that was compiled on this machine has not. */
export function assertPortable(dir: string, allowed: RegExp): void {
  const isPortable = (info: string) => headersOf(join(info, 'WHEEL'), 'Tag').some((tag) => allowed.test(tag));
  const native = distributionsIn(dir).find((info) => !isPortable(info));
  if (native) throw new HireableError(noWheel(describe(native).name));
}

/** By name, the `MODULE:FUNCTION` of each command that the packages in `dir` have. */
export function commandsIn(dir: string): Map<string, string> {
  const files = distributionsIn(dir).map((info) => join(info, 'entry_points.txt'));
  const sections = files
    .filter(existsSync)
    .map((file) => /\[console_scripts\](.*?)(^\[|$(?!.))/ms.exec(read(file))?.[1]);
  const lines = sections.join('\n').matchAll(/^\s*(\S+?)\s*=\s*([\w.]+\s*:\s*[\w.]+)/gm);
  return new Map([...lines].map(([, name = '', target = '']) => [name, target]));
}

function distributionsIn(dir: string): string[] {
  const names = readdirSync(dir).filter((name) => name.endsWith('.dist-info'));
  return names.sort().map((name) => join(dir, name));
}

function describe(info: string): ShippedPackage {
  const values = (name: string) => headersOf(join(info, 'METADATA'), name);
  const classified = values('Classifier').flatMap((text) => /^License :: (?:.* :: )?(.*)/.exec(text)?.[1] ?? []);
  // `License` may hold the licence's whole text.
  const named = values('License').filter((text) => text.length < 40 && text !== 'UNKNOWN');
  const [[name = ''], [version = '']] = [values('Name'), values('Version')];
  const [license] = [...values('License-Expression'), ...classified, ...named];
  return { ecosystem: 'pypi', name: normalizeName(name), version, license, shipped: 'installed' };
}

function headersOf(file: string, name: string): string[] {
  const [head = ''] = read(file).split(/\r?\n\r?\n/, 1);
  return [...head.matchAll(new RegExp(`^${name}: *(.+)`, 'gim'))].map(([, value = '']) => value.trim());
}

function read(file: string): string {
  return readFileSync(file, 'utf8');
}

/** Latin-1 keeps every byte as it is. */
function rewrite(file: string, change: (text: string) => string): void {
  writeFile(file, Buffer.from(change(readFileSync(file, 'latin1')), 'latin1'));
}

function explainNoWheel(error: Error): never {
  const isNative = /not compatible with|doesn't have a source distribution|build backend returned an error/;
  const name = isNative.test(error.message) && /`([\w.-]+)/.exec(error.message)?.[1];
  // `pip freeze` on Windows lists such packages as pywin32, which `mcp` needs only there.
  if (name && /only has wheels for the following platforms: (`(win|macosx)\w+`(, )?)+(;|$)/m.test(error.message)) {
    throw new HireableError(
      `${name} is not made for Linux. Take it out of your requirements, or add \`; sys_platform != "linux"\` to its line.`,
    );
  }
  return explain(name ? noWheel(name) : 'The packages cannot be installed for linux/arm64.')(error);
}

function noWheel(name: string): string {
  return (
    `${name} has no wheel for linux/arm64, and does not build as pure Python. ` +
    'Use a version that has one, or compile it in a Dockerfile and set `source: { dockerfile: ./Dockerfile }`.'
  );
}
