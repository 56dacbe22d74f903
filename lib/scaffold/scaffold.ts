import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import ignore from 'ignore';
import { loadProduct, productFilesIn } from '../product/load.js';
import { ask, type Flags, isNewAgent } from './ask.js';
import { renderGithubFiles } from './github.js';
import { completePackageFile } from './package-file.js';
import { agentFiles, CDK_FILE, IGNORED, productFileText, testOf } from './starter.js';
import type { Host } from './trial.js';

export interface Scaffolded {
  /** Files that are new, or that gained entries. */
  readonly written: string[];
  /** Files that were there already, and were left as they are. */
  readonly kept: string[];
  /** Present if the server did not start: the variables that it asked for. */
  readonly lacks?: readonly string[];
}

/** Writes the files that the project in `dir` lacks. */
export async function scaffold(
  dir: string,
  flags: Flags & { readonly ci?: 'github' },
  host: Host = { onProgress() {} },
): Promise<Scaffolded> {
  const result: Scaffolded = { written: [], kept: [] };
  const write = (files: Record<string, string>) => {
    for (const [name, content] of Object.entries(files)) {
      const path = resolve(dir, name);
      const isThere = existsSync(path);
      if (!isThere) {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, content, { flag: 'wx' });
      }
      result[isThere ? 'kept' : 'written'].push(relative(dir, path));
    }
  };

  const answers = productFilesIn(dir).length > 0 ? undefined : await ask(dir, flags, host);
  const newAgent = answers && !answers.adapted && isNewAgent(answers, dir) ? answers.value : undefined;
  try {
    if (answers) write({ 'hireable.yaml': productFileText(answers), ...(newAgent && agentFiles(newAgent)) });
    if (answers?.adapted) write({ [answers.value]: answers.adapted(answers.description) });
    const product = loadProduct(dir);
    write({ 'cdk.json': CDK_FILE, ...(flags.ci && (await renderGithubFiles(product))) });
    // These two may be the user's own, so they are noted only once nothing can be taken back.
    const completed = {
      'package.json': await completePackageFile(product, newAgent && testOf(newAgent), result.written),
      '.gitignore': completeGitignore(join(dir, '.gitignore')),
    };
    for (const [name, isWritten] of Object.entries(completed)) result[isWritten ? 'written' : 'kept'].push(name);
    return answers?.hasFailed ? { ...result, lacks: answers.variables ?? [] } : result;
  } catch (error) {
    // A product file that does not load would stop the next try from asking again.
    for (const name of result.written) rmSync(join(dir, name));
    throw error;
  }
}

/** Appends what is not ignored yet, so that neither `.env` nor a build is committed. Says whether it wrote. */
function completeGitignore(path: string): boolean {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  const rules = ignore().add(text);
  const missing = IGNORED.filter((entry) => !rules.ignores(entry) && !rules.test(entry).unignored);
  if (missing.length > 0) appendFileSync(path, `${/[^\n]$/.test(text) ? '\n' : ''}${missing.join('\n')}\n`);
  return missing.length > 0;
}
