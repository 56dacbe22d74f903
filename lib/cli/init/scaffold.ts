import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { loadProduct, PRODUCT_FILE_NAMES } from '../../product/load.js';
import { ask, type Flags } from './ask.js';
import { NEW_AGENT } from './detect.js';
import { githubFiles } from './github.js';
import { completePackageFile } from './package-file.js';
import { AGENT_FILES, PROJECT_FILES, productFileText } from './starter.js';

export interface Scaffolded {
  readonly written: string[];
  /** Files that were there already, and were left as they are. */
  readonly kept: string[];
}

/** Writes the files that the project in `dir` lacks. */
export async function scaffold(dir: string, flags: Flags & { readonly ci?: 'github' }): Promise<Scaffolded> {
  const result: Scaffolded = { written: [], kept: [] };
  const write = (files: Record<string, string>) => {
    for (const [name, content] of Object.entries(files)) {
      const path = resolve(dir, name);
      const isThere = existsSync(path);
      result[isThere ? 'kept' : 'written'].push(relative(dir, path));
      if (isThere) continue;
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content, { flag: 'wx' });
    }
  };

  const isProduct = PRODUCT_FILE_NAMES.some((name) => existsSync(join(dir, name)));
  const answers = isProduct ? undefined : await ask(dir, flags);
  const isNewAgent =
    answers?.kind === 'agent' && answers.value === NEW_AGENT.value && !existsSync(join(dir, answers.value));
  try {
    if (answers) write({ 'hireable.yaml': productFileText(answers), ...(isNewAgent && AGENT_FILES) });
    const product = loadProduct(dir);
    write({ ...PROJECT_FILES, ...(flags.ci && (await githubFiles(product))) });
    if (completePackageFile(dir, product.name, isNewAgent)) result.written.push('package.json');
    return result;
  } catch (error) {
    // A product file that does not load would stop the next try from asking again.
    for (const name of result.written) rmSync(join(dir, name));
    throw error;
  }
}
