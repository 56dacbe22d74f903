// A conversation is a list of its turns' runs, and each run holds the state. So a state takes effect in the very write
// that completes its turn, and a turn that fails leaves the state that it found.
import { refusal } from '../core/errors.js';
import { derivedId } from '../core/ids.js';
import type { JsonObject } from '../shared/json.js';
import { conversationKeyOf } from './callers.js';
import { eraseJournal, keyOf } from './journal.js';
import type { Run, RunHost } from './run.js';
import type { Origin, RunStart } from './run-state.js';
import { insist } from './stores/retry.js';
import type { RunStore } from './stores/store.js';

const MAX_POLL_MS = 500;
/** A new turn reads only the end of the list, unless the runs of all those turns are missing. */
const RECENT_TURNS = 8;

/** A place in the list. One with no run is where the conversation was ended. */
interface Turn {
  readonly position: number;
  readonly run?: string;
  readonly at: number;
}

export interface ConversationHost extends RunHost {
  /** Also gives a run that has not begun. */
  load(id: string): Promise<Run | undefined>;
  forget(id: string): void;
}

export class Conversations {
  constructor(
    private readonly host: ConversationHost,
    private readonly store: RunStore,
  ) {}

  /** Gives the run the next place, once the turn before it is over. It keeps that place if it is stored by `until`. */
  async enter({ id, conversation, origin, expiresAt }: RunStart): Promise<{ states?: JsonObject; until: number }> {
    const { states, at } = await this.#append(groupOf(conversation.id, origin), expiresAt, id);
    return { states, until: at + this.#leaseMs };
  }

  /** Deletes the record of each turn, and the states with them. Says whether there was any. */
  async end(id: string, origin: Origin): Promise<boolean> {
    const group = groupOf(id, origin);
    if ((await this.#turns(group, 1)).length === 0) return false;
    const { turns } = await this.#append(group, Date.now() + this.host.limits.retentionSeconds * 1000);
    let found = false;
    for (const run of turns.flatMap((turn) => turn.run ?? [])) {
      if (await insist(() => eraseJournal(this.store, run))) found = true;
      this.host.forget(run);
    }
    return found;
  }

  get #leaseMs(): number {
    return this.host.limits.leaseSeconds * 1000;
  }

  /** A place can be written only once, so of two turns that come together one has to wait for the other. */
  async #append(group: string, expiresAt: number, run?: string) {
    const deadline = Date.now() + this.host.limits.turnWaitSeconds * 1000;
    for (let tries = 1; ; tries++) {
      const turns = await this.#turns(group, run ? RECENT_TURNS : undefined);
      const last = turns.at(-1);
      // A start that is repeated, or a write whose reply was lost, finds its own place.
      const own = run && last?.run === run && last.at + this.#leaseMs > Date.now() ? last : undefined;
      const left = await this.#leftBy(this.#newestFirst(group, turns, own), run === undefined);
      const turn: Turn = own ?? { position: (last?.position ?? 0) + 1, run, at: Date.now() };
      const take = () => this.store.add(group, { key: keyOf(turn.position), value: JSON.stringify(turn) }, expiresAt);
      if (left && (own || (await insist(take)))) return { ...left, turns, at: turn.at };
      if (Date.now() > deadline)
        throw refusal('busy', 'An earlier turn of the conversation is still at work. Try again.');
      await new Promise((wake) => setTimeout(wake, Math.random() * Math.min(25 * 2 ** tries, MAX_POLL_MS)));
    }
  }

  async #turns(group: string, last?: number): Promise<Turn[]> {
    return (await insist(() => this.store.read(group, undefined, last))).map(({ value }) => JSON.parse(value));
  }

  async *#newestFirst(group: string, recent: readonly Turn[], own?: Turn): AsyncIterable<Turn> {
    yield* recent.filter((turn) => turn !== own).reverse();
    if (recent.length < RECENT_TURNS) return;
    yield* (await this.#turns(group)).filter(({ position }) => position < (recent[0]?.position ?? 0)).reverse();
  }

  /** Nothing, while the newest is at work. */
  async #leftBy(turns: AsyncIterable<Turn>, isEnding: boolean): Promise<{ states?: JsonObject } | undefined> {
    for await (const { run: id, at } of turns) {
      if (!id) break;
      const run = await insist(() => this.host.load(id));
      if (!run && at + this.#leaseMs > Date.now()) return undefined;
      if (!run) continue;
      const { skill } = run.start;
      const hasBegun = run.lease ?? run.answers;
      if (hasBegun && !isEnding && this.host.catalog.skills.get(skill)?.definition.durable) await run.proceed();
      await this.#overtake(run, at);
      return run.ended ? { states: run.states } : undefined;
    }
    return {};
  }

  /** A caller who sends a new message has given up on a question, and on a turn whose instance has died. */
  async #overtake(run: Run, enteredAt: number): Promise<void> {
    // With no lease it is about to begin, or has just been answered.
    const heldUntil = () => run.lease?.until ?? Math.max(run.updatedAt, enteredAt) + this.#leaseMs;
    await run.cancel(() => run.status === 'waiting' || heldUntil() < Date.now());
  }
}

/** Not even someone who has learned the id opens the conversation of another verified caller. */
function groupOf(id: string, origin: Origin): string {
  return `conversation-${derivedId(origin.caller?.id, conversationKeyOf(id, origin) ?? id)}`;
}
