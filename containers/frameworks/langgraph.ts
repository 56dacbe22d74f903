import {
  AIMessage,
  type BaseMessage,
  coerceMessageLikeToMessage,
  HumanMessage,
  ToolMessage,
} from '@langchain/core/messages';
import type { ChatGeneration, LLMResult } from '@langchain/core/outputs';
import {
  Command,
  type CompiledStateGraph,
  type Interrupt,
  MemorySaver,
  type StateSnapshot,
} from '@langchain/langgraph';
import {
  type AdapterOptions,
  approvalOf,
  type ChatMessage,
  fromFramework,
  type Pause,
  type Schema,
  SkillError,
} from '../sdk/index.js';
import { type Calls, Replay } from './langgraph/replay.js';

/** A compiled graph whose state has `messages`, or what LangChain's `createAgent` gives. */
export interface Graph {
  withConfig(config: object): unknown;
  readonly options?: { readonly middleware?: readonly { readonly name: string }[] };
}

export type LangGraphOptions<Output extends Schema> = AdapterOptions<Graph, Output>;

type Values = { messages?: BaseMessage[]; structuredResponse?: unknown };
/** The checkpoints travel in the conversation, so the seller needs no database for them. */
type State = { saver: Pick<MemorySaver, 'storage' | 'writes'>; thread: string; calls?: Calls; seen?: unknown[] };

/** Each provider has its own place and spelling for it. */
const CUT_OFF = /"(?:stop|finish)_?reason":"(max_tokens|length)"/i;
/** The tool by which LangChain gets a structured result. */
const OUTPUT_TOOL = /^extract-\d+$/;
/** The id of a pause at `interruptBefore` or `interruptAfter`, which has none of its own. */
const BREAKPOINT = 'breakpoint';

/**
 * A skill that talks to a LangGraph graph or a LangChain agent. Its interrupts become questions.
 *
 * @example
 * import { fromLangGraph } from 'hireable/langgraph';
 * import { createAgent } from 'langchain';
 *
 * const support = fromLangGraph({ description: 'Answers questions about orders.', agent: createAgent({ model: 'openai:gpt-5' }) });
 */
export function fromLangGraph<Output extends Schema = Schema>(options: LangGraphOptions<Output>) {
  return fromFramework<State, Output, Graph>(options, async ({ ctx, agent, state, messages, answers, ...round }) => {
    // This middleware redacts a reply only once it is whole.
    const streams = options.stream ?? !agent.options?.middleware?.some(({ name }) => /^PII/i.test(name));
    // A copy, since other conversations use the graph meanwhile.
    const graph = agent.withConfig({}) as CompiledStateGraph<Values, unknown>;
    const saver = (graph.checkpointer = Object.assign(new MemorySaver(), state?.saver));
    const configurable = { thread_id: state?.thread ?? round.threadId };
    const before = await graph.getState({ configurable });
    const earlier = historyIn(before.values) ?? [];
    const seen = new Set(state?.seen ?? earlier.map(({ id }) => id));

    const command = answers ? resumeOf(before, answers) : null;
    const input = answers ? command : { messages: [...mendsFor(earlier.at(-1)), ...messages.map(messageOf)] };
    const replay = new Replay(state?.calls, command?.resume as Record<string, unknown>);
    const handleLLMEnd = ({ generations }: LLMResult) => {
      const usage = ((generations[0]?.[0] as ChatGeneration)?.message as AIMessage)?.usage_metadata;
      round.spent(usage?.input_tokens, usage?.output_tokens);
    };
    const stream = await graph.stream(input, {
      configurable: { ...configurable, __replay: replay },
      callbacks: [{ handleLLMEnd, handleChainStart: replay.handleChainStart, awaitHandlers: true }],
      signal: ctx.signal,
      streamMode: ['messages', 'values'],
      subgraphs: true,
    });
    // No checkpoint has the structured response.
    let values: Values = {};
    for await (const [path, mode, chunk] of stream) {
      // A graph within a tool is that tool's business.
      if (path.some((step) => /^tools(:|$)/.test(step))) continue;
      if (mode === 'messages') {
        if (streams && AIMessage.isInstance(chunk[0])) round.write(chunk[0].text, chunk[0].id);
        continue;
      }
      if (path.length === 0) values = chunk;
      for (const message of historyIn(chunk)?.filter(({ id }) => !seen.has(id)) ?? []) {
        seen.add(message.id);
        for (const { id = '', name, args } of (message as AIMessage).tool_calls ?? [])
          if (!OUTPUT_TOOL.test(name)) round.toolCalled(id, name, args);
        if (ToolMessage.isInstance(message))
          round.toolReturned(message.tool_call_id, message.status === 'error' ? 'failed' : { output: message.content });
      }
    }

    const after = await graph.getState({ configurable }, { subgraphs: true });
    const history = historyIn(after.values);
    if (!history) throw new Error('The graph gets the message under the key "messages". Add that to its state.');
    const last = history.at(-1);
    const pauses = pausesOf(after);
    const paused = pauses.length > 0 ? { calls: await replay.finish(), seen: [...seen] } : undefined;
    await prune(saver, paused !== undefined);
    const kept = { saver: { storage: saver.storage, writes: saver.writes }, thread: configurable.thread_id, ...paused };
    return {
      // LangGraph's serializer gives JSON as bytes, and reads it as text too.
      state: JSON.parse(JSON.stringify(kept, (_, it) => (it instanceof Uint8Array ? Buffer.from(it).toString() : it))),
      pauses,
      output: values.structuredResponse ?? (last && !HumanMessage.isInstance(last) ? last.text : ''),
      cutOff: CUT_OFF.exec(JSON.stringify(last?.response_metadata ?? {}))?.[1],
    };
  });
}

/** Keeps the newest checkpoint of each graph, and the earlier ones that its delta channels are rebuilt from. */
async function prune(saver: MemorySaver, paused: boolean): Promise<void> {
  const whole = new Set<string>();
  for await (const { config, metadata = {} } of saver.list({})) {
    const { thread_id, checkpoint_ns, checkpoint_id } = config.configurable ?? {};
    // One with a task's id is of a single call of a subgraph.
    const isOver = !paused && checkpoint_ns.includes(':');
    if (isOver) delete saver.storage[thread_id]?.[checkpoint_ns];
    if (isOver || whole.has(checkpoint_ns)) {
      delete saver.storage[thread_id]?.[checkpoint_ns]?.[checkpoint_id];
      delete saver.writes[JSON.stringify([thread_id, checkpoint_ns, checkpoint_id])];
    } else if (!('counters_since_delta_snapshot' in metadata)) whole.add(checkpoint_ns);
  }
}

function interruptsOf({ tasks }: StateSnapshot): Interrupt[] {
  return tasks.flatMap(({ interrupts, result }) => (result === undefined ? interrupts : []));
}

/** The tool calls in an interrupt of LangChain's `humanInTheLoopMiddleware`, in either of its modes. */
function actionsOf({ value }: Interrupt): { name: string; args: unknown }[] | undefined {
  return value?.actionRequests ?? (value?.type === 'tool_approval' ? [value] : undefined);
}

function pausesOf(snapshot: StateSnapshot): Pause[] {
  const pauses = interruptsOf(snapshot).flatMap(({ id = '', value, response_schema }) => {
    const message = typeof value === 'string' ? value : (JSON.stringify(value) ?? 'Go on?');
    const approvals = actionsOf({ value })?.map(({ name, args }, index) => approvalOf(`${id} ${index}`, name, args));
    return approvals ?? { id, message, name: value?.name, schema: response_schema as Pause['schema'] };
  });
  if (pauses.length > 0 || snapshot.next.length === 0) return pauses;
  const inner = snapshot.tasks.map(({ state }) => state as StateSnapshot | undefined).find((one) => one?.next.length);
  if (inner) return pausesOf(inner);
  const last: AIMessage | undefined = snapshot.values.messages?.at(-1);
  const calls = last?.tool_calls?.map(({ name, args }) => ({ name, args }));
  const next = snapshot.next.join(' and ');
  if (calls?.length) return [approvalOf(BREAKPOINT, next, calls)];
  return [{ id: BREAKPOINT, message: `Go on with ${next}?`, approval: true }];
}

function resumeOf(snapshot: StateSnapshot, answers: Readonly<Record<string, unknown>>) {
  const stop = () => {
    throw new SkillError('The caller did not let the agent go on.', { code: 'declined' });
  };
  if (BREAKPOINT in answers) return answers[BREAKPOINT] ? null : stop();
  const resume = interruptsOf(snapshot).map(({ id = '', value }) => {
    const decisions = actionsOf({ value })?.map((_, index) => {
      if (answers[`${id} ${index}`]) return { type: 'approve' };
      return value.reviewConfigs?.[index].allowedDecisions.includes('reject') === false ? stop() : { type: 'reject' };
    });
    return [id, !decisions ? answers[id] : value.actionRequests ? { decisions } : decisions[0]];
  });
  return new Command<unknown, never, never>({ resume: Object.fromEntries(resume) });
}

/** A reducer of the seller's own may keep plain objects. */
function historyIn({ messages }: Values): BaseMessage[] | undefined {
  return messages?.map(coerceMessageLikeToMessage);
}

/** A model refuses a history with an empty reply, or with a call that has no result. */
function mendsFor(last: BaseMessage | undefined): BaseMessage[] {
  if (!AIMessage.isInstance(last)) return [];
  const results = last.tool_calls?.map(({ id = '' }) => new ToolMessage({ tool_call_id: id, content: 'Not run.' }));
  const content = '(No reply)';
  if (results?.length) return [...results, new AIMessage(content)];
  return last.text ? [] : [new AIMessage({ id: last.id, content })];
}

function messageOf({ role, text, files }: ChatMessage): BaseMessage {
  // The form of block that every provider's package takes.
  const blocks = files.map(({ kind: type, mediaType: mime_type, base64: data, label: filename }) => {
    return { type, source_type: 'base64', mime_type, data, metadata: { filename } };
  });
  if (role === 'assistant') return new AIMessage(text);
  return new HumanMessage(files.length > 0 ? { content: [{ type: 'text', text }, ...blocks] } : text);
}
