// What Bedrock and Anthropic take as a tool's definition. One tool that breaks a rule fails every request that lists it.
// Besides these, the input schema must be valid against the meta-schema of JSON Schema 2020-12.
//   https://docs.aws.amazon.com/bedrock/latest/APIReference/API_runtime_ToolSpecification.html
//   https://platform.claude.com/docs/en/managed-agents/self-hosted-sandboxes-custom-tools
//   https://code.claude.com/docs/en/mcp#tools-with-invalid-input-schemas
import { fieldsOf, type JsonObject, stringOf } from './json.js';

export const MAX_TOOL_NAME_LENGTH = 64;
/** Of a property at the top level of an input. */
export const PROPERTY_NAME = /^[\w.-]{1,64}$/;
/** Refused at the top level of an input, and allowed below it. */
export const COMBINATORS = ['allOf', 'anyOf', 'oneOf'] as const;

/** The kinds of image that models take in a result, and how each begins, in Latin-1. */
export const MODEL_IMAGES: ReadonlyMap<string, string> = new Map([
  ['image/png', '\x89PNG'],
  ['image/jpeg', '\xff\xd8\xff'],
  ['image/gif', 'GIF8'],
  ['image/webp', 'RIFF'],
]);

/** Each takes a tool as MCP lists it. If the tool breaks the rule, it says how, in words that follow "The tool". */
export const MODEL_RULES = {
  nameCharacters: ({ name }) => {
    const [character] = /[^\w-]/u.exec(String(name)) ?? [];
    return character !== undefined && `has ${JSON.stringify(character)} in its name`;
  },
  description: ({ description }) => description !== undefined && !stringOf(description) && 'has an empty description',
  inputType: ({ inputSchema }) => fieldsOf(inputSchema).type !== 'object' && 'takes an input that is not an object',
  combinators: ({ inputSchema }) => {
    const keyword = COMBINATORS.find((name) => name in fieldsOf(inputSchema));
    return keyword !== undefined && `has ${keyword} at the top level of its input`;
  },
  propertyNames: ({ inputSchema }) => {
    const name = Object.keys(fieldsOf(fieldsOf(inputSchema).properties)).find((key) => !PROPERTY_NAME.test(key));
    return name !== undefined && `has a property named ${JSON.stringify(name.slice(0, 100))}`;
  },
  references: ({ inputSchema }) => usesReferences(inputSchema) && 'has $ref or $defs in its inputSchema',
} satisfies Record<string, (tool: JsonObject) => string | false>;

/** A property that happens to be named `$ref`, or an example that holds one, is not a reference. */
export function usesReferences(schema: unknown): boolean {
  if (Array.isArray(schema)) return schema.some(usesReferences);
  return Object.entries(fieldsOf(schema)).some(([keyword, value]) => {
    if (keyword === '$ref' || keyword === '$defs') return true;
    if (['const', 'default', 'enum', 'examples'].includes(keyword)) return false;
    return usesReferences(keyword === 'properties' ? Object.values(fieldsOf(value)) : value);
  });
}
