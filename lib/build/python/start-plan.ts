// Tells hireable_start.py what Node's launcher would do, by running the same code on each state that a variable can be in.
import { posix } from 'node:path';
import type { Manifest } from '../../../containers/shared/contract.js';
import { type PythonProgram, pythonSettings } from '../../../containers/shared/python.js';
import { resolveVariables } from '../../../containers/shared/variables.js';

/** What is known only at the start. No argument or variable can hold these. */
const MARKS = { app: '\0app', given: '\0given' };

/** The text of `hireable_plan.py`. JSON with only strings in it is Python too, and Python's parser for JSON is slow to load. */
export function startPlan({ env: declared }: Manifest, program: PythonProgram): string {
  const settingsIn = (env: NodeJS.ProcessEnv) => pythonSettings(MARKS.app, program.entry, program.python, env, posix);
  const { args, env: ours } = settingsIn({});
  const others = Object.keys(ours).filter((name) => !Object.hasOwn(declared, name));

  function outcomeOf(value?: string) {
    const given = (names: string[]) =>
      Object.fromEntries(value === undefined ? [] : names.map((name) => [name, value]));
    const { values, missing } = resolveVariables(declared, given(Object.keys(declared)));
    const secrets = Object.keys(values).filter((name) => declared[name]?.secret);
    return { needNode: [...missing, ...secrets], values: settingsIn({ ...given(others), ...values }).env };
  }
  const plan = {
    marks: MARKS,
    args: [...args, ...program.args],
    cwd: program.cwd,
    names: [...Object.keys(declared), ...others],
    unset: outcomeOf(),
    empty: outcomeOf(''),
    given: outcomeOf(MARKS.given),
  };
  return `PLAN = ${JSON.stringify(plan)}\n`;
}
