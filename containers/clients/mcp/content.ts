import type { CallToolResult, ContentBlock, ElicitRequest, ElicitResult, Tool } from '@modelcontextprotocol/client';
import { asText, fieldsOf, isRecord } from '../../shared/json.js';
import {
  type Attachment,
  CONVERSATION_ID,
  type JsonSchema,
  type OfferedSkill,
  type Question,
} from '../../shared/offering.js';
import { FALLBACK, MCP_JSON } from '../../shared/protocols.js';
import { CallError } from '../errors.js';
import type { CallResult } from '../types.js';

const ID_BLOCK = new RegExp(`^\\{"${CONVERSATION_ID}":"[^"]+"\\}$`);

export function skillOf({ name, title, description, inputSchema, outputSchema }: Tool): OfferedSkill {
  return { name, description: description || title || name, inputSchema, outputSchema, examples: [] };
}

export function resultOf({ content = [], structuredContent, isError, _meta }: Partial<CallToolResult>): CallResult {
  const texts = content.flatMap((block) => (block.type === 'text' && !block._meta?.[FALLBACK] ? block.text : []));
  // On the other protocols too, a conversation's id is no part of the output.
  const hasId = content.length > 1 && ID_BLOCK.test(texts.at(-1) ?? '');
  const text = texts.slice(0, hasId ? -1 : undefined).join('\n');
  if (isError) throw new CallError('skill', text || 'The tool failed and gave no reason');
  const { [CONVERSATION_ID]: _, ...rest } = fieldsOf(structuredContent);
  const output = hasId && structuredContent ? rest : (structuredContent ?? text);
  return {
    output,
    text,
    attachments: content.flatMap(attachmentsOf),
    ...(_meta?.[MCP_JSON] === true && { isJson: true }),
  };
}

function attachmentsOf(block: ContentBlock): Attachment[] {
  const typeOf = ({ mimeType }: { mimeType?: string }) => mimeType ?? 'application/octet-stream';
  switch (block.type) {
    case 'image':
    case 'audio':
      return [{ mediaType: block.mimeType, base64: block.data }];
    case 'resource_link':
      return [{ mediaType: typeOf(block), name: block.name, url: block.uri }];
    case 'resource': {
      const { resource } = block;
      const body = 'text' in resource ? { text: resource.text } : { base64: resource.blob };
      return [{ mediaType: typeOf(resource), name: resource.uri, ...body }];
    }
    default:
      return [];
  }
}

/** An elicitation is always a form, so an answer that is not an object travels as its one field, `answer`. */
export function questionOf(params: ElicitRequest['params'], key = 'question'): Question {
  const name = typeof params._meta?.name === 'string' ? params._meta.name : key;
  if (params.mode === 'url') return { name, message: params.message, schema: { type: 'boolean' }, url: params.url };
  const { properties } = params.requestedSchema;
  const wrapped = Object.keys(properties).length === 1 && properties.answer;
  return { name, message: params.message, schema: wrapped || params.requestedSchema };
}

export function elicitResultOf({ schema, url }: Question, answer: unknown): ElicitResult {
  if (url) return { action: answer ? 'accept' : 'decline' };
  if (answer === undefined) return { action: 'decline' };
  const isForm = schema.type === 'object' || (isRecord(answer) && 'answer' in answer);
  // What no form can hold is asked for as a string of JSON.
  const content = isForm ? argumentsOf(schema, answer) : { answer: schema.type === 'string' ? asText(answer) : answer };
  return { action: 'accept', content: content as ElicitResult['content'] };
}

/** Fits a value to an object's schema: one that is no object fills the only required field, or the only field. */
export function argumentsOf(schema: JsonSchema, value: unknown): Record<string, unknown> {
  if (isRecord(value)) return value;
  const fields = Object.keys(isRecord(schema.properties) ? schema.properties : {});
  const [field, ...others] = Array.isArray(schema.required) && schema.required.length > 0 ? schema.required : fields;
  if (field !== undefined && others.length === 0) return { [field]: value };
  throw new CallError('protocol', `Expected an object with ${fields.join(', ') || 'no fields'}`);
}
