import type { Attachment } from '../shared/offering.js';
import type { Delta } from './delta.js';

/**
 * What a step, or the skill itself, adds to the result. It counts only when that finishes, and a step's is recorded
 * with it, so no replay or crash makes anything count twice.
 */
export interface Tally {
  /** Quantities by dimension. */
  readonly usage: Record<string, number>;
  readonly attachments: Attachment[];
  /** The latest `conversation.save`, against the state that the turn found. */
  saved?: Delta;
  /** Whether `ctx.asMessage` was called. */
  isMessage?: boolean;
}

export function emptyTally(): Tally {
  return { usage: {}, attachments: [] };
}

export function addTo(total: Tally, { usage = {}, attachments = [], saved, isMessage }: Partial<Tally>): void {
  if (isMessage) total.isMessage = true;
  if (saved) total.saved = saved;
  for (const [dimension, quantity] of Object.entries(usage)) {
    total.usage[dimension] = (total.usage[dimension] ?? 0) + quantity;
  }
  for (const attachment of attachments) total.attachments.push(attachment);
}
