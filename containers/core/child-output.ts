// Passes a child's output to our own streams, which mask the secrets that lie whole within a line.
import type { Readable, Writable } from 'node:stream';
import { secretSpellings } from './mask.js';

/** Only a word that fills its column is folded, and a shorter start of a secret may be any text's. */
const MIN_LENGTH = { folded: 16, start: 8 };
const WORD = /\S+/g;

/** What a secret would go on with, if the line before ended within it. */
interface Cut {
  readonly rest: string;
  readonly name: string;
}

/** Also masks a secret that is folded over lines, as Python's `rich` does to logs at 80 columns. */
export function relayLines(from: Readable, to: Writable): void {
  let cuts: Cut[] = [];
  // Loaded here, since every agent starts with this bundle and few have a child.
  process
    .getBuiltinModule('node:readline')
    .createInterface(from)
    .on('line', (line) => {
      const open = cuts;
      cuts = [];
      const masked = line.replace(WORD, (word) => {
        const cut = open.find(({ rest }) => word.startsWith(rest) || (isFolded(word) && rest.startsWith(word)));
        if (!cut) return withoutStart(word, cuts);
        if (cut.rest.length > word.length) cuts.push({ ...cut, rest: cut.rest.slice(word.length) });
        return cut.name + withoutStart(word.slice(cut.rest.length), cuts, word);
      });
      to.write(`${masked}\n`);
    });
}

function isFolded(word: string): boolean {
  return word.length >= MIN_LENGTH.folded;
}

/** Masks the start of a secret at the end of `text`, which ends `word`, and adds what may follow to `cuts`. */
function withoutStart(text: string, cuts: Cut[], word = text): string {
  if (!isFolded(word)) return text;
  let found = { length: 0, name: '' };
  for (const [spelling, name] of secretSpellings()) {
    if (text.endsWith(spelling)) return text;
    for (let length = Math.min(spelling.length - 1, text.length); length > 0; length--) {
      if (text.at(-length) !== spelling[0] || !spelling.startsWith(text.slice(-length))) continue;
      const rest = spelling.slice(length);
      if (Math.max(length, rest.length) >= MIN_LENGTH.start) cuts.push({ rest, name });
      if (length >= MIN_LENGTH.start && length > found.length) found = { length, name };
    }
  }
  return text.slice(0, text.length - found.length) + found.name;
}
