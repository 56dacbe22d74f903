import { isDeepStrictEqual } from 'node:util';
import { isRecord, type JsonObject } from '../../../containers/shared/json.js';
import { validSchema, withItems } from '../../../containers/shared/portable-schema.js';
import { protocolsWith } from '../../../containers/shared/protocols.js';
import {
  COMBINATORS,
  MAX_TOOL_NAME_LENGTH,
  MODEL_RULES,
  usesReferences,
} from '../../../containers/shared/tool-rules.js';
import { gatewayToolName } from '../../gateway/target.js';
import { excerpt, quote } from '../../util/text.js';
import { textOf } from '../json.js';
import { loadValidators } from '../probes/schemas.js';
import type { ProbedServer } from '../probes/server.js';
import { devGuide, type Rule } from '../rule.js';

const TOOL_SPECIFICATION = 'https://docs.aws.amazon.com/bedrock/latest/APIReference/API_runtime_ToolSpecification.html';
const MAX_TOOLS = 1000;
const MIN_DESCRIPTION = 10;

const shared = { protocols: protocolsWith('listsTools'), needs: 'mcp-tools' } as const;

export const TOOL_RULES: readonly Rule<ProbedServer>[] = [
  {
    ...shared,
    id: 'tool-schema',
    severity: 'error',
    holds:
      'Each schema is valid JSON Schema 2020-12. An output schema may name an older dialect, if clients can compile it.',
    otherwise: "The buyer's model or client refuses the whole tool list.",
    fix: 'Correct the schema. In 2020-12 a tuple has prefixItems, exclusiveMinimum is a number, and required is a list.',
    link: TOOL_SPECIFICATION,
    async check(server) {
      const { metaFault, compile } = await loadValidators();
      return eachTool(({ inputSchema, outputSchema }) => {
        const input = metaFault(inputSchema);
        if (input) return `has an invalid inputSchema: ${input}`;
        if (!isRecord(outputSchema)) return false;
        try {
          compile(outputSchema);
        } catch (error) {
          return `has an invalid outputSchema: ${excerpt((error as Error).message)}`;
        }
        const output = !textOf(outputSchema.$schema).includes('draft-0') && metaFault(outputSchema);
        return output && `has an invalid outputSchema: ${output}`;
      })(server);
    },
  },
  {
    ...shared,
    id: 'tool-definition',
    severity: 'error',
    holds: `Bedrock and Anthropic take each tool: its description is not empty, and the top level of its input has no ${COMBINATORS.join(' or ')}, and only property names of up to 64 letters, digits, _, . and -.`,
    otherwise: "The buyer's model refuses the whole tool list.",
    fix: 'Describe the tool, rename the property, or list every field in one object and check their combination in the tool.',
    link: TOOL_SPECIFICATION,
    check: eachTool(
      (tool) => MODEL_RULES.description(tool) || MODEL_RULES.combinators(tool) || MODEL_RULES.propertyNames(tool),
    ),
  },
  {
    ...shared,
    id: 'tool-schema-refs',
    severity: 'error',
    holds: 'No input schema uses $ref or $defs.',
    otherwise: 'A gateway refuses the tool, with "Invalid tool schema".',
    fix: 'Inline the definitions, and give a recursive type a fixed depth. In Python, take the fields as arguments in place of a model.',
    link: devGuide('gateway-target-MCPservers'),
    check: eachTool(MODEL_RULES.references),
  },
  {
    ...shared,
    id: 'tool-output-refs',
    severity: 'warning',
    holds: 'No output schema uses $ref or $defs.',
    otherwise:
      'The official clients take it, and a gateway has been seen to refuse references only in an input. AWS promises neither.',
    fix: 'Inline the definitions, or list no output schema: @mcp.tool(structured_output=False) in Python.',
    link: devGuide('gateway-target-MCPservers'),
    needs: 'tool-schema',
    check: eachTool(({ outputSchema }) => usesReferences(outputSchema) && 'has $ref or $defs in its outputSchema'),
  },
  {
    ...shared,
    id: 'tool-array-items',
    severity: 'warning',
    holds: 'Each array in an input schema has items.',
    otherwise: "OpenAI's models and VS Code refuse the whole tool list.",
    fix: 'Say what the array holds. With `items: {}` it may hold anything.',
    link: TOOL_SPECIFICATION,
    needs: 'tool-schema',
    check: eachTool(({ inputSchema }) => {
      const schema = validSchema(inputSchema);
      return !isDeepStrictEqual(schema, withItems(schema)) && 'takes an array with no items';
    }),
  },
  {
    ...shared,
    id: 'tool-name-length',
    severity: 'error',
    holds: `Each tool's name behind a gateway, TARGET___TOOL, has at most ${MAX_TOOL_NAME_LENGTH} characters.`,
    otherwise: "The buyer's model refuses the whole tool list.",
    fix: "Shorten the tool's name, or the target's: the product's name, or `deploy.gateway.targetName`.",
    link: devGuide('gateway-tool-naming'),
    check: eachTool(({ name }, { targetName }) => {
      const full = gatewayToolName(targetName, textOf(name));
      return full.length > MAX_TOOL_NAME_LENGTH && `becomes ${quote(full)}, which has ${full.length} characters`;
    }),
  },
  {
    ...shared,
    id: 'tool-name-characters',
    severity: 'warning',
    holds: 'Tool names have only letters, digits, _ and -.',
    otherwise: 'Many models refuse the whole tool list.',
    fix: 'Rename the tool.',
    link: devGuide('gateway-tool-naming'),
    check: eachTool(MODEL_RULES.nameCharacters),
  },
  {
    ...shared,
    id: 'tool-description',
    severity: 'warning',
    holds: 'Every tool has a description that says more than its name.',
    otherwise: "The gateway's semantic search never finds the tool.",
    fix: 'Say in a sentence what the tool does and when to use it.',
    link: devGuide('gateway-using-mcp-semantic-search'),
    check: eachTool(({ name, description }) => {
      const text = textOf(description).trim();
      // An empty one is an error of its own.
      if (!text) return description !== '' && 'has no description';
      // Bytes, so that a few words in a dense script are enough.
      const isUseful = Buffer.byteLength(text) >= MIN_DESCRIPTION && letters(text) !== letters(textOf(name));
      return !isUseful && `is described only as ${quote(text)}`;
    }),
  },
  {
    ...shared,
    id: 'tool-count',
    severity: 'warning',
    holds: `There are at most ${MAX_TOOLS} tools.`,
    otherwise: 'The target fails to sync until the buyer has the quota raised.',
    fix: 'Split the product, or merge similar tools.',
    link: devGuide('bedrock-agentcore-limits'),
    async check(server) {
      const { length } = (await server.toolList()).tools;
      return length > MAX_TOOLS && `The server lists ${length} tools.`;
    },
  },
];

function eachTool(fault: (tool: JsonObject, server: ProbedServer) => string | false) {
  return async (server: ProbedServer) =>
    (await server.toolList()).tools.flatMap((tool) => {
      const seen = fault(tool, server);
      return seen ? `The tool ${quote(tool.name)} ${seen}.` : [];
    });
}

function letters(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}
