// Everything enters the cache by a rename, so a build that is killed, or that races another, leaves no half entry.
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomically } from './atomic.js';
import { hashOf } from './hash.js';
import { builtFile, cachePath } from './paths.js';

/** What a result was made from. */
export interface Origin {
  /** Files, folders (for the names in them), and paths whose absence mattered. */
  readonly paths: readonly string[];
  /** The keys of other remembered results. */
  readonly parts?: readonly string[];
  /** What must still exist, and keep its size if it is a file, for the result to be of use. */
  readonly outputs: readonly string[];
}

interface Memo<Value> extends Origin {
  readonly stamp: string;
  readonly value: Value;
}

/** File times come from a clock that lags by up to one tick. */
const CLOCK_TICK_MS = 10;
const DAY_MS = 24 * 60 * 60 * 1000;
/** HIREABLE_CACHE may name a folder that holds other things too. */
const ENTRY_NAME = /^([0-9a-f]{64}\b|build-\w{6}$)/;

/** The value remembered under `key`, unless something that it was made from has changed. It reads no input. */
export function recall<Value>(key: string): Value | undefined {
  const memo = readMemo<Value>(key);
  if (!memo?.outputs.every((path) => fs.existsSync(path)) || survey(memo).stamp !== memo.stamp) return undefined;
  if ((memo.parts ?? []).some((part) => recall(part) === undefined)) return undefined;
  markUsed(memo.outputs);
  return memo.value;
}

/** Keeps entries of the cache from the sweep for another month. */
export function markUsed(entries: readonly string[]): void {
  const now = new Date();
  for (const entry of entries.filter((path) => daysOld(path) >= 1 && fs.existsSync(path)))
    fs.utimesSync(entry, now, now);
}

function daysOld(path: string): number {
  return (Date.now() - (statOf(path)?.mtimeMs ?? 0)) / DAY_MS;
}

/** Keeps `value` for `recall`, unless a file changed after `startedAt`, when it may have been read already. */
export function remember(key: string, value: unknown, origin: Origin, startedAt: number): void {
  const { stamp, lastChange } = survey(origin);
  if (lastChange > startedAt - CLOCK_TICK_MS) return;
  writeAtomically(memoFile(key), JSON.stringify({ ...origin, stamp, value }));
}

/** `recall`, or else `make` and `remember`. */
export async function memoized<Value>(
  key: string,
  make: () => Promise<Origin & { value: Value }>,
  isSound: (value: Value) => boolean = () => true,
): Promise<Value> {
  const cached = recall<Value>(key);
  if (cached !== undefined && isSound(cached)) return cached;
  const startedAt = Date.now();
  const { value, ...origin } = await make();
  remember(key, value, origin, startedAt);
  return value;
}

/** `make` for each file that has changed since the last call with this key. It reads no other. */
export async function memoizedByFile<Value>(
  key: string,
  files: readonly string[],
  make: (file: string) => Promise<Value | undefined>,
): Promise<Map<string, Value | undefined>> {
  type Row = [file: string, stamp: string, value: Value | null];
  const known = new Map(recall<Row[]>(key)?.map((row) => [row[0], row]));
  const rows: Row[] = [];
  for (const file of files) {
    const { ctimeMs, size, ino } = fs.statSync(file);
    // A second change within the same tick would leave the stamp as it is.
    const stamp = ctimeMs < Date.now() - CLOCK_TICK_MS ? [ctimeMs, size, ino].join() : randomUUID();
    const row = known.get(file);
    rows.push(row?.[1] === stamp ? row : [file, stamp, (await make(file)) ?? null]);
  }
  if (rows.some((row) => row !== known.get(row[0]))) remember(key, rows, { paths: [], outputs: [] }, Date.now());
  return new Map(rows.map(([file, , value]) => [file, value ?? undefined]));
}

function memoFile(key: string): string {
  return cachePath('memos', `${hashOf([key, builtFile('')])}.json`);
}

function readMemo<Value>(key: string): Memo<Value> | undefined {
  try {
    return JSON.parse(fs.readFileSync(memoFile(key), 'utf8'));
  } catch {
    return undefined;
  }
}

function survey({ paths, parts = [], outputs }: Origin) {
  // The toolkit's own files stand for its version.
  const all = [builtFile('lib/util/cache.js'), ...paths, ...parts.map(memoFile)];
  // There may be a hundred thousand, so the numbers are hashed as they are.
  const stamps = new Float64Array(3 * all.length);
  const hash = createHash('sha256');
  let lastChange = 0;
  all.forEach((path, index) => {
    const stats = statOf(path);
    if (!stats) return;
    if (index <= paths.length) lastChange = Math.max(lastChange, stats.ctimeMs);
    // The times of a seller's folder move whenever output or an editor's swap file lands in it.
    if (stats.isDirectory() && !path.includes('node_modules')) hash.update(JSON.stringify([index, entriesOf(path)]));
    else stamps.set([stats.ctimeMs, stats.size, stats.ino], 3 * index);
  });
  // A power cut can leave a file empty, in spite of the rename.
  const sizes = outputs.map(statOf).map((stats) => stats?.isFile() && stats.size);
  return { stamp: hash.update(stamps).update(sizes.join()).digest('hex'), lastChange };
}

/** A path is also gone when a file has taken the place of a folder above it. */
function statOf(path: string): fs.Stats | undefined {
  try {
    return fs.statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** With where each link leads, since the bundler names only the file at its end. */
function entriesOf(dir: string) {
  return fs
    .readdirSync(dir, { withFileTypes: true })
    .filter(({ name }) => !/^(hireable|cdk)\.out$|^\.(hireable|DS_Store)|\.sw[a-p]$/.test(name))
    .map((entry) => [entry.name, entry.isSymbolicLink() && fs.readlinkSync(join(dir, entry.name))]);
}

/** Lends `work` an empty folder from which things can be moved into the cache. */
export async function withScratch<Result>(work: (dir: string) => Promise<Result>): Promise<Result> {
  fs.mkdirSync(cachePath('scratch'), { recursive: true });
  const dir = fs.mkdtempSync(join(fs.realpathSync(cachePath('scratch')), 'build-'));
  try {
    return await work(dir);
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}

/** Moves `from` to a place in the cache that is named by its content, where an equal one may already be. */
export function publish(from: string, ...place: string[]): string {
  const to = cachePath(...place);
  fs.mkdirSync(dirname(to), { recursive: true });
  try {
    // A file is replaced, in case it was damaged.
    if (!statOf(to)?.isDirectory()) fs.renameSync(from, to);
  } catch (error) {
    if (!fs.existsSync(to)) throw error;
  }
  markUsed([to]);
  return to;
}

/** At most once a day, removes what killed builds left and what has gone unused for a month. Whatever is still needed is made again. */
export function sweepCache(): void {
  if (daysOld(cachePath('swept')) < 1) return;
  writeAtomically(cachePath('swept'), '');
  for (const area of [
    'scratch',
    'memos',
    'apps',
    'trees',
    'copies',
    'layers',
    'handlers',
    'maps',
    'bundles',
    'compiled',
  ]) {
    const names = fs.existsSync(cachePath(area)) ? fs.readdirSync(cachePath(area)) : [];
    for (const name of names.filter((each) => ENTRY_NAME.test(each))) {
      const path = cachePath(area, name);
      if (daysOld(path) < (area === 'scratch' ? 1 : 30)) continue;
      const doomed = cachePath(area, `${hashOf(randomUUID())}.old`);
      try {
        fs.renameSync(path, doomed);
        fs.rmSync(doomed, { recursive: true, force: true });
      } catch {
        // Another sweep got there first.
      }
    }
  }
}
