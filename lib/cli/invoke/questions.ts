import { createInterface, type Interface } from 'node:readline';
import { asText, isRecord, parseJson } from '../../../containers/clients/json.js';
import type { JsonSchema, Question } from '../../../containers/offering.js';
import { HireableError } from '../../errors.js';
import { printable } from '../log-line.js';

/** Puts an agent's questions on stderr and reads the answers from stdin, a line for each field. */
export class Terminal {
  private reader?: Interface;
  private lines?: AsyncIterator<string>;

  /** Undefined declines. */
  async ask({ message, schema }: Question): Promise<unknown> {
    console.error(`? ${printable(message)} (an empty line declines)`);
    if (!isRecord(schema.properties)) return this.read('', schema);
    const answer: Record<string, unknown> = {};
    for (const [name, field] of Object.entries(schema.properties)) {
      const isRequired = Array.isArray(schema.required) && schema.required.includes(name);
      const value = await this.read(isRequired ? name : `${name}, optional`, isRecord(field) ? field : {});
      if (value !== undefined) answer[name] = value;
      else if (isRequired) return undefined;
    }
    return answer;
  }

  close(): void {
    this.reader?.close();
  }

  private async read(label: string, schema: JsonSchema): Promise<unknown> {
    this.reader ??= createInterface({ input: process.stdin });
    this.lines ??= this.reader[Symbol.asyncIterator]();
    for (;;) {
      process.stderr.write(printable(`  ${[label, `[${hintFor(schema)}]`].join(' ').trim()}: `));
      const line = await this.lines.next();
      if (!process.stdin.isTTY || line.done) console.error();
      if (line.done) throw new HireableError('The agent asked a question, and stdin has no answer to it.');
      const text = line.value.trim();
      const value = valueOf(text, schema);
      if (!text || value !== undefined) return text ? value : undefined;
    }
  }
}

function hintFor({ type, enum: choices }: JsonSchema): string {
  if (Array.isArray(choices)) return choices.map(asText).join(' | ');
  if (type === 'boolean') return 'y/n';
  if (type === 'number' || type === 'integer') return type;
  return type === 'array' || type === 'object' ? 'JSON' : 'text';
}

/** Undefined when the text is not of the schema's type. */
function valueOf(text: string, { type, enum: choices }: JsonSchema): unknown {
  if (Array.isArray(choices)) return choices.find((choice) => asText(choice) === text);
  if (type === 'boolean') return /^(y|yes|true)$/i.test(text) || (/^(n|no|false)$/i.test(text) ? false : undefined);
  if (type === 'string') return text;
  const value = parseJson(text);
  if (type === 'number' || type === 'integer') return typeof value === 'number' ? value : undefined;
  return type === 'array' || type === 'object' ? value : (value ?? text);
}
