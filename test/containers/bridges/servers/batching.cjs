// A stdio server with no SDK, which handles messages in batches, so one call's work runs in another's context.
// It ignores what it does not know.
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const tool = (name) => ({ name, description: name, inputSchema: { type: 'object' } });
const queue = [];
let holding = false;

function handle({ id, method, params, result, error }) {
  if (method === 'initialize') {
    send({
      id,
      result: { protocolVersion: '2024-11-05', capabilities: { tools: {} }, serverInfo: { name: 'b', version: '1' } },
    });
  } else if (method === 'tools/list') {
    send({
      id,
      result: params.cursor
        ? { tools: [tool('hold'), tool('is: holding')] }
        : { tools: [tool('ask'), tool('refuse')], nextCursor: 'more' },
    });
  } else if (params?.name === 'ask') {
    const requestedSchema = { type: 'object', properties: { word: { type: 'string' } } };
    send({ id: `${id}`, method: 'elicitation/create', params: { message: 'Which word?', requestedSchema } });
  } else if (params?.name === 'hold') {
    holding = true;
  } else if (params?.name === 'refuse') {
    send({ id, error: { code: -32001, message: 'No', data: 7 } });
  } else if (!method) {
    send({ id: Number(id), result: { content: [{ type: 'text', text: result?.content.word ?? error.message }] } });
  } else if (params?.name === 'is: holding') {
    send({ id, result: { content: [{ type: 'text', text: String(holding) }] } });
  }
}

require('node:readline')
  .createInterface(process.stdin)
  .on('line', (line) => {
    if (queue.push(JSON.parse(line)) === 1) setImmediate(() => queue.splice(0).forEach(handle));
  });
