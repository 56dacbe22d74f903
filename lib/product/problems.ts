import { closest, distance } from 'fastest-levenshtein';

export type Path = readonly PropertyKey[];

/** Something wrong at one place in a file. The message says what was found and what is allowed. */
export interface Problem {
  readonly path: Path;
  readonly message: string;
}

/** `Did you mean "x"?` for a near miss, else the list of what is allowed. */
export function suggest(found: string, allowed: readonly string[]): string {
  if (allowed.length === 0) return 'There are none.';
  const lowered = allowed.map((name) => name.toLowerCase());
  const nearest = closest(found.toLowerCase(), lowered);
  const isNear = distance(found.toLowerCase(), nearest) <= Math.max(2, found.length / 3);
  const list = `Allowed: ${allowed.slice(0, 30).join(', ')}${allowed.length > 30 ? ', …' : '.'}`;
  return isNear ? `Did you mean "${allowed[lowered.indexOf(nearest)]}"? ${list}` : list;
}
