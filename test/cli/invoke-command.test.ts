import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runningServer } from '../support/existing-server.js';
import { runInProcess } from '../support/in-process.js';
import { folder } from '../support/project.js';

const dir = folder({
  'hireable.yaml': 'name: sample\ndescription: Draws.\nsource: { agent: ./agent.ts }\nprotocols: [http]',
  'agent.ts': '',
});

async function invoke(reply: (request: any) => object, ...flags: string[]) {
  const directory = () => ({ products: { sample: { http: { url: `${url}/invocations` } } } });
  const intercept = (request) => [200, request.url === '/' ? directory() : reply(request)];
  const url: string = await runningServer({ protocol: 'http', intercept });
  return runInProcess(['invoke', 'draw', dir, '--port', new URL(url).port, '--direct', ...flags]);
}

test('a file that cannot be saved fails the command, and the reply is still printed', async () => {
  const to = join(folder(), 'out');
  const attachments = [{ name: 'a.txt', mediaType: 'text/plain', text: 'A' }];
  const reply = () => {
    rmSync(to, { recursive: true });
    return { output: 'Drawn', attachments };
  };
  const error = expect.stringContaining(`Cannot write ${join(to, 'a.txt')}: ENOENT`);

  const [plain, json] = [await invoke(reply, '--save', to), await invoke(reply, '--save', to, '--json')];

  expect(plain).toMatchObject({ code: 1, stdout: expect.stringContaining('Drawn'), stderr: error });
  expect([json.code, JSON.parse(json.stdout)]).toMatchObject([1, { ok: false, output: 'Drawn', attachments, error }]);
});

test("a header's name may be any token of HTTP", async () => {
  const reply = ({ headers }) => ({ output: headers['x.key+1'] });
  expect(await invoke(reply, '--header', 'X.Key+1:\ta: b ')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^a: b\n?$/),
  });
});

test.each(['no colon', 'two words: a', ': a', 'a: b\nc: d', 'a: é'])(
  'both commands refuse the header %j',
  async (header) => {
    for (const command of ['invoke', 'verify']) {
      expect(await runInProcess([command, '--header', header])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('"Name: value"'),
      });
    }
  },
);
