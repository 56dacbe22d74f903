import { refusal } from '../core/errors.js';
import { isId, newId } from '../core/ids.js';
import { log, logError } from '../core/log.js';
import { type JsonObject, jsonCopy } from '../shared/json.js';
import { acceptInput, type InputRequest } from './accept.js';
import type { Billing } from './billing.js';
import { conversationKeyOf, indexOf, repeatedRunId, starterOf } from './callers.js';
import type { Catalog } from './catalog.js';
import type { GetToken, OpenPeer } from './context.js';
import { type ConversationHost, Conversations } from './conversations.js';
import type { Limits } from './limits.js';
import { Retained } from './retained.js';
import { Run } from './run.js';
import type { Origin, RunStart, RunState } from './run-state.js';
import { StoredRun } from './stored-run.js';
import { insist } from './stores/retry.js';
import type { RunStore } from './stores/store.js';

const PARALLEL_READS = 25;

export interface RunRequest extends InputRequest {
  readonly origin: Origin;
  /** @default a new one for a conversational skill, and else the session's id */
  readonly conversationId?: string;
  /** Whether a gateway may have sent many callers to this session, so that it is no conversation. */
  readonly sharedSession?: boolean;
  /** A request with the same key in the same conversation gets the first one's run. */
  readonly repeatKey?: string;
  /** Whether the conversation's id was made for this request, so that none can repeat it before its reply. */
  readonly opens?: boolean;
  /** Whether `list` finds the run from other instances too. */
  readonly listed?: boolean;
  /** What a conversation that is new starts with, by skill. */
  readonly states?: JsonObject;
}

/** Told when a run ends or begins to wait: once, on whichever instance put that on record. */
export type Observer = (run: Run, cause: unknown) => void;

/** Starts runs, and finds them again for the callers who may see them. */
export class Runs implements ConversationHost {
  active = new Set<Run>();
  readonly observers: Observer[] = [];
  billing?: Billing;
  getToken?: GetToken;
  wentOn = ({ label, start }: RunState) =>
    log('error', 'A skill went on after it was stopped, as a package caught the error. Call ctx.ask outside it.', {
      run: label,
      skill: start.skill,
    });
  readonly conversations: Conversations;
  readonly #retained: Retained;
  readonly #starting = new Map<string, Promise<Run>>();
  #admitting = 0;
  #draining = false;

  constructor(
    readonly catalog: Catalog,
    readonly limits: Limits,
    readonly openPeer: OpenPeer,
    readonly store: RunStore,
    readonly dimensions?: readonly string[],
  ) {
    this.#retained = new Retained(limits, (run) => this.active.has(run));
    this.conversations = new Conversations(this, store);
  }

  get busy(): boolean {
    for (const run of this.active) if (run.status === 'working') return true;
    return this.billing?.busy ?? false;
  }

  get hasRoom(): boolean {
    return !this.#draining && this.active.size < this.limits.concurrentRuns;
  }

  settled(run: Run, cause: unknown): void {
    this.#retained.reweigh(run);
    for (const observe of this.observers) observe(run, cause);
  }

  /** A request that is not admitted gives a run that has failed, so that it is logged and answered like any other. */
  start(request: RunRequest): Promise<Run> {
    const { skill, origin, conversationId, repeatKey } = request;
    if (!repeatKey || !conversationId) return this.#start(newId(), request);
    if (request.opens && !skill.stored) return this.#open(request);
    const opener = this.#retained.openerOf(conversationId);
    if (opener?.messages[0]?.id === repeatKey && isVisible(opener, origin)) return this.#repeat(opener.id, request);
    return this.#startOnce(repeatedRunId(conversationId, repeatKey, origin, skill.stored), request);
  }

  /** Lets `find` find a run on this instance. Call it before handing out the run's id. */
  keep(run: Run): Run {
    this.#retained.add(run);
    return run;
  }

  forget(id: string): void {
    this.#retained.remove(id);
  }

  async load(id: string): Promise<Run | undefined> {
    return (await this.#load(id)) ?? StoredRun.load(id, this, this.store);
  }

  /** A run that is not the caller's is as unknown as one that never was. */
  async find(id: unknown, origin: Origin): Promise<Run> {
    const run = isId(id) ? await this.#load(id) : undefined;
    if (!run || !isVisible(run, origin)) {
      throw refusal('unknown_run', 'There is no such run. It has expired, or belongs to another caller or session.');
    }
    if (run.admitted) this.#authorize(run.start.skill, origin);
    run.visitedBy(origin);
    return run;
  }

  /** Finds a run, and takes it over if the instance that had it has gone. */
  async follow(id: unknown, origin: Origin): Promise<Run> {
    const run = await this.find(id, origin);
    await run.proceed();
    return run;
  }

  /** The runs of a verified caller, or else of the session. With neither, those of one conversation on this instance. */
  async list(origin: Origin, conversationId: string | undefined): Promise<Run[]> {
    const index = indexOf(origin);
    const runs = new Map<string, Run | undefined>();
    for (const run of this.#retained.all()) {
      if ((origin.caller || run.start.origin.session === origin.session) && (index || conversationId)) {
        runs.set(run.id, run);
      }
    }
    const stored = index && this.catalog.needs.store ? await this.store.read(index) : [];
    const ids = stored
      .slice(-this.limits.retainedRuns)
      .map(({ value }) => value)
      .filter((id) => !runs.get(id)?.ended);
    while (ids.length > 0) {
      await Promise.all(ids.splice(0, PARALLEL_READS).map(async (id) => runs.set(id, await this.#load(id))));
    }
    return [...runs.values()]
      .filter((run) => run !== undefined)
      .filter((run) => isVisible(run, origin) && this.#missingScopes(run.start.skill, origin).length === 0)
      .filter((run) => !conversationId || run.start.conversation.id === conversationId);
  }

  /** Takes no new work, lets what runs finish in the time allowed, and gives up the rest. */
  async drain(): Promise<void> {
    this.#draining = true;
    const deadline = Date.now() + this.limits.drainSeconds * 1000;
    while ((this.busy || this.#admitting > 0) && Date.now() < deadline)
      await new Promise((wake) => setTimeout(wake, 20));
    await Promise.allSettled(Array.from(this.active, (run) => run.interrupt()));
  }

  /** It gets a random id, since a derived one would load node:crypto for an instance's first reply. */
  async #open(request: RunRequest): Promise<Run> {
    const run = await this.#start(newId(), request);
    this.#retained.add(run, run.admitted);
    return run;
  }

  /** Requests for one id take turns, so that each but the first finds the run there. */
  #startOnce(id: string, request: RunRequest): Promise<Run> {
    const once = async () =>
      this.#retained.get(id) ? this.#repeat(id, request) : this.keep(await this.#start(id, request));
    const starting = (this.#starting.get(id)?.then(once, once) ?? once()).finally(() => {
      if (this.#starting.get(id) === starting) this.#starting.delete(id);
    });
    this.#starting.set(id, starting);
    return starting;
  }

  async #repeat(id: string, request: RunRequest): Promise<Run> {
    const run = await this.find(id, request.origin);
    assertSameMessage(run, request);
    await run.proceed();
    return run;
  }

  async #start(id: string, request: RunRequest): Promise<Run> {
    const { skill, input, origin, messages = [] } = request;
    const createdAt = Date.now();
    const { sharedSession } = request;
    const { conversational } = skill.definition;
    // A run's id opens that run, and a conversation's goes into logs and models' prompts.
    const conversationId =
      request.conversationId ?? (conversational ? newId() : (!sharedSession && origin.session) || id);
    const conversation = { id: conversationId, key: conversationKeyOf(conversationId, origin), messages };
    const expiresAt = createdAt + this.limits.retentionSeconds * 1000;
    const start: RunStart = { id, skill: skill.name, input, origin, conversation, sharedSession, createdAt, expiresAt };
    this.#admitting++;
    try {
      this.#authorize(skill.name, origin);
      if (this.#draining || this.active.size + this.#admitting > this.limits.concurrentRuns) {
        throw refusal('busy', `The agent is stopping, or has ${this.limits.concurrentRuns} runs at work. Try again.`);
      }
      if (this.billing) await this.billing.admit();
      const parsed = await acceptInput(request);
      if (conversational) return await this.#startTurn(start, parsed, request);
      if (skill.stored) return await this.#startStored(start, parsed, request);
      const run = new Run(start, this);
      run.begin(parsed);
      return run;
    } catch (error) {
      // Under the id of a repeated request, the refusal would hide the run that another instance has.
      const refused = new Run({ ...start, id: newId() }, this);
      refused.admitted = false;
      await refused.fail(error);
      return refused;
    } finally {
      this.#admitting--;
    }
  }

  /** A turn is listed before it is stored, so that ending its conversation finds all that is. */
  async #startTurn(start: RunStart, input: unknown, request: RunRequest): Promise<Run> {
    if (request.repeatKey && (await insist(() => this.#load(start.id)))) return this.#repeat(start.id, request);
    const { states = request.states ?? {}, until } = await this.conversations.enter(start);
    return this.#startStored({ ...start, states }, input, request, until);
  }

  /** Until its first lease is on record, the run's id is in no list and no reply, so a start that fails stays undone. */
  async #startStored(start: RunStart, input: unknown, request: RunRequest, until = Infinity): Promise<Run> {
    const created = await StoredRun.create(start, input, this, this.store);
    const run = created ?? (await insist(() => StoredRun.load(start.id, this, this.store)));
    if (!run) throw refusal('expired', 'The run has expired.');
    if (!created) assertSameMessage(run, request);
    run.visitedBy(start.origin);
    const index = request.listed && indexOf(start.origin);
    const item = { key: `${run.start.createdAt}-${run.id}`, value: run.id };
    const list = async () => {
      if (!index) return;
      await insist(() => this.store.add(index, item, run.start.expiresAt)).catch((error) =>
        logError('A run could not be added to the list of its caller', error, { run: run.label }),
      );
    };
    if (!run.started && Date.now() > until) throw refusal('busy', 'The run store is too slow. Try again.');
    if (!run.started) await run.launch(list, created && { input });
    else await run.proceed();
    return this.keep(run);
  }

  async #load(id: string): Promise<Run | undefined> {
    const known = this.#retained.get(id);
    await known?.refresh();
    if (known?.stored) this.#retained.reweigh(known);
    if (known || !this.catalog.needs.store) return known && this.keep(known);
    const loaded = await StoredRun.load(id, this, this.store);
    return loaded?.started ? this.keep(this.#retained.get(id) ?? loaded) : undefined;
  }

  #authorize(skill: string, origin: Origin): void {
    const missing = this.#missingScopes(skill, origin);
    if (missing.length === 0) return;
    throw refusal('forbidden', `Skill "${skill}" needs a verified token with the scope ${missing.join(' and ')}.`);
  }

  #missingScopes(skill: string, { caller }: Origin): string[] {
    return this.catalog.skills.get(skill)?.definition.scopes?.filter((scope) => !caller?.scopes.includes(scope)) ?? [];
  }
}

function isVisible({ start, stored }: Run, { caller, session }: Origin): boolean {
  return starterOf(start) === caller?.id && (stored || start.origin.session === session);
}

/** A caller may use an id again for other work, and must not take the first one's result for that of the second. */
function assertSameMessage({ start }: Run, { skill, messages = [] }: RunRequest): void {
  const { isDeepStrictEqual } = process.getBuiltinModule('node:util');
  if (isDeepStrictEqual(jsonCopy([start.skill, start.conversation.messages]), jsonCopy([skill.name, messages]))) return;
  throw refusal('invalid_request', 'Another message in this context had that id. Give each message its own.');
}
