// The two programs that a Python build runs: uv, and this machine's Python.
import { execFile } from 'node:child_process';
import { mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { memoized, publish, withScratch } from '../../util/cache.js';
import { HireableError, UsageError } from '../../util/errors.js';
import { hashOf } from '../../util/hash.js';
import { sourceFile } from '../../util/paths.js';

export interface Interpreter {
  readonly version: string;
  /** A virtual environment with no packages, so that an app finds only its own. */
  readonly dir: string;
  readonly command: string;
}

interface RunOptions {
  readonly cwd: string;
  readonly input?: string;
  readonly env?: NodeJS.ProcessEnv;
}

const NO_UV =
  'A Python source needs uv, which is not on PATH. Install it with `pip install uv` or `brew install uv`, ' +
  'or see https://docs.astral.sh/uv/getting-started/installation/';

/** Gives uv's output. A failure is a `HireableError` with uv's own words. */
export function uv(args: readonly string[], { env, ...options }: RunOptions): Promise<string> {
  return run('uv', [...args, '--quiet', '--color', 'never'], { ...options, env: { ...process.env, ...env } });
}

/** Runs a script of this folder, with JSON in and out. */
export async function runScript<Result>(python: Interpreter, name: string, request: unknown, cwd: string) {
  // The order of a set's items, and so a fixed seed, is part of what makes bytecode reproducible.
  const env = { PYTHONHASHSEED: '0', PYTHONUTF8: '1', SYSTEMROOT: process.env.SYSTEMROOT };
  const args = ['-S', '-W', 'ignore', sourceFile(`lib/build/python/${name}`)];
  return JSON.parse(await run(python.command, args, { cwd, env, input: JSON.stringify(request) })) as Result;
}

/** uv finds that version on this machine, or downloads it. */
export function findInterpreter(version: string): Promise<Interpreter> {
  return memoized(hashOf(['python', version]), () =>
    withScratch(async (cwd) => {
      const venv = join(cwd, 'venv');
      await uv(['venv', '--no-project', '--python', `cpython@${version}`, venv], { cwd }).catch(
        explain(`This project runs on Python ${version}. Install it, or name another version in .python-version.`),
      );
      const command = process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python';
      const real = realpathSync(join(venv, command));
      const dir = publish(venv, 'trees', hashOf(['venv', version, real]));
      const value = { version, dir, command: join(dir, command) };
      return { value, paths: [real], outputs: [dir] };
    }),
  );
}

/** For `catch`: puts what a tool's failure means before the tool's own words. */
export function explain(meaning: string) {
  return (error: Error): never => {
    throw error.message === NO_UV ? error : new HireableError(`${meaning}\n\n${error.message}`);
  };
}

/** Takes the place of a file that exists, since writing through a hard link would change uv's cache. */
export function writeFile(file: string, content: string | Uint8Array): void {
  const mode = statSync(file, { throwIfNoEntry: false })?.mode;
  mkdirSync(dirname(file), { recursive: true });
  rmSync(file, { force: true });
  writeFileSync(file, content, { mode });
}

function run(command: string, args: readonly string[], { input, ...options }: RunOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, { ...options, maxBuffer: 2 ** 28 }, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (error.code === 'ENOENT' && command === 'uv') reject(new UsageError(NO_UV));
      else reject(new HireableError(stderr.trim() || error.message));
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}
