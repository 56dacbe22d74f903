import * as Strands from '@strands-agents/sdk';
import {
  type ChatMessage,
  type Context,
  type FrameworkOptions,
  fromFramework,
  type Pause,
  type Schema,
  SkillError,
} from '../sdk/index.js';

export interface StrandsOptions<Output extends Schema> extends FrameworkOptions<Output> {
  /** Makes a new agent each time, since one holds the history of a single conversation. */
  readonly agent: (ctx: Context) => Strands.Agent | Promise<Strands.Agent>;
}

/** The tool by which Strands gets a structured result. */
const OUTPUT_TOOL = 'strands_structured_output';
/** What Strands' own approvals are named. */
const APPROVALS = 'strands:human-in-the-loop';
const ONE_HISTORY =
  'Give fromStrands a function that makes a new Agent each time, and each agent that is its tool: one holds a single history.';

const OFFICE = 'application/vnd.openxmlformats-officedocument';
const DOCUMENTS: Readonly<Record<string, Strands.DocumentFormat>> = {
  'application/pdf': 'pdf',
  'application/json': 'json',
  'application/xml': 'xml',
  'application/msword': 'doc',
  'application/vnd.ms-excel': 'xls',
  [`${OFFICE}.wordprocessingml.document`]: 'docx',
  [`${OFFICE}.spreadsheetml.sheet`]: 'xlsx',
  'text/csv': 'csv',
  'text/html': 'html',
  'text/markdown': 'md',
  'text/plain': 'txt',
};

/** The round that each agent serves. */
const rounds = new WeakMap<Strands.Agent, object>();

/**
 * A skill that talks to a Strands agent. Its interrupts become questions.
 *
 * @example
 * import { Agent } from '@strands-agents/sdk';
 * import { fromStrands } from 'hireable/strands';
 *
 * const support = fromStrands({ description: 'Answers questions about orders.', agent: () => new Agent() });
 */
export function fromStrands<Output extends Schema = Schema>(options: StrandsOptions<Output>) {
  return fromFramework<Strands.Snapshot, Output, Strands.Agent>(options, async (round) => {
    const { ctx, agent, state, messages, answers, ...report } = round;
    if (typeof options.agent !== 'function' || !agent?.takeSnapshot) throw new Error(ONE_HISTORY);
    adopt(agent, round);
    if (state) agent.loadSnapshot(state);
    // A model refuses a history with an empty reply.
    const last = agent.messages.at(-1);
    if (last?.content.length === 0) last.content.push(new Strands.TextBlock('(No reply)'));

    const input = answers
      ? Object.entries(answers).map(([id, answer]) => responseOf(id, answer))
      : messages.map((message) => ({ role: message.role, content: contentOf(message) }));
    let result: Strands.AgentResult | undefined;
    for await (const event of agent.stream(input, { cancelSignal: ctx.signal })) {
      const inner = innermost(event);
      if (inner.type === 'agentResultEvent') {
        result = inner.result;
        const { totalTokens = 0, outputTokens = 0 } = result.metrics?.latestAgentInvocation?.usage ?? {};
        report.spent(totalTokens - outputTokens, outputTokens);
      } else if (event.type === 'afterModelCallEvent' && event.error?.name === 'MaxTokensError') {
        return { state: snapshotOf(agent), pauses: [], cutOff: 'maxTokens' };
      } else if (event.type === 'modelStreamUpdateEvent' && event.event.type === 'modelContentBlockDeltaEvent') {
        if (event.event.delta.type === 'textDelta') report.write(event.event.delta.text);
      } else if (event.type === 'contentBlockEvent' && event.contentBlock.type === 'toolUseBlock') {
        const { toolUseId, name, input } = event.contentBlock;
        if (name !== OUTPUT_TOOL) report.toolCalled(toolUseId, name, input);
      } else if (event.type === 'toolResultEvent') {
        const { toolUseId, status, content } = event.result;
        const parts = content.map((part) => ('text' in part ? part.text : 'json' in part ? part.json : part.type));
        report.toolReturned(
          toolUseId,
          status === 'error' ? 'failed' : { output: parts.length === 1 ? parts[0] : parts },
        );
      }
    }

    if (!result) throw new Error('The agent gave no result.');
    const { stopReason, interrupts = [], structuredOutput, lastMessage } = result;
    return {
      state: snapshotOf(agent),
      pauses: interrupts.map(pauseOf),
      output:
        structuredOutput ?? lastMessage.content.map((block) => (block.type === 'textBlock' ? block.text : '')).join(''),
      cutOff: /^(cancelled|checkpoint|limit)/.test(stopReason) ? stopReason : undefined,
    };
  });
}

function adopt(agent: Strands.Agent, round: object): void {
  if (rounds.get(agent) === round) return;
  if (rounds.has(agent)) throw new Error(ONE_HISTORY);
  rounds.set(agent, round);
  // By default an agent prints all that is said, which would put that in the log.
  Reflect.set(agent, '_printer', undefined);
  for (const tool of agent.tools) {
    if (!('agent' in tool)) continue;
    adopt(tool.agent as Strands.Agent, round);
    passOnInterrupts(tool, tool.agent as Strands.Agent);
  }
}

/** Strands takes the interrupt of an agent that is a tool for its reply. Here the outer agent raises it, and keeps the paused one. */
function passOnInterrupts(tool: Strands.Tool, inner: Strands.Agent): void {
  const begin = tool.stream.bind(tool);
  const resume = inner.asTool({ name: tool.name, preserveContext: true });
  let queue = Promise.resolve();
  // Its calls take turns, since each loads its own state into the one agent.
  tool.stream = async function* (context) {
    const before = queue;
    let done = () => {};
    queue = new Promise((resolve) => (done = resolve));
    await before;
    try {
      return yield* call(context);
    } finally {
      done();
    }
  };
  const call: Strands.Tool['stream'] = async function* (context) {
    const { toolUse, agent: outer } = context;
    const key = `paused ${toolUse.toolUseId}`;
    for (;;) {
      const paused = outer.appState.get(key) as unknown as Strands.Snapshot | undefined;
      if (paused) inner.loadSnapshot(paused);
      // An interrupt is known by its name, so each needs its own.
      const ask = ({ id, name, reason }: Strands.Interrupt) => context.interrupt({ name: `${name}\n${id}`, reason });
      const input: unknown = paused && unansweredIn(paused).map((one) => responseOf(one.id, ask(one)));
      const resuming = { ...context, toolUse: { ...toolUse, input: { input } as Strands.JSONValue } };
      const result = yield* paused ? resume.stream(resuming) : begin(context);
      outer.appState.delete(key);
      const snapshot = snapshotOf(inner);
      if (result.status === 'error' || unansweredIn(snapshot).length === 0) return result;
      outer.appState.set(key, snapshot);
    }
  };
}

/** The system prompt is left out, so that a new version's takes effect. */
function snapshotOf(agent: Strands.Agent): Strands.Snapshot {
  return agent.takeSnapshot({ preset: 'session', exclude: ['systemPrompt'] });
}

function unansweredIn({ data }: Strands.Snapshot): Strands.Interrupt[] {
  const { interrupts } = data.interrupts as unknown as { interrupts: Record<string, Strands.Interrupt> };
  return Object.values(interrupts).filter(({ response }) => response === undefined);
}

function pauseOf({ id, name: unique, reason }: Strands.Interrupt): Pause {
  const [name = ''] = unique.split('\n');
  const message = typeof reason === 'object' ? `${name}: ${JSON.stringify(reason)}` : String(reason ?? name);
  return { id, name, message, approval: name === APPROVALS };
}

function responseOf(interruptId: string, response: unknown) {
  return { interruptResponse: { interruptId, response: response as Strands.JSONValue } };
}

/** The events of an agent that is a tool come wrapped. */
function innermost(event: Strands.AgentStreamEvent): Strands.AgentStreamEvent {
  return (
    (event.type === 'toolStreamUpdateEvent' && (event.event.data as Strands.AgentStreamEvent | undefined)) || event
  );
}

function contentOf({ text, files }: ChatMessage): Strands.ContentBlockData[] {
  const blocks = files.map(({ mediaType, name, label, base64 }): Strands.ContentBlockData => {
    const source = { bytes: new Uint8Array(Buffer.from(base64, 'base64')) };
    const image = /^image\/(png|jpeg|gif|webp)$/.exec(mediaType)?.[1];
    if (image) return { image: { format: image as Strands.ImageFormat, source } };
    const format = DOCUMENTS[mediaType];
    if (!format)
      throw new SkillError(`The agent cannot read "${name}", of the type ${mediaType}.`, { code: 'invalid_input' });
    return { document: { format, source, name: label } };
  });
  return [{ text }, ...blocks];
}
