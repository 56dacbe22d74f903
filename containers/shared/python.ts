import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';

/** Where a Python app's parts lie, from its folder. `sitecustomize.py` knows the first two as well. */
export const PYTHON_PATHS = {
  /** What was installed from an index. */
  packages: 'site-packages',
  /** Our own modules, and the metadata of the seller's own packages. */
  site: 'python-site',
  /** Names the interpreter on a developer's machine. No image has it. */
  interpreter: 'python-site/interpreter',
  /** Only in an app that `startsWithPython`, as is the plan that it follows. */
  starter: 'python-site/hireable_start.py',
  plan: 'python-site/hireable_plan.py',
} as const;

export interface PythonStart {
  /** Such as `3.13`. */
  readonly version: string;
  /** `-m MODULE` or `-c CODE`, to run in place of the entry file. */
  readonly run?: readonly string[];
}

/** A server that implements the contract itself. Its paths are from the app's folder. */
export interface PythonProgram {
  readonly entry: string;
  readonly cwd: string;
  readonly args: readonly string[];
  readonly python: PythonStart;
}

/** How to start the Python program of the app in `app`, in the environment `env`. Its own arguments follow `args`. */
export function pythonCommand(app: string, entry: string, python: PythonStart, env: NodeJS.ProcessEnv) {
  const local = localPython(app, env);
  return {
    command: local?.command ?? `python${python.version}`,
    ...pythonSettings(app, entry, python, local?.env ?? env),
  };
}

/** On a developer's machine, the app's interpreter, and `env` with that on its PATH. */
export function localPython(app: string, env: NodeJS.ProcessEnv) {
  const named = path.join(app, PYTHON_PATHS.interpreter);
  if (!existsSync(named)) return undefined;
  const command = readFileSync(named, 'utf8');
  return { command, env: { ...env, PATH: [path.dirname(command), env.PATH].filter(Boolean).join(path.delimiter) } };
}

/** The arguments and the environment of `pythonCommand`, on the platform that `paths` is for. */
export function pythonSettings(
  app: string,
  entry: string,
  { run }: PythonStart,
  env: NodeJS.ProcessEnv,
  paths: path.PlatformPath = path,
) {
  const { packages, site } = PYTHON_PATHS;
  const list = (...items: (string | undefined)[]) => items.filter(Boolean).join(paths.delimiter);
  return {
    args: run ?? [paths.join(app, entry)],
    env: {
      PYTHONUNBUFFERED: '1',
      PYTHONUTF8: '1',
      // Without it, AgentCore's SDK binds loopback and looks for a developer's identity.
      DOCKER_CONTAINER: '1',
      // Else FastMCP calls pypi.org from the buyer's account before it serves each session, and logs its logo.
      FASTMCP_CHECK_FOR_UPDATES: 'off',
      FASTMCP_SHOW_SERVER_BANNER: 'false',
      ...env,
      PATH: list(paths.join(app, site, 'bin'), paths.join(app, packages, 'bin'), env.PATH),
      // Unlike a flag, this reaches the Python processes that the program starts.
      PYTHONPATH: list(paths.join(app, site), env.PYTHONPATH),
    },
  };
}

/** The arguments with which Python, ahead of `node APP`, starts a server that may need no Node. */
export function starterArguments(app: string): string[] {
  return ['-S', `${app}/${PYTHON_PATHS.starter}`];
}
