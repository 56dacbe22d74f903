import { refusal, SetupError } from '../core/errors.js';
import { fieldsOf, isRecord } from '../shared/json.js';
import {
  CONVERSATION_ID,
  END_CONVERSATION,
  type JsonSchema,
  type OfferedSkill,
  type Offering,
} from '../shared/offering.js';
import { offeredExamples } from './examples.js';
import { textField } from './plain-schemas.js';
import { fieldNamesOf, jsonSchemaOf, withNoResult } from './schema.js';
import type { Agent, RelayContext, Schema, Skill } from './skill.js';

/** What every protocol and every model provider accepts as a tool's name. */
const SKILL_NAME = /^[\w./-]{1,128}$/;
const PROVIDER_NAME = /^[\w-]{1,128}$/;

/** A skill under its name. Its JSON Schemas are made when first needed, so that many skills start as fast as one. */
export class ListedSkill {
  /** Whether its runs are kept in the store. */
  readonly stored: boolean;
  #offered?: OfferedSkill;

  constructor(
    readonly name: string,
    readonly definition: Skill,
  ) {
    const fault = faultOf(name, definition);
    if (fault) throw new SetupError(`Skill "${name}" ${fault}.`);
    this.stored =
      definition.durable === true ||
      definition.conversational === true ||
      Object.keys({ ...definition.questions, ...definition.providers }).length > 0;
  }

  get offered(): OfferedSkill {
    this.#offered ??= this.#describe();
    return this.#offered;
  }

  #describe(): OfferedSkill {
    const { description, input, output, examples, questions, durable, conversational, scopes, providers } =
      this.definition;
    const inputSchema = this.#convert(input, 'input');
    // A union of objects has no type of its own, and MCP insists on one.
    const branches = [inputSchema.anyOf ?? inputSchema.oneOf ?? inputSchema.allOf ?? inputSchema].flat();
    if (inputSchema.type !== 'object' && branches.some((branch) => fieldsOf(branch).type !== 'object')) {
      throw new SetupError(
        `The input of skill "${this.name}" must be an object, such as z.object({ text: z.string() }).`,
      );
    }
    if (conversational && fieldNamesOf(inputSchema).includes(CONVERSATION_ID)) {
      throw new SetupError(`Skill "${this.name}" is conversational, so rename its input's field "${CONVERSATION_ID}".`);
    }
    const asked = Object.entries(questions ?? {}).map(([name, schema]) => [name, this.#convert(schema, 'input')]);
    return {
      name: this.name,
      description,
      inputSchema: { ...inputSchema, type: 'object' },
      outputSchema: output && withNoResult(output, this.#convert(output, 'output')),
      examples: offeredExamples(this.name, examples),
      questions: questions && Object.fromEntries(asked),
      durable,
      conversational,
      scopes,
      providers,
      readOnly: this.definition.annotations?.readOnlyHint === true || undefined,
    };
  }

  #convert(schema: Schema, side: 'input' | 'output'): JsonSchema {
    try {
      return jsonSchemaOf(schema, side);
    } catch (error) {
      throw new SetupError(
        `A schema of skill "${this.name}" has no JSON Schema, so callers cannot use it: ${String(error)}`,
      );
    }
  }
}

function faultOf(name: string, skill: Skill): string | undefined {
  if (!SKILL_NAME.test(name)) return 'needs a name of up to 128 letters, digits and _ . / -';
  if (typeof skill?.run !== 'function') return 'needs a run function';
  if (typeof skill.description !== 'string') return 'needs a description';
  for (const [provider, settings] of Object.entries(skill.providers ?? {})) {
    if (PROVIDER_NAME.test(provider) && Array.isArray(settings?.scopes)) continue;
    return `needs scopes for the provider "${provider}", and a name for it of up to 128 letters, digits, _ and -`;
  }
  const schemas = [skill.input, skill.output ?? skill.input, ...Object.values(skill.questions ?? {})];
  if (schemas.every((schema) => schema?.['~standard']?.jsonSchema)) return undefined;
  return 'needs schemas that can give JSON Schema, such as z.object({ ... }) of Zod 4.2 or later';
}

/** A skill like any other, so that every protocol, client and gateway has it. */
function endConversation(): Skill<Schema<{ [CONVERSATION_ID]: string }>> {
  return {
    description: 'End a conversation, and delete all that is stored of it.',
    input: textField(CONVERSATION_ID, 'The id that came with its replies.'),
    annotations: { destructiveHint: true, idempotentHint: true, openWorldHint: false },
    run: async (input, ctx) => ({ deleted: await (ctx as RelayContext).endConversation(input[CONVERSATION_ID]) }),
  };
}

/** An agent's skills, checked. */
export class Catalog {
  readonly skills: ReadonlyMap<string, ListedSkill>;
  readonly defaultSkill: string | undefined;
  readonly needs: Offering['needs'];

  constructor(agent: Agent) {
    if (!isRecord(agent?.skills)) {
      throw new SetupError('The agent module must end in: export default defineAgent({ skills: { ... } })');
    }
    const skills = Object.entries(agent.skills).map(([name, skill]) => new ListedSkill(name, skill));
    this.defaultSkill = agent.defaultSkill ?? (skills.length === 1 ? skills[0]?.name : undefined);
    const conversations = skills.some(({ definition }) => definition.conversational) || undefined;
    if (conversations) {
      if (END_CONVERSATION in agent.skills)
        throw new SetupError(`Rename the skill "${END_CONVERSATION}": an agent with conversations has its own.`);
      skills.push(new ListedSkill(END_CONVERSATION, endConversation()));
    }
    this.skills = new Map(skills.map((skill) => [skill.name, skill]));
    if (this.defaultSkill !== undefined && !this.skills.has(this.defaultSkill)) {
      throw new SetupError(`defaultSkill is "${this.defaultSkill}", but the skills are: ${this.#names()}.`);
    }
    this.needs = {
      store: skills.some((skill) => skill.stored),
      jwt: skills.some(({ definition: { scopes, providers = {} } }) => scopes?.length || Object.keys(providers).length),
      conversations,
    };
  }

  get offered(): OfferedSkill[] {
    return Array.from(this.skills.values(), (skill) => skill.offered);
  }

  /** The skill that a caller named, or the default if it named none. */
  pick(name: unknown): ListedSkill {
    const wanted = name ?? this.defaultSkill;
    const skill = typeof wanted === 'string' ? this.skills.get(wanted) : undefined;
    if (skill) return skill;
    const fault = wanted === undefined ? 'Name a skill' : `There is no skill ${JSON.stringify(wanted).slice(0, 130)}`;
    throw refusal('unknown_skill', `${fault}. The skills are: ${this.#names()}.`);
  }

  #names(): string {
    return [...this.skills.keys()].join(', ');
  }
}
