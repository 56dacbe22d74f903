// What the official TypeScript clients let through in a reply, and other clients or a model do not.
import { fieldsOf, type JsonObject, listOf } from '../../../containers/shared/json.js';
import type { Protocol } from '../../../containers/shared/protocols.js';
import { MODEL_IMAGES } from '../../../containers/shared/tool-rules.js';
import { quote } from '../../util/text.js';
import { parseReply, textOf } from '../json.js';
import { messagesIn, type RecordedReply, resultsIn, toolResultIn } from './replies.js';

const MAX_IMAGE_SIDE = 8000;

export const HAZARDS: Partial<Record<Protocol, (reply: RecordedReply) => string | undefined>> = {
  mcp(reply) {
    const { content, structuredContent } = toolResultIn(reply);
    // This is how Python's SDK gives None and an empty list.
    const isNothing = /^\{("result":(null|\[\]))?\}$/.test(JSON.stringify(structuredContent ?? {}));
    if (!isNothing && listOf(content).length === 0) return 'has structuredContent, but no content.';
    const sent = fieldsOf(paramsOf(reply.request)._meta).progressToken;
    const tokens = messagesIn(reply).map((text) => paramsOf(text).progressToken);
    const other = tokens.find((token) => token !== undefined && token !== sent);
    if (other !== undefined) return `reports progress under ${quote(other)}, a token that the call did not send.`;
    return listOf(content).map(fieldsOf).map(hazardInBlock).find(Boolean);
  },
  a2a(reply) {
    // The stream of an answer may add to what came before the question.
    if (fieldsOf(paramsOf(reply.request).message).taskId) return undefined;
    const known = new Set<unknown>();
    for (const result of resultsIn(reply)) {
      const { artifacts, artifact, append } = fieldsOf(result.task ?? result.artifactUpdate ?? result);
      const id = fieldsOf(artifact).artifactId;
      if (append && !known.has(id)) return `appends to the artifact ${quote(id)}, which it has not sent.`;
      for (const one of [artifact, ...listOf(artifacts)]) known.add(fieldsOf(one).artifactId);
    }
    return undefined;
  },
};

function paramsOf(message: string): JsonObject {
  return fieldsOf(fieldsOf(parseReply(message)).params);
}

function hazardInBlock({ type, text, data, mimeType }: JsonObject): string | undefined {
  if (type === 'text' && !textOf(text).trim()) return 'has a blank text.';
  if (type !== 'image') return undefined;
  const bytes = Buffer.from(textOf(data), 'base64');
  const [real] = [...MODEL_IMAGES].find(([, start]) => bytes.toString('latin1', 0, 4).startsWith(start)) ?? [];
  if (real && real !== mimeType) return `has an image that is marked ${quote(mimeType)}, but is ${quote(real)}.`;
  if (!MODEL_IMAGES.has(textOf(mimeType))) return `has an image of the type ${quote(mimeType)}, which models refuse.`;
  const side = Math.max(...sidesOf(bytes, real));
  return side > MAX_IMAGE_SIDE ? `has an image with a side of ${side} pixels.` : undefined;
}

/** Of the two formats that screenshots come in. */
function sidesOf(bytes: Buffer, type: string | undefined): number[] {
  if (type === 'image/png' && bytes.length >= 24) return [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  // A JPEG is a series of segments, each with a marker and a length. Those marked C0 to C2 start the picture.
  for (let at = 2; type === 'image/jpeg' && at + 9 <= bytes.length; at += 2 + bytes.readUInt16BE(at + 2)) {
    if ([0xffc0, 0xffc1, 0xffc2].includes(bytes.readUInt16BE(at))) return [5, 7].map((n) => bytes.readUInt16BE(at + n));
  }
  return [];
}
