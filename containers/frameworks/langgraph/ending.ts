// How a call of a model or a tool ended, as text that gives the same ending again.
import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { Command, isCommand, MemorySaver } from '@langchain/langgraph';

export type Ending = { clone: string } | { json: string };

const { serde } = new MemorySaver();

async function jsonOf(value: object): Promise<Ending> {
  const json = Buffer.from((await serde.dumpsTyped(value))[1]).toString();
  // For a value that holds a bigint, it gives only an apology.
  return { json: json.startsWith('{') ? json : plainJson(value) };
}

/** The JSON of any value. A checkpoint does not change it, though it makes text of a date and drops a class. */
export function plainJson(value: object): string {
  const path: unknown[] = [];
  return JSON.stringify(value, function (_, it) {
    path.length = path.lastIndexOf(this) + 1;
    if (typeof it === 'bigint') return String(it);
    if (path.includes(it)) return undefined;
    path.push(it, it instanceof Map || it instanceof Set ? [...it] : it);
    return path.at(-1);
  });
}

/** LangGraph's serializer keeps LangChain's classes, but no command, date, buffer or bigint. */
export async function endingOf(output: unknown): Promise<Ending> {
  if (isCommand(output)) return jsonOf({ command: { graph: output.graph, update: output.update, goto: output.goto } });
  try {
    const clone = serialize(output);
    if (isDeepStrictEqual(deserialize(clone), output)) return { clone: clone.toString('base64') };
  } catch {
    // It holds a function.
  }
  return jsonOf({ output });
}

export function failureOf(error: unknown): Promise<Ending> {
  const { name, message, ...fields } = Object(error);
  return jsonOf({ error: { ...fields, name, message } });
}

export async function repeat(ending: Ending): Promise<unknown> {
  if ('clone' in ending) return deserialize(Buffer.from(ending.clone, 'base64'));
  const { output, command, error } = await serde.loadsTyped('json', ending.json);
  if (error) throw Object.assign(new Error(), error);
  return command ? new Command(command) : output;
}
