import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { CLI, folder } from '../support/project.js';

/** Presses each of `keys` once its question is on the screen. */
async function onTerminal(flags: string, keys: [question: string, pressed: string][]) {
  const command = `"${process.execPath}" "${CLI}" advise ${flags}`;
  const terminal = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { cwd: folder() });
  let screen = '';
  terminal.stdout.on('data', (chunk) => {
    screen += chunk;
    if (keys[0] && screen.includes(keys[0][0])) terminal.stdin.write(keys.shift()[1]);
  });
  const [code] = await once(terminal, 'close');
  return { code, screen };
}

test("advise asks what the flags leave open, and the gateway's version if the agent has questions", async () => {
  const flags = '--fixed-output --no-long-running --no-collaborates --no-gateway-only --no-private-data';
  const { code, screen } = await onTerminal(flags, [
    ['middle of a call?', 'y\r'],
    ['stay with you?', '\r'],
    ['newest MCP version', '\u001b[A\r'],
  ]);

  expect(code).toBe(0);
  expect(screen).toContain("Ship A2A first, then MCP, as a container in the buyer's account.");
  expect(screen).not.toMatch(/in advance|Taken as no/);
});

test('Ctrl-C ends advise with no advice', async () => {
  const { code, screen } = await onTerminal('', [['in advance?', '\u0003']]);

  expect(code).toBe(1);
  expect(screen).toMatch(/Cancelled\.\s*$/);
});
