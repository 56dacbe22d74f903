import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { quoteLongIntegers } from '../../clients/integers.js';
import { refusal, SkillError } from '../../core/errors.js';
import { maskForCaller } from '../../core/mask.js';
import { violationsOf } from '../../runs/json-schema-violations.js';
import { schemaOf, textField } from '../../runs/plain-schemas.js';
import type { RelayContext, Schema, Skill } from '../../runs/skill.js';
import { asText, fieldsOf, parseJson, stringOf } from '../../shared/json.js';
import { MAX_PAYLOAD_BYTES } from '../../shared/limits.js';
import type { JsonSchema } from '../../shared/offering.js';
import { CONTRACTS } from '../../shared/protocols.js';
import { forwardedHeaders } from '../headers.js';
import { assertExact } from '../integers.js';
import type { Dialect } from '../server.js';
import { interrupted } from '../stdio/supervisor.js';
import type { ChildServer } from './child.js';
import { warmUp } from './warm-up.js';

type Http = Dialect<{ child: ChildServer }>;

const CONTENT_HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
const MAX_QUOTED = 500;

export const attach: Http['attach'] = async (next) => ({ child: await next() });

export const discover: Http['discover'] = async (_, withChild, { skill: name = 'ask', input }, { description }) => {
  const skill: Skill = {
    description,
    input: input ? checked(input) : textField('prompt', 'The message to the agent.'),
    readsConversation: false,
    run: (body, ctx: RelayContext) => withChild(ctx.owner, ({ child }) => invoke(child, body, ctx)),
  };
  return { skills: { [name]: skill } };
};

void warmUp(
  () => undefined,
  ({ send }) => send({ method: 'POST', headers: CONTENT_HEADERS }, '{}').then((response) => read(response, () => {})),
);

/** Few such servers check their input, and a call that completes is billed. */
function checked(schema: JsonSchema): Schema {
  return schemaOf(schema, (value) => {
    const { count, examples } = violationsOf(schema, value);
    return count === 0 ? { value } : { issues: examples.map((path) => ({ path, message: 'Does not fit the schema' })) };
  });
}

async function invoke(child: ChildServer, body: unknown, ctx: RelayContext): Promise<unknown> {
  assertExact(body);
  const headers = Object.assign(forwardedHeaders(ctx), CONTENT_HEADERS);
  try {
    const request = { method: 'POST', path: CONTRACTS.http.path, headers, signal: ctx.signal };
    const response = await child.send(request, JSON.stringify(body));
    const [type = ''] = (response.headers['content-type'] ?? '').toLowerCase().split(';');
    const isStream = response.statusCode === 200 && type === 'text/event-stream';
    return await (isStream ? readEvents(response, ctx) : readWhole(response, type, ctx));
  } catch (error) {
    ctx.signal.throwIfAborted();
    throw ['ECONNRESET', 'ECONNREFUSED', 'EPIPE'].includes(String(fieldsOf(error).code)) ? interrupted() : error;
  }
}

async function read(response: IncomingMessage, take: (chunk: Buffer) => void): Promise<void> {
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_PAYLOAD_BYTES) throw refusal('too_large', `The server's reply is over ${MAX_PAYLOAD_BYTES} bytes.`);
    take(chunk);
  }
}

async function readWhole(response: IncomingMessage, mediaType: string, ctx: RelayContext): Promise<unknown> {
  const chunks: Buffer[] = [];
  await read(response, (chunk) => chunks.push(chunk));
  const bytes = Buffer.concat(chunks);
  const { statusCode: status = 0 } = response;
  if (status >= 300) {
    const said = quote(bytes.toString());
    // AgentCore shows no caller the text of an exception, so it may hold anything.
    if (status < 400 || status >= 500) throw new Error(`The server answered ${status}: ${said}`);
    throw new SkillError(`The server refused the call with status ${status}: ${said}`);
  }
  if (!/^(text\/|$)|json|xml/.test(mediaType)) {
    ctx.attach({ mediaType, base64: bytes.toString('base64') });
    return '';
  }
  const text = bytes.toString();
  return unlessError(mediaType.startsWith('text/') ? text : valueOf(text));
}

function valueOf(text: string): unknown {
  const value = parseJson(quoteLongIntegers(text));
  return value === undefined ? text : value;
}

/** Text is passed on as it comes. The result is all of it, and any other events. */
async function readEvents(response: IncomingMessage, ctx: RelayContext): Promise<unknown> {
  let text = '';
  let isModelStream = false;
  const events: unknown[] = [];
  const parser = createParser({
    onEvent({ event, data }) {
      const value = valueOf(data);
      // In these two ways AWS's SDKs report an exception that the agent did not catch, whose text may hold anything.
      if (event === 'error' || (fieldsOf(value).error_type && 'error' in fieldsOf(value))) {
        throw new Error(`The server's stream failed: ${quote(data)}`);
      }
      if (unlessError(value) === null || value === '[DONE]') return;
      // Strands yields the model's own events, and between them the same text again with the agent's inner state.
      const { messageStart, contentBlockDelta } = fieldsOf(fieldsOf(value).event);
      isModelStream ||= Boolean(messageStart);
      const piece = isModelStream ? stringOf(fieldsOf(fieldsOf(contentBlockDelta).delta).text) : textOf(value, data);
      if (piece) ctx.write(piece);
      if (piece === undefined && !isModelStream) events.push(value);
      text += piece ?? '';
    },
  });
  const decoder = new TextDecoder();
  await read(response, (chunk) => parser.feed(decoder.decode(chunk, { stream: true })));
  return isModelStream || events.length === 0 ? text : { text, events };
}

function textOf(value: unknown, data: string): string | undefined {
  if (typeof value !== 'object') return typeof value === 'string' ? value : data;
  const { text, ...others } = fieldsOf(value);
  return typeof text === 'string' && Object.keys(others).length === 0 ? text : undefined;
}

/** A server must give status 200 to an error that is meant for its caller, so it is known only by its shape. */
function unlessError(value: unknown): unknown {
  const { error, ...others } = fieldsOf(value);
  // Beside other fields, a number is a margin or a count.
  if (!error || (typeof error === 'number' && Object.keys(others).some((key) => key !== 'message'))) return value;
  throw new SkillError(quote(asText(fieldsOf(error).message ?? error)));
}

/** Masked before it is cut, so that the cut cannot leave half of a secret. */
function quote(text: string): string {
  return maskForCaller(text.slice(0, 2 ** 16)).slice(0, MAX_QUOTED);
}
