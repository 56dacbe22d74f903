import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { startDev } from '../support/dev.js';
import { CLI, SUMMARIZER } from '../support/project.js';
import { shop } from '../support/shop.js';

test('the commands that dev prints run', async () => {
  const dev = await startDev([shop(), SUMMARIZER]);
  onTestFinished(() => dev.stop());
  const commands = dev.output.stdout.split('\n').filter((line) => /^ {2}(curl|npx hireable) .*(shop|greet)/.test(line));
  const run = (line: string) => promisify(exec)(line.replace('npx hireable', `"${process.execPath}" "${CLI}"`));

  const outputs = await Promise.all(commands.map(run));

  expect(outputs.map(({ stdout }) => stdout)).toEqual(
    ["Hello, O'Hara", 'Sells tea.', ...Array(3).fill("Hello, O'Hara")].map((text) => expect.stringContaining(text)),
  );
  expect(dev.output.stdout).toContain(`inspector --transport http --server-url ${dev.url}/mcp`);
});
