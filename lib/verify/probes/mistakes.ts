// Makes a call that should fail, since a server often builds that reply in another way.
import { fieldsOf, type JsonObject } from '../../../containers/shared/json.js';
import { CONTRACTS, MCP_VERSIONS, type Protocol } from '../../../containers/shared/protocols.js';
import type { RunningServer } from '../../runner/index.js';
import { quote } from '../../util/text.js';
import type { ExampleCase } from '../examples.js';
import { parseReply } from '../json.js';
import { NotChecked } from '../rule.js';
import { emptyRun } from './calls.js';
import { isAnswer, mcpProbe } from './mcp.js';
import { mediaType, type Probe, Prober } from './prober.js';
import { REPLY_JUDGES } from './replies.js';
import type { ProbedServer } from './server.js';

export interface Mistakes {
  readonly server: ProbedServer;
  /** Where the examples ran. */
  readonly running: RunningServer;
  readonly cases: readonly ExampleCase[];
}

type Mistake = (subject: Mistakes) => Promise<{ what: string; probe: Probe; tool?: JsonObject }>;

const MISTAKES: Partial<Record<Protocol, Mistake>> = {
  async mcp({ server, cases }) {
    for (const { skill: name, input } of cases) {
      const [field, text] = Object.entries(fieldsOf(input)).find(([, value]) => typeof value === 'string') ?? [];
      if (!field) continue;
      // A server that checks nothing can do little with this but run the example again.
      const mistyped = { ...fieldsOf(input), [field]: [text] };
      const session = (await server.sessions()).find(({ version }) => version !== MCP_VERSIONS[0]);
      const probe = mcpProbe(session ?? {}, 'tools/call', { name, arguments: mistyped });
      const tool = (await server.toolList()).tools.find((listed) => listed.name === name);
      return { what: `${name} with ${quote(mistyped)}`, probe, tool };
    }
    throw new NotChecked("no example's input has a text");
  },
  agui: async () => ({ what: 'a run with no message', probe: { ...emptyRun(), awaits: () => false } }),
};

export const MISTAKE_PROTOCOLS = Object.keys(MISTAKES) as Protocol[];

export async function flawInFailure(subject: Mistakes): Promise<string | undefined> {
  const { protocol } = subject.server;
  const mistake = await MISTAKES[protocol]?.(subject);
  if (!mistake) return undefined;
  // A prober of its own, since work that does start may outlast the wait.
  const reply = await new Prober(subject.running).send({ ...mistake.probe, mayHangUp: true });
  if (reply.status === 0) return `The server closed the connection after ${mistake.what}.`;
  // Elsewhere the status is for the rule error-status to judge.
  if (reply.status >= 500 && !CONTRACTS[protocol].masksErrors)
    return `The reply to ${mistake.what} has status ${reply.status}.`;
  if (reply.status !== 200) return undefined;
  const { id } = fieldsOf(parseReply(mistake.probe.body ?? ''));
  if (isAnswer(reply.json) && reply.json.id !== id)
    return `The reply to ${mistake.what} has the id ${quote(reply.json.id)}, not that of its request.`;
  const isStream = mediaType(reply) === 'text/event-stream';
  const flaw = await REPLY_JUDGES[protocol]({ request: '', isStream, body: reply.body }, mistake.tool);
  return flaw && `The reply to ${mistake.what} ${flaw}`;
}
