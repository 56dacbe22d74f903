import { type Agent, type AgentInputItem, assistant, Runner, RunState, user } from '@openai/agents';
import { type AdapterOptions, approvalOf, type ChatMessage, fromFramework, type Schema } from '../sdk/index.js';

// oxlint-disable-next-line typescript/no-explicit-any -- No other type covers every agent's context and output.
type AnyAgent = Agent<any, any>;

export interface OpenAIAgentsOptions<Output extends Schema> extends AdapterOptions<AnyAgent, Output> {
  /** For a model provider, guardrails or tracing of your own. */
  readonly runner?: Runner;
}

type ModelEvent = { choices?: { finish_reason?: string }[]; response?: { incomplete_details?: { reason?: string } } };

/** A run that has paused holds its history itself. */
type State = { readonly history: AgentInputItem[] } | { readonly paused: string };

/**
 * A skill that talks to an agent of the OpenAI Agents SDK. Tools that need approval ask the caller.
 *
 * @example
 * import { Agent } from '@openai/agents';
 * import { fromOpenAIAgents } from 'hireable/openai-agents';
 *
 * const support = fromOpenAIAgents({ description: 'Answers questions about orders.', agent: new Agent({ name: 'Support' }) });
 */
export function fromOpenAIAgents<Output extends Schema = Schema>({ runner, ...options }: OpenAIAgentsOptions<Output>) {
  return fromFramework<State, Output, AnyAgent>(options, async (round) => {
    const { ctx, agent, state = { history: [] }, messages, answers, ...report } = round;
    const input =
      'paused' in state ? await resumed(agent, state.paused, answers) : [...state.history, ...messages.map(itemOf)];
    // A run that is resumed goes on counting.
    const { inputTokens = 0, outputTokens = 0 } = Array.isArray(input) ? {} : input.usage;
    const result = await (runner ?? new Runner()).run(agent, input, { stream: true, signal: ctx.signal });

    let cutOff: string | undefined;
    for await (const event of result) {
      if (event.type === 'raw_model_stream_event' && event.data.type === 'model') cutOff ??= cutOffIn(event.data.event);
      if (event.type === 'raw_model_stream_event' && event.data.type === 'output_text_delta')
        report.write(event.data.delta);
      if (event.type !== 'run_item_stream_event') continue;
      const { item } = event;
      const { rawItem: raw } = item;
      // A handoff is a call too. An approval may be for a call of an agent that is a tool, which is that tool's business.
      if (raw.type === 'function_call' && item.type !== 'tool_approval_item')
        report.toolCalled(raw.callId, raw.name, argumentsOf(raw.arguments));
      if (raw.type === 'function_call_result') report.toolReturned(raw.callId, 'output' in item ? item : raw);
    }
    await result.completed;

    const pauses = result.interruptions.map((item, index) =>
      approvalOf(String(index), item.name, item.arguments ?? item.rawItem),
    );
    const { usage } = result.state;
    report.spent(usage.inputTokens - inputTokens, usage.outputTokens - outputTokens);
    return {
      state: pauses.length > 0 ? { paused: result.state.toString() } : { history: result.history },
      pauses,
      output: pauses.length > 0 ? undefined : result.finalOutput,
      cutOff,
    };
  });
}

async function resumed(agent: AnyAgent, paused: string, answers: Readonly<Record<string, unknown>> = {}) {
  const state = await RunState.fromString(agent, paused);
  for (const [index, item] of state.getInterruptions().entries()) {
    if (answers[index] === true) state.approve(item);
    else state.reject(item);
  }
  return state;
}

/** In an event of chat completions, or of the Responses API. */
function cutOffIn({ choices, response }: ModelEvent = {}): string | undefined {
  const reason = choices?.[0]?.finish_reason;
  return reason === 'length' || reason === 'content_filter' ? reason : response?.incomplete_details?.reason;
}

/** A model may write arguments that are no JSON. The SDK tells it so, and the run goes on. */
function argumentsOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function itemOf({ role, text, files }: ChatMessage): AgentInputItem {
  if (role === 'assistant') return assistant(text);
  const parts = files.map(({ kind, mediaType, name, base64 }) => {
    const url = `data:${mediaType};base64,${base64}`;
    return kind === 'image'
      ? { type: 'input_image' as const, image: url }
      : { type: 'input_file' as const, file: url, filename: name };
  });
  return user([{ type: 'input_text', text }, ...parts]);
}
