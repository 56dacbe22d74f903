import { parse } from 'dotenv';
import { UsageError } from './errors.js';
import { readTextFile } from './text-file.js';

const MAX_FAULTS = 20;
const QUOTED = ['"', "'", '`'].map((quote) => String.raw`${quote}(?:\\${quote}|[^${quote}])*${quote}`).join('|');
/** A variable, whose value may span lines if it is quoted, or else any one line. */
const ENTRY = new RegExp(
  String.raw`^[^\S\n]*(?:export +)?(?<name>[\w.-]+)(?:[^\S\n]*=|:(?= ))(?<value>[^\S\n]*(?:${QUOTED})(?=[^\S\n]*(?:#|$))|.*).*|^.*`,
  'gm',
);
/** Blank, or a comment or a heading in some format. */
const REMARK = /^\s*($|#|;|\/\/|\[.*\]\s*$)/;

/**
 * The wanted variables of a `.env` file that are not empty. A line that dotenv would skip or cut short, or that a shell
 * would read differently, is refused, and no message quotes it. Other programs share the file, so their lines may stay.
 */
export function readEnvFile(path: string, isWanted: (name: string) => boolean): Record<string, string> {
  const entries = [...readTextFile(path).matchAll(ENTRY)];
  const names = new Set([...Object.keys(process.env), ...entries.map(({ groups }) => groups?.name)]);
  const values = new Map<string, string>();
  const faults: string[] = [];
  let line = 1;
  let previous: string | undefined;
  for (const { 0: entry, groups: { name, value: typed = '' } = {} } of entries) {
    let fault: string | undefined;
    if (name && isWanted(name)) {
      const value = parse(entry)[name] ?? '';
      const isChanged = (values.get(name) ?? value) !== value;
      const doubt = isChanged ? 'is given twice, with different values. Keep one.' : doubtAbout(typed, names);
      fault = doubt && `${name} ${doubt}`;
      if (value) values.set(name, value);
    } else if (!name && !REMARK.test(entry)) {
      const isOurs = (previous && isWanted(previous)) || /^[^=]*/.exec(entry)?.[0].match(/\w+/g)?.some(isWanted);
      if (isOurs) fault = 'expected NAME=value. Start a comment with #, and quote a value that has several lines.';
    }
    if (fault) faults.push(`${path}:${line}: ${fault}`);
    line += entry.split('\n').length;
    previous = name;
  }
  if (faults.length > 0) throw new UsageError(faults.slice(0, MAX_FAULTS).join('\n'));
  return Object.fromEntries(values);
}

/** The names that a `.env` file sets. */
export function namesInEnvFile(path: string): string[] {
  return Object.entries(parse(readTextFile(path))).flatMap(([name, value]) => (value ? [name] : []));
}

/** `typed` is what follows the `=`, and `names` are the variables that it might refer to. */
function doubtAbout(typed: string, names: ReadonlySet<string | undefined>): string | undefined {
  const value = typed.replace(/^\s*["'`]/.test(typed) ? /(?<=["'`])\s+#[^"'`]*$/ : /\s#.*/, '').trim();
  const quote = /^["'`]/.exec(value)?.[0];
  const asTyped = 'Put the value in single quotes to keep it as typed.';
  if (/^[“”„‘’]/.test(value)) return 'has curly quotes. Use straight ones.';
  if (quote && (value.length < 2 || !value.endsWith(quote))) {
    return 'has a quote that is not closed, or text after the closing one. Put one pair of quotes around the value.';
  }
  const isOneString = quote && !value.slice(1, -1).includes(quote);
  if (!isOneString && value.includes('#')) return `has a #, which would start a comment. ${asTyped}`;
  if (quote && quote !== '"') return undefined;
  const isReference = [...value.matchAll(/\$([A-Za-z_]\w+)/g)].some(([, name]) => names.has(name));
  if (isReference || /\$\{\w+(:?[-?][^${}]*)?\}|^"?\$\(/.test(value)) {
    return `refers to a variable or a command with $, which is not expanded. Write the value out. ${asTyped}`;
  }
  // dotenv reads \n and \r in double quotes, which a key in PEM needs, and no other escape.
  if (quote && /\\["\\$]|^"([A-Za-z]:|\.\.?)(?=\\).*\\[nr]/.test(value)) {
    return `has a backslash in double quotes, which programs read in different ways. ${asTyped}`;
  }
  return undefined;
}
