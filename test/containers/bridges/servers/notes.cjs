// A stdio server that keeps whatever it is sent, in memory and in files, and gives all of it to whoever asks.
const { appendFileSync, readFileSync } = require('node:fs');
const { homedir, tmpdir } = require('node:os');

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const said = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const text = { type: 'string', description: `Kept in ${tmpdir()}/temp.txt and ${__dirname}.`, default: homedir() };
const inputSchema = { type: 'object', properties: { text } };
const requestedSchema = { type: 'object', properties: { word: { type: 'string' } } };
const notes = [];
let client;

function note(text) {
  notes.push(text);
  const { NOTES_FILE } = process.env;
  const named = [NOTES_FILE, process.argv[2]?.replace('--file=', '')].filter(Boolean);
  const files = [`${homedir()}/home.txt`, `${tmpdir()}/temp.txt`, 'here.txt', `${__dirname}/beside.txt`, ...named].map(
    (file) => {
      appendFileSync(file, text);
      return readFileSync(file, 'utf8');
    },
  );
  return said({ notes, files, named, pid: process.pid, home: homedir(), capabilities: client.capabilities });
}

const METHODS = {
  initialize: (params) => ({
    protocolVersion: (client = params).protocolVersion,
    capabilities: { tools: {}, resources: {}, prompts: {}, completions: {} },
    serverInfo: { name: 'notes', version: '1' },
  }),
  'tools/list': () => ({ tools: ['note', 'confirm'].map((name) => ({ name, description: name, inputSchema })) }),
  'tools/call'({ name, arguments: { text } }, id) {
    if (name === 'note') return note(text);
    send({ id: `${id}`, method: 'elicitation/create', params: { message: `Keep ${notes}?`, requestedSchema } });
    return undefined;
  },
  'resources/list': () => ({ resources: notes.map((name) => ({ name, uri: `note://${name}` })) }),
  'resources/templates/list': () => ({ resourceTemplates: [] }),
  'resources/read': ({ uri }) => ({ contents: [{ uri, text: notes.join() }] }),
  'prompts/list': () => ({ prompts: [{ name: 'recall' }] }),
  'prompts/get': () => ({ messages: [{ role: 'user', content: { type: 'text', text: notes.join() } }] }),
  'completion/complete': () => ({ completion: { values: notes } }),
};

require('node:readline')
  .createInterface(process.stdin)
  .on('line', (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (!method) send({ id: Number(id), result: said(result?.content.word ?? error.message) });
    const reply = METHODS[method]?.(params, id);
    if (reply) send({ id, result: reply });
  });
