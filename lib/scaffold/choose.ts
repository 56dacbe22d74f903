import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isCode } from '../build/files.js';
import { hasPythonManifest } from '../product/python.js';
import { isPython, readSource } from '../product/source.js';
import { printable } from '../util/text.js';
import { AGENT_PROTOCOLS, findPrograms, type Guess, isEntry, programAt, type SourceChoice, spell } from './detect.js';
import { findFrameworkAgents, findModels } from './frameworks.js';
import { readProjectCode } from './project-code.js';
import { type Host, type Trial, tryProgram } from './trial.js';

/** A folder of samples may hold hundreds. */
const MAX_TRIED = 5;
const STDIO_ARGUMENTS = [[], ['stdio'], ['--transport', 'stdio']];
const INTERRUPTS =
  'Each interrupt gets true for a yes, and a no ends the turn. In the skill, set "booleanInterrupts: true" if your code takes false for a no, or declare other answers under "questions".';
const OTHER_LANGUAGES = [
  'dockerfile:PATH or image:URI serves any other language. init finds a Dockerfile that you add here.',
  'a2a:URL serves an A2A agent that runs elsewhere.',
];

/** Finds what the folder serves, by starting its likeliest programs. There is no guess when that is in doubt. */
export async function chooseSource(dir: string, host: Host): Promise<Partial<Trial>> {
  const project = readProjectCode(dir);
  const code = [...new Set([...project.commands, ...project.main, ...project.files])];
  const isTaken = ['agent.ts', 'agent.js', 'agent.test.ts'].some((name) => existsSync(join(dir, name)));
  const starter: Guess = {
    kind: 'agent',
    value: `./${isTaken ? 'hireable-' : ''}agent.ts`,
    protocols: AGENT_PROTOCOLS,
  };
  if (code.length === 0 && hasPythonManifest(dir))
    return {
      report: 'This Python project has no code. To serve a package that it needs, name its command as stdio:COMMAND.',
    };
  if (code.length === 0) return { guess: starter };

  const { programs, rest, packages } = findPrograms(project);
  const agents = findFrameworkAgents(project);
  const [agent, ...otherAgents] = agents.filter(({ adapted }) => adapted);
  if (agent && otherAgents.length === 0 && programs.length === 0) {
    const models = findModels(project);
    const report = `${starter.value} will serve ${agent.place}. On AWS it may call only the Bedrock models under "models": ${models.join(', ') || 'add its own'}.`;
    const asks = project.files.some((path) => /\binterrupt(<.*>)?\(/.test(project.read(path)));
    return {
      guess: { ...starter, adapted: agent.adapted, models },
      report: printable(report) + (asks ? `\n${INTERRUPTS}` : ''),
    };
  }
  const trials = [];
  for (const program of programs.slice(0, MAX_TRIED)) {
    trials.push(isEntry(project, program[0]) ? await tryProgram(dir, program, host) : unknownScript(program[0]));
  }
  // One that ends at once, and well, is no server. One that fails may be the right one, short of its database.
  const [only, ...rivals] = trials.filter(({ fault = '' }) => !/\bcode 0\b/.test(fault));
  if (only && !only.fault && rivals.length === 0 && programs.length <= MAX_TRIED) return only;
  // A project's one command is what it serves, even if that does not start without its vendor's service.
  if (only && programs.length === 1 && project.scripts.has(only.guess.value)) return only;

  const untried = [...programs.slice(MAX_TRIED), ...rest].map(([guess]) => spell(guess));
  const lines = ['It is not clear what this folder serves.', ...trials.map(({ report }) => report)];
  for (const { place, advice } of agents.slice(0, MAX_TRIED)) {
    lines.push(`There is an agent: ${place}. ${advice}`);
  }
  if (untried.length > 0) lines.push(`Not started: ${someOf(untried)}`);
  if (packages.length > 0) lines.push(`Run init in the package that you mean: ${someOf(packages)}`);
  else if (programs.length === 0) {
    lines.push(`No server that init can start was found in ${someOf(code)}`);
    if (project.files.some((path) => !isCode(path))) lines.push(...OTHER_LANGUAGES);
  }
  lines.push(`${spell(starter)} would be a new sample agent, which uses none of this code.`);
  return { report: lines.map(printable).join('\n- ') };
}

function unknownScript(guess: Guess): Trial {
  const fault = 'It imports a server, and may do other work. Name the file that starts the server.';
  return { guess, fault, report: `${spell(guess)} was not started. ${fault}` };
}

const someOf = (names: string[]) => names.slice(0, 10).join(', ') + (names.length > 10 ? ', …' : '');

/** Finds how a source that the user named is started, where it is a program that we recognise. */
export async function tryNamedSource(dir: string, named: SourceChoice, host: Host): Promise<Partial<Trial>> {
  const wanted = [named, { ...named, value: `./${posix.normalize(named.value)}` }].map(spell);
  const ways = programAt(readProjectCode(dir), named.value).filter((guess) => wanted.includes(spell(guess)));
  // The code of an installed Python command is not here to read.
  const isCommand = named.kind === 'stdio' && isPython(readSource({ stdio: named.value }, dir), dir);
  const blind = STDIO_ARGUMENTS.map((args): Guess => ({ ...named, args, protocols: ['mcp'], isPython: true }));
  const [first, ...others] = isCommand && ways.length === 0 ? blind : ways;
  return first ? tryProgram(dir, [first, ...others], host) : {};
}
