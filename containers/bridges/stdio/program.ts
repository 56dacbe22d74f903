import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Manifest } from '../../shared/contract.js';
import { type PythonStart, pythonCommand } from '../../shared/python.js';
import { NETWORK_VARIABLE } from '../../shared/variables.js';
import type { OwnFolders } from './folders.js';

/** What the build knows of a stdio source. Paths are from the app's folder. */
export interface Settings {
  readonly entry: string;
  readonly cwd: string;
  readonly args: readonly string[];
  readonly stateless?: boolean;
  readonly python?: PythonStart;
}

/** How to start a server, in any language. */
export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  /** Whether the server is told that it may ask questions. */
  readonly mayAsk: boolean;
  /** Removes its files, once it will not be started again. */
  readonly cleanUp?: () => Promise<void>;
}

/** What a process needs of its surroundings, and what lets it use the runtime's role. */
const INHERITED = /^(PATH|HOME|USER|TMPDIR|TZ|LANG|LC_\w+|NODE_ENV|PYTHONHASHSEED|AWS_\w+|SYSTEMROOT)$/i;

/** `/tmp` or its like where a path starts, as in `--db=/tmp/a`, `sqlite:/tmp/a` or JSON, with the name that follows it. */
const TMP_PATH = /(?<=^(?:-\w)?|[\s=,;:"'([]|:\/{2,3})\/(?:tmp|var\/tmp|dev\/shm)(\/[^/,;:"'?]*|(?=$|[\s,;:"'?)\]]))/g;
/** Stands for `/tmp` until a child's own folder is known. No argument or variable can hold it. */
const TMP_MARK = '\0';

/** Gives a function that makes the program for one owner's folders, or with none for a child that is shared. */
export function programFactory(
  { entry, cwd, args, stateless, python }: Settings,
  manifest: Manifest,
  { isOnStdio = true } = {},
) {
  const isDeclared = (name: string) => Object.hasOwn(manifest.env, name);
  const expand = (whole: string, name: string) => (isDeclared(name) ? (process.env[name] ?? '') : whole);
  const variables = Object.entries(process.env);
  const inherited = Object.fromEntries(
    variables.filter(([name]) => INHERITED.test(name) || NETWORK_VARIABLE.test(name)),
  );
  const declared = variables.flatMap(([name, value = '']) =>
    isDeclared(name) ? [[name, markTmp(value)] as const] : [],
  );
  const ownArgs = args.map((arg) => markTmp(arg.replace(/\$\{(\w+)\}/g, expand)));
  const flags = isOnStdio ? ['--require', require.resolve('./preload.js')] : [];

  return (folders?: OwnFolders): Program => {
    const { home, app = '.' } = folders ?? {};
    const fill = (text: string) => text.replaceAll(TMP_MARK, () => home ?? '/tmp');
    const env = {
      ...inherited,
      ...(home && { HOME: home, TMPDIR: home }),
      ...Object.fromEntries(declared.map(([name, value]) => [name, fill(value)])),
    };
    const start = python
      ? pythonCommand(resolve(app), entry, python, isOnStdio ? { ...env, HIREABLE_STDIO: '1' } : env)
      : { command: process.execPath, args: [...flags, resolve(app, entry)], env };
    return {
      ...start,
      args: [...start.args, ...ownArgs.map(fill)],
      cwd: resolve(app, cwd),
      mayAsk: !stateless,
      cleanUp: folders?.remove,
    };
  };
}

/** An image's `/tmp` starts empty. What is in it already is a developer's own, and is meant as it is written. */
function markTmp(text: string): string {
  return text.replace(TMP_PATH, (path, rest: string) => (/\w/.test(rest) && existsSync(path) ? path : TMP_MARK + rest));
}
