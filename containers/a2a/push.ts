import { refusal } from '../agent/errors.js';
import { fieldsOf, type JsonObject, stringOf } from '../agent/json.js';
import type { Run } from '../agent/run.js';
import { a2aError } from './errors.js';

export interface PushConfig {
  readonly id: string;
  readonly taskId: string;
  readonly url: string;
  readonly token?: string;
  readonly authentication?: { readonly scheme: string; readonly credentials?: string };
  /** Whether it was set in A2A 0.3, and so expects that form. */
  readonly legacy: boolean;
}

const NOTE = 'a2a push ';
const MAX_CONFIGS = 10;

/** Where a task's caller wants to be told. The settings are notes on the run, so they follow it to other instances. */
export class PushConfigs {
  constructor(private readonly hosts: readonly string[]) {}

  requireEnabled(): void {
    if (this.hosts.length === 0)
      throw a2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', 'This agent sends no push notifications.');
  }

  /** Refuses a URL that is not on the list: the caller could otherwise aim the agent at its own network. */
  checkedUrl({ url }: JsonObject): string {
    this.requireEnabled();
    const parsed = URL.canParse(String(url)) ? new URL(String(url)) : undefined;
    const secure = parsed?.protocol === 'https:' || (parsed?.protocol === 'http:' && parsed.hostname === '127.0.0.1');
    if (parsed && secure && this.hosts.some((host) => [parsed.host, parsed.hostname].includes(host.toLowerCase())))
      return parsed.href;
    throw refusal('invalid_request', `Push notifications go only over HTTPS, to: ${this.hosts.join(', ')}.`);
  }

  async set(run: Run, sent: JsonObject, legacy: boolean): Promise<PushConfig> {
    const url = this.checkedUrl(sent);
    const id = stringOf(sent.id) ?? run.id;
    if (this.list(run).filter((other) => other.id !== id).length >= MAX_CONFIGS) {
      throw refusal('too_large', `A task has at most ${MAX_CONFIGS} push notification configs.`);
    }
    const { scheme, credentials } = fieldsOf(sent.authentication);
    const authentication = typeof scheme === 'string' ? { scheme, credentials: stringOf(credentials) } : undefined;
    const config = { id, taskId: run.id, url, token: stringOf(sent.token), authentication, legacy };
    await run.note(NOTE + id, config);
    return config;
  }

  list({ notes }: Run): PushConfig[] {
    return [...(notes ?? [])].filter(([key]) => key.startsWith(NOTE)).map(([, config]) => config as PushConfig);
  }

  get(run: Run, id: unknown): PushConfig {
    const config = this.list(run).find((other) => other.id === id);
    if (!config) throw a2aError('TASK_NOT_FOUND', 'The task has no such push notification config.');
    return config;
  }

  async delete(run: Run, id: unknown): Promise<void> {
    if (run.notes?.has(NOTE + String(id))) await run.note(NOTE + String(id), undefined);
  }
}
