import type { Bridge } from '../runs/skill.js';
import type { Manifest } from '../shared/contract.js';
import { bridgeChildren } from './children.js';
import { discover } from './mcp.js';
import { Child } from './stdio/child.js';
import { type Program, programFactory, type Settings } from './stdio/program.js';
import { type Link, Session } from './stdio/session.js';

/** Runs a stdio MCP server, as a child for each caller, and offers its tools as skills. */
export default function (settings: Settings, manifest: Manifest): Promise<Bridge> {
  const newProgram = programFactory(settings, manifest);
  return bridgeChildren(
    settings,
    newProgram,
    (program, signal) => Session.start(() => linkTo(program), signal),
    discover,
  );
}

function linkTo(program: Program): Link {
  const child = new Child(program);
  const explain = (fault: string) =>
    `The stdio server ${fault}. Check that source.args makes it serve MCP on stdio, and that env declares the variables it needs.`;
  return { child, transport: child, isPipe: true, mayAsk: program.mayAsk, explain };
}
