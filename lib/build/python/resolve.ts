// Which packages a project needs. uv answers in the format of pylock.toml (PEP 751), once for every platform.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, posix, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fieldsOf, type JsonObject, listOf, stringOf } from '../../../containers/shared/json.js';
import { readLock } from '../../product/lock.js';
import type { Product } from '../../product/product.js';
import { type PythonProject, parseToml, projectFoldersFrom, readPyproject } from '../../product/python.js';
import { memoized, withScratch } from '../../util/cache.js';
import { UsageError } from '../../util/errors.js';
import { hashOf } from '../../util/hash.js';
import { readTextFile } from '../../util/text-file.js';
import { explain, findInterpreter, uv, writeFile } from './tools.js';

export interface Resolution {
  /** Entries of a pylock.toml. They name their index, so they must not enter an image. */
  readonly packages: readonly JsonObject[];
  /** The folders of the seller's own packages: the project, and its path and workspace dependencies. */
  readonly folders: readonly string[];
  /** The version of each package, as a constraint, where no uv.lock holds them. */
  readonly pins?: readonly string[];
  /** Of packages that no file fixes. */
  readonly warnings: readonly string[];
  readonly watched: readonly string[];
}

const MAX_REQUIREMENTS_SIZE = 2 ** 24;

/** With the versions of uv.lock, or else of hireable.lock. */
export function resolvePackages(product: Product, project: PythonProject, entry: string): Promise<Resolution> {
  const pins = readLock(product).python ?? [];
  return memoized(hashOf(['python packages', project, entry, pins]), async () => {
    const value = await resolveWith(pins, product, project, entry);
    return { value, paths: value.watched, outputs: [] };
  });
}

/** `locked` are constraints. */
export async function resolveWith(locked: readonly string[], product: Product, project: PythonProject, entry: string) {
  const { dir: cwd, version } = project;
  const above = projectFoldersFrom(cwd, product.dir);
  const lockDir = lockFolderOf(cwd, above);
  const format = ['--format', 'pylock.toml', '--python', (await findInterpreter(version)).command];
  const inputs = lockDir ? [] : inputsOf(cwd, entry);
  const text = await withScratch(async (scratch) => {
    if (lockDir) {
      const only = ['--package', String(readPyproject(cwd).project.name), '--no-default-groups'];
      return uv(['export', '--locked', ...only, ...format], { cwd: lockDir }).catch(explainStaleLock);
    }
    if (inputs.length === 0) return '';
    const constraints = join(scratch, 'hireable.lock.txt');
    writeFile(constraints, locked.join('\n'));
    const args = ['pip', 'compile', ...inputs, '-c', constraints, '--universal', '--python-version', version];
    const hint = locked.length > 0 ? ' If they have changed, run `hireable lock`.' : '';
    return uv([...args, ...format], { cwd, input: inputs.includes('-') ? '-e .' : '' }).catch(
      explain(`The requirements in ${cwd} cannot be resolved for Python ${version}.${hint}`),
    );
  });

  const all = listOf(withAbsolutePaths(parseToml('uv', text).packages, lockDir ?? cwd)).map(fieldsOf);
  const packages = all.filter(({ directory }) => !directory);
  const folders = all.flatMap(({ directory }) => (directory ? realpathSync(String(fieldsOf(directory).path)) : []));
  const lists = requirementFiles(join(cwd, 'requirements.txt'));
  const manifests = [...above, ...folders].flatMap((dir) =>
    ['pyproject.toml', 'uv.lock', 'uv.toml', 'setup.py', 'setup.cfg'].map((name) => join(dir, name)),
  );
  const files = packages.flatMap(({ archive, sdist, wheels }) =>
    [archive, sdist, ...listOf(wheels)].flatMap(localFile),
  );
  const watched = [...manifests, ...lists, ...files, ...inputs.filter(isAbsolute)];
  if (lockDir) return { packages, folders, warnings: [], watched };

  const indexed = packages.filter(({ sdist, wheels }) => sdist || wheels) as Record<string, string>[];
  const texts = [...lists, join(cwd, 'pyproject.toml')].filter(existsSync).map(readRequirements);
  const stated = texts.map((text) => text.replace(/(^|\s)#.*/g, '$1'));
  const exact = [...stated, ...locked].join('\n').matchAll(/([\w.-]+)\s*(?:\[[^\]]*\]\s*)?==(?!\s*[\w.]*\*)/g);
  const fixed = new Set([...exact].map(([, name = '']) => normalizeName(name)));
  const unpinned = [...new Set(indexed.map(({ name = '' }) => name))].filter((name) => !fixed.has(name));
  const moving = packages.filter((each) => mayMove(each, stated.join())).map(({ name }) => String(name));
  return {
    packages: packages.map(withStatedHashes(stated.join('\n'))),
    folders,
    pins: indexed.map(({ name, version, marker }) => `${name}==${version}${marker ? ` ; ${marker}` : ''}`),
    warnings: [
      ...unfixed('version', unpinned, 'Run `hireable lock` or `uv lock`, and commit the result.'),
      ...unfixed('commit', moving, 'Name a commit in its URL, or run `uv lock`: hireable.lock holds no URL.'),
    ],
    watched,
  };
}

/** Keeps the files that a requirement's `--hash` options allow. uv passes over those here, and checks the index's as it installs. */
function withStatedHashes(stated: string) {
  const lines = [...stated.replace(/\\\r?\n/g, ' ').matchAll(/^ *([\w.-]+).*--hash[= ]+sha256:.*/gm)];
  return (entry: JsonObject): JsonObject => {
    const { sdist, wheels, ...rest } = entry;
    const allowed = lines.filter(([, name = '']) => normalizeName(name) === entry.name).join();
    if (!allowed || !(sdist || wheels)) return entry;
    const hashOfFile = (file: unknown) => stringOf(fieldsOf(fieldsOf(file).hashes).sha256);
    const isAllowed = (file: unknown) => allowed.includes(`sha256:${hashOfFile(file) ?? 'none'}`);
    const files = [sdist, ...listOf(wheels)];
    // An index need not give hashes.
    if (!files.some(hashOfFile)) return entry;
    if (!files.some(isAllowed))
      throw new UsageError(
        `No file of ${String(entry.name)} ${String(entry.version)} has a hash that its requirement lists.`,
      );
    return { ...rest, wheels: listOf(wheels).filter(isAllowed), ...(isAllowed(sdist) && { sdist }) };
  };
}

/** Whether it comes from a branch or a tag, or from an archive that is known by no version, commit or hash. */
function mayMove({ vcs, archive, version }: JsonObject, stated: string): boolean {
  const { 'commit-id': commit, 'requested-revision': revision } = fieldsOf(vcs);
  if (typeof commit === 'string')
    return !/^[\da-f]{7,}$/.test(String(revision)) || !commit.startsWith(String(revision));
  const { url, hashes } = fieldsOf(archive);
  if (typeof url !== 'string' || url.startsWith('file:') || /[\da-f]{40}/.test(url)) return false;
  return !posix.basename(url).includes(String(version)) && !stated.includes(String(fieldsOf(hashes).sha256));
}

function unfixed(what: string, names: readonly string[], fix: string): string[] {
  const some = names.slice(0, 3).join(', ') + (names.length > 3 ? ' and others' : '');
  return some ? [`No file fixes the ${what} of ${some}, so another machine may build another image. ${fix}`] : [];
}

/** As PyPI compares names. */
export function normalizeName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}

/** The project's own folder, or that of a workspace whose lock has it as a member. */
function lockFolderOf(dir: string, above: readonly string[]): string | undefined {
  const { name } = readPyproject(dir).project;
  const found = above.find((folder) => existsSync(join(folder, 'uv.lock')));
  if (typeof name !== 'string' || !found) return undefined;
  if (found === dir) return found;
  const file = join(found, 'uv.lock');
  const { members } = fieldsOf(parseToml(file, readTextFile(file, 2 ** 28)).manifest);
  return listOf(members).includes(normalizeName(name)) ? found : undefined;
}

/** What `uv pip compile` reads. `-` stands for the project as a package. */
function inputsOf(dir: string, entry: string): string[] {
  const { project, isPackage } = readPyproject(dir);
  return [
    isPackage ? '-' : project.dependencies ? 'pyproject.toml' : [],
    existsSync(join(dir, 'requirements.txt')) ? 'requirements.txt' : [],
    isAbsolute(entry) && /^# \/\/\/ script\s*$/m.test(readRequirements(entry)) ? entry : [],
  ].flat();
}

/** A file of requirements, and those that it names. */
function requirementFiles(file: string, seen = new Set<string>()): string[] {
  const text = existsSync(file) && !seen.has(file) ? readRequirements(file) : '';
  seen.add(file);
  for (const [, path = ''] of text.matchAll(/^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)/gm))
    requirementFiles(resolve(dirname(file), path), seen);
  return [...seen];
}

function readRequirements(file: string): string {
  return readTextFile(file, MAX_REQUIREMENTS_SIZE);
}

/** A file on this machine may change while its version does not. */
function localFile(distribution: unknown): string[] {
  const { path, url } = fieldsOf(distribution);
  if (typeof path === 'string') return [path];
  return String(url).startsWith('file:') ? [fileURLToPath(String(url))] : [];
}

/** Also drops the times, which JSON would turn into text. */
function withAbsolutePaths(packages: unknown, dir: string): unknown {
  return JSON.parse(JSON.stringify(packages ?? []), (key, value) =>
    key === 'path' ? resolve(dir, value) : key === 'upload-time' ? undefined : value,
  );
}

function explainStaleLock(error: Error): never {
  if (!error.message.includes('needs to be updated')) return explain('uv cannot read uv.lock.')(error);
  throw new UsageError('uv.lock does not match pyproject.toml. Run `uv lock`, and commit the result.');
}
