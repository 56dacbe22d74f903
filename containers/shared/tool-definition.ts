// A skill as a tool that models take. What is listed only guides the caller: the skill's own schema judges each call.
import { fieldsOf, type JsonObject, listOf } from './json.js';
import { CONVERSATION_ID, type JsonSchema, type OfferedSkill } from './offering.js';
import { anyOf, lenientSchema, validSchema, withAnyFields, withItems } from './portable-schema.js';
import { COMBINATORS, PROPERTY_NAME } from './tool-rules.js';

interface Fields {
  readonly properties: ReadonlyMap<string, JsonSchema>;
  readonly required: ReadonlySet<string>;
  /** The branches of each union that was merged into them. */
  readonly unions: readonly (readonly Fields[])[];
}

const CONVERSATION = {
  type: 'string',
  description: 'To go on with a conversation, send the id that came with its last result. Leave it out to start one.',
};

export function toolDefinitionOf(skill: OfferedSkill) {
  const input = withItems(validSchema(skill.inputSchema));
  const declared = validSchema(skill.outputSchema);
  // No branch of a union names the conversation's id.
  const output = skill.conversational && !declared.properties ? withAnyFields(declared) : declared;
  const fields = mergedFields(input);
  const names = newNames(fields);
  const isPlain = names.size === 0 && !COMBINATORS.some((keyword) => keyword in input);
  const choices = fields.unions.map((branches) => branches.map((branch) => outline(branch, names)).join(' or '));
  const notes = choices.map((choice) => `Send these fields: ${choice}.`);
  const listed = (schema: JsonSchema) => ({
    ...schema,
    ...(skill.conversational && { properties: { ...fieldsOf(schema.properties), [CONVERSATION_ID]: CONVERSATION } }),
    type: 'object',
  });
  return {
    name: skill.name,
    description: [skill.description.trim() ? skill.description : skill.name, ...notes].join('\n\n'),
    inputSchema: listed(isPlain ? input : flatSchema(input, fields, names)),
    // Up to MCP 2025-11-25, structured content is an object. Any other result is listed without a schema.
    outputSchema: isObject(output) ? listed(lenientSchema(output)) : undefined,
  };
}

/** A tool's arguments under the names that its skill knows. Those names are taken too. */
export function inputOf({ inputSchema }: OfferedSkill, args: JsonObject): JsonObject {
  const renamed = [...newNames(mergedFields(validSchema(inputSchema)))].filter(([own]) => !Object.hasOwn(args, own));
  const ownNames = new Map(renamed.map(([own, listed]) => [listed, own]));
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [ownNames.get(name) ?? name, value]));
}

function isObject({ type, properties, required, allOf, ...schema }: JsonSchema): boolean {
  if (type) return type === 'object';
  const branches = listOf(schema.anyOf ?? schema.oneOf).map(fieldsOf);
  if (properties || required || listOf(allOf).map(fieldsOf).some(isObject)) return true;
  return branches.length > 0 && branches.every(isObject);
}

/** The fields of an object, with those of its `allOf`, `anyOf` and `oneOf`. */
function mergedFields(schema: JsonSchema): Fields {
  const unions = [schema.anyOf, schema.oneOf].map((branches) => listOf(branches).map(fieldsOf).filter(takesObjects));
  const parts = [
    ...listOf(schema.allOf).map(fieldsOf).map(mergedFields),
    ...unions.map((branches) => unionOf(branches.map(mergedFields))),
  ];
  const properties = new Map(Object.entries(fieldsOf(schema.properties) as Record<string, JsonSchema>));
  for (const [name, field] of parts.flatMap((part) => [...part.properties])) {
    if (!properties.has(name)) properties.set(name, field);
  }
  const required = new Set([...listOf(schema.required).map(String), ...parts.flatMap((part) => [...part.required])]);
  return { properties, required, unions: parts.flatMap((part) => part.unions) };
}

function takesObjects({ type = 'object' }: JsonSchema): boolean {
  return [type].flat().includes('object');
}

function unionOf(branches: readonly Fields[]): Fields {
  const variants = new Map<string, JsonSchema[]>();
  for (const [name, field] of branches.flatMap(({ properties }) => [...properties])) {
    variants
      .set(name, variants.get(name) ?? [])
      .get(name)
      ?.push(field);
  }
  const required = [...(branches[0]?.required ?? [])].filter((name) => branches.every((b) => b.required.has(name)));
  return {
    properties: new Map(Array.from(variants, ([name, fields]) => [name, anyOf(fields)])),
    required: new Set(required),
    unions: branches.length > 1 ? [branches] : (branches[0]?.unions ?? []),
  };
}

/** For each field whose name models refuse. A new name ends in `_`, so a call without such a key needs no look at the schema. */
function newNames({ properties }: Fields): Map<string, string> {
  const names = new Map<string, string>();
  const taken = new Set(properties.keys());
  for (const own of [...properties.keys()].filter((name) => !PROPERTY_NAME.test(name))) {
    const base = (own.match(/[a-z\d.-]+/gi) ?? ['field']).join('_').slice(0, 56);
    let name = `${base}_`;
    for (let suffix = 2; taken.has(name); suffix++) name = `${base}_${suffix}_`;
    taken.add(name);
    names.set(own, name);
  }
  return names;
}

function flatSchema(input: JsonSchema, { properties, required }: Fields, names: Map<string, string>): JsonSchema {
  const { $schema, title, description, patternProperties, additionalProperties } = input;
  const listed = Array.from(properties, ([own, field]) => [
    names.get(own) ?? own,
    names.has(own) ? { title: own, ...field } : field,
  ]);
  return {
    $schema,
    title,
    description,
    patternProperties,
    additionalProperties,
    properties: Object.fromEntries(listed),
    required: Array.from(required, (own) => names.get(own) ?? own),
  };
}

/** Such as `{ by: "code", code, note? }`. */
function outline({ properties, required }: Fields, names: Map<string, string>): string {
  const fields = Array.from(new Set([...properties.keys(), ...required]), (own) => {
    const value = JSON.stringify(properties.get(own)?.const);
    return `${names.get(own) ?? own}${required.has(own) ? '' : '?'}${value ? `: ${value}` : ''}`;
  });
  return `{ ${fields.join(', ')} }`;
}
