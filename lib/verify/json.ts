// A server under test may send anything, so its replies are read with these and never trusted to have a shape.

export type JsonObject = Record<string, unknown>;

const MAX_DEPTH = 200;
const QUOTED_LENGTH = 200;

/** The value if it is an object, else an empty one. */
export function objectOf(value: unknown): JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as JsonObject) : {};
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** Undefined for what is not JSON, or is nested too deeply to be written out again. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return fitsDepth(value, MAX_DEPTH) ? value : undefined;
  } catch {
    return undefined;
  }
}

function fitsDepth(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => fitsDepth(inner, depth - 1));
}

/** A value as one short line of a message. */
export function quote(value: unknown): string {
  return excerpt(JSON.stringify(value) ?? 'nothing');
}

export function excerpt(text: string): string {
  const line = text.slice(0, QUOTED_LENGTH).replace(/[\s\p{Cc}]+/gu, ' ');
  return text.length > QUOTED_LENGTH ? `${line}…` : line.trim();
}
