import { type RefusalCode, refusal } from '../core/errors.js';
import { fieldsOf, isLarger, isRecord, type JsonObject, listOf, parseJson } from '../shared/json.js';
import type { JsonSchema } from '../shared/offering.js';
import { measureJson } from './json-limits.js';
import type { Limits } from './limits.js';
import { pathOf, resolve } from './schema-paths.js';
import type { Schema } from './skill.js';

const MAX_ISSUES_SHOWN = 10;
const MAX_ISSUE_LENGTH = 500;

/** Up to so many values, all their issues together cost little. */
const FEW_VALUES = 1000;

/** Definitions that refer to each other have more paths than can be written out. Past this, any value is allowed. */
const MAX_INLINED = 2000;

/** The value as the schema gives it back, or a refusal that lists what is wrong. */
export async function parse(schema: Schema, value: unknown, code: RefusalCode, subject: string): Promise<unknown> {
  const early = isLarger(value, FEW_VALUES) ? await (await import('./early-issues.js')).earlyIssues(schema, value) : [];
  const result = early.length > 0 ? { issues: early } : await schema['~standard'].validate(value);
  if (!result.issues) return result.value;
  const issues = Array.from(result.issues)
    .slice(0, MAX_ISSUES_SHOWN)
    .map((issue) => [pathOf(issue), issue.message].filter(Boolean).join(': ').slice(0, MAX_ISSUE_LENGTH));
  throw refusal(code, `${subject} is not valid. ${issues.join('; ')}`);
}

export function jsonSchemaOf(schema: Schema, side: 'input' | 'output'): JsonSchema {
  return inlineRefs(schema['~standard'].jsonSchema[side]({ target: 'draft-2020-12' }));
}

/** JSON Schema cannot say that a whole result is optional. A skill that returns nothing gives null, so that is added. */
export function withNoResult(output: Schema, listed: JsonSchema): JsonSchema {
  const { $schema, ...schema } = listed;
  const takesNull =
    Object.keys(schema).length === 0 || listOf(schema.anyOf).some((one) => fieldsOf(one).type === 'null');
  return !takesNull && isOptional(output) ? { $schema, anyOf: [schema, { type: 'null' }] } : listed;
}

/** The seller's own code in a schema may throw on undefined, at once or later. */
function isOptional(schema: Schema): boolean {
  try {
    const verdict = schema['~standard'].validate(undefined);
    if (verdict instanceof Promise) verdict.catch(() => {});
    return 'value' in verdict && !verdict.issues && verdict.value == null;
  } catch {
    return false;
  }
}

/** The same for schemas that take the same values. Defaults are left out, since a function may make them anew. */
export function fingerprintOf(schema: JsonSchema): string {
  return JSON.stringify(schema, (key, value) => (key === 'default' ? undefined : value));
}

/** Writes every reference out, since a gateway refuses `$ref`. Where a schema holds itself, any value is allowed. */
export function inlineRefs(root: JsonSchema): JsonSchema {
  let budget = MAX_INLINED;

  function inline(node: unknown, within: readonly string[]): unknown {
    if (Array.isArray(node)) return node.map((item) => inline(item, within));
    if (!isRecord(node)) return node;
    const { $ref, $defs: _defs, definitions: _definitions, ...keywords } = node;
    const entries = Object.entries(keywords).map(([keyword, value]) => {
      if (/^(const|default|enum|examples)$/.test(keyword)) return [keyword, value];
      if (!/^(properties|patternProperties|dependentSchemas)$/.test(keyword)) return [keyword, inline(value, within)];
      const named = Object.entries(fieldsOf(value)).map(([name, child]) => [name, inline(child, within)]);
      return [keyword, Object.fromEntries(named)];
    });
    if (typeof $ref !== 'string' || within.includes($ref) || budget-- <= 0) return Object.fromEntries(entries);
    return { ...fieldsOf(inline(resolve(root, $ref), [...within, $ref])), ...Object.fromEntries(entries) };
  }

  return fieldsOf(inline(root, ['#']));
}

/**
 * What plain text stands for: JSON of the shape that the schema asks for, or else the value of its one field. Text
 * that fits no field stays as it is, so that the schema refuses it.
 */
export function valueFromText(schema: JsonSchema, text: string, limits: Limits): unknown {
  if (schema.type === 'string') return text;
  if (schema.type === 'boolean' && /^\s*(yes|no|true|false)[\s.!]*$/i.test(text)) return /yes|true/i.test(text);
  // The limits did not look inside the request's strings. Past them, text is only text.
  const parsed = () => (measureJson(text, limits).excess ? undefined : parseJson(text));
  if (schema.type !== 'object') return parsed() ?? text;

  const properties = fieldsOf(schema.properties);
  const required = Array.isArray(schema.required) ? schema.required : [];
  const json = text.trimStart().startsWith('{') ? parsed() : undefined;
  const isInput = isRecord(json) && (schema.additionalProperties || namesField(json, properties));
  if (isInput && required.every((name) => Object.hasOwn(json, name))) return json;
  const [field, ...others] = required.length > 0 ? required : Object.keys(properties);
  if (required.length !== 1 && !text.trim()) return {};
  if (field === undefined || others.length > 0) return isInput ? json : text;
  return { [field]: valueFromText(fieldsOf(properties[field]), text, limits) };
}

/** JSON that names no field is a text about something else, which the schema would strip to nothing. */
function namesField(json: JsonObject, properties: JsonObject): boolean {
  const keys = Object.keys(json);
  return (
    keys.length === 0 || Object.keys(properties).length === 0 || keys.some((key) => Object.hasOwn(properties, key))
  );
}

/** The fields of an object's schema, or of any branch of a union of them. */
export function fieldNamesOf(schema: JsonSchema): string[] {
  const branches = listOf(schema.anyOf ?? schema.oneOf ?? schema.allOf).map(fieldsOf);
  return [...new Set([...Object.keys(fieldsOf(schema.properties)), ...branches.flatMap(fieldNamesOf)])];
}
