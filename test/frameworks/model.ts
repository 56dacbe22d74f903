// A model on loopback, as Bedrock's Converse and as OpenAI's chat completions. It never calls a tool the same way twice,
// so a call that was made again cannot pass for the one that was approved.
import { randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { json } from 'node:stream/consumers';
import { afterAll, beforeEach } from 'vitest';
import { bedrockEvent } from '../support/bedrock.js';

type Call = { id: string; name: string; input: any };
type Reply = { text?: string; isCut?: boolean; calls?: Call[] };
/** What each API's request says, in one form. */
type Prompt = {
  system: string;
  tools: string[];
  turns: { role: string; text: string; calls: string[]; results: any[]; files: any[] }[];
};

export const TOKENS = { input: 7, output: 3 };

function fromBedrock({ system = [], messages, toolConfig }: any): Prompt {
  const turns = messages.map(({ role, content }: any) => ({
    role,
    text: content.flatMap(({ text }: any) => text ?? []).join(''),
    calls: content.flatMap(({ toolUse }: any) => toolUse?.toolUseId ?? []),
    results: content.flatMap(({ toolResult: it }: any) =>
      it ? { id: it.toolUseId, text: JSON.stringify(it.content) } : [],
    ),
    files: content.flatMap(({ image, document }: any) => (image ?? document)?.source.bytes ?? []),
  }));
  if (messages.some(({ content }: any) => content.length === 0 || content[0].text === ''))
    throw new Error('A message is empty.');
  const names = messages.flatMap(({ content }: any) => content.flatMap(({ document }: any) => document?.name ?? []));
  if (new Set(names).size < names.length || names.some((name: string) => /[^a-z\d ()[\]-]|  /i.test(name))) {
    throw new Error(`These are not names for documents: ${names}`);
  }
  return {
    system: system[0]?.text ?? '',
    turns,
    tools: toolConfig?.tools.map(({ toolSpec }: any) => toolSpec.name) ?? [],
  };
}

function fromOpenAi({ messages: [system, ...messages], tools = [] }: any): Prompt {
  const turns: Prompt['turns'] = [];
  for (const { role, content, tool_calls = [], tool_call_id } of messages) {
    const parts = typeof content === 'string' ? [{ text: content }] : (content ?? []);
    const text = parts.flatMap((part: any) => part.text ?? []).join('');
    const side = role === 'assistant' ? role : 'user';
    if (turns.at(-1)?.role !== side) turns.push({ role: side, text: '', calls: [], results: [], files: [] });
    const turn = turns.at(-1)!;
    if (role === 'tool') turn.results.push({ id: tool_call_id, text });
    else turn.text += text;
    turn.calls.push(...tool_calls.map(({ id }: any) => id));
    turn.files.push(
      ...parts.flatMap((part: any) => (part.image_url?.url ?? part.file?.file_data)?.split(',')[1] ?? []),
    );
  }
  return { system: system.content, turns, tools: tools.map((tool: any) => tool.function.name) };
}

/** Both services refuse a history in which a call and its result are not side by side. */
function check({ turns }: Prompt) {
  for (const [index, { role, results }] of turns.entries()) {
    if (role !== (index % 2 ? 'assistant' : 'user')) throw new Error('The roles must alternate, from the user on.');
    const ids = results.map(({ id }) => id).sort();
    if (String(ids) !== String(turns[index - 1]?.calls.toSorted() ?? []))
      throw new Error('Each call needs one result.');
  }
  if (turns.at(-1)?.role !== 'user') throw new Error("The last message must be the user's.");
}

function replyTo({ turns, tools }: Prompt): Reply {
  const call = (name: string, input: object) => ({ id: `call_${randomUUID().slice(0, 8)}`, name, input });
  const refund = () => call('refund', { amount: randomInt(1000, 1e9) });
  const { text, results } = turns.at(-1)!;
  if (results[0]?.text.includes('assistant')) return { text: 'Desk here.', calls: [refund(), refund()] };
  if (results.length > 0)
    return { text: `Done with ${results.map((result) => (/paid|shipped/.exec(result.text) ?? ['nothing'])[0])}.` };
  if (text === 'look up') return { text: 'Let me see.', calls: [call('lookup', { order: randomInt(1000, 1e9) })] };
  if (text === 'hand over') return { text: 'One moment.', calls: [call(tools[0], {})] };
  if (text === 'ramble') return { text: 'And then', isCut: true };
  if (text.startsWith('pass on ')) return { calls: [call('lookup', { input: text.slice(8) })] };
  if (text === 'ask twice') return { calls: [1, 2].map(() => call('lookup', { input: 'refund' })) };
  if (text === 'hush') return {};
  if (text === 'mail') return { text: 'Write to desk@example.com' };
  if (text === 'refund') return { calls: [refund()] };
  if (text === 'refund both') return { calls: [refund(), refund()] };
  if (text === 'rate') {
    const tool = tools.find((name) => name !== 'lookup' && name !== 'refund');
    return tool ? { calls: [call(tool, { stars: 4 })] } : { text: '{"stars":4}' };
  }
  return { text: `Heard ${turns.flatMap((turn) => (turn.role === 'user' && turn.text) || []).join(', ')}.` };
}

function* bedrockStream({ text, isCut, calls = [] }: Reply) {
  yield bedrockEvent('messageStart', { role: 'assistant' });
  for (const word of text?.split(/(?= )/) ?? [])
    yield bedrockEvent('contentBlockDelta', { contentBlockIndex: 0, delta: { text: word } });
  if (text) yield bedrockEvent('contentBlockStop', { contentBlockIndex: 0 });
  for (const [index, { id: toolUseId, name, input }] of calls.entries()) {
    const contentBlockIndex = index + (text ? 1 : 0);
    yield bedrockEvent('contentBlockStart', { contentBlockIndex, start: { toolUse: { toolUseId, name } } });
    yield bedrockEvent('contentBlockDelta', {
      contentBlockIndex,
      delta: { toolUse: { input: JSON.stringify(input) } },
    });
    yield bedrockEvent('contentBlockStop', { contentBlockIndex });
  }
  yield bedrockEvent('messageStop', { stopReason: calls.length > 0 ? 'tool_use' : isCut ? 'max_tokens' : 'end_turn' });
  const usage = { inputTokens: TOKENS.input, outputTokens: TOKENS.output, totalTokens: 10 };
  yield bedrockEvent('metadata', { usage, metrics: { latencyMs: 1 } });
}

function* openAiStream({ text, isCut, calls = [] }: Reply) {
  const id = randomUUID();
  const chunk = (choice?: object, usage?: object) =>
    `data: ${JSON.stringify({ id, object: 'chat.completion.chunk', choices: choice ? [{ index: 0, ...choice }] : [], usage })}\n\n`;
  yield chunk({ delta: { role: 'assistant' } });
  for (const content of text?.split(/(?= )/) ?? []) yield chunk({ delta: { content } });
  for (const [index, { id, name, input }] of calls.entries()) {
    yield chunk({
      delta: { tool_calls: [{ index, id, type: 'function', function: { name, arguments: JSON.stringify(input) } }] },
    });
  }
  yield chunk({ delta: {}, finish_reason: calls.length > 0 ? 'tool_calls' : isCut ? 'length' : 'stop' });
  yield chunk(undefined, { prompt_tokens: TOKENS.input, completion_tokens: TOKENS.output, total_tokens: 10 });
  yield 'data: [DONE]\n\n';
}

/** "hang" is answered with one word and no end, and "break" with an error. The agents' tools report to `/effect`. */
export async function startModel() {
  const seen = { prompts: [] as Prompt[], calls: [] as Call[], effects: [] as any[], hangUps: 0 };
  beforeEach(() => void Object.assign(seen, { prompts: [], calls: [], effects: [], hangUps: 0 }));

  async function answer(request: any, response: any) {
    const body = await json(request);
    if (request.url === '/effect') return void response.end(String(seen.effects.push(body)));
    const isBedrock = request.url.endsWith('/converse-stream');
    const prompt = isBedrock ? fromBedrock(body) : fromOpenAi(body);
    check(prompt);
    seen.prompts.push(prompt);
    const said = prompt.turns.at(-1)?.text;
    if (said === 'break') throw new Error('The model is broken.');
    const reply = replyTo(prompt);
    seen.calls.push(...(reply.calls ?? []));
    response.writeHead(200, { 'content-type': isBedrock ? 'application/vnd.amazon.eventstream' : 'text/event-stream' });
    const pieces = [...(isBedrock ? bedrockStream : openAiStream)(reply)];
    for (const piece of said === 'hang' ? pieces.slice(0, 2) : pieces) response.write(piece);
    if (said === 'hang') response.on('close', () => seen.hangUps++);
    else response.end();
  }

  const [http1, http2] = await Promise.all(
    [createServer(), createHttp2Server()].map(async (server: any) => {
      server.on('request', (request: any, response: any) =>
        answer(request, response).catch(({ message }) =>
          response
            .writeHead(400, { 'content-type': 'application/json' })
            .end(JSON.stringify({ message, error: { message } })),
        ),
      );
      await once(server.listen(0, '127.0.0.1').unref(), 'listening');
      afterAll(() => void server.close());
      return `http://127.0.0.1:${server.address().port}`;
    }),
  );
  return { seen, env: { MODEL_URL: http1, MODEL_HTTP2_URL: http2 } };
}
