// A run holds its conversation's state whole only once, as it found it. Later states refer to the parts that they share with that.

/** A JSON text as new text, and as ranges of the pieces of an earlier one. */
export type Delta = (string | [from: number, to: number])[];

/** A range takes about as much room. */
const MIN_SHARED_LENGTH = 16;

/** A history is a list of objects, so this finds its messages wherever they have moved, even in JSON within JSON. */
function piecesOf(json = ''): string[] {
  return json.split(/(?=\{)|(?<=\})/);
}

export function deltaOf(earlier: string | undefined, json: string | undefined): Delta {
  const known = piecesOf(earlier);
  const places = new Map(known.map((piece, place) => [piece, place]));
  const delta: Delta = [];
  for (const piece of piecesOf(json)) {
    const [last, place] = [delta.at(-1), places.get(piece)];
    if (Array.isArray(last) && known[last[1]] === piece) last[1]++;
    else if (place !== undefined && piece.length >= MIN_SHARED_LENGTH) delta.push([place, place + 1]);
    else if (typeof last === 'string') delta[delta.length - 1] += piece;
    else delta.push(piece);
  }
  return delta;
}

export function applyDelta(earlier: string | undefined, delta: Delta): unknown {
  const known = piecesOf(earlier);
  const json = delta.flatMap((part) => (typeof part === 'string' ? part : known.slice(...part))).join('');
  return json ? JSON.parse(json) : undefined;
}
