// What is a caller's own: a verified identity, or an id that is too long to guess.
import { derivedId } from '../core/ids.js';
import type { Origin, RunEvent, RunStart, RunState } from './run-state.js';
import type { Caller } from './skill.js';

const MIN_SECRET_LENGTH = 32;
/** Begins the ids that are made here. A caller's own id that begins with it could pass for one, so it counts as short. */
const SCOPED = '~';
const CLAIM_NOTE = 'claim ';

/** Whom a token names, if anyone. A client and a user may have the same name, and must not have the same id. */
export function callerIdOf({ sub, client_id: client }: Caller['claims']): string | undefined {
  if (typeof sub === 'string') return sub.startsWith(SCOPED) ? SCOPED + sub : sub;
  return typeof client === 'string' && client ? `${SCOPED}client:${client}` : undefined;
}

/** Format 1 has a client's bare name as its id, and all the claims. */
export function starterOf({ format, origin: { caller } }: RunStart): string | undefined {
  return (caller && format === 1 && callerIdOf(caller.claims)) || caller?.id;
}

export function isUnguessable(id: string): boolean {
  return id.length >= MIN_SECRET_LENGTH && !id.startsWith(SCOPED);
}

/**
 * What a skill gets in place of a conversation id that another caller may pick too. With neither a verified caller nor a
 * session, which is only so on a developer's machine, there is nobody else.
 */
export function conversationKeyOf(id: string, { caller, session }: Origin): string | undefined {
  if (isUnguessable(id) || !(caller || session)) return undefined;
  return `${SCOPED}${caller && !isMachine(caller) ? derivedId(caller.id) : derivedId(caller?.id, session)}:${id}`;
}

/** Whether the token is a client's own, and no user's. A gateway sends one such token for all its callers. */
export function isMachine({ claims }: Caller): boolean {
  const { sub, client_id, azp, cid, oid, scp, idtyp, preferred_username: name } = claims;
  if (typeof sub !== 'string' || [client_id, azp, cid].includes(sub) || sub.endsWith('@clients')) return true;
  // How Entra ID and Keycloak mark one. In Entra's B2C a user's `sub` is the `oid` too, but comes with `scp`.
  return idtyp === 'app' || (sub === oid && !scp) || String(name).startsWith('service-account-');
}

/** What ties a request to earlier ones. */
export interface Ties {
  readonly conversationId?: string;
  /** Whether a gateway may have sent many callers to this session, so that it identifies nobody. */
  readonly sharedSession?: boolean;
}

/**
 * Names whoever may see the state that a request leaves, if anyone may: a verified caller, or the holder of a session or
 * conversation whose id is too long to guess. Both count, as a gateway may send one token for all its callers.
 */
export function ownerOf({ caller, session }: Origin, { conversationId, sharedSession }: Ties): string | undefined {
  const secret = [sharedSession ? undefined : session, conversationId].find((id) => id && isUnguessable(id));
  // Only the last part can hold a line break.
  return caller || secret ? `${caller && JSON.stringify(caller.id)}\n${session ?? ''}\n${secret ?? ''}` : undefined;
}

/** The id of the run that a message starts, however often and wherever it is sent. */
export function repeatedRunId(conversationId: string, key: string, { caller, session }: Origin, stored: boolean) {
  const crossesSessions = stored && (caller || isUnguessable(conversationId) || isUnguessable(key));
  return derivedId(caller?.id, crossesSessions ? undefined : session, conversationId, key);
}

/** Where in the store the ids of a caller's runs are. No run's id has this form. Callers of one name share it. */
export function indexOf({ caller, session }: Origin): string | undefined {
  if (caller) return `caller-${derivedId(caller.id.replace(/^~(client:)?/, ''))}`;
  return session && `session-${derivedId(session)}`;
}

/**
 * The caller as an attempt of a stored run sees it. A claim goes on record when the skill reads it, and is the same in
 * every replay. The others stay out of the store, and come from the token that the caller has shown this instance.
 */
export function replayedCaller(
  { start, notes }: RunState,
  shown: Caller['claims'] = {},
  record: (event: RunEvent) => void,
): Caller | undefined {
  const { caller } = start.origin;
  if (!caller || start.format === 1) return caller;
  const recorded = [...(notes ?? [])].filter(([key]) => key.startsWith(CLAIM_NOTE));
  const claims = Object.fromEntries(recorded.map(([key, value]) => [key.slice(CLAIM_NOTE.length), value]));
  for (const [name, value] of Object.entries(shown)) {
    if (Object.hasOwn(claims, name)) continue;
    const get = () => {
      Object.defineProperty(claims, name, { value });
      record({ type: 'noted', key: CLAIM_NOTE + name, value });
      return value;
    };
    Object.defineProperty(claims, name, { get, enumerable: true, configurable: true });
  }
  return { ...caller, claims };
}
