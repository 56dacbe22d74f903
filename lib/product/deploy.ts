import * as z from 'zod';

/** How the seller's own stack is set up. */
export const deploySettings = z.strictObject({
  env: z.record(z.string(), z.string()).optional().describe('Values for the variables; for a secret, its ARN'),
});

export type DeploySettings = z.output<typeof deploySettings>;
