import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Listener, Run } from '../runs/run.js';
import type { Origin } from '../runs/run-state.js';
import { wellFormedJson } from '../shared/json.js';
import type { RequestSpan } from '../tracing/tracer.js';
import { Backlog } from './backlog.js';
import type { InFlight, Share } from './in-flight.js';
import { Outbox } from './outbox.js';

/** Proxies close a connection that is silent for a minute. Python's httpx, unless told otherwise, gives up after 5 s. */
const KEEP_ALIVE_MS = 3000;

export interface Following {
  /** If the caller is behind it is told late, when the run may have moved on. */
  readonly listener?: Listener;
  /** Whether the run stops if the caller goes. It should if nobody can come back for it. */
  readonly cancelOnDisconnect?: boolean;
  /** @default 'asks', which also ends with the run */
  readonly until?: 'asks' | 'ends';
}

/** One request and its reply, which is either one JSON value or a stream of server-sent events. */
export class Exchange {
  /** Those that have just asked to be kept alive. Most are over within a millisecond, and so need no timer. */
  static readonly #recent: Exchange[] = [];

  /** The parsed JSON of a POST. */
  body: unknown;
  origin: Origin = { trace: {} };
  span?: RequestSpan;
  readonly share: Share;
  readonly #outbox: Outbox;
  #streaming = false;
  #keptAlive = false;
  #willStream = false;

  constructor(
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
    readonly inFlight: InFlight,
  ) {
    this.share = { response, request: 0, unsent: 0, backlog: 0 };
    this.#outbox = new Outbox(response, inFlight, this.share);
  }

  /** Whether the reply is whole, or the caller has gone. */
  get closed(): boolean {
    return this.#outbox.closed;
  }

  /** Keeps the end of the reply back until `task` is done. A stream's events do not wait. */
  beforeEnd(task: () => Promise<void>): void {
    this.#outbox.beforeEnd = task;
  }

  header(name: string): string | undefined {
    return this.request.headers[name]?.toString() || undefined;
  }

  json(value: unknown, status = 200, headers?: OutgoingHttpHeaders): void {
    this.send(JSON.stringify(value), status, { 'content-type': 'application/json', ...headers });
  }

  send(json: string, status: number, headers: OutgoingHttpHeaders): void {
    if (this.closed) return;
    const { response } = this;
    const text = wellFormedJson(json);
    if (!response.headersSent) response.writeHead(status, { 'content-length': Buffer.byteLength(text), ...headers });
    this.#outbox.end(this.#streaming ? `data: ${text}\n\n` : text);
  }

  /**
   * Sends a few bytes now and then until the reply is whole: comments in a stream, and spaces ahead of JSON. The first
   * of them begins the reply, with status 200, so the protocol says here which of the two it will be.
   */
  keepAlive(asStream: boolean): void {
    this.#willStream ||= asStream;
    if (this.#keptAlive) return;
    this.#keptAlive = true;
    if (Exchange.#recent.push(this) > 1) return;
    setTimeout(() => {
      for (const exchange of Exchange.#recent.splice(0)) if (!exchange.closed) exchange.#startKeepAlive();
    });
  }

  #startKeepAlive(): void {
    const { response } = this;
    const timer = setInterval(() => {
      if (this.#willStream) this.openStream();
      if (!response.headersSent) response.writeHead(200, { 'content-type': 'application/json' });
      this.#outbox.write(this.#streaming ? ':\n\n' : ' ');
    }, KEEP_ALIVE_MS);
    response.once('close', () => clearInterval(timer));
  }

  /** Sends an event. The first one makes the reply a stream. */
  event(data: unknown, name?: string): void {
    this.write(`${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(data)}\n\n`);
  }

  /** Sends events that are framed already. */
  write(frames: string): void {
    this.openStream();
    this.#outbox.write(wellFormedJson(frames));
  }

  openStream(): void {
    const { response } = this;
    if (response.headersSent || response.destroyed) return;
    response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
    this.#streaming = true;
    this.keepAlive(true);
  }

  /** Ends the reply with `value`: as its last event if it is a stream, or else as its JSON. */
  finish(value: unknown, status?: number, eventName?: string): void {
    if (!this.#streaming) return this.json(value, status);
    this.event(value, eventName);
    this.#outbox.end();
  }

  /** Ends the reply as a stream with no more events. To those who follow a run, that is a disconnect. */
  hangUp(): void {
    this.openStream();
    this.#outbox.end();
  }

  /** Calls back if the caller goes before the reply is whole, until the returned function is called. */
  onDisconnect(callback: () => void): () => void {
    const { response } = this;
    if (this.closed) queueMicrotask(callback);
    else response.on('close', callback);
    return () => response.off('close', callback);
  }

  /** Waits until the listener has heard the run out, or the caller goes or is cut off. */
  follow(run: Run, { listener, cancelOnDisconnect, until }: Following = {}): Promise<unknown> {
    const over = () => (until === 'ends' ? run.ended : run.status !== 'working');
    if (over()) return Promise.resolve();
    return new Promise((resolve) => {
      const finish = (gone: boolean) => {
        unsubscribe();
        unwatch();
        backlog?.clear();
        resolve(gone && cancelOnDisconnect && !over() && run.cancel());
      };
      const unwatch = this.onDisconnect(() => finish(true));
      const deliver: Listener = (event) => {
        listener?.(event);
        if (over() && backlog?.isEmpty !== false) finish(false);
      };
      const backlog: Backlog | undefined = listener && new Backlog(deliver, this.#outbox, this.inFlight, this.share);
      const unsubscribe = run.subscribe(backlog ? (event) => backlog.push(event) : deliver);
    });
  }
}
