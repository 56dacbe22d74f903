import { Delegation, type Remote } from '../../peers/delegation.js';
import type { RelayContext } from '../../runs/skill.js';
import { fieldsOf } from '../../shared/json.js';

export { remoteOf } from '../../peers/peers.js';

export interface Target {
  readonly id: string;
  readonly takesText: boolean;
}

/** Runs one of the service's skills. `{ text }` goes as a text part, and any other input as a data part. */
export async function forward(
  remote: Remote,
  { id, takesText }: Target,
  input: unknown,
  ctx: RelayContext,
): Promise<unknown> {
  const { text, ...others } = fieldsOf(input);
  const asText = takesText && typeof text === 'string' && Object.keys(others).length === 0;
  const request = {
    key: 'service',
    skill: id,
    input: asText ? text : input,
    attachments: ctx.conversation.messages.findLast(({ role }) => role === 'user')?.attachments,
    onText: ctx.write,
  };
  const { output, attachments, isMessage } = await new Delegation(remote, request, ctx).run();
  attachments.forEach(ctx.attach);
  if (isMessage) ctx.asMessage();
  return output;
}
