// After an answer LangGraph runs the whole node again, and hands out its answers by their order. So here each call of a model
// or a tool has answers of its own, and ends as it did before. LangGraph's `task` does that too, but it trips breakpoints.
import type { CallbackHandlerMethods } from '@langchain/core/callbacks/base';
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { ensureConfig, type Runnable, type RunnableConfig } from '@langchain/core/runnables';
import { AsyncLocalStorageProviderSingleton as configs } from '@langchain/core/singletons';
import { StructuredTool } from '@langchain/core/tools';
import { Command, getConfig, isCommand, isGraphBubbleUp, isGraphInterrupt, MemorySaver } from '@langchain/langgraph';

/** How a call ended, or else its answers so far and the id of the one that it waits for. */
type Call = { id: string; ending?: Uint8Array | string; resume?: unknown[]; asked?: string };
/** By the namespace of the node, or of the call, that made them. */
export type Calls = Record<string, Call[]>;

const { serde } = new MemorySaver();
const scopeOf = (config?: RunnableConfig) => ({ ...getConfig()?.configurable, ...config?.configurable });

// A callback can watch a call, but cannot stand in for it. Outside an adapter's graph these do as before.
for (const { prototype } of [BaseChatModel, StructuredTool] as { prototype: Runnable }[]) {
  // oxlint-disable-next-line typescript/unbound-method -- Each is called with its `this`.
  const { invoke, _streamIterator } = prototype;
  prototype.invoke = function (input, config) {
    const work = (own?: RunnableConfig) => invoke.call(this, input, own);
    const toolCall = this instanceof StructuredTool ? (input?.type === 'tool_call' && input.id) || this.name : '';
    return scopeOf(config).__replay?.run(work, config, toolCall) ?? work(config);
  };
  prototype._streamIterator = async function* (input, config) {
    yield* scopeOf(config).__replay ? [this.invoke(input, config)] : _streamIterator.call(this, input, config);
  };
}

/** The calls of one round. */
export class Replay {
  readonly #calls: Calls = {};
  readonly #working: Promise<unknown>[] = [];

  constructor(
    private readonly earlier: Calls = {},
    private readonly answers: Readonly<Record<string, unknown>> = {},
  ) {}

  /** Of a node that is tried again, only the last try counts. */
  readonly handleChainStart: CallbackHandlerMethods['handleChainStart'] = (...[, , , , tags, metadata]) => {
    if (tags?.some((tag) => tag.startsWith('graph:step:'))) this.#calls[String(metadata?.langgraph_checkpoint_ns)] = [];
  };

  /** An interrupt leaves the calls beside it at work. */
  async finish(): Promise<Calls> {
    await Promise.all(this.#working);
    return this.#calls;
  }

  async run(work: (config: RunnableConfig) => Promise<unknown>, config?: RunnableConfig, id = ''): Promise<unknown> {
    const scope = scopeOf(config);
    const node = scope.checkpoint_ns;
    const made = (this.#calls[node] ??= []);
    const count = made.filter((one) => one.id === id).length;
    const call: Call = { id, ...this.earlier[node]?.filter((one) => one.id === id)[count] };
    made.push(call);
    if (call.ending) return repeat(call.ending);

    const { resume = [], asked = '' } = call;
    call.resume = asked in this.answers ? [...resume, this.answers[asked]] : resume;
    const checkpoint_ns = `${node}|tools:${id}-${count}`;
    const configurable = apart(scope, checkpoint_ns, call.resume);
    this.#calls[checkpoint_ns] = [];
    // What a model within a tool says is that tool's business.
    const own = id ? { configurable, tags: [...(ensureConfig(config).tags ?? []), 'nostream'] } : { configurable };
    const result = configs.runWithConfig({ ...getConfig(), ...own }, () => work({ ...config, ...own }));
    const keep = async (ended: object) => void ([, call.ending] = await serde.dumpsTyped(ended));
    const failed = (error: unknown) => {
      // An interrupt may also be that of a graph within the call, which keeps its own answers.
      const asks = isGraphInterrupt(error) && configurable.__pregel_scratchpad.interruptCounter === call.resume?.length;
      call.asked = asks ? error.interrupts[0]?.id : undefined;
      return isGraphBubbleUp(error) ? undefined : keep({ error });
    };
    this.#working.push(result.then((output) => keep({ output }), failed));
    return result;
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

async function repeat(ending: Uint8Array | string): Promise<unknown> {
  const { output, error } = await serde.loadsTyped('json', ending);
  if (error) throw error;
  return isCommand(output) ? new Command(output) : output;
}
