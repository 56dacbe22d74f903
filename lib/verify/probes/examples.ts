// Runs examples through one server, and watches its replies and its health meanwhile.
import { setTimeout as delay } from 'node:timers/promises';
import type { Connection } from '../../../containers/clients/connect.js';
import { CallError } from '../../../containers/clients/errors.js';
import { isEventStream } from '../../../containers/clients/events.js';
import type { Fetch } from '../../../containers/clients/types.js';
import { CONTRACTS, MCP_VERSIONS, PING_PATH } from '../../../containers/shared/protocols.js';
import { describeExcess } from '../../gateway/target.js';
import type { SourceTraits } from '../../product/source-kinds.js';
import { type Judge, PROBE_TIMEOUT_MS, type RunningServer, withOutput } from '../../runner/index.js';
import { excerpt, quote } from '../../util/text.js';
import { type ExampleCaller, type ExampleCase, isRepeated, runExample } from '../examples.js';
import { HAZARDS } from './hazards.js';
import { Prober } from './prober.js';
import { messagesIn, REPLY_JUDGES, type RecordedReply } from './replies.js';
import type { ProbedServer } from './server.js';

export interface ExampleRun {
  readonly server: ProbedServer;
  /** The server's own process, or a further one that trusts our token. */
  readonly running: RunningServer;
  /** Takes the answers to questions. */
  readonly second?: RunningServer;
  readonly traits: SourceTraits;
  readonly timeoutMs: number;
  readonly judge: Judge;
}

/** What went wrong, for each rule. */
export type ExampleFaults = Record<
  'failed' | 'malformed' | 'hazardous' | 'oversized' | 'forgotten' | 'blocked',
  string[]
>;

export async function runExamples(run: ExampleRun, cases: readonly ExampleCase[]): Promise<ExampleFaults> {
  const { server, running, second, traits, timeoutMs, judge } = run;
  const { protocol } = server;
  const { path, listsTools } = CONTRACTS[protocol];
  const { connect } = await import('../../../containers/clients/connect.js');
  const tools = listsTools
    ? await server.toolList().then(
        (list) => list.tools,
        () => [],
      )
    : [];
  const abort = new AbortController();
  const giveUp = () => abort.abort(new CallError('network', `no result within ${timeoutMs / 1000} s`));
  const earlier = new Set(running.launch?.output().split('\n'));
  const faults: ExampleFaults = { failed: [], malformed: [], hazardous: [], oversized: [], forgotten: [], blocked: [] };
  const replies: RecordedReply[] = [];
  let target = running;
  let answering = running;
  let hasMoved = false;
  let hasConnected = false;

  const wrapFetch =
    (fetch: Fetch): Fetch =>
    async (url, init) => {
      const response = await fetch(new Request(url).url.replace(running.url, target.url), init);
      return init?.body ? recording(init.body as string, response, replies) : response;
    };

  function converse(id?: string): ExampleCaller {
    const options = { headers: running.headers, rawBody: traits.servesContract, signal: abort.signal, wrapFetch };
    let connection: Connection | undefined;
    return {
      async call(skill, input, { onQuestion, onText }) {
        const [timer, recorded] = [setTimeout(giveUp, timeoutMs), replies.length];
        target = running;
        try {
          if (!connection) {
            connection = await connect({
              protocol,
              url: running.url + path,
              ...options,
              sessionId: id,
              conversationId: id,
            });
            hasConnected = true;
            // The official MCP client holds a result to its tool's schema once it has listed the tools.
            if (listsTools) await connection.skills();
            replies.length = recorded;
          }
          // Before 2026, an MCP question lives in the open request that asked it.
          const canMove = !listsTools || connection.version === MCP_VERSIONS[0];
          return await connection.call(skill, input, {
            onText,
            onQuestion(question) {
              if (canMove) target = answering;
              hasMoved ||= target !== running;
              return onQuestion?.(question);
            },
          });
        } catch (error) {
          const last = replies.splice(recorded).at(-1);
          // The MCP client does not say what is wrong with a result that it refuses.
          const flaw =
            listsTools && isAnswer(error) && error.kind === 'protocol' && last && (await REPLY_JUDGES[protocol](last));
          throw flaw ? new CallError('protocol', `its reply ${flaw}`) : error;
        } finally {
          clearTimeout(timer);
        }
      },
      close: async () => connection?.close().catch(() => {}),
    };
  }
  const shared = converse();

  function attempt(example: ExampleCase, answerer = running): Promise<string | false> {
    [answering, hasMoved, replies.length] = [answerer, false, 0];
    return runExample(example, { protocol, shared, converse, isAnswer, judge });
  }

  for (const example of cases) {
    const which = `${example.skill ?? 'The example'} with ${quote(example.input)}`;
    const stopPinging = keepPinging(running);
    try {
      // To tell why it failed on a second process, an example would have to run all its repeats again.
      let fault = await attempt(example, isRepeated(example) ? running : second).catch((error: Error) => {
        if (!hasMoved || abort.signal.aborted) throw error;
        return appendLog(`failed: ${excerpt(error.message)}`, answering, new Set());
      });
      if (fault && hasMoved) {
        // A gateway may send an MCP answer anywhere, and a run of ours may wait for longer than its microVM lives.
        const list = listsTools || traits.declaresSkills ? faults.failed : faults.forgotten;
        const elsewhere = `${which} passes in one process. Answered on a second one, it ${fault}`;
        fault = await attempt(example);
        if (!fault) list.push(elsewhere);
      }
      if (fault) faults.failed.push(`${which} ${fault}`);
      const tool = tools.find(({ name }) => name === example.skill);
      for (const reply of replies) {
        const flaw = await REPLY_JUDGES[protocol](reply, tool);
        if (flaw) faults.malformed.push(`The reply to ${which} ${flaw}`);
        const hazard = HAZARDS[protocol]?.(reply);
        if (hazard) faults.hazardous.push(`The reply to ${which} ${hazard}`);
        const excess = messagesIn(reply).map(describeExcess).find(Boolean);
        if (excess) faults.oversized.push(`${which} gave ${excess}.`);
      }
    } catch (error) {
      const failure = await appendLog(`${which} failed: ${excerpt((error as Error).message)}`, running, earlier);
      if (!hasConnected || !isAnswer(error)) {
        // What ends the run comes first, since a long list is cut short.
        faults.failed.unshift(failure);
        break;
      }
      faults.failed.push(failure);
    } finally {
      const silence = await stopPinging();
      if (silence) faults.blocked.push(`During ${which}, ${silence}`);
    }
  }
  await shared.close();
  return faults;
}

function isAnswer(error: unknown): error is CallError {
  return error instanceof CallError && error.kind !== 'network';
}

function recording(request: string, response: Response, replies: RecordedReply[]): Response {
  if (response.status !== 200) return response;
  const reply = { request, isStream: isEventStream(response), body: '' };
  replies.push(reply);
  const decoder = new TextDecoder();
  const copier = new TransformStream({
    transform(chunk, controller) {
      reply.body += decoder.decode(chunk, { stream: true });
      controller.enqueue(chunk);
    },
  });
  return Object.defineProperty(new Response(response.body?.pipeThrough(copier), response), 'url', {
    value: response.url,
  });
}

/** Pings as the platform does. Gives a function that stops, and says how a ping went unanswered. */
function keepPinging({ url, headers, timeoutMs = PROBE_TIMEOUT_MS }: RunningServer) {
  const stop = new AbortController();
  async function ping(): Promise<string | undefined> {
    while (await delay(timeoutMs / 10, true, stop).catch(() => false)) {
      const prober = new Prober({ url, headers, timeoutMs: timeoutMs / 2 });
      if (!(await prober.send({ path: PING_PATH }).catch(() => false))) return prober.failure;
    }
    return undefined;
  }
  const pinging = ping();
  return () => {
    stop.abort();
    return pinging;
  };
}

/** Callers are not told why a skill threw, but its log says. Its `earlier` lines are about our probes, or have been shown. */
async function appendLog(failure: string, { url, launch }: RunningServer, earlier: Set<string>): Promise<string> {
  if (!launch) return failure;
  // The line may be written after the reply, but is out by the next one.
  await new Prober({ url, timeoutMs: 1000 }).send({ path: PING_PATH }).catch(() => {});
  const printed = launch.output().split('\n');
  const lines = printed.filter((line) => !earlier.has(line));
  for (const line of lines) earlier.add(line);
  return lines.length > 0 ? withOutput(failure.replace(/\.$/, ''), lines.join('\n')) : failure;
}
