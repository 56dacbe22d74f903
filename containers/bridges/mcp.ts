// The tools of an MCP server that runs as a child, as skills.
import { once } from 'node:events';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/client';
import { CallError } from '../clients/errors.js';
import { elicitResultOf, resultOf } from '../clients/mcp/content.js';
import { SkillError } from '../core/errors.js';
import { maskForCaller } from '../core/mask.js';
import { tracing } from '../core/tracing.js';
import { answerOf } from '../peers/delegation.js';
import { inlineRefs } from '../runs/schema.js';
import type { Bridge, McpPassthrough, RelayContext, Skill } from '../runs/skill.js';
import { asText, fieldsOf, isRecord, type JsonObject, listOf, stringOf } from '../shared/json.js';
import { validSchema } from '../shared/portable-schema.js';
import type { WithChild } from './children.js';
import { forwardedHeaders } from './headers.js';
import { assertExact } from './integers.js';
import { published } from './json-schema.js';
import { freeName } from './names.js';
import { withoutOwnFolders } from './stdio/folders.js';
import { validTool, withValidList } from './stdio/lists.js';
import type { Requester, Session } from './stdio/session.js';

/** The methods that pass straight through, by capability. Subscriptions would need a session, so they do not. */
const PASSED: Readonly<Record<string, readonly string[]>> = {
  resources: ['resources/list', 'resources/templates/list', 'resources/read'],
  prompts: ['prompts/list', 'prompts/get'],
  completions: ['completion/complete'],
};

export async function discover(session: Session, withChild: WithChild<Session>): Promise<Bridge> {
  const capabilities = fieldsOf(session.client.getServerCapabilities());
  const listed = await session.tools().catch((error: unknown) => (capabilities.tools ? Promise.reject(error) : []));
  const skills = new Map<string, Skill>();
  const { listing, instructions } = withoutOwnFolders({
    listing: listed,
    instructions: session.client.getInstructions(),
  });
  const tools = listing.map((tool) => {
    const wanted = String(tool.name);
    const name = /^[\w./-]{1,128}$/.test(wanted) && !skills.has(wanted) ? wanted : freeName(wanted, skills);
    skills.set(name, skillOf(tool, withChild));
    return { ...tool, name };
  });
  const offered = Object.keys(PASSED).filter((capability) => capabilities[capability]);
  const methods = new Set(offered.flatMap((capability) => PASSED[capability]));

  const mcp: McpPassthrough = {
    capabilities: Object.fromEntries(offered.map((capability) => [capability, {}])),
    instructions,
    tools: () => tools.map(validTool),
    async request(method, { _meta, ...params }, from) {
      if (!methods.has(method)) throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found.');
      const requester = { signal: from.signal, headers: from.headers && forwardedHeaders(from) };
      return withChild(from.owner, (child) => withValidList(method, child.request(method, params, requester))).catch(
        (error: unknown) => {
          if (!(error instanceof ProtocolError)) throw error;
          const { code, message, data } = errorOf(error);
          throw new ProtocolError(code, message, data);
        },
      );
    },
  };
  return { skills: Object.fromEntries(skills), mcp };
}

function skillOf(tool: JsonObject, withChild: WithChild<Session>): Skill {
  const { name, title, description, inputSchema, outputSchema, execution } = tool;
  const onlyAsTask = fieldsOf(execution).taskSupport === 'required';
  return {
    description: stringOf(description) ?? stringOf(title) ?? String(name),
    title: stringOf(title),
    annotations: { readOnlyHint: fieldsOf(tool.annotations).readOnlyHint === true },
    input: published({ ...inlineRefs(fieldsOf(inputSchema)), type: 'object' }),
    readsConversation: false,
    output: isRecord(outputSchema)
      ? published(validSchema(inlineRefs(outputSchema)), (value) => value !== undefined)
      : undefined,
    async run(input, ctx: RelayContext) {
      assertExact(input);
      const params = { name, arguments: input, _meta: tracing.tracer?.headers() ?? ctx.trace };
      try {
        const requester = requesterFor(ctx);
        const raw = await withChild(ctx.owner, (child) =>
          onlyAsTask ? child.callAsTask(params, requester) : child.request('tools/call', params, requester),
        );
        ctx.setMcpResult(portableResult(raw.isError ? masked(raw) : raw, isRecord(outputSchema)));
        const { output, attachments } = resultOf(raw);
        attachments.forEach(ctx.attach);
        return output;
      } catch (error) {
        if (error instanceof ProtocolError) ctx.setMcpResult({ error: errorOf(error) });
        // What the server tells its client is meant for the caller.
        throw error instanceof ProtocolError || error instanceof CallError ? new SkillError(error.message) : error;
      }
    },
  };
}

function errorOf({ code, message, data }: ProtocolError) {
  return masked({ code, message, data });
}

/** Servers pass on the text of an exception, and an HTTP client's quotes the URL with its key. */
function masked<Failure extends JsonObject>(failure: Failure): Failure {
  const text = JSON.stringify(failure, (_, value) => (typeof value === 'string' ? maskForCaller(value) : value));
  return JSON.parse(text) as Failure;
}

function portableResult({ structuredContent, ...result }: JsonObject, hasSchema: boolean): JsonObject {
  // Many clients show a model only the content.
  if (structuredContent && listOf(result.content).length === 0) {
    result.content = [{ type: 'text', text: asText(structuredContent) }];
  }
  // Version 1 of the TypeScript client holds an error to the output schema too, and hides it if it does not fit.
  return result.isError && hasSchema ? result : { ...result, structuredContent };
}

function requesterFor(ctx: RelayContext): Requester {
  return {
    signal: ctx.signal,
    headers: ctx.headers && forwardedHeaders(ctx),
    onProgress: ({ message = '', progress: done, total }) => ctx.progress(message, { done, total }),
    async elicit({ message, requestedSchema }, name = 'question') {
      const question = { name, message: String(message), schema: fieldsOf(requestedSchema) };
      const cancelled = once(ctx.signal, 'abort').then(() => ({ action: 'cancel' as const }));
      return Promise.race([
        cancelled,
        answerOf(ctx.relay(question)).then((answer) => elicitResultOf(question, answer)),
      ]);
    },
  };
}
