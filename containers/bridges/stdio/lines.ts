import type { Readable } from 'node:stream';

/** More than the platform lets a reply hold. */
const MAX_LINE_LENGTH = 128 * 2 ** 20;

/** `node:readline` would also break at U+2028, which JSON may hold, and has no limit. */
export function onLines(stream: Readable, onLine: (line: string) => void): void {
  let partial = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) if (line) onLine(line);
    if (partial.length > MAX_LINE_LENGTH) stream.destroy();
  });
}
