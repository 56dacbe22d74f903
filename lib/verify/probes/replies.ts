// Judges what a server sent during an example, as its callers' SDKs would. Our own clients forgive more.
import { createParser } from 'eventsource-parser';
import * as z from 'zod';
import { fieldsOf, isRecord, type JsonObject, listOf, wellFormedJson } from '../../../containers/shared/json.js';
import type { Protocol } from '../../../containers/shared/protocols.js';
import { excerpt, quote } from '../../util/text.js';
import { parseReply } from '../json.js';
import { loadValidators } from './schemas.js';

/** The reply to one POST, as far as it was read. */
export interface RecordedReply {
  readonly request: string;
  readonly isStream: boolean;
  body: string;
}

/** `tool` is the example's, as MCP lists it. */
type Judge = (reply: RecordedReply, tool?: JsonObject) => Promise<string | undefined>;

const CUT = "has half of a surrogate pair, as when a text is cut within an emoji. Python's SDK refuses it.";
const isCut = ({ body }: RecordedReply) => wellFormedJson(body) !== body;

export const REPLY_JUDGES: Record<Protocol, Judge> = {
  async mcp(reply, { outputSchema } = {}) {
    if (isCut(reply)) return CUT;
    const { isSpecType } = await import('@modelcontextprotocol/client');
    const { content, structuredContent: output } = toolResultIn(reply);
    const block = listOf(content).find((one) => !isSpecType.ContentBlock(one));
    if (block) return `has content of a kind or shape that MCP does not define: ${quote(block)}`;
    // Version 2 of the client ran the example. Version 1 reads a schema otherwise, and holds errors to it too.
    if (!isRecord(output) || !isRecord(outputSchema)) return undefined;
    const { errorMessage } = (await loadValidators()).compile(outputSchema)(output);
    return errorMessage && `does not fit the listed output schema in version 1 of the MCP client: ${errorMessage}`;
  },
  async a2a(reply) {
    if (isCut(reply)) return CUT;
    const { StreamResponse } = await import('@a2a-js/sdk');
    for (const result of resultsIn(reply)) {
      // GetTask gives a bare task.
      const event = 'id' in result ? { task: result } : result;
      const path =
        'kind' in result
          ? LEGACY_A2A.safeParse(result).error?.issues[0]?.path
          : firstLost(event, StreamResponse.toJSON(StreamResponse.fromJSON(event)));
      if (path) return `breaks A2A ${'kind' in result ? '0.3' : '1.0'} at result.${path.join('.')}`;
    }
    return undefined;
  },
  async agui({ body }) {
    // Or the client prints a line for each field that it does not know, and ignores.
    process.env.SUPPRESS_TRANSFORMATION_WARNINGS = 'true';
    const { HttpAgent } = await import('@ag-ui/client');
    const fetch = async () => new Response(body, { headers: { 'content-type': 'text/event-stream' } });
    let fault: string | undefined;
    const onRunFailed = ({ error }: { error: Error }) => {
      fault = `is refused by AG-UI's client: ${excerpt(error.message.replace(/\s+/g, ' '))}`;
      // Or the client prints the error too.
      return { stopPropagation: true, state: {} };
    };
    await new HttpAgent({ url: '', fetch }).runAgent({}, { onRunFailed });
    return fault;
  },
  // The contract leaves the body to each server.
  http: async () => undefined,
};

/** A task has the tool's result inside its own. */
export function toolResultIn(reply: RecordedReply): JsonObject {
  const [result = {}] = resultsIn(reply);
  return fieldsOf(result.result ?? result);
}

export function messagesIn({ isStream, body }: RecordedReply): string[] {
  const messages = isStream ? [] : [body];
  if (isStream) createParser({ onEvent: ({ data }) => messages.push(data) }).feed(body);
  return messages;
}

export function resultsIn(reply: RecordedReply): JsonObject[] {
  return messagesIn(reply)
    .map((text) => fieldsOf(parseReply(text)).result)
    .filter(isRecord);
}

/** The path of a value that the SDK's type did not keep. Python's client refuses a reply that has one. */
function firstLost(sent: unknown, kept: unknown): string[] | undefined {
  if (typeof sent !== 'object' || sent === null) return !sent || sent === kept ? undefined : [];
  for (const [key, value] of Object.entries(sent)) {
    const rest = firstLost(value, Object(kept)[key]);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

// What Python's SDK requires of 0.3. The TypeScript one has no such types at run time, and checks only roles and states.
const kind = <Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) =>
  z.object({ kind: z.literal(name), ...shape });
const parts = z.array(
  z.discriminatedUnion('kind', [
    kind('text', { text: z.string() }),
    kind('data', { data: z.object() }),
    kind('file', {}),
  ]),
);
const artifact = z.object({ artifactId: z.string(), parts });
const status = z.object({ message: z.object({ parts }).nullish() });
const ids = { taskId: z.string(), contextId: z.string() };
const LEGACY_A2A = z.discriminatedUnion('kind', [
  kind('message', { parts }),
  kind('task', { id: z.string(), contextId: z.string(), status, artifacts: z.array(artifact).nullish() }),
  kind('status-update', { ...ids, status, final: z.boolean() }),
  kind('artifact-update', { ...ids, artifact }),
]);
