import type { Protocol } from '../../../containers/contract.js';
import type { Variables } from '../environment.js';
import type { Running } from '../probes/server.js';

/** Gives the rules a running server, or rejects with a `BootError` that says why there is none. */
export type Runner = (protocol: Protocol, variables: Variables) => Promise<Running>;
