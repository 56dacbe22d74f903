import { openSync, readSync } from 'node:fs';

const ID_BYTES = 16;
const pool = Buffer.alloc(16 * ID_BYTES);
let used = 0;
let drawnAt = 0;
let urandom: number | undefined;

/**
 * 128 unguessable bits, which came from the kernel in this very millisecond. The platform may restore many sessions from
 * one snapshot, and any generator or lasting pool inside the process would then give them all the same ids.
 */
export function newId(): string {
  if (process.platform === 'win32') return crypto.randomUUID();
  const now = Date.now();
  if (now !== drawnAt || used === pool.length) {
    readSync((urandom ??= openSync('/dev/urandom', 'r')), pool, 0, pool.length, null);
    [used, drawnAt] = [0, now];
  }
  used += ID_BYTES;
  return pool.toString('hex', used - ID_BYTES, used);
}

/** An id that is the same for the same parts, and cannot be guessed without them. */
export function derivedId(...parts: readonly (string | undefined)[]): string {
  // Few agents need node:crypto, which takes several milliseconds to load.
  return process.getBuiltinModule('node:crypto').hash('sha256', JSON.stringify(parts)).slice(0, 32);
}

export function isId(value: unknown): value is string {
  return typeof value === 'string' && /^[0-9a-f-]{32,36}$/.test(value);
}
