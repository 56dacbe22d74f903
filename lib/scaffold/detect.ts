import { posix } from 'node:path';
import { CONTRACTS, type Protocol } from '../../containers/shared/protocols.js';
import { isCode } from '../build/files.js';
import { SOURCE_TRAITS, type SourceKind } from '../product/source-kinds.js';
import { NODE, type ProjectCode } from './project-code.js';
import { PYTHON } from './python-code.js';

/** One way to serve what is in a folder. */
export interface Guess {
  readonly kind: SourceKind;
  readonly value: string;
  readonly protocols: readonly Protocol[];
  /** Set while `protocols` is in doubt: those that there are signs of, which may be none. */
  readonly maySpeak?: readonly Protocol[];
  readonly args?: readonly string[];
  readonly isPython?: boolean;
  readonly readsPort?: boolean;
  /** Those that it does not start without. */
  readonly variables?: readonly string[];
  /** Whether it was tried, and did not start. */
  readonly hasFailed?: boolean;
  readonly models?: readonly string[];
  /** The text of an agent that is yet to be written, around one on a framework. */
  readonly adapted?: (description: string) => string;
}

/** The ways to serve one entry, the likeliest first. */
export type Program = readonly [Guess, ...Guess[]];
export type SourceChoice = Pick<Guess, 'kind' | 'value'>;

/** As `--source` takes it. */
export const spell = ({ kind, value }: SourceChoice) => `${kind}:${value}`;

interface Sign extends Partial<Pick<Guess, 'protocols' | 'args'>> {
  readonly kind: SourceKind;
  /** Matches the entry's path. */
  readonly file: RegExp;
  /** Each matches the entry, or a module that it imports. */
  readonly code: readonly RegExp[];
}

export const AGENT_PROTOCOLS = ['mcp', 'a2a', 'http'] as const;

const DEFINES_AGENT = /\bdefineAgent\(/;
const STDIO = /\bStdioServerTransport\b|\bserveStdio\(|['"](fastmcp|mcp-framework)['"]/;
const LISTENS = /\.listen\(|\bBedrockAgentCoreApp\b|\bserveA2A\(|\bA2AExpressServer\b|@hono\/node-server/;
const PYTHON_MCP = /^\s*(from|import) +(mcp\.server|fastmcp)\b/m;
const PYTHON_STDIO = /stdio|\.run(_async)?\(\s*\)|\btransport *= *\w/;
const PYTHON_LISTENS =
  /\b(BedrockAgentCoreApp|uvicorn|A2AServer|serve_a2a|serve_forever|Flask|run_app)\b|['"]streamable-http['"]|transport *= *['"]http/;
const USUAL_ENTRY = /^(src\/)?(index|main|app|server|start|cli)\.\w+$/;

/** What marks a file as each kind of source. Of the rows that fit, the first that starts is taken. */
const SIGNS: readonly Sign[] = [
  { kind: 'agent', file: NODE, code: [DEFINES_AGENT], protocols: AGENT_PROTOCOLS },
  {
    kind: 'stdio',
    file: NODE,
    code: [STDIO, /--stdio\b|\b(flags|options|opts|args|argv)\.stdio\b/],
    protocols: ['mcp'],
    args: ['--stdio'],
  },
  { kind: 'stdio', file: NODE, code: [STDIO, /--transport\b/], protocols: ['mcp'], args: ['--transport', 'stdio'] },
  { kind: 'stdio', file: NODE, code: [STDIO], protocols: ['mcp'] },
  { kind: 'server', file: NODE, code: [LISTENS] },
  { kind: 'stdio', file: PYTHON, code: [PYTHON_MCP, PYTHON_STDIO], protocols: ['mcp'] },
  {
    kind: 'stdio',
    file: PYTHON,
    code: [PYTHON_MCP, /--transport\b/],
    protocols: ['mcp'],
    args: ['--transport', 'stdio'],
  },
  { kind: 'stdio', file: PYTHON, code: [PYTHON_MCP, /(def |\(\s*['"])stdio\b/], protocols: ['mcp'], args: ['stdio'] },
  { kind: 'server', file: PYTHON, code: [PYTHON_LISTENS] },
  { kind: 'dockerfile', file: /^Dockerfile$/, code: [] },
];

/** For a row that names no protocols, in order of preference. */
const PROTOCOL_SIGNS: Record<Protocol, RegExp> = {
  mcp: /\/mcp\b|FastMCP|StreamableHTTP|EXPOSE 8000/i,
  a2a: /\ba2a\b|agent-card|EXPOSE 9000/i,
  agui: /ag[-_]ui/i,
  http: /\/invocations|BedrockAgentCoreApp|EXPOSE 8080/,
};

/** `path` may also be the name of a Python command. Empty where no row fits. */
export function programAt(project: ProjectCode, path: string): Guess[] {
  const script = project.scripts.get(path);
  if (script) {
    const ways = programAt(project, script).filter(({ kind }) => SOURCE_TRAITS[kind].names !== 'file');
    return ways.map((way) => ({ ...way, value: path }));
  }
  const forms = project.formsOf(posix.normalize(path));
  const [source = ''] = forms;
  const signs = SIGNS.filter(({ file }) => file.test(source));
  const text = signs.length > 0 ? project.reachedFrom(source) : '';
  // An agent is the module that defines it, and not one that imports it.
  const fitting = signs.filter(({ kind, code }) =>
    code.every((mark) => mark.test(SOURCE_TRAITS[kind].declaresSkills ? project.read(source) : text)),
  );
  const signed = (Object.keys(PROTOCOL_SIGNS) as Protocol[]).filter((name) => PROTOCOL_SIGNS[name].test(text));
  const [first = 'http', ...others] = signed;
  const server = {
    // An AG-UI server has the port and the signs of HTTP too.
    maySpeak: new Set(signed.map((name) => CONTRACTS[name].port)).size === 1 ? undefined : signed,
    args: project.started.find((command) => project.formsOf(command.path)[0] === source)?.args,
    readsPort: source !== 'Dockerfile' && /\b(env|environ(\.get)?|getenv)\W+PORT\b/.test(text),
  };
  const ways = fitting.flatMap(({ kind, protocols, args }): Omit<Guess, 'value'>[] =>
    protocols ? [{ kind, protocols, args }] : [first, ...others].map((one) => ({ kind, protocols: [one], ...server })),
  );
  return forms.flatMap((form) => ways.map((way) => ({ ...way, isPython: PYTHON.test(form), value: `./${form}` })));
}

/** Whether it is known to be there to serve. A script that only imports the server may as well empty a database. */
export function isEntry(project: ProjectCode, { value }: Guess): boolean {
  const path = posix.normalize(value);
  if (!(NODE.test(path) || PYTHON.test(path)) || USUAL_ENTRY.test(path)) return true;
  if (project.entries.some((entry) => project.formsOf(entry).includes(path))) return true;
  return (PYTHON.test(path) ? [PYTHON_MCP, PYTHON_LISTENS] : [DEFINES_AGENT, STDIO, LISTENS]).some((mark) =>
    mark.test(project.read(path)),
  );
}

/** The folder's likeliest programs, the rest, and the packages below it that have programs of their own. */
export function findPrograms(project: ProjectCode): { programs: Program[]; rest: Program[]; packages: string[] } {
  const agents = project.files.filter((path) => DEFINES_AGENT.test(project.read(path)));
  const commands = [...project.commands, ...project.scripts.keys()];
  // Code comes before a Dockerfile, since it needs no container engine.
  const paths = [agents, commands, project.roots.filter(isCode), project.roots];
  const seen = new Set<string>();
  const packages = new Set<string>();
  const ranks = paths.map((rank) =>
    rank.flatMap((path): Program[] => {
      const [first, ...others] = programAt(project, path);
      if (!first || seen.has(first.value)) return [];
      seen.add(first.value);
      const owner = rank !== commands && project.packages.findLast((folder) => path.startsWith(`${folder}/`));
      if (owner) packages.add(owner);
      return owner ? [] : [[first, ...others]];
    }),
  );
  const [programs = [], ...rest] = ranks.filter((rank) => rank.length > 0);
  return { programs, rest: rest.flat(), packages: [...packages] };
}
