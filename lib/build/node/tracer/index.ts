// Reads code to learn which files it needs. Answers are cached for each file, and a word search spares most files the
// parser, which is loaded only for one that has changed.
import { readFileSync } from 'node:fs';
import { memoized } from '../../../util/cache.js';
import { hashOf } from '../../../util/hash.js';
import { CODE } from '../../files.js';
import type { HiddenLoads } from './obstacles.js';
import type { PathUse } from './uses.js';

export type { HiddenLoads, PathUse };

/** For each of the seller's modules, where each of its imports of another leads. */
export type Imports = Readonly<Record<string, Readonly<Record<string, string>>>>;

const OWN_PLACE = /__dirname|__filename|import\.meta/;
const HIDDEN_LOAD = /createRequire|require\.resolve|\b(require|import)\s*\((?!\s*('[^']*'|"[^"]*")\s*\))/;
const HANDED_REQUIRE = /[(,=?:]\s*require\s*[,);:\n]/;
const FILE_LIBRARY =
  /['"](node:)?(fs|fs\/promises|fs-extra|graceful-fs|path|path\/posix|pathe|upath|worker_threads|child_process)['"]|process\.cwd|[sS]tatic\(|-static|sirv|sendFile|['"]views['"]|glob(by)?['"]|['"]genkit/;
/** As in `new Database('app.db')`. */
const FILE_NAME = /\(\s*['"][\w./-]{1,200}\.(?![cm]?[jt]s['"])\w+['"]/;
const REEXPORT = /\bexport\s*(\*|\{[^}]{0,2000}\}\s*from)/;

function mentions(file: string, ...patterns: readonly RegExp[]): boolean {
  const code = CODE.test(file) ? readFileSync(file, 'latin1') : '';
  return patterns.some((pattern) => pattern.test(code));
}

/** Whether a module may ask where it is. */
export function mayUseOwnPlace(file: string): boolean {
  return mentions(file, OWN_PLACE);
}

/** Why a package's module would not work in a bundle, or else the loads in it that a bundler would miss, if any. */
export async function obstacleIn(file: string): Promise<string | HiddenLoads | undefined> {
  if (!mentions(file, OWN_PLACE, HIDDEN_LOAD, HANDED_REQUIRE)) return undefined;
  const found = await memoized(hashOf(['obstacle', file]), async () => {
    const { examine } = await import('./obstacles.js');
    return { value: await examine(file, readFileSync(file, 'utf8')), paths: [file], outputs: [] };
  });
  return typeof found === 'string' || found.edits.length > 0 ? found : undefined;
}

/** What one of the seller's modules does with paths, in a program that starts in `cwd`. */
export async function pathUsesIn(file: string, imports: Imports, cwd: string): Promise<PathUse[]> {
  if (!mentions(file, OWN_PLACE, HIDDEN_LOAD, FILE_LIBRARY, FILE_NAME)) return [];
  return memoized(hashOf(['uses', file, cwd, imports[file]]), async () => {
    const { findUses } = await import('./uses.js');
    const { uses, consulted } = await findUses(file, {
      cwd,
      resolve: (importer, specifier) => new Map(Object.entries(imports[importer] ?? {})).get(specifier),
      mayHoldPaths: (other) => mentions(other, OWN_PLACE, FILE_LIBRARY, REEXPORT),
    });
    return { value: uses, paths: consulted, outputs: [] };
  });
}
