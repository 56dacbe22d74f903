import { existsSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, sep } from 'node:path';
import { createGzip } from 'node:zlib';
import { packTar } from 'modern-tar/fs';
import { join as commandLine } from 'shlex';
import { glob } from 'tinyglobby';
import { fieldsOf } from '../../containers/shared/json.js';
import { splitSpecifier } from '../build/node/packages.js';
import type { Product } from '../product/product.js';
import { streamAtomically } from '../util/atomic.js';
import { parseJsonText } from '../util/json-file.js';
import { builtFile } from '../util/paths.js';
import { readTextFile } from '../util/text-file.js';

type Section = Record<string, string>;

export interface PackageFile {
  name?: string;
  version?: string;
  description?: string;
  bin?: string | Section;
  main?: string;
  scripts?: Section;
  dependencies?: Section;
  devDependencies?: Section;
}

const ownPackage: PackageFile & { files: string[] } = createRequire(import.meta.url)('hireable/package.json');

export function readPackageFile(dir: string): { content: PackageFile; indent: string } | undefined {
  const path = join(dir, 'package.json');
  if (!existsSync(path)) return undefined;
  const text = readTextFile(path);
  return { content: fieldsOf(parseJsonText(path, text)), indent: text.match(/^[ \t]+/m)?.[0] ?? '  ' };
}

/**
 * Adds what the project lacks to its `package.json`, and changes no entry that is there. Says whether it wrote.
 *
 * @param starterTest the test of an agent that has just been written
 * @param written gains the name of any other file that it writes
 */
export async function completePackageFile(
  { dir, name, source, python }: Product,
  starterTest: string | undefined,
  written: string[],
): Promise<boolean> {
  const fresh: PackageFile = Object.assign({ name: name.toLowerCase() }, { private: true, type: 'module' });
  const { content, indent } = readPackageFile(dir) ?? { content: fresh, indent: '  ' };
  const before = JSON.stringify(content);
  const lacks = (needed: string) => !content.dependencies?.[needed] && !content.devDependencies?.[needed];
  const ours: Section = { ...ownPackage.dependencies, ...ownPackage.devDependencies };
  if (lacks('hireable')) ours.hireable = await ownSpecifier(dir, written);
  const add = (section: 'dependencies' | 'devDependencies', names: string[]) => {
    for (const needed of names.filter(lacks)) {
      content[section] = { ...content[section], [needed]: ours[needed] ?? 'latest' };
    }
  };

  add('devDependencies', ['aws-cdk', 'aws-cdk-lib', 'constructs', 'hireable']);
  if (!python && 'entry' in source && !isAbsolute(source.entry)) add('dependencies', [splitSpecifier(source.entry)[0]]);
  if (starterTest) {
    add('dependencies', ['zod']);
    add('devDependencies', ['@types/node', 'tsx']);
    const lacksTests = (content.scripts?.test ?? 'no test specified').includes('no test specified');
    if (lacksTests)
      content.scripts = {
        ...content.scripts,
        test: commandLine(['tsx', '--import', 'hireable/text', '--test', starterTest]),
      };
  }
  if (JSON.stringify(content) === before) return false;
  writeFileSync(join(dir, 'package.json'), `${JSON.stringify(content, null, indent)}\n`);
  return true;
}

/** What installs this copy in `dir`. A version would not: the name on npm is not ours. */
async function ownSpecifier(dir: string, written: string[]): Promise<string> {
  const root = dirname(builtFile(''));
  const [installedIn = '', ...below] = root.split(`${sep}node_modules${sep}`);
  const { dependencies, devDependencies } = (below.length > 0 && readPackageFile(installedIn + sep)?.content) || {};
  const declared = dependencies?.hireable ?? devDependencies?.hireable ?? '';
  if (/^(git[+@:]|(https?|github|gitlab|bitbucket):)/.test(declared)) return declared;

  // The tarball that it came from may be gone, and npm builds a linked folder anew, under whoever is using it.
  const tarball = `hireable-${ownPackage.version}.tgz`;
  if (!existsSync(join(dir, tarball))) {
    const files = await glob(['package.json', 'README.md', 'LICENSE', ...ownPackage.files], { cwd: root });
    const tar = packTar(files.map((file) => ({ type: 'file', source: join(root, file), target: `package/${file}` })));
    await streamAtomically(join(dir, tarball), tar.compose(createGzip()));
    written.push(tarball);
  }
  return `file:${tarball}`;
}
