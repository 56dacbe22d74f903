import { EventSourceParserStream } from 'eventsource-parser/stream';

export function isEventStream({ headers }: Response): boolean {
  return headers.get('content-type')?.startsWith('text/event-stream') ?? false;
}

export async function* eventsOf({ body }: Response): AsyncGenerator<{ event?: string; data: string }> {
  if (body) yield* body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
}
