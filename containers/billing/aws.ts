/** Short enough that a network with no route to AWS fails within the platform's start-up deadline, and the log says why. */
export const CLIENT_SETTINGS = {
  requestHandler: { connectionTimeout: 3000, requestTimeout: 6000, throwOnRequestTimeout: true },
};

export function isThrottled({ name }: Error): boolean {
  return name === 'ThrottlingException' || name === 'RateLimitExceededException';
}

/** The status of AWS's answer, if it gave one. */
export function statusOf(error: Error & { $metadata?: { httpStatusCode?: number } }): number | undefined {
  return error.$metadata?.httpStatusCode;
}

/** Whether the trouble is AWS's own, as opposed to the buyer's network, role or subscription. */
export function isOutage(error: Error): boolean {
  return isThrottled(error) || (statusOf(error) ?? 0) >= 500;
}
