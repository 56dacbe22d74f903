// The seller's files that a Python program needs.
import { existsSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { readPyproject } from '../../product/python.js';
import { foldersUpFrom, isWithin, sourceFile } from '../../util/paths.js';
import { ANY, fixedPartOf, selectFiles } from '../project-files.js';
import { normalizeName } from './resolve.js';
import { type Interpreter, runScript } from './tools.js';

interface Program {
  /** The project's folder, where it starts. */
  readonly home: string;
  /** Those of the seller's own packages. */
  readonly folders: readonly string[];
  /** One of these is what runs. A module may be an installed package's. */
  readonly file?: string;
  readonly module?: string;
}

type Trace = Record<'modules' | 'reads' | 'writes', string[]> & { entry: string | null };

/** They may name an index and its credentials, and nothing in the image installs from them. */
const INSTALLERS_FILE =
  /^((uv|poetry|pdm|Pipfile)\.lock|(uv|pylock.*|pyproject)\.toml|Pipfile|PKG-INFO|pip\.(conf|ini))$/;
/** What `init` and npm put in a Python project, for the toolkit alone. */
const TOOLKIT_FILE = /^((package(-lock)?|cdk)\.json|pnpm-lock\.yaml|yarn\.lock|hireable-[\d.]+\.tgz)$/;
const GENERATED = /(_version|_pb2(_grpc)?)\.py$/;
const REQUIREMENTS = /(^|[\\/])([\w.-]*(requirements|constraints)[\w.-]*|requirements[\\/][\w.-]+)\.(txt|in)$/;

/** `entry` is the seller's file that runs first, if one does. */
export async function traceFiles(python: Interpreter, { home, folders, file, module }: Program) {
  const homes = [...new Set([home, ...folders])];
  const roots = [...(file ? [dirname(file)] : []), ...homes.flatMap((dir) => [dir, join(dir, 'src')])];
  // Another package may import one of the seller's, which is then seen in no code that we read.
  const packages = folders.map((dir) => normalizeName(String(readPyproject(dir).project.name)).replaceAll('-', '_'));
  // Where no Git tells a package's data from clutter, all in its folder ships, as it would in a wheel.
  const whole = folders.filter((dir) => !foldersUpFrom(dir).some((above) => existsSync(join(above, '.git'))));
  const request = { home, roots, file, module, packages, whole };
  const { entry, modules, reads, writes } = await runScript<Trace>(python, 'trace.py', request, home);

  const selections = (entry ? homes : folders).map((root) => {
    // A path that may be anything in the project says too little to go by.
    const isClear = (path: string) => isWithin(root, fixedPartOf(path)) && path !== root && path !== root + sep + ANY;
    const entries = [entry && isWithin(root, entry) ? entry : join(root, 'pyproject.toml')];
    return selectFiles(root, { modules, reads: reads.filter(isClear), writes: writes.filter(isClear), entries });
  });
  const isNeeded = (path: string) =>
    reads.includes(path) ||
    !([INSTALLERS_FILE, TOOLKIT_FILE].some((name) => name.test(basename(path))) || REQUIREMENTS.test(path));
  const files = [...new Set([...modules, ...selections.flatMap((each) => each.files)])].filter(isNeeded);
  return {
    entry: entry ?? undefined,
    files,
    imported: modules,
    ignoredModules: selections
      .flatMap((each) => each.ignoredModules ?? [])
      .filter((path) => modules.includes(path) && !GENERATED.test(path)),
    named: files.filter((path) => reads.includes(path)),
    leftOut: selections.flatMap((each) => each.leftOut).filter(({ path }) => isNeeded(path)),
    warnings: selections.flatMap((each) => each.warnings),
    watched: [...selections.flatMap((each) => each.watched), sourceFile('lib/build/python/trace.py')],
  };
}
