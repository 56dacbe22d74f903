// Node takes longer to load a command's hundreds of modules than most commands take to run. So `npm run build` bundles
// them, and V8's compiled code for each command is kept in the cache.
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';
import { writeAtomically } from '../util/atomic.js';
import { hashOf } from '../util/hash.js';
import { builtFile, cachePath } from '../util/paths.js';

/** One function of `module`, `require` and `__filename`, in ASCII. */
export const BUNDLE = builtFile('cli.js');

export function loadBundled(command: string): typeof import('./main.js') {
  const { ctimeMs, size, ino } = statSync(BUNDLE);
  // V8 refuses another version's code, but compares sources only by their length.
  const file = () =>
    cachePath('compiled', hashOf([BUNDLE, ctimeMs, size, ino, process.version, process.arch, command]));
  const cachedData = ifPossible(() => readFileSync(file()));
  const script = new Script(readFileSync(BUNDLE, 'latin1'), { filename: BUNDLE, cachedData });
  // By the end, the functions that the command needs have been compiled.
  if (!cachedData || script.cachedDataRejected)
    process.on('exit', (code) => code === 0 && ifPossible(() => writeAtomically(file(), script.createCachedData())));
  const module = { exports: {} as typeof import('./main.js') };
  script.runInThisContext()(module, createRequire(BUNDLE), BUNDLE);
  return module.exports;
}

/** A command that needs no cache works without one. */
function ifPossible<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
