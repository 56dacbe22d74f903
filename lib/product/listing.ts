import * as z from 'zod';

/** The AWS Marketplace listing. */
export const listing = z.strictObject({
  title: z.string().optional().describe('The name that buyers see'),
});

export type Listing = z.output<typeof listing>;
