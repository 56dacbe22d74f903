import type { Limits } from './limits.js';
import type { Run } from './run.js';

/** The runs that an instance keeps in memory. Past the limits the oldest go, but never one that is active. */
export class Retained {
  readonly #entries = new Map<string, { readonly run: Run; bytes: number }>();
  /** The ids of runs that opened a conversation, by its id. */
  readonly #openers = new Map<string, string>();
  #bytes = 0;

  constructor(
    private readonly limits: Limits,
    private readonly isActive: (run: Run) => boolean,
  ) {}

  get(id: string): Run | undefined {
    const run = this.#entries.get(id)?.run;
    return run && run.start.expiresAt > Date.now() ? run : undefined;
  }

  openerOf(conversationId: string): Run | undefined {
    return this.get(this.#openers.get(conversationId) ?? '');
  }

  all(): Run[] {
    return [...this.#entries.keys()].flatMap((id) => this.get(id) ?? []);
  }

  add(run: Run, isOpener = false): void {
    if (this.#entries.get(run.id)?.run === run) return;
    this.remove(run.id);
    this.#entries.set(run.id, { run, bytes: 0 });
    if (isOpener) this.#openers.set(run.start.conversation.id, run.id);
    if (!this.isActive(run)) this.reweigh(run);
  }

  reweigh(run: Run): void {
    if (this.#entries.size === 0) return;
    const entry = this.#entries.get(run.id);
    if (entry?.run !== run) return;
    const { start, messages, text, attachments, output, error, mcpResult, steps, asked, answers, notes } = run;
    const sent = [start.input, start.parsed, start.states, start.conversation.id, messages, asked, answers, notes];
    const bytes = sizeOf([sent, text, attachments, output, error, mcpResult, steps, run.saved]);
    this.#bytes += bytes - entry.bytes;
    entry.bytes = bytes;

    for (const { run: oldest } of this.#entries.values()) {
      if (this.#entries.size <= this.limits.retainedRuns && this.#bytes <= this.limits.retainedBytes) break;
      if (oldest !== run && !this.isActive(oldest)) this.remove(oldest.id);
    }
  }

  remove(id: string): void {
    const entry = this.#entries.get(id);
    if (!entry) return;
    const conversationId = entry.run.start.conversation.id;
    if (this.#openers.get(conversationId) === id) this.#openers.delete(conversationId);
    this.#bytes -= entry.bytes;
    this.#entries.delete(id);
  }
}

/** Roughly the memory that a JSON value takes. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  let bytes = 8;
  if (typeof value !== 'object' || value === null) return bytes;
  const members = Array.isArray(value) || value instanceof Map ? value : Object.values(value);
  for (const member of members) bytes += sizeOf(member);
  return bytes;
}
