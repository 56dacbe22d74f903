/**
 * Runs in the child before the server does, so it may use nothing from outside its own body.
 *
 * Before 2026 a server's question does not say which call it belongs to. This follows each request through the server's
 * asynchronous work, and adds its id, as `during`, to the messages that the work writes.
 */
function preload(): void {
  type Method = (...args: unknown[]) => boolean;
  const { AsyncLocalStorage } = process.getBuiltinModule('node:async_hooks');
  const requests = new AsyncLocalStorage<string | undefined>();
  // Forks and workers would inherit this.
  process.execArgv.length = 0;

  /** Opening a stream makes its descriptor non-blocking, which would break a server that uses it through `fs`. */
  function wrapOnFirstUse(name: 'stdin' | 'stdout', method: 'emit' | 'write', wrap: (original: Method) => Method) {
    const descriptor = { ...Object.getOwnPropertyDescriptor(process, name) };
    const get = () => {
      const stream = Object.defineProperty(process, name, descriptor)[name];
      return Object.assign(stream, { [method]: wrap((stream[method] as Method).bind(stream)) });
    };
    Object.defineProperty(process, name, { get });
  }

  let tail = '';
  wrapOnFirstUse('stdin', 'emit', (emit) => (event, ...args) => {
    // The bridge has gone, and a timer must not keep the server alive.
    if (event === 'end') setTimeout(() => process.exit(), 1000).unref();
    if (event !== 'data') return emit(event, ...args);
    for (let rest = args[0] as Buffer | string; rest.length > 0; ) {
      const line = rest.slice(0, rest.indexOf('\n') + 1 || undefined);
      rest = rest.slice(line.length);
      tail = (tail + line.slice(-32).toString()).slice(-32);
      // Each line gets a turn of its own, so that a server's queue is empty again before the next.
      requests.run(/"id":(\d+)}\n$/.exec(tail)?.[1], () => setImmediate(emit, event, line));
    }
    return true;
  });

  wrapOnFirstUse('stdout', 'write', (write) => (chunk, ...args) => {
    const during = requests.getStore();
    const message = typeof chunk === 'string' && chunk.startsWith('{"') && chunk.includes('"jsonrpc":"2.0"');
    return write(message && during ? `\n{"during":${during},${chunk.slice(1)}` : chunk, ...args);
  });
}

/** For `node --import`. */
export const PRELOAD_URL = `data:text/javascript,${encodeURIComponent(`(${preload.toString()})()`)}`;
