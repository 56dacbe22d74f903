// After an answer LangGraph runs the whole node again, and hands out its answers by their order. So here each call of a model
// or a tool has answers of its own, and ends as it did before. LangGraph's `task` does that too, but it trips breakpoints.
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import type { CallbackHandlerMethods } from '@langchain/core/callbacks/base';
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { ensureConfig, type Runnable, type RunnableConfig, RunnableLambda } from '@langchain/core/runnables';
import { AsyncLocalStorageProviderSingleton as configs } from '@langchain/core/singletons';
import { StructuredTool } from '@langchain/core/tools';
import { getConfig, isGraphBubbleUp, isGraphInterrupt } from '@langchain/langgraph';
import { type Ending, endingOf, failureOf, plainJson, repeat } from './ending.js';

interface Call {
  /** Of a tool call, or else a tool's name. A model has none. */
  readonly id: string;
  readonly inputHash: string;
  /** How many answers its node had got when it was made. */
  readonly after: number;
  ending?: Ending;
  /** Its own answers, and the id of the one that it waits for. */
  resume: unknown[];
  asked?: string;
}
/** By the namespace of the node, or of the call, that made them. */
export type Calls = Record<string, Call[]>;
type Work<Output> = (config?: RunnableConfig) => Promise<Output>;

const scopeOf = (config?: RunnableConfig) => ({ ...getConfig()?.configurable, ...config?.configurable });

// A callback can watch a call, but cannot stand in for it. Outside an adapter's graph these do as before.
for (const { prototype } of [BaseChatModel, StructuredTool] as { prototype: Runnable }[]) {
  // oxlint-disable-next-line typescript/unbound-method -- Each is called with its `this`.
  const { invoke, _streamIterator } = prototype;
  prototype.invoke = function (input, config) {
    const work: Work<unknown> = (own) => invoke.call(this, input, own);
    const id = this instanceof StructuredTool ? (input?.type === 'tool_call' && input.id) || this.name : '';
    return scopeOf(config).__replay?.run(work, input, config, id) ?? work(config);
  };
  prototype._streamIterator = async function* (input, config) {
    const work: Work<unknown[]> = (own) => Readable.from(_streamIterator.call(this, input, own)).toArray();
    const replay = this instanceof StructuredTool ? undefined : scopeOf(config).__replay;
    yield* (await replay?.run(work, input, config)) ?? _streamIterator.call(this, input, config);
  };
}

// Settings given to a lambda would hide its node from the calls within it.
// oxlint-disable-next-line typescript/unbound-method -- It is called with its `this`.
const { invoke: invokeLambda } = RunnableLambda.prototype;
RunnableLambda.prototype.invoke = function (input, config) {
  const configurable = scopeOf(config);
  return invokeLambda.call(this, input, configurable.__replay ? { ...config, configurable } : config);
};

/** The calls of one round. */
export class Replay {
  readonly #calls: Calls = {};
  readonly #made = new Set<Call>();
  readonly #working: Promise<unknown>[] = [];

  constructor(
    private readonly earlier: Calls = {},
    private readonly answers: Readonly<Record<string, unknown>> = {},
  ) {}

  /** Of a node that is tried again, only the last try counts. */
  readonly handleChainStart: CallbackHandlerMethods['handleChainStart'] = (...[, , , , tags, metadata]) => {
    if (tags?.some((tag) => tag.startsWith('graph:step:')))
      delete this.#calls[String(metadata?.langgraph_checkpoint_ns)];
  };

  /** An interrupt leaves the calls beside it at work, and may come before calls that an earlier round made. */
  async finish(): Promise<Calls> {
    await Promise.all(this.#working);
    return { ...this.earlier, ...this.#calls };
  }

  async run(work: Work<unknown>, input: unknown, config?: RunnableConfig, id = ''): Promise<unknown> {
    const scope = scopeOf(config);
    const calls = (this.#calls[scope.checkpoint_ns] ??= structuredClone(this.earlier[scope.checkpoint_ns] ?? []));
    const call = this.#match(calls, id, input, scope.__pregel_scratchpad);
    if (call.ending) return repeat(call.ending);

    if (call.asked && call.asked in this.answers) call.resume.push(this.answers[call.asked]);
    const checkpoint_ns = `${scope.checkpoint_ns}|tools:${calls.indexOf(call)}`;
    const configurable = apart(scope, checkpoint_ns, call.resume);
    delete this.#calls[checkpoint_ns];
    // What a model within a tool says is that tool's business.
    const own = id ? { configurable, tags: [...(ensureConfig(config).tags ?? []), 'nostream'] } : { configurable };
    const result = configs.runWithConfig({ ...getConfig(), ...own }, () => work({ ...config, ...own }));
    const failed = async (error: unknown) => {
      // An interrupt may also be that of a graph within the call, which keeps its own answers.
      const asks = isGraphInterrupt(error) && configurable.__pregel_scratchpad.interruptCounter === call.resume.length;
      call.asked = asks ? error.interrupts[0]?.id : undefined;
      if (!isGraphBubbleUp(error)) call.ending = await failureOf(error);
    };
    this.#working.push(result.then(async (output) => (call.ending = await endingOf(output)), failed));
    return result;
  }

  /** The earlier call with this input. A prompt may hold the time, so a model's also counts if it came at the same point. */
  #match(calls: Call[], id: string, input: unknown, node: { interruptCounter: number; resume: unknown[] }): Call {
    const inputHash = createHash('sha256')
      .update(plainJson([input]))
      .digest('base64url');
    const ofNode = Math.min(node.interruptCounter + 1, node.resume.length);
    const after = calls.reduce((sum, one) => sum + (this.#made.has(one) ? one.resume.length : 0), ofNode);
    const left = calls.filter((one) => one.id === id && !this.#made.has(one));
    let call = left.find((one) => one.inputHash === inputHash) ?? left.find((one) => !id && one.after === after);
    if (!call) calls.push((call = { id, inputHash, after, resume: [] }));
    this.#made.add(call);
    return call;
  }
}

/** The settings under which a call counts its interrupts and tasks apart from its node's, so that skipping it shifts none. */
function apart(node: ReturnType<typeof scopeOf>, checkpoint_ns: string, resume: unknown[]) {
  const { __pregel_scratchpad: shared, __pregel_call: startTask } = node;
  const own = { ...shared, interruptCounter: -1, resume };
  let tasks = 0;
  function __pregel_call(...task: unknown[]) {
    const { callCounter } = shared;
    shared.callCounter = `${checkpoint_ns} ${tasks++}`;
    const result = startTask(...task);
    shared.callCounter = callCounter;
    return result;
  }
  return { ...node, checkpoint_ns, __pregel_scratchpad: own, __pregel_call, __pregel_send: undefined };
}
