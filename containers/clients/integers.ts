// Another language's 64-bit ids, which a JavaScript number would round into those of other records.
import { fieldsOf, parseJson } from '../shared/json.js';

const MAY_HAVE_LONG = /(?:^|[:,[])\s*-?\d{16}/;
/** Escapes and quotes are matched too, to tell what lies within a string. */
const TOKEN = /\\.|"|(?<![\w.+-])-?\d{16,}(?![\w.])/g;

/** `json` with quotes around each integer that would have other digits once it is parsed and written again. */
export function quoteLongIntegers(json: string): string {
  if (!MAY_HAVE_LONG.test(json)) return json;
  let isInString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    if (isInString || !/^-?\d/.test(token)) return token;
    const kept = Number(token)
      .toExponential()
      .replace(/\.|e.*/g, '');
    return kept.padEnd(token.length, '0') === token ? token : `"${token}"`;
  });
}

/** The same for an MCP message, if it holds a tool's data. In a list of tools, such a number is a schema's bound. */
export function exactMcpMessage(json: string): string {
  const quoted = quoteLongIntegers(json);
  if (quoted === json) return json;
  const { result, error } = fieldsOf(parseJson(json));
  return error || 'structuredContent' in fieldsOf(result) ? quoted : json;
}

/** The same for each message of a stream of events. */
export async function* exactMcpEvents(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of body) {
    const text = decoder.decode(chunk, { stream: true });
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) yield Buffer.from((rest + text.slice(0, end)).replace(/(?<=^data:)[^\r\n]+/gm, exactMcpMessage));
    rest = end > 0 ? text.slice(end) : rest + text;
  }
}
