import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { onExit } from 'signal-exit';
import { fieldsOf, parseJson } from '../../containers/shared/json.js';
import type { CheckRequest, Offering } from '../../containers/shared/offering.js';
import type { Variables } from '../../containers/shared/variables.js';
import { workingCopyOf } from '../build/working-copy.js';
import { withScratch } from '../util/cache.js';
import { BootError, boot, START_TIMEOUT_MS } from './boot.js';
import { SUCCESS, startChild, withOutput } from './child.js';
import type { Runner } from './runner.js';

const MAX_OFFERING_LENGTH = 2 ** 27;

/** Runs the app in `dir` on this machine's Node. */
export function appRunner(dir: string): Runner {
  return async (protocol, variables) => {
    const { env, remove } = createEmptyHome(variables);
    const booted = await boot(dir, { protocol, env }).catch((error: unknown) => {
      remove();
      throw error;
    });
    return { url: booted.url, launch: booted, stop: () => booted.stop().then(remove) };
  };
}

/** Asks an app that we bundled what it serves. */
export async function describeApp(dir: string, variables: Variables): Promise<Offering> {
  const { how, stdout, printed } = await runOnce(dir, ['--describe'], variables, START_TIMEOUT_MS);
  const offering = parseJson(stdout);
  if (how === SUCCESS && Array.isArray(fieldsOf(offering).skills)) return offering as Offering;
  throw new BootError(withOutput(`The app ${how} before it listed its skills`, printed));
}

/** Gives the verdict of an example's `check`, or says why there is none. */
export type Judge = (request: CheckRequest) => Promise<boolean | string>;

/** Each check runs in a process of its own, so one that hangs or crashes harms no other. */
export function appJudge(dir: string, variables: Variables, timeoutMs: number): Judge {
  return (request) =>
    withScratch(async (scratch) => {
      const file = join(scratch, 'check.json');
      writeFileSync(file, JSON.stringify(request));
      const { how, printed } = await runOnce(dir, ['--check', file], variables, timeoutMs);
      const verdict = parseJson(readFileSync(file, 'utf8'));
      return typeof verdict === 'boolean' ? verdict : withOutput(`its check ${how} with no verdict`, printed);
    });
}

async function runOnce(dir: string, args: readonly string[], variables: Variables, timeoutMs: number) {
  const { env, remove } = createEmptyHome(variables);
  const copy = workingCopyOf(dir);
  let stdout = '';
  const child = startChild(process.execPath, [copy.dir, ...args], {
    cwd: copy.dir,
    env,
    onOutput(text, stream) {
      if (stream === 'stdout' && stdout.length < MAX_OFFERING_LENGTH) stdout += text;
    },
  });
  const how = await Promise.race([
    child.ended,
    delay(timeoutMs, `was stopped after ${timeoutMs / 1000} s`, { ref: false }),
  ]);
  await child.stop();
  copy.release();
  remove();
  return { how, stdout, printed: child.output() };
}

function createEmptyHome(variables: Variables) {
  const home = mkdtempSync(join(tmpdir(), 'hireable-home-'));
  const forget = onExit(remove, { alwaysLast: true });
  function remove(): void {
    forget();
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  }
  const env = { PATH: process.env.PATH, NODE_ENV: 'production', HOME: home, USERPROFILE: home, TMPDIR: home };
  return { env: { ...env, ...variables }, remove };
}
