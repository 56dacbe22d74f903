// Node takes longer to load a command's hundreds of modules than most commands take to run. So `npm run build` bundles
// them, and V8's compiled code for each command is kept in the cache.
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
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
  const cachedData = ifPossible(() => unsealed(readFileSync(file())));
  const script = new Script(readFileSync(BUNDLE, 'latin1'), { filename: BUNDLE, cachedData });
  // By the end, the functions that the command needs have been compiled.
  if (!cachedData || script.cachedDataRejected)
    process.on(
      'exit',
      (code) => code === 0 && ifPossible(() => writeAtomically(file(), sealed(script.createCachedData()))),
    );
  const module = { exports: {} as typeof import('./main.js') };
  script.runInThisContext()(module, createRequire(BUNDLE), BUNDLE);
  return module.exports;
}

/** V8 does not check the code that it is given, and crashes on a damaged file. */
function sealed(code: Buffer): Buffer {
  return Buffer.concat([code, checksumOf(code)]);
}

function unsealed(bytes: Buffer): Buffer | undefined {
  const code = bytes.subarray(0, -4);
  return checksumOf(code).equals(bytes.subarray(-4)) ? code : undefined;
}

function checksumOf(code: Buffer): Buffer {
  return Buffer.from(Uint32Array.of(crc32(code)).buffer);
}

/** A command that needs no cache works without one. */
function ifPossible<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
