import type { Protocol } from './contract.js';

export type JsonSchema = Record<string, unknown>;

export interface Example {
  readonly input: unknown;
  /** Omitted where the answer varies, as a model's does. */
  readonly output?: unknown;
  /** Answers to the skill's questions, by name. */
  readonly answers?: Readonly<Record<string, unknown>>;
}

/** One thing that a caller can ask for: an MCP tool, an A2A skill, an HTTP call. */
export interface OfferedSkill {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
  readonly outputSchema?: JsonSchema;
  readonly examples: readonly Example[];
  readonly questions?: Readonly<Record<string, JsonSchema>>;
  readonly durable?: boolean;
  readonly scopes?: readonly string[];
}

/**
 * What a built product really serves. It is read from the bundle (`node app --describe`) or by discovery, never
 * declared, and the stack, the listing and the guide are all made from it.
 */
export interface Offering {
  readonly name: string;
  readonly description: string;
  readonly version: string;
  readonly protocols: readonly Protocol[];
  readonly skills: readonly OfferedSkill[];
  readonly defaultSkill?: string;
  /** The A2A 1.0 agent card, where A2A is served. */
  readonly card?: Record<string, unknown>;
  /** An OpenAPI document for `/invocations`, where HTTP is served by us. */
  readonly openApi?: Record<string, unknown>;
  readonly needs: {
    /** Some skill asks questions or is durable, so `AGENT_STORE` must be set. */
    readonly store: boolean;
    /** Some skill has scopes, so the caller's JWT must reach the container. */
    readonly jwt: boolean;
  };
}
