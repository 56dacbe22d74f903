// How a call of a model or a tool ended, as text that gives the same ending again.
import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { Command, isCommand, MemorySaver } from '@langchain/langgraph';

export type Ending = { clone: string } | { json: string };

const { serde } = new MemorySaver();
const jsonOf = async (value: object) => ({ json: Buffer.from((await serde.dumpsTyped(value))[1]).toString() });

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
