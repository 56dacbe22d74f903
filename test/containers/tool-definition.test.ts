import { ToolSchema } from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { jsonSchemaOf } from '../../containers/runs/schema.js';
import { CONVERSATION_ID } from '../../containers/shared/offering.js';
import { inputOf, toolDefinitionOf } from '../../containers/shared/tool-definition.js';
import { MODEL_RULES } from '../../containers/shared/tool-rules.js';

const SEEDED = { seed: 14, numRuns: 100 };
const current = new Ajv2020({ strict: false, logger: false });
const draft7 = new AjvJsonSchemaValidator();

const skillOf = (inputSchema: any, outputSchema?: any) => ({
  name: 'find',
  description: 'Finds.',
  inputSchema,
  outputSchema,
  examples: [],
});
const listed = (inputSchema: any, outputSchema?: any) =>
  JSON.parse(JSON.stringify(toolDefinitionOf(skillOf(inputSchema, outputSchema))));

function expectTaken(tool: any) {
  expect(
    Object.values(MODEL_RULES)
      .map((rule) => rule(tool))
      .filter(Boolean),
  ).toEqual([]);
  expect(ToolSchema.safeParse(tool).error).toBeUndefined();
  for (const { $schema: _, ...schema } of [tool.inputSchema, tool.outputSchema ?? {}]) {
    expect(current.validateSchema(schema) || current.errors).toBe(true);
  }
}

function expectFits(schema: any, value: unknown, fits = true) {
  expect(current.validate(schema, value)).toBe(fits);
  expect(draft7.getValidator(schema)(value).valid).toBe(fits);
}

// Each sample is a schema, and a value that Zod finds to fit it.
type Sample = [z.ZodType, any];
const LEAVES: Sample[] = [
  [z.string().min(2), '😀😀'],
  [z.string().regex(/^[a-z]+$/), 'low'],
  [z.string().regex(new RegExp('^a\\-b$')), 'a-b'],
  [z.int().positive(), 3],
  [z.boolean().nullable(), null],
  [z.enum(['a', 'b']), 'b'],
  [z.iso.datetime(), '2027-01-02T03:04:05Z'],
  [z.unknown(), [1]],
];
const DISPUTED_LEAVES: Sample[] = [
  [z.string().regex(/^[a-z]+$/i), 'UP'],
  [z.url(), 'https://bücher.example/ü'],
  [z.number().multipleOf(0.1), 0.3],
  [z.xor([z.string().regex(/a/), z.string().regex(/b/)]), 'a'],
];
const name = fc.constantFrom(
  'code',
  'a.b',
  'filter[id]',
  'filter_id_',
  '$top',
  '名前',
  '住所',
  '',
  'x'.repeat(70),
  'type',
  'items',
);
const objectOf = (fields: Record<string, Sample>): Sample => [
  z.object(Object.fromEntries(Object.entries(fields).map(([key, [schema]]) => [key, schema]))),
  Object.fromEntries(Object.entries(fields).map(([key, [, value]]) => [key, value])),
];

function objects(leaves: Sample[]) {
  const { object } = fc.letrec<{ any: Sample; object: Sample }>((tie) => ({
    any: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(...leaves),
      tie('any').map(([schema, value]): Sample => [z.array(schema), [value]]),
      fc.tuple(tie('any'), tie('any')).map(([[a, x], [b, y]]): Sample => [z.tuple([a, b]), [x, y]]),
      fc.tuple(tie('any'), tie('any')).map(([[a, x], [b, y]]): Sample => [z.tuple([a], b), [x, y, y]]),
      fc.tuple(tie('any'), tie('any')).map(([[a], [b, y]]): Sample => [z.union([a, b]), y]),
      tie('any').map((sample) => objectOf({ inner: sample })),
    ),
    object: fc.dictionary(name, tie('any'), { maxKeys: 3 }).map(objectOf),
  }));
  const tagged = ([schema]: Sample, kind: string) => (schema as z.ZodObject).extend({ kind: z.literal(kind) });
  return fc.oneof(
    object,
    fc.tuple(object, object).map(([a, b]): Sample => [z.union([a[0], b[0]]), b[1]]),
    fc
      .tuple(object, object)
      .map(
        ([a, b]): Sample => [z.discriminatedUnion('kind', [tagged(a, 'a'), tagged(b, 'b')]), { ...a[1], kind: 'a' }],
      ),
  );
}

test('any input is listed in a form that models take, and arguments in that form reach the skill as its own', () => {
  const property = fc.property(objects(LEAVES), ([schema, value]) => {
    const own = jsonSchemaOf(schema, 'input');
    const tool = listed(own);
    const names = new Map(
      Object.entries<any>(tool.inputSchema.properties).map(([key, { title = key }]) => [title, key]),
    );
    const args = Object.fromEntries(Object.entries(value).map(([key, field]) => [names.get(key), field]));

    expectTaken(tool);
    expectFits(tool.inputSchema, args);
    expect(inputOf(skillOf(own), args)).toEqual(value);
    expect(inputOf(skillOf(own), value)).toEqual(value);
  });
  fc.assert(property, SEEDED);
});

test('any result fits its listed schema, read as 2020-12 or as draft 7', () => {
  const property = fc.property(objects([...LEAVES, ...DISPUTED_LEAVES]), ([schema, value]) => {
    const tool = listed({}, jsonSchemaOf(schema, 'output'));
    expectTaken(tool);
    expectFits(tool.outputSchema, schema.parse(value));
  });
  fc.assert(property, SEEDED);
});

const [PORT, BUOY] = [z.object({ port: z.string() }), z.object({ buoy: z.int() })];

test.each<[string, ...Sample]>([
  ['an intersection', PORT.describe('A port.').and(BUOY), { port: 'Oslo', buoy: 7 }],
  ['a field that is undefined', z.object({ raw: z.unknown() }), { raw: undefined }],
  ['a record with a gap', z.record(z.enum(['high', 'low']), z.number().optional()), { high: 4 }],
  ['a default out of bounds', z.object({ buoy: z.int().positive().default(0) }), {}],
  ['a text that was trimmed', z.object({ port: z.string().min(3).trim() }), { port: ' Å ' }],
])('a result with %s fits its listed schema', (_, schema, value) => {
  const sent = JSON.parse(JSON.stringify(schema.parse(value)));
  expectFits(listed({}, jsonSchemaOf(schema, 'output')).outputSchema, sent);
});

test('a union of results has room for the id of a conversation', () => {
  const skill = { ...skillOf({}, jsonSchemaOf(z.union([PORT, BUOY]), 'output')), conversational: true };
  expectFits(toolDefinitionOf(skill).outputSchema, { buoy: 7, [CONVERSATION_ID]: 'c' });
});

test('any keywords with any values become a valid schema', () => {
  const keyword = fc.constantFrom(
    ...`type properties required items additionalItems prefixItems additionalProperties patternProperties anyOf oneOf allOf not
    enum const minimum exclusiveMinimum maxLength minItems multipleOf pattern format description examples nullable id $id $schema
    dependencies dependentRequired contentSchema uniqueItems`.split(/\s+/),
  );
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(keyword, tie('value'), { maxKeys: 5 }),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, false, -1, 2, 0.5, 'int', 'object', 'any', '(?P<x>', []),
      tie('schema'),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
  }));
  const property = fc.property(schema, (given) => {
    const tool = listed(given, { ...given, type: 'object' });
    expectTaken(tool);
    draft7.getValidator(tool.outputSchema ?? {});
  });
  fc.assert(property, { ...SEEDED, numRuns: 500 });
});

test('a listed schema still refuses what is wrong', () => {
  const { outputSchema } = listed({}, jsonSchemaOf(z.object({ at: z.tuple([z.number(), z.number()]) }), 'output'));
  for (const at of [[1], [1, 2, 3], [1, 'two'], undefined]) expectFits(outputSchema, { at }, false);
});

test.each([
  [{ type: 'int' }, { type: 'integer' }],
  [{ type: ['STRING', 'None'] }, { type: ['string', 'null'] }],
  [{ type: 'any', description: null }, {}],
  ['bool', { type: 'boolean' }],
  [true, {}],
  [{ type: 'string', nullable: true }, { anyOf: [{ type: 'string' }, { type: 'null' }] }],
  [
    { minimum: 0, exclusiveMinimum: true },
    { minimum: 0, exclusiveMinimum: 0 },
  ],
  [{ properties: { a: { required: true } } }, { properties: { a: {} }, required: ['a'] }],
  [
    { items: [{ type: 'string' }], additionalItems: false },
    { prefixItems: [{ type: 'string' }], items: { type: 'string' }, maxItems: 1 },
  ],
  [
    { default: { type: 'int' }, 'x-unit': { type: 'mile' } },
    { default: { type: 'int' }, 'x-unit': { type: 'mile' } },
  ],
])('the field %j is listed as %j', (given, wanted) => {
  expect(listed({ properties: { field: given } }).inputSchema).toEqual({
    type: 'object',
    properties: { field: wanted },
  });
});

test('an array in an input is listed with items, at any depth', () => {
  const properties = { rows: { type: 'array', items: { anyOf: [{ type: ['array', 'null'] }] } } };
  expect(listed({ type: 'object', properties }).inputSchema.properties.rows.items).toEqual({
    anyOf: [{ type: ['array', 'null'], items: {} }],
  });
});
