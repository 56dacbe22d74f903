import { refusal } from '../agent/errors.js';
import { type JsonObject, stringOf } from '../agent/json.js';
import type { Run } from '../agent/run.js';
import type { Origin } from '../agent/run-state.js';
import type { Runs } from '../agent/runs.js';
import { countOf, STATES, taskOf } from './wire.js';

const MAX_PAGE_SIZE = 100;

/** Sorts as the list does when reversed: the latest change first. A page's token is that of its last task. */
const positionOf = (run: Run) => `${run.updatedAt}-${run.label}`;

export async function listTasks(runs: Runs, origin: Origin, params: JsonObject): Promise<JsonObject> {
  const pageSize = countOf(params, 'pageSize') ?? 50;
  const historyLength = countOf(params, 'historyLength');
  const token = stringOf(params.pageToken);
  const state = params.status === 'TASK_STATE_UNSPECIFIED' ? undefined : stringOf(params.status);
  const after = Date.parse(stringOf(params.statusTimestampAfter) ?? '1970');
  if (pageSize < 1 || pageSize > MAX_PAGE_SIZE) throw refusal('invalid_request', `pageSize is 1 to ${MAX_PAGE_SIZE}.`);
  if (token && !/^\d+-[\w-]+$/.test(token))
    throw refusal('invalid_request', 'pageToken is not one that was given out.');
  if (state && !state.startsWith('TASK_STATE_')) throw refusal('invalid_request', 'status is not a task state.');
  if (Number.isNaN(after)) throw refusal('invalid_request', 'statusTimestampAfter is not an ISO 8601 time.');

  const matching = (await runs.list(origin, stringOf(params.contextId)))
    .filter((run) => run.updatedAt >= after && (!state || STATES[run.status] === state))
    .sort((one, other) => (positionOf(one) < positionOf(other) ? 1 : -1));
  const rest = token ? matching.filter((run) => positionOf(run) < token) : matching;
  const page = rest.slice(0, pageSize);
  const last = rest.length > pageSize ? page.at(-1) : undefined;
  return {
    tasks: page.map((run) => ({
      ...taskOf(run, historyLength),
      ...(!params.includeArtifacts && { artifacts: undefined }),
    })),
    nextPageToken: last ? positionOf(last) : '',
    pageSize,
    totalSize: matching.length,
  };
}
