import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Blob } from '../../image/image.js';

/** Enough for an executable's header, or to tell a key or token file. */
const HEAD_BYTES = 4096;

export interface LayerEntry {
  /** Absolute. */
  readonly path: string;
  readonly isExecutable: boolean;
  readonly head: Buffer;
}

/** Every file in every layer, those that a later layer deletes too: they still ship. */
export async function* entriesOf(layers: readonly Blob[]): AsyncIterable<LayerEntry> {
  const { createTarDecoder } = await import('modern-tar');
  for (const layer of layers) {
    const stored = Readable.from(layer.open());
    const tar = layer.mediaType.endsWith('gzip')
      ? pipeline(stored, createGunzip({ chunkSize: 2 ** 18 }), () => {})
      : stored;
    for await (const { header, body } of Readable.toWeb(tar).pipeThrough(createTarDecoder())) {
      let head = Buffer.alloc(0);
      for await (const chunk of body) {
        if (head.length < HEAD_BYTES) head = Buffer.concat([head, chunk.subarray(0, HEAD_BYTES - head.length)]);
      }
      const path = header.name.replace(/^(\.?\/)?/, '/');
      if (header.type === 'file') yield { path, isExecutable: ((header.mode ?? 0) & 0o111) !== 0, head };
    }
  }
}
