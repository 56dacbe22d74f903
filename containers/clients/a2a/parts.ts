import { Part } from '@a2a-js/sdk';
import { asText } from '../../shared/json.js';
import type { Attachment } from '../../shared/offering.js';
import { FALLBACK } from '../../shared/protocols.js';
import type { CallResult } from '../types.js';

export function partOf(value: unknown): Part {
  return Part.fromJSON(typeof value === 'string' ? { text: value } : { data: value });
}

export function filePartOf({ mediaType, name: filename, base64, text, url }: Attachment): Part {
  const raw = text === undefined ? base64 : Buffer.from(text).toString('base64');
  return Part.fromJSON({ mediaType, filename, raw, url });
}

export function textOf(parts: readonly Part[] = [], separator = '\n'): string {
  return parts.flatMap(({ content }) => (content?.$case === 'text' ? content.value : [])).join(separator);
}

/** Each group is the parts of one artifact or message. Text within a group is joined as it was streamed. */
export function resultOf(groups: readonly (readonly Part[])[]): CallResult {
  const parts = groups.flat();
  const data = parts.flatMap(({ content }): unknown[] => (content?.$case === 'data' ? [content.value] : []));
  const text = groups.flatMap((group) => textOf(group.filter(isOwn), '') || []).join('\n');
  const output = data.length > 1 ? data : data.length === 1 ? data[0] : text;
  return { output, text: text || asText(output), attachments: parts.flatMap(attachmentsOf) };
}

/** Whether a part says something of its own, and does not only put the others into words. */
function isOwn({ metadata }: Part): boolean {
  return !metadata?.[FALLBACK];
}

function attachmentsOf({ content, filename, mediaType }: Part): Attachment[] {
  const file = { mediaType: mediaType || 'application/octet-stream', ...(filename && { name: filename }) };
  if (content?.$case === 'raw') return [{ ...file, base64: content.value.toString('base64') }];
  return content?.$case === 'url' ? [{ ...file, url: content.value }] : [];
}
