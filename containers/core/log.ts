import { fieldsOf, jsonCopy } from '../shared/json.js';
import { mask, maskJson, maskKnown, rememberToken } from './mask.js';
import { tracing } from './tracing.js';

/** Of one logged error: the characters of each message, the frames of each stack, and the errors in all. */
const MAX = { message: 2000, frames: 10, errors: 10 };
/** A message is masked before it is cut, so that the cut cannot leave half of a secret. It is read this far. */
const MASKED_LENGTH = 2 ** 16;

type Level = 'info' | 'error';

let pending = '';
let isOutputMasked = false;

/** Writes one JSON line, with secrets and tokens masked. */
export function log(level: Level, message: string, fields?: object): void {
  logUnmasked(level, mask(message), fieldsOf(maskJson(jsonCopy(fields))));
}

/** For the line that every call writes, which has no free text. The lines of one turn share a system call. */
export function logUnmasked(level: Level, message: string, fields?: object): void {
  const line = JSON.stringify({ time: Date.now(), level, message, ...fields, trace_id: tracing.tracer?.traceId() });
  if (!pending) setImmediate(flushLog);
  pending += `${line}\n`;
}

export function flushLog(): void {
  if (pending) process.stdout.write(pending);
  pending = '';
}

/** From now on, this token is masked in the log and in whatever else this process prints. */
export function maskCallerToken(token: string): void {
  rememberToken(token);
  maskOutput();
}

/** From now on, secrets and tokens are masked in whatever else this process prints, as with `console.log`, and it gets the trace's id. */
export function maskOutput(): void {
  if (isOutputMasked) return;
  isOutputMasked = true;
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      if (chunk === pending) return write(chunk, ...rest);
      const text = typeof chunk === 'string' ? chunk : Buffer.from(chunk).toString();
      const masked = maskKnown(text);
      // Bytes are passed on from elsewhere, such as a child process that serves many calls.
      const stamped = (text === chunk && tracing.tracer?.stamp(masked)) || masked;
      return write(stamped === text ? chunk : stamped, ...rest);
    };
  }
}

export function logError(message: string, error: unknown, fields?: object): void {
  logUnmasked('error', message, { ...fields, error: describeError(error) });
}

/** What was thrown and what caused it, masked and cut to length. It never throws. */
export function describeError(thrown: unknown): object {
  const seen = new Set<unknown>();
  const isDue = (error: unknown) => error != null && !seen.has(error) && seen.size < MAX.errors;

  function describe(error: unknown): object {
    seen.add(error);
    try {
      if (!isError(error)) return { name: typeof error, message: excerpt(error) };
      const { name, code, message, status, statusCode, $metadata, cause, errors } = fieldsOf(error);
      const members = Array.isArray(errors) ? errors : [];
      return {
        name: excerpt(name),
        code: typeof code === 'string' ? excerpt(code) : numberOf(code),
        status: numberOf(status ?? statusCode ?? fieldsOf($metadata).httpStatusCode),
        message: excerpt(message),
        stack: framesOf(error),
        cause: isDue(cause) ? describe(cause) : undefined,
        errors: members.length > 0 ? members.flatMap((member) => (isDue(member) ? describe(member) : [])) : undefined,
      };
    } catch {
      return { name: typeof error, message: 'It threw when it was read.' };
    }
  }
  return describe(thrown);
}

/** One that was made in a `vm` context is no instance of our `Error`. */
function isError(value: unknown): value is Error {
  return value instanceof Error || Object.prototype.toString.call(value) === '[object Error]';
}

function numberOf(value: unknown): number | undefined {
  return typeof value === 'number' ? value : undefined;
}

function excerpt(value: unknown): string {
  const options = { breakLength: Infinity, maxStringLength: MASKED_LENGTH };
  const text = typeof value === 'string' ? value : process.getBuiltinModule('node:util').inspect(value, options);
  const masked = mask(text.slice(0, MASKED_LENGTH));
  return masked.length > MAX.message ? `${masked.slice(0, MAX.message)}…` : masked;
}

/** The stack opens with the message, whose own lines may look like frames. */
function framesOf({ stack = '', message }: Error): string[] | undefined {
  const start = stack.indexOf(message);
  const frames = stack.slice(start < 0 ? 0 : start + String(message).length).match(/(?<=^ {4}at ).*/gm);
  return frames?.slice(0, MAX.frames).map(excerpt);
}
