/** Leaves room for a gateway's prefix within the 64 characters that models allow. */
const MAX_NAME_LENGTH = 40;

/** The nearest name that every protocol accepts and that is not yet taken. */
export function freeName(wanted: string, taken: { has(name: string): boolean }): string {
  const base = wanted.replace(/[^\w-]+/g, '_').slice(0, MAX_NAME_LENGTH) || 'skill';
  let name = base;
  for (let suffix = 2; taken.has(name); suffix++) name = `${base}_${suffix}`;
  return name;
}
