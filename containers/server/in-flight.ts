import type { ServerResponse } from 'node:http';
import { refusal, type SkillError } from '../core/errors.js';
import type { Limits } from '../runs/limits.js';
import type { Run } from '../runs/run.js';

/** A request up to this size is always let in, so that large ones cannot lock out a plain call, a poll or a cancel. */
const SMALL_BYTES = 2 ** 16;
/** About what a JSON value takes in memory, beside its text. */
export const VALUE_BYTES = 64;
/** Time is counted in ticks of a timer. While our own event loop is blocked, no caller is to blame and none pass. */
const TICKS_TO_STALL = 10;
const MAX_BACKLOGS_BYTES = 256 * 2 ** 20;

/** What one exchange holds in memory. */
export interface Share {
  readonly response: ServerResponse;
  request: number;
  /** Of the reply, written and not yet taken by the caller. */
  unsent: number;
  /** Of events that wait to be written. */
  backlog: number;
  /** Whether their run may make more. */
  growing?: boolean;
  /** Gives up on the caller, which frees the share. */
  cut?: () => void;
  /** Unset while it has never been counted. */
  released?: boolean;
}

/** The request of a run. A run may be retained for long, and must not keep the exchange in memory. */
interface Input {
  readonly bytes: number;
  readonly share: WeakRef<Share>;
}

/** Keeps the requests and replies of all callers within the memory of the process. */
export class InFlight {
  /** Whether the backlogs together take so much memory that each should be kept small. */
  crowded = false;
  readonly #shares = new Set<Share>();
  /** The tick since which we have waited for each caller to send or to read, the longest wait first. */
  readonly #waiting = new Map<Share, number>();
  readonly #inputs = new WeakMap<Run, Input>();
  #ticks = 0;
  #timer?: NodeJS.Timeout;
  #heapBytes?: number;

  constructor(
    readonly limits: Limits,
    private readonly runs: { readonly active: ReadonlySet<Run> },
  ) {}

  /** Adds to a request, and says whether there is room for it. Callers who have stalled make way. */
  admit(share: Share, bytes: number): boolean {
    share.request += bytes;
    if (share.request <= SMALL_BYTES) return true;
    if (!this.#track(share)) return false;
    for (const stalled of this.#stalled()) if (stalled !== share && !this.#fits(share)) this.#cut(stalled);
    return this.#fits(share);
  }

  busy(): SkillError {
    return refusal('busy', `The agent has its limit of ${this.#limit} bytes in flight. Try again.`);
  }

  /** From now, we wait for the caller. */
  wait(share: Share, cut: () => void): void {
    if (!this.#track(share)) return;
    share.cut = cut;
    this.#waiting.delete(share);
    this.#waiting.set(share, this.#ticks);
    this.#timer ??= setInterval(() => this.#tick(), (this.limits.stallSeconds * 1000) / TICKS_TO_STALL).unref();
  }

  endWait(share: Share): void {
    this.#waiting.delete(share);
  }

  /** Counts a request for as long as its run works, which may be after the reply. */
  keep(share: Share, run: Run): void {
    if (share.request > SMALL_BYTES) this.#inputs.set(run, { bytes: share.request, share: new WeakRef(share) });
  }

  release(share: Share): void {
    this.#shares.delete(share);
    this.#waiting.delete(share);
    share.cut = undefined;
    share.released = true;
  }

  /** Skills can fill the heap sooner than a reader counts as stalled. Those who have read nothing for longest go first. */
  trimBacklogs(): void {
    const waiting = [...this.#waiting.keys()];
    const sum = (shares: Share[]) => shares.reduce((total, { backlog }) => total + backlog, 0);
    const growing = waiting.filter((share) => share.growing && share.backlog > 0);
    let excess = sum(growing) - Math.min(MAX_BACKLOGS_BYTES, this.#heap / 4);
    for (const share of growing) {
      if (excess <= 0) break;
      excess -= share.backlog;
      this.#cut(share);
    }
    this.crowded = sum(waiting) > this.#limit / 2;
  }

  /** Counts a share until its reply is over, unless that is so already. Most never need to be counted. */
  #track(share: Share): boolean {
    const { response } = share;
    const { socket } = response.req;
    if (share.released || response.destroyed || socket.destroyed) return false;
    if (this.#shares.has(share)) return true;
    this.#shares.add(share);
    share.released = false;
    const release = () => {
      socket.off('close', release);
      this.release(share);
    };
    response.once('close', release);
    // A reply that is pipelined behind another gets no event when the connection closes.
    if (!response.socket) socket.once('close', release);
    return true;
  }

  get #heap(): number {
    return (this.#heapBytes ??= process.getBuiltinModule('node:v8').getHeapStatistics().heap_size_limit);
  }

  /** Text may take two bytes to a character, and is copied as it is parsed, checked and sent back. */
  get #limit(): number {
    return Math.min(this.limits.inFlightBytes, Math.floor(this.#heap / 8));
  }

  /** A request that is nearly alone fits whatever its size, since it would otherwise never be served. */
  #fits(share: Share): boolean {
    let total = 0;
    for (const other of this.#shares) total += bytesOf(other);
    for (const run of this.runs.active) {
      const input = this.#inputs.get(run);
      if (input && input.share.deref()?.released !== false) total += input.bytes;
    }
    return total <= this.#limit || total - bytesOf(share) <= this.#limit / 8;
  }

  *#stalled(): Generator<Share> {
    for (const [share, since] of this.#waiting) {
      if (this.#ticks - since <= TICKS_TO_STALL) return;
      yield share;
    }
  }

  #tick(): void {
    this.#ticks++;
    for (const share of this.#stalled()) {
      if ((share.growing && share.backlog > this.limits.backlogBytes) || !this.#fits(share)) this.#cut(share);
    }
    if (this.#waiting.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.crowded = false;
  }

  #cut(share: Share): void {
    share.cut?.();
    this.release(share);
  }
}

function bytesOf({ request, unsent, backlog }: Share): number {
  return request + unsent + backlog;
}
