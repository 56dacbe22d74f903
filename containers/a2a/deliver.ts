import retry from 'p-retry';
import type { PushConfig } from './push.js';

/** Posts a notification. A receiver that is down is tried twice more; a redirect could leave the allowed hosts. */
export async function deliver({ url, token, authentication, legacy }: PushConfig, body: string): Promise<void> {
  const headers = new Headers({ 'content-type': legacy ? 'application/json' : 'application/a2a+json' });
  if (token) headers.set('x-a2a-notification-token', token);
  if (authentication?.credentials)
    headers.set('authorization', `${authentication.scheme} ${authentication.credentials}`);
  const post = async () => {
    const response = await fetch(url, {
      method: 'POST',
      headers,
      body,
      redirect: 'manual',
      signal: AbortSignal.timeout(10_000),
    });
    await response.body?.cancel();
    if (response.status >= 500 || response.status === 429) throw new Error(`The receiver answered ${response.status}.`);
  };
  await retry(post, { retries: 2, minTimeout: 250 });
}
