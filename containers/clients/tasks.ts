import { setTimeout as sleep } from 'node:timers/promises';

/** The longest that a timer can be: how long a call may take is for its signal to say. */
export const NO_TIMEOUT = 2 ** 31 - 1;
const CANCEL_TIMEOUT_MS = 5000;

/** The pauses between polls: short at first, so that a quick task returns quickly, then as long as the agent asks. */
export function pollDelays(): (asked?: number) => number {
  let polls = 0;
  return (asked = 1000) => Math.min(25 * 2 ** polls++, Math.max(asked, 25), 60_000);
}

/** Work that lives at the agent outlasts our request, so an abort has to be passed on. */
export function cancellingOnAbort<T>(work: Promise<T>, signal: AbortSignal | undefined, cancel: () => unknown) {
  return work.catch(async (error: unknown) => {
    if (signal?.aborted) await Promise.race([cancel(), sleep(CANCEL_TIMEOUT_MS, undefined, { ref: false })]);
    throw error;
  });
}
