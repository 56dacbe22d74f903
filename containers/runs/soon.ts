/** Once tasks have taken this long, what they began may finish before the rest start. */
const TOGETHER_MS = 1;

const due: (() => void)[] = [];

/**
 * Like `setImmediate`, but quick tasks share one callback, and its async context. Quick skills then all end before the
 * first of their replies is written, which is much cheaper while no scope is followed.
 */
export function soon(task: () => void): void {
  if (due.push(task) === 1) setImmediate(runDue);
}

function runDue(): void {
  const until = Date.now() + TOGETHER_MS;
  for (const task of due.splice(0)) {
    if (Date.now() <= until) task();
    else setImmediate(task);
  }
}
