import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { kitFiles } from '../../lib/marketplace/kit/files.js';
import { edition, releaseOf, SUMMARIZE } from '../support/editions.js';
import { commandsIn, hostedEdition, richEdition } from '../support/kits.js';
import { folder } from '../support/project.js';

const rich = richEdition();
const released = { ...rich, release: releaseOf(rich.product) };
const manyTools = (count) =>
  edition({}, { skills: Array.from({ length: count }, (_, index) => ({ ...SUMMARIZE, name: `tool_${index}` })) });
const WIDE = { viewport: { width: 1280, height: 800 } };
const NARROW = { viewport: { width: 360, height: 740 } };

let browser;
beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: '/usr/bin/chromium',
    args: ['--host-resolver-rules=MAP * ~NOTFOUND'],
  });
});
afterAll(() => browser.close());

/** Opens guide.html alone in a folder. The test fails if the page asks for anything else, or logs an error. */
async function open(subject, options = {}) {
  const kit = await kitFiles(subject, []);
  const url = pathToFileURL(join(folder({ 'guide.html': kit['guide.html'] }), 'guide.html')).href;
  const page = await browser.newPage({ ...WIDE, permissions: ['clipboard-read', 'clipboard-write'], ...options });
  const faults = [];
  page.on('request', (request) => request.url() !== url && faults.push(request.url()));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('pageerror', (error) => faults.push(error.message));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return { page, kit };
}

const shownCommands = (page) => page.locator('.command code:visible').allTextContents();

describe('guide.html in Chromium', () => {
  it.each([
    ['released, wide and light', released, WIDE],
    ['a draft with JWT auth, narrow and dark', richEdition({ jwt: true }), { ...NARROW, colorScheme: 'dark' }],
    ['hosted, narrow and light', hostedEdition(['oauth'], 'mcp'), NARROW],
    ['with many tools, wide and dark', manyTools(50), { ...WIDE, colorScheme: 'dark' }],
  ])('%s: fits the window and has no accessibility violation', async (_, subject, options) => {
    const { page } = await open(subject, options);

    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(options.viewport.width);
    const { violations, passes } = await page.evaluate(`${axe.source}; axe.run({ preload: false })`);
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
    expect(passes.map(({ id }) => id)).toContain('color-contrast');
  });

  it("shows the chosen protocol's commands, which are those of guide.md, and prints all", async () => {
    const { page, kit } = await open(released);
    const scripts = (label?) => commandsIn(kit['guide.md'], label).map(({ script }) => script);

    expect(await shownCommands(page)).toEqual(scripts('MCP'));
    await page.locator('.picker').getByText('A2A').click();
    expect(await shownCommands(page)).toEqual(scripts('A2A'));
    await page.emulateMedia({ media: 'print' });
    expect(await shownCommands(page)).toEqual(scripts());
  });

  it('is whole without JavaScript', async () => {
    const { page, kit } = await open(released, { javaScriptEnabled: false });

    expect(await shownCommands(page)).toHaveLength(commandsIn(kit['guide.md']).length);
    expect(await page.locator('button:visible, input:visible').count()).toBe(0);
  });

  it('fills the commands in from its fields, and copies them', async () => {
    const { page } = await open(released);
    const awkward = `it's "$(echo here)"`;

    await page.getByLabel('ACCOUNT_ID').fill('111122223333');
    await page.getByLabel('SETTING_BUCKET').fill(awkward);
    await page.getByRole('button', { name: 'Copy' }).first().click();

    const copied = await page.evaluate('navigator.clipboard.readText()');
    const values = execFileSync('bash', ['-c', `${copied}echo "$ACCOUNT_ID $SETTING_BUCKET"`], { encoding: 'utf8' });
    expect(values).toBe(`111122223333 ${awkward}\n`);
    const commands = (await shownCommands(page)).join('\n');
    expect(commands).toContain('arn:aws:iam::111122223333:role/');
    expect(commands).toContain('"Bucket=${SETTING_BUCKET}"');
  });

  it('hands over the template that it carries', async () => {
    const { page, kit } = await open(released);

    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('link', { name: 'template.yaml' }).click(),
    ]);

    expect(readFileSync(await download.path(), 'utf8')).toBe(kit[download.suggestedFilename()]);
  });

  it('keeps 1,000 tools to one screen, and searches them', async () => {
    const { page } = await open(manyTools(1000));

    expect((await page.locator('#tools').boundingBox()).height).toBeLessThan(1.25 * WIDE.viewport.height);
    await page.getByLabel('Search').fill('TOOL_987');
    expect(await page.locator('#tools tbody tr:visible').allTextContents()).toEqual([
      expect.stringContaining('tool_987'),
    ]);
  });
});
