// Validators differ. Models want JSON Schema 2020-12, the 1.x TypeScript client of MCP reads every schema as draft 7, and
// Python has patterns of its own. These functions take a schema without `$ref`, and give one that they all read alike.
import { asText, fieldsOf, isRecord, listOf } from './json.js';
import type { JsonSchema } from './offering.js';

const HOLDS_ONE =
  /^((additional|unevaluated)Properties|(unevaluatedI|i)tems|contains|contentSchema|propertyNames|not|if|then|else)$/;
const HOLDS_LIST = /^(allOf|anyOf|oneOf|prefixItems)$/;
const HOLDS_NAMED = /^(properties|patternProperties|dependentSchemas)$/;

/** JSON Schema's types, with the names that other languages have for them. */
const TYPES = Object.entries({
  string: /^(str|string|text)$/i,
  integer: /^(u?int\d*|integer|long)$/i,
  number: /^(number|float\d*|double|decimal)$/i,
  boolean: /^bool(ean)?$/i,
  array: /^(array|list|tuple)$/i,
  object: /^(object|dict|map)$/i,
  null: /^(null|none)$/i,
});

/** What each keyword's value must be. */
const VALUES: readonly [keywords: RegExp, isValid: (value: unknown) => boolean][] = [
  [/^(title|description|format|\$comment|content(Encoding|MediaType))$/, (value) => typeof value === 'string'],
  [/^(uniqueItems|deprecated|readOnly|writeOnly)$/, (value) => typeof value === 'boolean'],
  [/^(m|exclusiveM)(in|ax)imum$/, Number.isFinite],
  [/^m(in|ax)(Length|Items|Properties|Contains)$/, (value) => Number.isInteger(value) && Number(value) >= 0],
  [/^multipleOf$/, (value) => typeof value === 'number' && value > 0],
  [/^(enum|examples|allOf|anyOf|oneOf|prefixItems)$/, (value) => listOf(value).length > 0],
  [HOLDS_NAMED, isRecord],
  [/^dependen(cies|tRequired)$/, (value) => isRecord(value) && Object.values(value).every(isNames)],
  [/^pattern$/, isPattern],
  [/^\$schema$/, (value) => /^https?:\/\/json-schema\.org\/(draft-07|draft\/2020-12)\/schema#?$/.test(asText(value))],
  // Inlining repeats an id, and clients take two tools' schemas with one id to be the same.
  [/^(\$?id|\$anchor|\$(dynamic|recursive)(Anchor|Ref))$/, () => false],
];

/**
 * What a client may judge otherwise than the server did: a pattern has lost its flags, 0.3 is no multiple of 0.1, and a
 * text may be trimmed after it was measured. The rest turn such a difference round, or are not in both drafts.
 */
const DISPUTED =
  /^(pattern(Properties)?|multipleOf|minLength|not|if|then|else|(minC|maxC|c)ontains|unevaluated\w+|dependen\w+)$/;
const BOUND = /^(m|exclusiveM)(in|ax)/;

/** The schema as valid 2020-12. Older spellings are translated, and a keyword whose value makes no sense is left out. */
export function validSchema(given: unknown): JsonSchema {
  if (given === false) return { not: {} };
  const { nullable, ...schema } = typeof given === 'string' ? { type: given } : fieldsOf(given);
  const entries = Object.entries(translated(schema)).filter(
    ([keyword, value]) =>
      value !== undefined && VALUES.every(([names, isValid]) => !names.test(keyword) || isValid(value)),
  );
  const valid = mapSubschemas(Object.fromEntries(entries), validSchema);
  // Draft 7 knows no prefix, and applies `items` to all of them.
  if (valid.prefixItems && valid.items !== undefined && valid.items !== true) {
    const prefix = listOf(valid.prefixItems);
    if (!valid.items) valid.maxItems = Math.min(prefix.length, Number(valid.maxItems ?? Infinity));
    const types = prefix.map(fieldsOf).map(({ type }) => (type ? { type } : {}));
    valid.items = anyOf(valid.items ? [...types, valid.items] : types);
  }
  return nullable === true ? { anyOf: [valid, { type: 'null' }] } : valid;
}

/** A valid schema without the checks that could make a client refuse a result that the server found right. */
export function lenientSchema({ oneOf, format, ...schema }: JsonSchema): JsonSchema {
  if (oneOf) schema.anyOf ??= oneOf;
  if (format) schema.description = [schema.description, `Format: ${format as string}`].filter(Boolean).join('\n');
  if (schema.patternProperties) delete schema.additionalProperties;
  // A result has the fields of all its parts.
  schema.allOf &&= listOf(schema.allOf).map(withAnyFields);
  // Where any value will do, so will undefined, and JSON leaves that field out.
  schema.required &&= listOf(schema.required).filter((name) => !takesAny(fieldsOf(schema.properties)[String(name)]));
  // A default is put in unchecked.
  const isDisputed = (keyword: string) => DISPUTED.test(keyword) || ('default' in schema && BOUND.test(keyword));
  const agreed = Object.entries(schema).filter(([keyword, value]) => value !== undefined && !isDisputed(keyword));
  return mapSubschemas(Object.fromEntries(agreed), (child) => lenientSchema(fieldsOf(child)));
}

/** A valid schema in which each array names its items, as OpenAI's models and VS Code require. */
export function withItems(given: unknown): JsonSchema {
  const schema = mapSubschemas(fieldsOf(given), withItems);
  return [schema.type].flat().includes('array') ? { ...schema, items: schema.items ?? {} } : schema;
}

/** An object, or a union of them, that allows fields which it does not name. */
export function withAnyFields(given: unknown): JsonSchema {
  const schema = { ...fieldsOf(given) };
  if (schema.additionalProperties === false) delete schema.additionalProperties;
  for (const keyword of ['anyOf', 'oneOf']) schema[keyword] &&= listOf(schema[keyword]).map(withAnyFields);
  return schema;
}

function takesAny(schema: unknown): boolean {
  return !['type', 'const', 'enum', 'allOf', 'anyOf', 'oneOf'].some((keyword) => keyword in fieldsOf(schema));
}

export function anyOf(schemas: readonly unknown[]): JsonSchema {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : fieldsOf(distinct[0]);
}

/** From drafts 3 to 7, and from schemas that were written by hand. */
function translated({ additionalItems, ...schema }: JsonSchema): JsonSchema {
  const types = [schema.type].flat().map((name) => TYPES.find(([, names]) => names.test(asText(name)))?.[0]);
  const isTyped = schema.type != null && types.length > 0 && types.every(Boolean);
  schema.type = isTyped ? (types.length > 1 ? [...new Set(types)] : types[0]) : undefined;

  const flagged = Object.entries(fieldsOf(schema.properties)).filter(([, field]) => fieldsOf(field).required === true);
  const required = [...listOf(schema.required).map(asText), ...flagged.map(([name]) => name)];
  schema.required = Array.isArray(schema.required) || flagged.length > 0 ? [...new Set(required)] : undefined;

  if (Array.isArray(schema.items)) [schema.prefixItems, schema.items] = [schema.items, additionalItems];
  if (schema.exclusiveMinimum === true) schema.exclusiveMinimum = schema.minimum;
  if (schema.exclusiveMaximum === true) schema.exclusiveMaximum = schema.maximum;
  return schema;
}

function mapSubschemas(schema: JsonSchema, change: (child: unknown) => JsonSchema): JsonSchema {
  const mapped = Object.entries(schema).map(([keyword, value]) => {
    if (HOLDS_LIST.test(keyword)) return [keyword, listOf(value).map(change)];
    if (HOLDS_ONE.test(keyword) && typeof value !== 'boolean') return [keyword, change(value)];
    if (!HOLDS_NAMED.test(keyword)) return [keyword, value];
    return [keyword, Object.fromEntries(Object.entries(fieldsOf(value)).map(([name, child]) => [name, change(child)]))];
  });
  return Object.fromEntries(mapped);
}

function isNames(value: unknown): boolean {
  return Array.isArray(value) && new Set(value.filter((name) => typeof name === 'string')).size === value.length;
}

function isPattern(value: unknown): boolean {
  try {
    return typeof value === 'string' && Boolean(new RegExp(value, 'u'));
  } catch {
    return false;
  }
}
