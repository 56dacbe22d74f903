import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../errors.js';
import { ownPackage } from '../../own-package.js';
import { readTextFile } from '../../product/text-file.js';

type Section = Record<string, string>;

export interface PackageFile {
  name?: string;
  description?: string;
  scripts?: Section;
  dependencies?: Section;
  devDependencies?: Section;
}

export function readPackageFile(dir: string): { content: PackageFile; indent: string } | undefined {
  const path = join(dir, 'package.json');
  if (!existsSync(path)) return undefined;
  const text = readTextFile(path);
  try {
    return { content: JSON.parse(text), indent: text.match(/^[ \t]+/m)?.[0] ?? '  ' };
  } catch (error) {
    throw new UsageError(`${path} is not JSON: ${String(error)}`);
  }
}

/** Adds what the project lacks to its `package.json`, and changes no entry that is there. Says whether it wrote. */
export function completePackageFile(dir: string, name: string, isNewAgent: boolean): boolean {
  const fresh: PackageFile = Object.assign({ name: name.toLowerCase() }, { private: true, type: 'module' });
  const { content, indent } = readPackageFile(dir) ?? { content: fresh, indent: '  ' };
  const before = JSON.stringify(content);
  const ours: Section = {
    hireable: `^${ownPackage.version}`,
    ...ownPackage.dependencies,
    ...ownPackage.devDependencies,
  };
  const add = (section: 'dependencies' | 'devDependencies', names: string[]) => {
    for (const needed of names.filter((it) => !content.dependencies?.[it] && !content.devDependencies?.[it])) {
      content[section] = { ...content[section], [needed]: ours[needed] ?? 'latest' };
    }
  };

  add('devDependencies', ['aws-cdk', 'aws-cdk-lib', 'constructs', 'hireable']);
  if (isNewAgent) {
    add('dependencies', ['zod']);
    add('devDependencies', ['@types/node', 'tsx']);
    const lacksTests = (content.scripts?.test ?? 'no test specified').includes('no test specified');
    if (lacksTests) content.scripts = { ...content.scripts, test: 'tsx --test agent.test.ts' };
  }
  if (JSON.stringify(content) === before) return false;
  writeFileSync(join(dir, 'package.json'), `${JSON.stringify(content, null, indent)}\n`);
  return true;
}
