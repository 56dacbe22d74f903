import {
  CLIENT_CAPABILITIES_META_KEY,
  isInputRequiredResult,
  type ListToolsResult,
  McpServer,
  ProtocolError,
  Server,
  type ServerOptions,
} from '@modelcontextprotocol/server';
import { ownerOf } from '../../runs/callers.js';
import type { McpPassthrough } from '../../runs/skill.js';
import type { Service } from '../../server/server.js';
import { fieldsOf } from '../../shared/json.js';
import { callTool, tiesOf } from './call.js';
import { modesOf } from './elicitation.js';
import { rethrowForCaller } from './errors.js';
import { tasksOver } from './tasks.js';
import { toolsOf } from './tools.js';
import { exchangeOf } from './web.js';

/**
 * Gives a function that makes the SDK's server for one request or session. It is the low-level `Server`, with one
 * handler for all tools, so that its cost does not grow with their number.
 */
export function serverFactory(service: Service): (options?: { withTasks?: boolean; only?: string }) => Server {
  const { manifest, agent, runs } = service;
  const info = { name: manifest.name, version: manifest.version, description: manifest.description };
  const options: ServerOptions = {
    capabilities: { ...agent.mcp?.capabilities, tools: { listChanged: false } },
    instructions: agent.mcp?.instructions,
    inputRequired: { maxRounds: Number.MAX_SAFE_INTEGER, roundTimeoutMs: runs.limits.answerSeconds * 1000 },
  };
  const tasks = tasksOver(runs);
  let tools: Promise<unknown[]> | undefined;
  const listTools = async () => ({ tools: await (tools ??= toolsOf(service)) }) as ListToolsResult;
  const fallback = agent.mcp && passingTo(agent.mcp);

  return ({ withTasks, only } = {}) => {
    // Only an `McpServer` takes extensions. It would answer for a bridged server's resources and prompts, though.
    const server =
      withTasks && !agent.mcp
        ? new McpServer(info, { ...options, extensions: [tasks] }).server
        : new Server(info, only ? { ...options, supportedProtocolVersions: [only] } : options);
    server.fallbackRequestHandler = fallback;
    server.setRequestHandler('tools/list', () => listTools().catch(rethrowForCaller));
    server.setRequestHandler('tools/call', async ({ params }, ctx) => {
      const capabilities =
        fieldsOf(ctx.mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities();
      const result = await callTool(service, tasks, params, ctx, modesOf(capabilities)).catch(rethrowForCaller);
      // A bridged server's structured content may be no object, which the 2025 versions must have wrapped.
      return agent.mcp && !isInputRequiredResult(result) ? server.projectCallToolResult(result, undefined) : result;
    });
    return server;
  };
}

function passingTo(bridged: McpPassthrough): Server['fallbackRequestHandler'] {
  return async ({ method, params = {} }, ctx) => {
    const disconnected = new AbortController();
    const unwatch = exchangeOf(ctx).onDisconnect(() => disconnected.abort());
    try {
      const { origin } = exchangeOf(ctx);
      const from = {
        ...origin,
        caller: origin.caller,
        headers: origin.headers ?? {},
        owner: ownerOf(origin, tiesOf(ctx)),
        signal: disconnected.signal,
      };
      return await bridged.request(method, params, from);
    } catch (error) {
      const { code, message, data } = fieldsOf(error);
      return rethrowForCaller(typeof code === 'number' ? new ProtocolError(code, String(message), data) : error);
    } finally {
      unwatch();
    }
  };
}
