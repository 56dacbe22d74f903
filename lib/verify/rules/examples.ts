import { ENV } from '../../../containers/shared/contract.js';
import type { Offering } from '../../../containers/shared/offering.js';
import { CONTRACTS, PROTOCOLS, protocolsWith } from '../../../containers/shared/protocols.js';
import type { Product } from '../../product/product.js';
import { traitsOf } from '../../product/source-kinds.js';
import { type Judge, type Runner, startIssuer } from '../../runner/index.js';
import { excerpt, quote, suggest } from '../../util/text.js';
import { exampleCases, isExact, isRepeated, turnsOf } from '../examples.js';
import { type ExampleFaults, runExamples } from '../probes/examples.js';
import { HAZARDS } from '../probes/hazards.js';
import { flawInFailure, MISTAKE_PROTOCOLS, type Mistakes } from '../probes/mistakes.js';
import type { ProbedServer } from '../probes/server.js';
import { devGuide, type Rule, type RuleOutcome, runRules, skip } from '../rule.js';

interface ExampleSettings {
  readonly product: Product;
  readonly offering: Offering;
  readonly timeoutMs: number;
  readonly runner: Runner;
  readonly judge: Judge;
  /** Whether `runner` starts processes on this machine, which can trust a token of ours and share a store. */
  readonly isLocal?: boolean;
}

export const EXAMPLES: Rule<ExampleFaults> = {
  id: 'examples',
  severity: 'error',
  holds:
    'Each example returns its output over every protocol. One with no output, or with repeats, runs over the first protocol, and must succeed, fit the output schema and pass its check as often as its passRate says. For an agent source, and over MCP 2026-07-28, its answers go to a second process.',
  otherwise: "The call that the buyer's guide shows first fails, or depends on the protocol.",
  fix: 'Correct the skill or the example. Where the answer varies, give a `check` in place of `output`. Keep nothing in memory across a question. Pass real variables with --env-file, and allow more time with --timeout.',
  link: devGuide('runtime-service-contract'),
  check: ({ failed }) => failed,
};

export const EXAMPLE_RULES: readonly Rule<ExampleFaults & Mistakes>[] = [
  EXAMPLES,
  {
    id: 'reply-types',
    severity: 'error',
    holds:
      "Each reply to an example suits the protocol's SDKs: the listed output schema on MCP, the types of A2A, and the types and order of AG-UI's events.",
    otherwise: "The buyer's client throws, although the work was done.",
    fix: "Build replies with the protocol's SDK. In an MCP output schema, avoid tuples. Call toWellFormed() on a text that was cut short.",
    link: devGuide('runtime-service-contract'),
    protocols: PROTOCOLS.filter((protocol) => !CONTRACTS[protocol].freeForm),
    needs: EXAMPLES.id,
    check: ({ malformed }) => malformed.slice(0, 1),
  },
  {
    id: 'reply-content',
    severity: 'warning',
    holds:
      "An example's result has content beside structuredContent, no blank text, and progress under the call's own token. Its images are the PNG, JPEG, GIF or WebP that they name, with up to 8000 pixels a side. An A2A stream appends only to an artifact that it has sent.",
    otherwise:
      "The buyer's model sees an empty result or refuses the conversation, or a strict client fails the call or loses text.",
    fix: 'Repeat structuredContent as text. Say in words that there is no result. Take mimeType from the bytes, scale a large image down, and send another kind as a resource. Send progress only under _meta.progressToken. Give the chunks of an artifact one id, and leave append off the first.',
    link: devGuide('runtime-mcp-protocol-contract'),
    protocols: PROTOCOLS.filter((protocol) => HAZARDS[protocol]),
    needs: EXAMPLES.id,
    check: ({ hazardous }) => hazardous.slice(0, 1),
  },
  {
    id: 'error-replies',
    severity: 'warning',
    holds:
      'A failure suits the SDKs too. On MCP one example is sent again, with a text of its input in a list. AG-UI gets a run with no message.',
    otherwise: "The buyer's client throws an error of its own or keeps waiting, so the caller never learns the cause.",
    fix: "On MCP, answer with status 200, the request's id, isError and text content, and no structuredContent. On AG-UI, send nothing after RUN_ERROR.",
    link: devGuide('runtime-service-contract'),
    protocols: MISTAKE_PROTOCOLS,
    needs: 'reply-types',
    check: flawInFailure,
  },
  {
    id: 'result-size',
    severity: 'error',
    holds: "An example's result has at most 6 MB.",
    otherwise: 'A gateway refuses the result.',
    fix: 'Return less, or a link to the rest.',
    link: devGuide('bedrock-agentcore-limits'),
    protocols: protocolsWith('listsTools'),
    needs: EXAMPLES.id,
    check: ({ oversized }) => oversized,
  },
  {
    id: 'ping-blocked',
    severity: 'warning',
    holds: 'While an example runs, each ping is answered within 5 seconds.',
    otherwise: 'The session may be stopped as unhealthy in the middle of its work, and its other calls wait.',
    fix: 'Move blocking work to a thread or a child process. In Python, call no blocking function in an async def.',
    link: devGuide('runtime-long-run'),
    needs: EXAMPLES.id,
    check: ({ blocked }) => blocked,
  },
  {
    id: 'task-store',
    severity: 'warning',
    holds: "A server of your own takes the answer to an example's question on a second process.",
    otherwise: 'An answer fails if it comes in another session, or after the idle timeout has stopped the microVM.',
    fix: 'Keep waiting tasks in a store outside the process.',
    link: devGuide('runtime-sessions'),
    protocols: PROTOCOLS.filter((protocol) => !CONTRACTS[protocol].listsTools),
    needs: EXAMPLES.id,
    check: ({ forgotten }) => forgotten,
  },
];

/** Runs every example through every server. One that probably calls a model runs through the first only. */
export async function checkExamples(
  servers: readonly ProbedServer[],
  settings: ExampleSettings,
): Promise<RuleOutcome[]> {
  const { product, offering, runner, isLocal, timeoutMs, judge } = settings;
  const traits = traitsOf(product);
  const all = exampleCases(product, offering);
  const served = offering.skills.map(({ name }) => name);
  const isServed = ({ skill }: { skill?: string }) => skill === undefined || served.includes(skill);
  const scopes = [...new Set(all.flatMap((example) => example.scopes ?? []))];
  const issuer = isLocal && scopes.length > 0 ? await startIssuer() : undefined;

  const judging = servers.map(async (server, index) => {
    const { protocol } = server;
    async function startAnother() {
      const another = await runner(protocol, issuer ? { [ENV.jwt]: JSON.stringify(issuer.settings) } : {});
      return { ...another, headers: issuer && { authorization: `Bearer ${await issuer.token(scopes)}` } };
    }
    const running = issuer ? await startAnother() : server.running;
    const wanted = all.filter((example) => index === 0 || isExact(example));
    const cases = wanted.filter(
      ({ scopes, providers }) => !providers && (!scopes?.length || running.headers?.authorization),
    );
    const why = wanted.some(({ providers }) => providers)
      ? "skills with providers need a user's tokens"
      : 'skills with scopes need a token';
    const unrun = cases.length < wanted.length ? skip([EXAMPLES], why, protocol) : [];
    if (cases.length === 0) return [...skip(EXAMPLE_RULES, 'there is no example to run', protocol), ...unrun];

    // A bridge's question waits in the process that relayed it, and containers share no store.
    const canMove = running.launch && (traits.servesContract || (traits.declaresSkills && isLocal));
    const asks = cases.some((example) => !isRepeated(example) && turnsOf(example).some(({ answers }) => answers));
    const second = canMove && asks ? await startAnother() : undefined;
    const faults = await runExamples({ server, running, second, traits, timeoutMs, judge }, cases.filter(isServed));
    for (const { skill = '' } of cases.filter((example) => !isServed(example))) {
      faults.failed.push(`An example names ${quote(skill)}, which is not served. ${excerpt(suggest(skill, served))}`);
    }
    const rules = EXAMPLE_RULES.filter(({ id }) => second || id !== 'task-store');
    return [...(await runRules(rules, { ...faults, server, running, cases }, protocol)), ...unrun];
  });
  return (await Promise.all(judging).finally(() => issuer?.close())).flat();
}
