import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, vi } from 'vitest';
import { CLI } from './project.js';

/** Runs `hireable dev` on a free port until `stop`. */
export async function startDev(args: string[], env = {}) {
  const child = spawn(process.execPath, [CLI, 'dev', '--port', '0', ...args], { env: { ...process.env, ...env } });
  const closed = once(child, 'close');
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (text) => (output.stdout += text));
  child.stderr.on('data', (text) => (output.stderr += text));
  await Promise.race([once(child.stdout, 'data'), closed.then(() => Promise.reject(new Error(output.stderr)))]);
  const [url = '', port = ''] = /http:\/\/127\.0\.0\.1:(\d+)/.exec(output.stdout) ?? [];
  return {
    url,
    port,
    output,
    /** Does `change`, and waits until stderr gains `text`. */
    async after(change: () => unknown, text: string) {
      const from = output.stderr.length;
      await change();
      await vi.waitFor(() => expect(output.stderr.slice(from)).toContain(text), { timeout: 30_000, interval: 10 });
    },
    async stop() {
      child.kill('SIGINT');
      await closed;
    },
  };
}
