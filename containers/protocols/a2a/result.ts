// Many clients read only text parts, and join those of all artifacts. They must get the answer, and get it once.
import type { Part } from '@a2a-js/sdk';
import type { Run } from '../../runs/run.js';
import { fieldsOf } from '../../shared/json.js';
import { MAX_PAYLOAD_BYTES } from '../../shared/limits.js';
import { FALLBACK } from '../../shared/protocols.js';
import { textBefore } from '../../shared/streamed-text.js';
import { dataPart, filePart, textPart } from './parts.js';

/** Beyond it, data and its copy as text might not fit in a reply together. */
const MAX_COPIED_BYTES = MAX_PAYLOAD_BYTES / 4;

/** The result, in a task. It is whole, and `partialOutputOf` gives way to it. */
export function resultOf(run: Run): Part[] {
  return partsOf(run, '');
}

/** What a skill wrote, less what its result repeats. */
export function partialOutputOf({ status, output, text }: Run): Part[] {
  const values = status === 'completed' ? [output, ...Object.values(fieldsOf(output))] : [];
  if (typeof values[0] === 'string' && values[0].startsWith(text)) return [];
  const rest = values.map((value) => textBefore(value, text)).find((before) => before !== undefined) ?? text;
  return rest ? [textPart(rest)] : [];
}

/** The result, for a caller who has had the partial output. */
export function resultAfterStream(run: Run): Part[] {
  return partsOf(run, run.text);
}

function partsOf({ status, output, text, attachments }: Run, streamed: string): Part[] {
  if (status !== 'completed') return [];
  const files = attachments.map(filePart);
  if (output === null) return text ? files : [...files, ...fallback('Done.')];
  if (typeof output !== 'string') return [dataPart(output), ...files, ...fallback(jsonWithout(streamed, output))];
  if (!streamed.trim() || !output.trim()) return [textPart(output), ...files];
  if (output === streamed) return files;
  // Where the two only overlap, the exact result goes as data.
  if (textBefore(output, streamed) !== undefined) return [dataPart(output), ...files];
  if (output.startsWith(streamed)) return [dataPart(output), ...files, ...fallback(output.slice(streamed.length))];
  return [textPart(output), ...files];
}

/** Empty if the streamed text is all that there is. */
function jsonWithout(streamed: string, output: unknown): string {
  const fields = Object.entries(fieldsOf(output));
  const others = fields.filter(([, value]) => textBefore(value, streamed) === undefined);
  if (others.length === 0 && fields.length > 0) return '';
  const json = JSON.stringify(others.length < fields.length ? Object.fromEntries(others) : output);
  return Buffer.byteLength(json) > MAX_COPIED_BYTES ? 'The result is too large for text. Read the data part.' : json;
}

function fallback(text: string): Part[] {
  return text ? [{ ...textPart(text), metadata: { [FALLBACK]: true } }] : [];
}
