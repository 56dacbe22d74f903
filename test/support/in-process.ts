import { createRequire } from 'node:module';
import { Readable } from 'node:stream';
import { format } from 'node:util';
import { vi } from 'vitest';
import { ROOT } from './project.js';

// Loaded by Node itself, since vitest would compile every module again.
const { main } = createRequire(import.meta.url)('../../dist/lib/cli/main.js');

/**
 * Runs the built command as `hireable` does, but in this process, which spares loading its modules each time.
 * It borrows the process's streams, variables and folder, so only one may run at a time.
 */
export async function runInProcess(args: string[], { cwd = ROOT, env = {}, input = '', isTTY = false } = {}) {
  const output = { stdout: '', stderr: '' };
  const sink = (name: keyof typeof output) => ({ isTTY, on() {}, write: (text) => Boolean((output[name] += text)) });
  const [stdout, stderr] = [sink('stdout'), sink('stderr')];
  const spies = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Object.assign(Readable.from(input), { isTTY }) as any),
    vi.spyOn(process, 'stdout', 'get').mockReturnValue(stdout as any),
    vi.spyOn(process, 'stderr', 'get').mockReturnValue(stderr as any),
    vi.spyOn(console, 'log').mockImplementation((...words) => stdout.write(`${format(...words)}\n`)),
    vi.spyOn(console, 'error').mockImplementation((...words) => stderr.write(`${format(...words)}\n`)),
  ];
  for (const [name, value] of Object.entries<string | undefined>(env)) vi.stubEnv(name, value);
  process.chdir(cwd);
  try {
    await main(args);
    return { code: process.exitCode ?? 0, ...output };
  } finally {
    process.exitCode = undefined;
    process.chdir(ROOT);
    vi.unstubAllEnvs();
    for (const spy of spies) spy.mockRestore();
  }
}
