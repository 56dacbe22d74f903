import { newId } from '../agent/ids.js';
import type { JsonObject } from '../agent/json.js';
import type { Origin } from '../agent/run-state.js';

const MAX_SESSIONS = 10_000;

/**
 * The little that the 2025 versions keep between requests. Calls need none of it, so an unknown session is served
 * like any other, and only cannot be asked questions.
 */
export class Sessions {
  readonly #canElicit = new Set<string>();
  /** What to do when a message comes for a request that is under way: its cancellation, or the response to ours. */
  readonly #waiting = new Map<string, (message: JsonObject) => void>();

  /** Adopts the id that the platform made, since that is what routes the client back to this instance. */
  open(origin: Origin, canElicit: boolean): string {
    const session = origin.session ?? newId();
    const key = keyOf({ ...origin, session });
    this.#canElicit.delete(key);
    if (canElicit) this.#canElicit.add(key);
    for (const oldest of this.#canElicit) {
      if (this.#canElicit.size <= MAX_SESSIONS) break;
      this.#canElicit.delete(oldest);
    }
    return session;
  }

  canElicit(origin: Origin): boolean {
    return this.#canElicit.has(keyOf(origin));
  }

  /** Calls back when the same caller sends something about request `id`, until the returned function is called. */
  expect(origin: Origin, kind: Kind, id: unknown, callback: (message: JsonObject) => void): () => void {
    // Without a session, request ids of different clients cannot be told apart.
    if (!origin.session) return () => {};
    const key = keyOf(origin, kind, id);
    this.#waiting.set(key, callback);
    return () => this.#waiting.get(key) === callback && this.#waiting.delete(key);
  }

  deliver(origin: Origin, kind: Kind, id: unknown, message: JsonObject): void {
    this.#waiting.get(keyOf(origin, kind, id))?.(message);
  }
}

type Kind = 'cancellation' | 'response';

function keyOf({ caller, session }: Origin, kind?: Kind, id?: unknown): string {
  return JSON.stringify([caller?.id, session, kind, id]);
}
