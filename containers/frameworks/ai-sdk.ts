import type { Agent, ModelMessage, ToolApprovalResponse } from 'ai';
import {
  type AdapterOptions,
  approvalOf,
  type ChatMessage,
  fromFramework,
  type Pause,
  type Schema,
} from '../sdk/index.js';

// oxlint-disable-next-line typescript/no-explicit-any -- No other type covers every agent's tools and output.
type AnyAgent = Agent<never, any, any>;

export type AiSdkOptions<Output extends Schema> = AdapterOptions<AnyAgent, Output>;

/**
 * A skill that talks to an agent of the AI SDK. Tools that need approval ask the caller.
 *
 * @example
 * import { ToolLoopAgent } from 'ai';
 * import { fromAiSdk } from 'hireable/ai-sdk';
 *
 * const support = fromAiSdk({ description: 'Answers questions about orders.', agent: new ToolLoopAgent({ model: 'openai/gpt-5' }) });
 */
export function fromAiSdk<Output extends Schema = Schema>(options: AiSdkOptions<Output>) {
  return fromFramework<ModelMessage[], Output, AnyAgent>(options, async (round) => {
    const { ctx, agent, state = [], messages, answers, ...report } = round;
    const history = [...state, ...(answers ? [approvalsOf(answers)] : messages.map(messageOf))];
    // By default it prints an error as it is, with the request that had it. It is thrown below instead.
    const { settings = {} } = agent as { settings?: { onError?: unknown } };
    settings.onError ??= () => {};
    const result = await agent.stream({ messages: history, abortSignal: ctx.signal });

    const pauses: Pause[] = [];
    for await (const part of result.fullStream) {
      if (part.type === 'error') throw part.error;
      if (part.type === 'text-delta') report.write(part.text);
      if (part.type === 'tool-call') report.toolCalled(part.toolCallId, part.toolName, part.input);
      if (part.type === 'tool-result' && !part.preliminary) report.toolReturned(part.toolCallId, part);
      if (part.type === 'tool-error' || part.type === 'tool-output-denied')
        report.toolReturned(part.toolCallId, 'failed');
      // From version 7 on, the agent's own settings may answer a request.
      if (part.type === 'tool-approval-request' && !Reflect.get(part, 'isAutomatic'))
        pauses.push(approvalOf(part.approvalId, part.toolCall.toolName, part.toolCall.input));
    }

    const [finishReason, usage, response] = await Promise.all([
      result.finishReason,
      result.totalUsage,
      result.response,
    ]);
    report.spent(usage.inputTokens, usage.outputTokens);
    const isAnswered = pauses.length === 0 && finishReason === 'stop';
    const reason = finishReason === 'tool-calls' ? 'its last step was a tool call' : finishReason;
    // From version 7 on, the response has only the last step's messages.
    const added = await (result as { responseMessages?: PromiseLike<ModelMessage[]> }).responseMessages;
    return {
      // A tool's result is kept as the model saw it.
      state: JSON.parse(JSON.stringify([...history, ...(added ?? response.messages)])),
      pauses,
      output: isAnswered ? await result.output : undefined,
      cutOff: isAnswered || pauses.length > 0 ? undefined : reason,
    };
  });
}

function approvalsOf(answers: Readonly<Record<string, unknown>>): ModelMessage {
  const responseOf = (approvalId: string): ToolApprovalResponse => ({
    type: 'tool-approval-response',
    approvalId,
    approved: answers[approvalId] === true,
  });
  return { role: 'tool', content: Object.keys(answers).map(responseOf) };
}

function messageOf({ role, text, files }: ChatMessage): ModelMessage {
  const parts = files.map(({ mediaType, base64 }) => ({ type: 'file' as const, mediaType, data: base64 }));
  return { role, content: [{ type: 'text', text }, ...parts] };
}
