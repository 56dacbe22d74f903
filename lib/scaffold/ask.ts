import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { stringOf } from '../../containers/shared/json.js';
import { PROTOCOLS, type Protocol } from '../../containers/shared/protocols.js';
import { projectVersion } from '../product/load.js';
import { hyphenatedName, MAX_NAME_LENGTH } from '../product/names.js';
import { readPyproject } from '../product/python.js';
import { productFile } from '../product/schema.js';
import { localPath } from '../product/source.js';
import { SOURCE_KINDS, SOURCE_TRAITS } from '../product/source-kinds.js';
import { UsageError } from '../util/errors.js';
import { suggest } from '../util/text.js';
import { chooseSource, tryNamedSource } from './choose.js';
import { AGENT_PROTOCOLS, type SourceChoice, spell } from './detect.js';
import { readPackageFile } from './package-file.js';
import type { Answers } from './starter.js';
import type { Host } from './trial.js';

export interface Flags {
  readonly name?: string;
  readonly description?: string;
  /** `KIND:VALUE`. */
  readonly source?: string;
  /** Separated by commas. */
  readonly protocols?: string;
  readonly yes?: boolean;
}

/** Settles each answer from its flag, else at the terminal, else (with `yes`) from what the folder suggests. */
export async function ask(dir: string, flags: Flags, host: Host): Promise<Answers> {
  async function settle<Value>(
    flag: Exclude<keyof Flags, 'yes'>,
    message: string,
    proposed: string | undefined,
    parse: (typed: string) => Value,
  ) {
    const given = flags[flag] ?? (flags.yes ? proposed : undefined);
    if (given !== undefined) return parse(given);
    if (!process.stdin.isTTY)
      throw new UsageError(`There is no terminal to ask on. Pass --${flag}, or --yes for the defaults.`);
    const { input } = await import('@inquirer/prompts');
    const validate = (typed: string) => {
      try {
        parse(typed);
        return true;
      } catch (error) {
        return (error as Error).message;
      }
    };
    return parse(await input({ message, default: proposed, validate }, { output: process.stderr }));
  }

  /** Comes before a question that has no default, and stops where nobody can be asked. */
  function tellDoubt(doubt: string, fix: string): void {
    if (flags.yes || !process.stdin.isTTY) throw new UsageError(`${doubt}\n${fix}`);
    host.onProgress(doubt);
  }

  const found = flags.source === undefined ? await chooseSource(dir, host) : {};
  const proposed = found.guess && spell(found.guess);
  if (found.report && !proposed) tellDoubt(found.report, 'Pick one with --source KIND:VALUE.');
  else if (found.report) host.onProgress(found.report);
  const named = await settle('source', 'Source', proposed, (typed) => parseSource(typed, dir));
  const tried = spell(named) === proposed ? { guess: found.guess } : await tryNamedSource(dir, named, host);
  if (tried.report) host.onProgress(tried.report);
  const source = { ...tried.guess, ...named };
  const project = source.isPython && readPyproject(dir).project;
  const known = project
    ? {
        name: stringOf(project.name),
        description: stringOf(project.description)?.replace(UV_PLACEHOLDER, ''),
        version: projectVersion(dir),
      }
    : readPackageFile(dir)?.content;
  const unaccented = basename(known?.name ?? dir)
    .normalize('NFD')
    .replace(/\p{M}/gu, '');
  const name = await settle('name', 'Name', hyphenatedName([unaccented], MAX_NAME_LENGTH), field('name'));
  const usualDescription = known?.description || `The ${name} agent.`;
  const description = await settle('description', 'What does it do?', usualDescription, field('description'));
  const { declaresSkills, servesContract } = SOURCE_TRAITS[source.kind];
  const maySpeak = source.protocols ? source.maySpeak : servesContract && [];
  if (maySpeak && flags.protocols === undefined) {
    const choices = (maySpeak.length > 0 ? maySpeak : PROTOCOLS).join(', ');
    tellDoubt(`It is not clear which protocols ${spell(source)} serves: ${choices}.`, 'Name them with --protocols.');
  }
  const usualProtocols = maySpeak
    ? undefined
    : (source.protocols ?? (declaresSkills ? AGENT_PROTOCOLS : ['mcp'])).join();
  const protocols = await settle('protocols', `Protocols (${PROTOCOLS.join(', ')})`, usualProtocols, parseProtocols);
  return { ...source, name, description, protocols, version: known?.version ? undefined : '0.1.0' };
}

/** Whether the source names an agent that is yet to be written. */
export function isNewAgent({ kind, value }: SourceChoice, dir: string): boolean {
  return SOURCE_TRAITS[kind].declaresSkills && value.endsWith('.ts') && !existsSync(resolve(dir, value));
}

/** What `uv init` writes. */
const UV_PLACEHOLDER = /^Add your description here$/;

const field = (key: 'name' | 'description') => (typed: string) => {
  const { error } = productFile.shape[key].safeParse(typed.trim());
  if (error) throw new UsageError(`The ${key} "${typed}" is not valid (${error.issues[0]?.message}).`);
  return typed.trim();
};

function parseSource(typed: string, dir: string): SourceChoice {
  const [, kind, value] = typed.trim().match(/^(\w+):\s*(\S.*)$/) ?? [];
  if (!kind || !value) {
    throw new UsageError(
      `Give the source as KIND:VALUE, such as server:./index.js. Kinds: ${SOURCE_KINDS.join(', ')}.`,
    );
  }
  const source = { kind: oneOf(SOURCE_KINDS, kind, 'source kind'), value };
  const path = localPath({ [source.kind]: value }, dir);
  if (path && !existsSync(path) && !isNewAgent(source, dir)) throw new UsageError(`${path} does not exist.`);
  return source;
}

function parseProtocols(typed: string): Protocol[] {
  return (typed.match(/[^\s,]+/g) ?? ['']).map((word) => oneOf(PROTOCOLS, word, 'protocol'));
}

function oneOf<Word extends string>(words: readonly Word[], typed: string, what: string): Word {
  const word = words.find((candidate) => candidate === typed.toLowerCase().replace('-', ''));
  if (!word) throw new UsageError(`"${typed}" is not a ${what}. ${suggest(typed, words)}`);
  return word;
}
