import { refusal } from '../core/errors.js';

/** A number such as 5e18 was written with few digits, and is what it was. */
function mayBeRounded(value: unknown): value is number {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false;
  return Math.abs(value) <= 2 ** 64 && Number(value.toPrecision(6)) !== value;
}

/** Refuses a 64-bit id that JavaScript may have rounded into that of another record. */
export function assertExact(input: unknown): void {
  if (mayBeRounded(input)) {
    throw refusal('invalid_input', `A number of the size of ${input} loses its last digits. Send it as a string.`);
  }
  if (typeof input === 'object' && input !== null) Object.values(input).forEach(assertExact);
}
