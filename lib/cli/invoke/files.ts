import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join, parse } from 'node:path';
import { unescape as decode } from 'node:querystring';
import mime from 'mime';
import { MAX_PAYLOAD_BYTES } from '../../../containers/shared/limits.js';
import type { Attachment } from '../../../containers/shared/offering.js';
import { UsageError } from '../../util/errors.js';

export function readAttachment(path: string): Attachment {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new UsageError(`${path}: there is no such file.`);
  if (stats.size > MAX_PAYLOAD_BYTES) throw new UsageError(`${path} is larger than a request may be (100 MB).`);
  const mediaType = mime.getType(path) ?? 'application/octet-stream';
  return { name: basename(path), mediaType, base64: readFileSync(path, 'base64') };
}

/**
 * Writes each to a new file in `dir`, and gives its path. One that is only a URL is not fetched, and has none.
 * The call has been paid for, so a file that cannot be written is a fault to report, and the rest go on.
 */
export function saveAttachments(attachments: readonly Attachment[], dir: string) {
  const copies = new Map<string, number>();
  const faults: string[] = [];
  const saved = attachments.map(({ base64, text, ...about }) => {
    const content = base64 === undefined ? text : Buffer.from(base64, 'base64');
    const { name, ext, base } = parse(fileName(about));
    while (content !== undefined) {
      const copy = (copies.get(base) ?? 0) + 1;
      copies.set(base, copy);
      const path = join(dir, copy === 1 ? base : `${name}-${copy}${ext}`);
      try {
        // This flag also refuses to write through a link.
        writeFileSync(path, content, { flag: 'wx' });
        return path;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'EEXIST') continue;
        faults.push(`Cannot write ${path}: ${(error as Error).message}`);
        break;
      }
    }
    return undefined;
  });
  return { saved, error: faults.join('\n') || undefined };
}

/** The agent chose the name, and MCP gives it as a URI. What is left is no path, hidden file, option or Windows device. */
function fileName({ name, mediaType }: Attachment): string {
  const last =
    decode(String(name ?? '').slice(-1000))
      .split(/[/\\]|^attachment:/)
      .at(-1) ?? '';
  const plain = last.slice(-60).replace(/[^\p{L}\p{M}\p{N}_. ()-]/gu, '_');
  const safe = plain.replace(/^[. -]+|[. ]+$/g, '').replace(/^(con|prn|aux|nul|com\d|lpt\d)\b/i, '_$1') || 'file';
  const extension = !safe.includes('.') && mime.getExtension(mediaType);
  return extension ? `${safe}.${extension}` : safe;
}
