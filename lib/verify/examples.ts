import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { CallOptions, CallResult } from '../../containers/clients/types.js';
import type { JsonSchema, OfferedExample, OfferedTurn, Offering } from '../../containers/shared/offering.js';
import { CONTRACTS, type Protocol } from '../../containers/shared/protocols.js';
import type { BuiltApp } from '../build/built-app.js';
import type { Product } from '../product/product.js';
import { traitsOf } from '../product/source-kinds.js';
import { appJudge, hostAccessVariables, type Judge, readVariables, runtimeVariables } from '../runner/index.js';
import { excerpt, quote } from '../util/text.js';
import { parseReply } from './json.js';
import { defaultSkill } from './offering.js';

/** An example, with all that is needed to run and judge it. */
export interface ExampleCase extends OfferedExample {
  /** Without one, the only or default skill runs. */
  readonly skill?: string;
  readonly outputSchema?: JsonSchema;
  readonly scopes?: readonly string[];
  readonly providers?: object;
  readonly conversational?: boolean;
  /** Over HTTP the input is the whole body, in a form that only an existing server knows. */
  readonly isBody?: boolean;
}

/** The skills' own examples, then the product file's, each once. */
export function exampleCases(product: Product, offering: Offering): ExampleCase[] {
  const skills = new Map(offering.skills.map((skill) => [skill.name, skill]));
  const examples = [
    ...offering.skills.flatMap(({ name, examples }) => examples.map((example) => ({ ...example, skill: name }))),
    ...product.verify.examples.map((example) => ({
      ...example,
      skill: example.skill ?? defaultSkill(offering),
      isBody: traitsOf(product).servesContract && example.skill === undefined,
    })),
  ];
  // A prepared offering holds the product file's examples already.
  const keyOf = ({ skill, input, output, answers, checkId, followUps, repeats, passRate }: ExampleCase) =>
    JSON.stringify([skill, input, output, answers, checkId, followUps, repeats, passRate]);
  const distinct = new Map(examples.map((one) => [keyOf(one), one]));
  return [...distinct.values()].map((example) => {
    const { outputSchema, scopes, providers, conversational } = skills.get(example.skill ?? '') ?? {};
    return { ...example, outputSchema, scopes, providers, conversational };
  });
}

/** Whether it always gives the same. Any other probably calls a model. */
export function isExact(example: ExampleCase): boolean {
  return !isRepeated(example) && turnsOf(example).every(({ output }) => output !== undefined);
}

export function isRepeated({ repeats = 1 }: ExampleCase): boolean {
  return repeats > 1;
}

export function turnsOf(example: ExampleCase): OfferedTurn[] {
  return [example, ...(example.followUps ?? [])];
}

/** Runs checks on this machine, wherever the agent runs. They get real variables where there are any, to ask a model. */
export function judgeOf(product: Product, app: BuiltApp | undefined, timeoutMs: number, envFile?: string): Judge {
  if (!app) return async () => 'its source has no check to run.';
  const variables = runtimeVariables(product, { ...hostAccessVariables(), ...readVariables(product, envFile) });
  return appJudge(app.dir, variables, timeoutMs);
}

export interface ExampleCaller {
  call(
    skill: string | undefined,
    input: unknown,
    options: Pick<CallOptions, 'onQuestion' | 'onText'>,
  ): Promise<CallResult>;
  close(): Promise<void>;
}

/** How examples reach one protocol of an agent. */
export interface ExampleTarget {
  readonly protocol: Protocol;
  /** For examples that are one call. */
  readonly shared: ExampleCaller;
  /** Gives a caller in the conversation and the session of this id. */
  readonly converse: (id: string) => ExampleCaller;
  /** Whether a call's error is the agent's answer, which counts against a pass rate. Any other ends the example. */
  readonly isAnswer: (error: unknown) => error is Error;
  readonly judge: Judge;
}

interface Fault {
  readonly message: string;
  /** Set if a check gave no verdict, which no pass rate excuses. */
  readonly isFatal?: boolean;
}

/** Says what is wrong with the example's results, if anything. If what is wrong is a call's error, it throws that. */
export async function runExample(example: ExampleCase, target: ExampleTarget): Promise<string | false> {
  const { repeats = 1, passRate = 1, followUps, conversational } = example;
  const faults: (Fault | Error)[] = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const own = conversational || followUps || isRepeated(example) ? target.converse(randomUUID()) : undefined;
    const fault = await runTurns(example, own ?? target.shared, target)
      .catch((error: unknown) => (target.isAnswer(error) ? error : Promise.reject(error)))
      .finally(() => own?.close());
    if (fault && 'isFatal' in fault) return fault.message;
    if (fault) faults.push(fault);
  }

  const [first] = faults;
  const passed = repeats - faults.length;
  if (!first || passed / repeats >= passRate) return false;
  const rate = `passed ${passed} of ${repeats} repeats, below its passRate of ${passRate}. One`;
  if (!(first instanceof Error)) return isRepeated(example) ? `${rate} ${first.message}` : first.message;
  if (isRepeated(example)) first.message = `it ${rate} failed with: ${first.message}`;
  throw first;
}

async function runTurns(example: ExampleCase, caller: ExampleCaller, { protocol, judge }: ExampleTarget) {
  const { skill, isBody, outputSchema } = example;
  const isRaw = isBody && CONTRACTS[protocol].freeForm;
  for (const [index, turn] of turnsOf(example).entries()) {
    const fault = (message: string): Fault => ({
      message: index === 0 ? message : `at turn ${index + 1}, ${quote(turn.input)}, ${message}`,
    });
    const answers = new Map(Object.entries(turn.answers ?? {}));
    // Not every server names its questions.
    const [only] = answers.size === 1 ? answers.values() : [];
    let [wasAsked, streamed] = [false, ''];
    const result = await caller.call(isRaw ? undefined : skill, turn.input, {
      onText: (piece) => (streamed += piece),
      onQuestion({ name }) {
        wasAsked = true;
        return answers.has(name) ? answers.get(name) : only;
      },
    });
    if (answers.size > 0 && !wasAsked) return fault('has answers, but no question was asked.');
    const { text } = result;
    // A server with no structured results answers in text, which may be JSON. So does MCP, for all but an object.
    // Only HTTP can carry null. The others give what was streamed in its place, or no text.
    const mayBeNull =
      !CONTRACTS[protocol].freeForm && !result.isJson && (result.output === '' || result.output === streamed);
    const forms = [result.output, text, parseReply(text), ...(mayBeNull ? [null] : [])];
    const fits = outputSchema && (await validatorOf(outputSchema));
    const isJsonText =
      result.isJson || (fits && outputSchema.type !== 'object' && result.output === text && !fits(text).valid);
    const isNull = mayBeNull && fits?.(null).valid && !fits(text).valid;
    const output = isNull ? null : isJsonText ? (parseReply(text) ?? text) : result.output;

    if (turn.output !== undefined) {
      if (!forms.some((form) => isDeepStrictEqual(form, turn.output)))
        return fault(`gave ${quote(output)}, not ${quote(turn.output)}.`);
    } else if (isRaw && !text) {
      return fault('gave an empty reply, or a stream with no event in it.');
    } else if (fits) {
      const { valid, errorMessage = '' } = fits(output);
      if (!valid) return fault(`gave ${quote(output)}, which does not fit the output schema: ${excerpt(errorMessage)}`);
    }
    const seen = streamed.includes(text) ? streamed : [streamed, text].filter(Boolean).join('\n');
    const verdict = turn.checkId === undefined || (await judge({ skill, checkId: turn.checkId, output, text: seen }));
    if (verdict === false) return fault(`gave ${quote(output)}, which fails its check.`);
    if (verdict !== true) return { ...fault(`gave ${quote(output)}, and ${verdict}`), isFatal: true };
  }
  return undefined;
}

async function validatorOf(schema: JsonSchema) {
  const { CfWorkerJsonSchemaValidator } = await import('@modelcontextprotocol/client/validators/cf-worker');
  return new CfWorkerJsonSchemaValidator().getValidator(schema);
}
