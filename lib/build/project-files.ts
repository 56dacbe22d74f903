// Which files of a seller's folder belong to their program, in whatever language it is written.
import { readdirSync, statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { foldersUpFrom, isWithin, relativePosix } from '../util/paths.js';
import { type Entry, isOutput, isPrivateFile, listFiles } from './files.js';
import { GitView, ignoreFiles } from './git.js';
import { isSecretPath } from './secrets.js';

/** In a path that code reads, stands for a part that is known only when it runs. */
export const ANY = '\0';

/** Absolute paths. */
export interface Needs {
  /** The code that the program loads. It ships whatever Git says. */
  readonly modules: readonly string[];
  /** The files and folders that it reads. */
  readonly reads: readonly string[];
  /** The files and folders that it writes. */
  readonly writes?: readonly string[];
  /** Where a program that ships as it is starts. Without any, only `reads` are taken. */
  readonly entries?: readonly string[];
}

export interface LeftOut {
  /** Absolute. A folder's ends with a separator. */
  readonly path: string;
  readonly reason: 'untracked' | 'ignored' | 'link' | 'unread' | 'written' | 'secret';
}

/** Absolute paths. Secrets are still among the files. */
export interface OwnFiles {
  readonly files: readonly string[];
  /** Those of `files` that are there only because code reads them. */
  readonly read: readonly string[];
  /** What the seller may have expected to ship. */
  readonly leftOut: readonly LeftOut[];
  readonly warnings: readonly string[];
  /** What else could change the answer. */
  readonly watched: readonly string[];
}

interface Selection extends OwnFiles {
  /** Modules that ship although Git ignores them by their own names. */
  readonly ignoredModules?: readonly string[];
}

const NEVER = /(^|\/)(node_modules\/|__pycache__\/|[^/]+\.egg-info\/|\.DS_Store|\.gitignore)$/;
const HIDDEN = /^(\.[^/]*\/?|[^/]*\.tar)$/;
const BACKUP = /(~|\.(bak|backup|orig|sw[op]))$/i;
/** Libraries write these with no write in the code. */
const LOG = /\.log$/;
/** Web frameworks read these with no path in the code. */
const SERVED = /^(views|templates|public|static)\//;
const COMPILED = /(^|\/)(dist|build|out)\/$/;
/** Not worth a word when they stay behind. */
const PAPERWORK =
  /^(README|CHANGELOG|Dockerfile|[jt]sconfig\b|cdk\.json$)|^(package-lock\.json|pnpm-lock\.yaml|\w+\.lock)$/;

/**
 * The files below `root`, a real path, that code reads. For a program that ships as it is, also those that Git tracks,
 * the build output that it runs from, and the folders that web frameworks read.
 */
export function selectFiles(root: string, { modules, reads, writes = [], entries = [] }: Needs): Selection {
  const isProgram = entries.length > 0;
  if (!isProgram && reads.length === 0) return { files: [], read: [], leftOut: [], warnings: [], watched: [] };
  const git = new GitView(root);
  const [loaded, started, wanted] = [new Paths([...modules, ...entries]), new Paths(entries), new Paths(reads)];
  const written = new Paths(writes);
  const leftOut: LeftOut[] = [];
  const read: string[] = [];
  const ignoredModules: string[] = [];
  /** Folders that are hidden or ignored, but hold modules. Git has nothing more to say of what is in them. */
  const opened: string[] = [];
  const whole: string[] = [];
  const isIn = (folders: readonly string[], path: string) => folders.some((folder) => path.startsWith(folder));
  const isLocal = (path: string) => HIDDEN.test(path) || (!isIn(opened, path) && git.isIgnored(path));

  function skip({ path, real, isLink }: Entry): boolean {
    const file = resolve(root, path);
    const isFolder = path.endsWith('/');
    // A file that a link leads to is judged under both of its names.
    const target = real === file ? path : relativePosix(root, real) + (isFolder ? '/' : '');
    const isInside = real === file || isWithin(root, real);
    const holdsModule = loaded.leadsThrough(real);
    const isNamed = wanted.leadsThrough(file) || wanted.leadsThrough(real);
    const isRead = [...new Set([file, real])].some((each) =>
      isFolder ? isNamed || wanted.mayBeIn(each) : wanted.has(each),
    );
    const leave = (reason: LeftOut['reason'], isWorthSaying = true) => {
      if (isWorthSaying) leftOut.push({ path: isFolder ? file + sep : file, reason });
      return true;
    };

    if (NEVER.test(path) || [path, target].some(isPrivateFile) || (!isProgram && !isRead)) return true;
    if (isFolder && [path, target].some((each) => isSecretPath(each))) return leave('secret', isNamed);
    if (holdsModule && !isFolder && isProgram) {
      if (isLocal(path)) ignoredModules.push(file);
      return false;
    }
    if (isLocal(path) || (isLink && isInside && foldersOf(target).some(isLocal)) || (isFolder && isOutput(file))) {
      // What is in a `.gitignore`, or hidden, stays behind as a matter of course.
      const isExpected = HIDDEN.test(path) || git.isListed(path) || isOutput(file);
      if (!holdsModule) return leave('ignored', !isSecretPath(path) && (isNamed || !isExpected));
      if (isFolder) opened.push(path);
      if (isProgram && started.leadsThrough(file)) whole.push(path);
    }
    if (isLink && !isInside && !isNamed && !holdsModule) return leave('link');
    if (isProgram && holdsModule && COMPILED.test(path)) whole.push(path);

    const isSource =
      isProgram &&
      isInside &&
      !BACKUP.test(path) &&
      (isIn(whole, target) ||
        SERVED.test(target) ||
        (git.isTracked(target) && (path === target || isTrackedLink(path))));
    if (isFolder) return !(isSource || isRead || holdsModule) && leave('untracked', readdirSync(real).length > 0);
    // A file that code reads by its name is needed, whatever else is written to its folder.
    const isOutcome = LOG.test(path) || (isNamed ? written.leadsThrough(file) : written.has(file));
    const isSeed = () => (isNamed && statSync(real).size === 0) || git.isUnchanged(target);
    if ((isSource || isRead) && isOutcome && !isSeed()) return leave('written');
    if (isSource) return false;
    if (isRead && (isNamed || !BACKUP.test(path))) return !read.push(file);
    return leave('untracked', !PAPERWORK.test(path) && !BACKUP.test(path) && !isSecretPath(path));
  }

  /** Git knows a link as a file, wherever it leads. */
  const isTrackedLink = (path: string) => foldersOf(path).some((each) => git.isTracked(each.replace(/\/$/, '')));

  const { files, folders } = listFiles(root, skip);
  return {
    files: files.map((path) => join(root, path)),
    read,
    ignoredModules,
    leftOut,
    warnings: git.problem ? [`Git could not list the files in ${root}, so none counts as tracked: ${git.problem}`] : [],
    watched: [...folders, ...ignoreFiles(folders), ...git.watched],
  };
}

/** `a/b/c` gives `a/`, `a/b/` and itself. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\/|$/g)].map(({ index }) => path.slice(0, index + 1)).filter((each) => each !== '/');
}

/** The folder or file that a path surely leads through, whatever fills its unknown parts. */
export function fixedPartOf(path: string): string {
  return resolve(path.includes(ANY) ? path.slice(0, path.lastIndexOf(sep, path.indexOf(ANY)) + 1) : path);
}

/** Files, and folders with all that is in them. Their paths may have unknown parts. */
class Paths {
  private readonly onTheWay = new Set<string>();
  /** By the fixed part: the fixed pieces of each whole path. */
  private readonly patterns = new Map<string, string[][]>();

  constructor(paths: readonly string[]) {
    for (const path of new Set(paths)) {
      const fixed = fixedPartOf(path);
      this.patterns.set(fixed, [...(this.patterns.get(fixed) ?? []), path.split(ANY)]);
      for (const dir of foldersUpFrom(fixed)) this.onTheWay.add(dir);
    }
  }

  /** Whether one of the paths spells this one out. */
  leadsThrough(path: string): boolean {
    return this.onTheWay.has(path);
  }

  has(file: string): boolean {
    const above = foldersUpFrom(file);
    return this.patternsAt(above).some((pieces) => above.some((path) => fits(path, pieces)));
  }

  mayBeIn(dir: string): boolean {
    return this.patternsAt(foldersUpFrom(dir)).some(([start = '']) => dir.startsWith(start));
  }

  private patternsAt(paths: readonly string[]): string[][] {
    return paths.flatMap((path) => this.patterns.get(path) ?? []);
  }
}

/** Whether `text` is these pieces with anything between them. */
export function fits(text: string, [first = '', ...rest]: readonly string[]): boolean {
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest.slice(0, -1)) {
    at = text.indexOf(piece, at) + piece.length;
    if (at < piece.length) return false;
  }
  const last = rest.at(-1);
  return last === undefined ? text === first : text.length - last.length >= at && text.endsWith(last);
}
