import { AsyncResource } from 'node:async_hooks';

/** Once tasks have taken this long, what they began may finish before the rest start. */
const TOGETHER_MS = 1;

const due: (() => void)[] = [];

/**
 * Like `setImmediate`, but quick tasks share one callback. Quick skills then all end before the first of their replies is
 * written, which is much cheaper while no scope is followed.
 */
export function soon(task: () => void): void {
  // Without a context of its own, a task would see what the one before it gave to `AsyncLocalStorage.enterWith`.
  const context = new AsyncResource('soon');
  if (due.push(() => context.runInAsyncScope(task)) === 1) setImmediate(runDue);
}

function runDue(): void {
  const until = Date.now() + TOGETHER_MS;
  for (const task of due.splice(0)) {
    if (Date.now() <= until) task();
    else setImmediate(task);
  }
}
