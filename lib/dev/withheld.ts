import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Product } from '../product/product.js';
import { namesInEnvFile } from '../util/env-file.js';

/** What the developer's env file sets in vain. A library that reads such a name would say only that it is not set. */
export function withheldNote({ dir, env, file }: Product, envFile?: string): string | undefined {
  const path = envFile ?? join(dir, '.env');
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  // AWS's settings cannot be declared, and the vault's are not for the agent.
  const names = namesInEnvFile(path).filter((name) => !Object.hasOwn(env, name) && !/^(AWS|OAUTH)_/.test(name));
  if (names.length === 0) return undefined;
  return `The agent does not get ${names.join(', ')} from ${basename(path)}. Declare what it needs under env in ${basename(file)}.`;
}
