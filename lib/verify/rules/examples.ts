import { isDeepStrictEqual } from 'node:util';
import type { CallResult, Connection } from '../../../containers/clients/connect.js';
import { CallError } from '../../../containers/clients/errors.js';
import { CONTRACTS } from '../../../containers/contract.js';
import type { Example, JsonSchema } from '../../../containers/offering.js';
import { withOutput } from '../child.js';
import { excerpt, parseJson, quote } from '../json.js';
import { Prober, shown } from '../probes/prober.js';
import type { Server } from '../probes/server.js';
import { devGuide, NotChecked, type Rule } from '../rule.js';

export interface Trial extends Example {
  /** Without one, the only or default skill runs. */
  readonly skill?: string;
  readonly outputSchema?: JsonSchema;
  /** The input is the whole body of the call, in a form that only an existing HTTP server knows. */
  readonly isBody?: boolean;
}

export interface Trials {
  readonly server: Server;
  readonly trials: readonly Trial[];
  readonly timeoutMs: number;
}

export const EXAMPLES: Rule<Trials> = {
  id: 'examples',
  severity: 'error',
  holds:
    'Each example gives its output through every protocol. One with no output succeeds once, and fits the output schema.',
  otherwise: "The call that the buyer's guide shows first fails, or depends on the protocol.",
  fix: 'Correct the skill or the example. Leave out `output` where the answer varies. Give real variables with --env-file, and more time with --timeout.',
  link: devGuide('runtime-service-contract'),
  async check({ server, trials, timeoutMs }) {
    if (trials.length === 0) throw new NotChecked('there is no example to run');
    const { connect } = await import('../../../containers/clients/connect.js');
    const { url, headers, launch } = server.running;
    const { protocol } = server;
    const abort = new AbortController();
    const timer = setTimeout(
      () => abort.abort(new CallError('network', `no result within ${timeoutMs / 1000} s`)),
      timeoutMs,
    );
    const faults: string[] = [];
    let connection: Connection | undefined;

    for (const trial of trials) {
      const which = `${trial.skill ?? 'The example'} with ${quote(trial.input)}`;
      timer.refresh();
      try {
        connection ??= await connect({ protocol, url: url + CONTRACTS[protocol].path, headers, signal: abort.signal });
        const result = await (trial.isBody && protocol === 'http'
          ? post(server, trial, timeoutMs)
          : call(connection, trial));
        const fault = await mismatch(result, trial);
        if (fault) faults.push(`${which} ${fault}`);
      } catch (error) {
        const failure = `${which} failed: ${excerpt((error as Error).message)}`;
        // Callers are not told why a skill threw, but its log is.
        faults.push(launch && faults.length === 0 ? withOutput(failure.replace(/\.$/, ''), launch) : failure);
        if (!(error instanceof CallError) || error.kind === 'network') break;
      }
    }
    await connection?.close().catch(() => {});
    clearTimeout(timer);
    return faults;
  },
};

type Result = Pick<CallResult, 'output' | 'text'>;

function call(connection: Connection, { skill, input, answers = {} }: Trial): Promise<Result> {
  const [only, another] = Object.values(answers);
  return connection.call(skill, input, {
    // Not every protocol carries the name of a question.
    onQuestion: ({ name }) => (Object.hasOwn(answers, name) ? answers[name] : another === undefined ? only : undefined),
  });
}

async function post({ running }: Server, { input }: Trial, timeoutMs: number): Promise<Result> {
  const prober = new Prober({ ...running, timeoutMs });
  const body = JSON.stringify(typeof input === 'string' ? { prompt: input } : (input ?? {}));
  const reply = await prober.send({ path: CONTRACTS.http.path, body, awaits: () => false }).catch(() => {
    throw new CallError('network', prober.trouble ?? '');
  });
  if (reply.status >= 300) throw new CallError('http', `it got ${shown(reply)}`);
  if (reply.json.error) throw new CallError('skill', quote(reply.json.error));
  return { output: parseJson(reply.text) ?? reply.text, text: reply.text };
}

async function mismatch({ output, text }: Result, { output: expected, outputSchema }: Trial): Promise<string | false> {
  if (expected !== undefined) {
    // A server with no structured results answers in text, which may be JSON.
    const isSame = [output, text, parseJson(text)].some((form) => isDeepStrictEqual(form, expected));
    return !isSame && `gave ${quote(output)}, not ${quote(expected)}.`;
  }
  if (!outputSchema) return false;
  const { CfWorkerJsonSchemaValidator } = await import('@modelcontextprotocol/client/validators/cf-worker');
  const { valid, errorMessage = '' } = new CfWorkerJsonSchemaValidator().getValidator(outputSchema)(output);
  return !valid && `gave ${quote(output)}, which does not fit the output schema: ${excerpt(errorMessage)}`;
}
