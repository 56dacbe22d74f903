import { EventSourceParserStream } from 'eventsource-parser/stream';
import { brokenOff, toCallError } from './errors.js';

export function isEventStream({ headers }: Response): boolean {
  return headers.get('content-type')?.startsWith('text/event-stream') ?? false;
}

export async function* eventsOf({ body, url }: Response): AsyncGenerator<{ event?: string; data: string }> {
  try {
    if (body) yield* body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  } catch (error) {
    throw toCallError(url, error).kind === 'network' ? brokenOff(url) : error;
  }
}
