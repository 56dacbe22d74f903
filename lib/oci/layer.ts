import { createReadStream, createWriteStream, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createTarPacker, type TarHeader } from 'modern-tar';
import { publish, withScratch } from '../util/cache.js';
import { hexOf, meter } from './digest.js';
import { gzip } from './gzip.js';
import type { LayerFile } from './image.js';
import { APP_DIR, APP_UID } from './settings.js';

/** Paths below the layer's root, which is /app by default, each with its content or the file that holds it. */
export type LayerContents = ReadonlyMap<string, string | Uint8Array>;

/** A file up to this size is read in one call, since a stream would cost several times as much as its bytes. */
const CHUNK_BYTES = 2 ** 20;

/** Packs files into the cache. Only their paths, bytes and executable bits reach the layer, so its digest is stable. */
export async function packLayer(name: string, contents: LayerContents, root = APP_DIR): Promise<LayerFile> {
  const owner = root === APP_DIR ? APP_UID : 0;
  const sources = new Map<string, string | Uint8Array | undefined>();
  for (const [path, source] of contents) {
    const target = posix.join(root, path).slice(1);
    sources.set(target, source);
    for (let dir = posix.dirname(target); dir !== '.' && !sources.has(`${dir}/`); dir = posix.dirname(dir)) {
      sources.set(`${dir}/`, undefined);
    }
  }
  const { readable, controller } = createTarPacker();
  async function write() {
    for (const target of [...sources.keys()].sort()) {
      const { chunks, ...header } = entryOf(sources.get(target));
      const writer = controller
        .add({ ...header, name: target, mtime: new Date(0), uid: owner, gid: owner })
        .getWriter();
      for await (const chunk of chunks) await writer.write(chunk);
      await writer.close();
    }
    controller.finalize();
  }
  write().catch((error: unknown) => controller.error(error));
  return compressLayer(name, () => readable);
}

type Entry = Pick<TarHeader, 'type' | 'mode' | 'size'> & { chunks: Uint8Array[] | AsyncIterable<Uint8Array> };

function entryOf(source: string | Uint8Array | undefined): Entry {
  if (source === undefined) return { type: 'directory', mode: 0o755, size: 0, chunks: [] };
  if (typeof source !== 'string') return { mode: 0o644, size: source.length, chunks: [source] };
  const { mode, size } = statSync(source);
  const chunks = size > CHUNK_BYTES ? createReadStream(source, { highWaterMark: CHUNK_BYTES }) : [readFileSync(source)];
  return { mode: mode & 0o100 ? 0o755 : 0o644, size, chunks };
}

/** Puts a tar stream into the cache as a gzipped layer. */
export function compressLayer(name: string, open: () => AsyncIterable<Uint8Array>): Promise<LayerFile> {
  return withScratch(async (scratch) => {
    const [plain, compressed] = [meter(), meter()];
    const draft = join(scratch, 'layer');
    await pipeline(compressed.pass(gzip(plain.pass(open()))), createWriteStream(draft, { highWaterMark: CHUNK_BYTES }));
    const { digest, size } = compressed.result();
    const file = publish(draft, 'layers', `${hexOf(digest)}.tar.gz`);
    return { name, digest, size, diffId: plain.result().digest, file };
  });
}
