import { type CallToolResult, type ContentBlock, ProtocolError } from '@modelcontextprotocol/server';
import type { Catalog, ListedSkill } from '../../runs/catalog.js';
import type { Run } from '../../runs/run.js';
import type { Service } from '../../server/server.js';
import { asText, fieldsOf, isRecord, type JsonObject } from '../../shared/json.js';
import { type Attachment, CONVERSATION_ID } from '../../shared/offering.js';
import { FALLBACK, MCP_JSON, MCP_STORED } from '../../shared/protocols.js';
import { MODEL_IMAGES } from '../../shared/tool-rules.js';

// Loaded by the first list, so that an instance that only serves calls starts without it.
const definitions = () => import('../../shared/tool-definition.js');

export async function toolsOf({ agent, catalog }: Service): Promise<JsonObject[]> {
  const { toolDefinitionOf } = await definitions();
  const own = () =>
    Array.from(catalog.skills, ([name, { definition }]) => ({
      name,
      title: definition.title,
      annotations: definition.annotations,
    }));
  return (agent.mcp?.tools() ?? own()).map((tool) => ({
    ...withStoredMark(tool, catalog),
    ...toolDefinitionOf(catalog.pick(tool.name).offered),
  }));
}

/** The skill's input for a call's arguments. A field that is listed under a new name has one that ends in `_`. */
export async function inputOf(skill: ListedSkill, args: JsonObject = {}): Promise<JsonObject> {
  if (!Object.keys(args).some((name) => name.endsWith('_'))) return args;
  return (await definitions()).inputOf(skill.offered, args);
}

/** Tells our clients how a call of the tool can be cancelled. */
function withStoredMark(tool: JsonObject, { skills }: Catalog): JsonObject {
  return { ...tool, _meta: { ...fieldsOf(tool._meta), [MCP_STORED]: skills.get(String(tool.name))?.stored ?? false } };
}

/** The `CallToolResult` of a run that has ended. */
export function resultOf({ mcpResult, error, output, text, attachments, start }: Run): CallToolResult {
  if (isRecord(mcpResult?.error) && !mcpResult.content) {
    throw new ProtocolError(Number(mcpResult.error.code), String(mcpResult.error.message), mcpResult.error.data);
  }
  if (mcpResult) return mcpResult as CallToolResult;
  if (error) return { content: [{ type: 'text', text: error.message }], isError: true };
  // MCP has no place for partial output in a result, so it stands in only when the skill returns nothing.
  const said = output === null ? text : asText(output);
  const content = attachments.map(contentOf);
  if (said) content.unshift({ type: 'text', text: said });
  // Models refuse a blank text, and a result with no content.
  if (content.length === 0) content.push({ type: 'text', text: 'Done.', _meta: { [FALLBACK]: true } });
  // A model can send back only what it sees, and some clients show it only one of the two.
  const id = start.states && { [CONVERSATION_ID]: start.conversation.id };
  if (id) content.push({ type: 'text', text: JSON.stringify(id) });
  if (isRecord(output)) return { content, structuredContent: id ? { ...output, ...id } : output };
  return output === null || typeof output === 'string' ? { content } : { content, _meta: { [MCP_JSON]: true } };
}

function contentOf({ mediaType: mimeType, name = 'attachment', base64, text, url }: Attachment): ContentBlock {
  // One image of another kind, such as SVG, fails every later request of the caller's to its model.
  const type = MODEL_IMAGES.has(mimeType) ? 'image' : mimeType.startsWith('audio/') && 'audio';
  if (base64 !== undefined && type) return { type, data: base64, mimeType };
  const uri = url ?? `attachment:${encodeURIComponent(name)}`;
  if (text !== undefined) return { type: 'resource', resource: { uri, mimeType, text } };
  if (base64 !== undefined) return { type: 'resource', resource: { uri, mimeType, blob: base64 } };
  return { type: 'resource_link', uri, name, mimeType };
}
