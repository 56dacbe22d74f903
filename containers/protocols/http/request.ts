import { refusal } from '../../core/errors.js';
import { isId, quoted } from '../../runs/accept.js';
import type { ListedSkill } from '../../runs/catalog.js';
import type { Run } from '../../runs/run.js';
import { fieldNamesOf } from '../../runs/schema.js';
import { attachmentOf } from '../../server/attachments.js';
import type { Exchange } from '../../server/exchange.js';
import { assertNoStrayText, startRun } from '../../server/input.js';
import type { Service } from '../../server/server.js';
import { fieldsOf, isRecord, type JsonObject, listOf } from '../../shared/json.js';

import { CONVERSATION_ID } from '../../shared/offering.js';

const START_KEYS = ['skill', 'input', 'prompt', 'attachments', 'wait'];
const REVISIT_KEYS = ['skill', 'questionId', 'question', 'answer', 'decline', 'cancel', 'wait', 'status'];

export const SHAPES =
  'Send {"input": {...}} or {"prompt": "..."}, and any files as "attachments": [{"mediaType": "...", "base64": "..."}].';

export function start({ catalog, runs }: Service, exchange: Exchange, body: JsonObject): Promise<Run> {
  const skill = catalog.pick(body.skill);
  const { data, text } = unwrap(body, skill);
  const conversationId = skill.definition.conversational ? conversationIdOf(body) : undefined;
  const attachments = body.attachments == null ? [] : [body.attachments].flat().map(attachmentOf);
  const message = { id: '1', role: 'user', text: text ?? '', attachments } as const;
  const messages = text === undefined && body.attachments === undefined ? [] : [message];
  return startRun(runs, exchange, { skill, messages, conversationId }, { data, text, attachments });
}

function conversationIdOf({
  input,
  [CONVERSATION_ID]: id = fieldsOf(input)[CONVERSATION_ID],
}: JsonObject): string | undefined {
  if (id == null || typeof id === 'string') return id || undefined;
  throw refusal('invalid_request', `"${CONVERSATION_ID}" must be a string.`);
}

export function assertNoNewInput(body: JsonObject): void {
  assertNoStrayText(body, REVISIT_KEYS, 'With a "runId", send an "answer". To start a run, leave "runId" out.');
}

/** Takes the shapes of AWS's samples too: a prompt as or within `input`, and the input's fields at the top. */
function unwrap(body: JsonObject, skill: ListedSkill): { data?: unknown; text?: string } {
  const { input, prompt } = body;
  if (prompt !== undefined && typeof prompt !== 'string')
    throw refusal('invalid_request', '"prompt" must be a string.');
  let data: unknown = input ?? undefined;
  let text = prompt;
  if (text === undefined && typeof input === 'string') [data, text] = [undefined, input];
  if (text === undefined && isRecord(input) && typeof input.prompt === 'string' && !takesKey(skill, input, 'prompt')) {
    const { prompt: _, ...rest } = input;
    [data, text] = [Object.keys(rest).length > 0 ? rest : undefined, input.prompt];
  }

  const others = Object.keys(body).filter((key) => !START_KEYS.includes(key));
  if (others.length === 0) return { data, text };
  const fields = fieldNamesOf(skill.offered.inputSchema);
  const flat = data === undefined ? others.filter((key) => fields.includes(key)) : [];
  assertNoStrayText(body, [...START_KEYS, ...flat], SHAPES);
  const isLost = (key: string) => fields.includes(key) && !flat.includes(key) && !(key in fieldsOf(data));
  const lost = others.filter(
    (key) => !isId(key) && (isLost(key) || (!data && Object.keys(fieldsOf(body[key])).some(isLost))),
  );
  if (lost.length > 0)
    throw refusal('invalid_request', `${quoted(lost)} would not be read. Put the fields inside "input".`);
  if (flat.length === 0) return { data, text };
  const named = text !== undefined && fields.includes('prompt') && { prompt: text };
  return { data: { ...Object.fromEntries(flat.map((key) => [key, body[key]])), ...named }, text };
}

/** Whether the input is meant to have the key: as a field, or as one of any others beside all that is required. */
function takesKey({ offered: { inputSchema } }: ListedSkill, input: JsonObject, key: string): boolean {
  if (fieldNamesOf(inputSchema).includes(key)) return true;
  const isOpen = Boolean(inputSchema.additionalProperties) || !isRecord(inputSchema.properties);
  return isOpen && listOf(inputSchema.required).every((name) => Object.hasOwn(input, String(name)));
}
