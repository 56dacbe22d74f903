import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CONTRACTS } from '../../containers/shared/protocols.js';
import { findPackage } from '../build/node/packages.js';
import { readProduct } from '../product/load.js';
import { SOURCE_TRAITS } from '../product/source-kinds.js';
import { withScratch } from '../util/cache.js';
import { HireableError } from '../util/errors.js';
import { printable } from '../util/text.js';
import { type Guess, type Program, spell } from './detect.js';
import { readPackageFile } from './package-file.js';
import { productFileText } from './starter.js';

export interface Host {
  readonly onProgress: (message: string) => void;
  /** Installs the project's dependencies. Absent where that is not wanted. */
  readonly install?: () => void;
}

export interface Trial {
  readonly guess: Guess;
  /** What happened, for the user to read. */
  readonly report: string;
  readonly fault?: string;
}

/** How a program names a setting that it lacks. `--api-key` counts as `API_KEY`. */
const VARIABLE = /\b(?!ERR_|AWS_)[A-Z][A-Z\d_]*_(KEY|TOKEN|SECRET|PASSWORD|URL|URI|HOST|ID)\b/g;
const MAX_VARIABLES = 5;

/** Starts a program in each way until one answers, and again with each variable that it says it lacks. */
export async function tryProgram(dir: string, program: Program, host: Host): Promise<Trial> {
  // Arguments are guessed, so they are kept only where they were seen to work.
  const plain = program.find(({ args }) => !args?.length) ?? program[0];
  const untried = (why: string) => ({ guess: plain, report: `${spell(plain)} was not started: ${why}.` });
  if (SOURCE_TRAITS[plain.kind].bringsImage) return untried('"hireable lock" checks it, with a container engine');
  const { dependencies, devDependencies } = readPackageFile(dir)?.content ?? {};
  if (!plain.isPython && Object.keys({ ...dependencies, ...devDependencies }).some((name) => !findPackage(name, dir))) {
    if (!host.install) return untried('its dependencies are not installed');
    host.install();
  }

  let [shown, failed] = ['', plain];
  for (const way of program) {
    host.onProgress(`Trying ${[spell(way), ...(way.args ?? [])].join(' ')}`);
    for (const variables: string[] = []; variables.length <= MAX_VARIABLES; ) {
      const guess = { ...way, variables };
      const { fault, isClean } = await check(dir, guess);
      const needs = variables.length > 0 ? ` It needs ${variables.join(', ')}.` : '';
      const next = isClean ? '' : ' "hireable verify" says what AgentCore would still refuse.';
      if (!fault)
        return { guess: await withDoubtLeft(dir, guess), report: `${spell(guess)} starts and answers.${needs}${next}` };
      if (way === plain) {
        shown = printable(fault)
          .replace(/\n\s+at .*/g, '')
          .replace(/\n+/g, '\n  ');
        if (plain.isPython) failed = guess;
      }
      const names = fault
        .replace(/--[\w-]+/g, (flag) => flag.slice(2).toUpperCase().replaceAll('-', '_'))
        .match(VARIABLE);
      const lacking = names?.find((name) => !variables.includes(name));
      if (!lacking) break;
      variables.push(lacking);
    }
  }
  return { guess: { ...failed, hasFailed: true }, fault: shown, report: `${spell(plain)} failed. ${shown}` };
}

/** A server that has answered on one protocol is still in doubt if it answers on another's port too. */
async function withDoubtLeft(dir: string, guess: Guess): Promise<Guess> {
  const answering = [...guess.protocols];
  for (const protocol of guess.maySpeak ?? []) {
    if (answering.some((known) => CONTRACTS[known].port === CONTRACTS[protocol].port)) continue;
    if (!(await check(dir, { ...guess, protocols: [protocol] })).fault) answering.push(protocol);
  }
  return { ...guess, maySpeak: answering.length > 1 ? answering : undefined };
}

/** Synth's own check, which gives the program placeholders and an empty home in place of the user's credentials. */
async function check(dir: string, guess: Guess): Promise<{ fault?: string; isClean?: boolean }> {
  const { verify } = await import('../verify/index.js');
  // Where we serve the contract, a wrong port is the program's own HTTP server.
  const deciding = [
    'starts',
    'responsive',
    'endpoint',
    ...(SOURCE_TRAITS[guess.kind].servesContract ? [] : ['bind-port']),
  ];
  try {
    const product = await withScratch(async (scratch) => {
      const answers = { ...guess, name: 'trial', description: 'A trial.', version: '0.1.0' };
      writeFileSync(join(scratch, 'hireable.yaml'), productFileText(answers));
      return { ...readProduct(join(scratch, 'hireable.yaml'), dir), file: join(dir, 'hireable.yaml') };
    });
    const { report } = await verify({ product, depth: 'synth' });
    return { fault: report.findings.find(({ rule }) => deciding.includes(rule))?.message, isClean: report.ok };
  } catch (error) {
    if (error instanceof HireableError) return { fault: error.message };
    throw error;
  }
}
