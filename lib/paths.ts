import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

const packageRoot = dirname(createRequire(import.meta.url).resolve('hireable/package.json'));

/** A compiled file of this package, for code that is bundled or spawned in place of being imported. */
export function builtFile(path: string): string {
  return join(packageRoot, 'dist', path);
}

/** A place in the build cache. Entries are named by a hash of their inputs, so deleting any is safe. */
export function cachePath(...parts: string[]): string {
  const root = process.env.HIREABLE_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'hireable');
  return join(root, ...parts);
}
