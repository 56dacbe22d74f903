/** The kinds of gateway target, by their keys in AgentCore's API. */
export type TargetKind = 'mcpServer' | 'agentcoreRuntime' | 'passthrough';

/** AgentCore Runtime's contract for one protocol. Code asks for one of these traits, and compares no names. */
export interface Contract {
  readonly label: string;
  readonly port: number;
  /** Where calls are posted. */
  readonly path: string;
  /** Its name in AgentCore's API. */
  readonly serverProtocol: string;
  /** Its name on AWS Marketplace. Without one it cannot be listed. */
  readonly agenticType?: string;
  /** The gateway targets that can lead to it. The first is the default. */
  readonly targetKinds: readonly [TargetKind, ...TargetKind[]];
  /** Its name in a passthrough target, if a gateway can read its messages without a schema. */
  readonly passthroughType?: 'MCP' | 'A2A';
  /** Request headers that its clients send, and that are forwarded only when they are listed. */
  readonly headers: readonly string[];
  /** A header of its own that names the session, in place of AgentCore's. */
  readonly sessionHeader?: string;
  /** Whether its skills are tools, which a gateway syncs, prefixes and searches. */
  readonly listsTools: boolean;
  /** Whether it serves an agent card, which tells clients the URL to call. */
  readonly servesCard: boolean;
  /** Whether each server chooses the shape of its requests, so that only an OpenAPI document describes them. */
  readonly freeForm: boolean;
  /** Whether our client can send files with a call. */
  readonly takesFiles: boolean;
  /** Whether the platform insists on `GET /ping`. */
  readonly needsPing: boolean;
  /** Whether a call may arrive with no `Accept` or `Content-Type`. */
  readonly optionalContentHeaders: boolean;
  /** Whether the platform turns every error status into a bare 424. */
  readonly masksErrors: boolean;
}

const TABLE = {
  mcp: {
    label: 'MCP',
    port: 8000,
    path: '/mcp',
    serverProtocol: 'MCP',
    agenticType: 'MCP_SERVER',
    targetKinds: ['mcpServer'],
    passthroughType: 'MCP',
    headers: [],
    sessionHeader: 'mcp-session-id',
    listsTools: true,
    servesCard: false,
    freeForm: false,
    takesFiles: false,
    needsPing: false,
    optionalContentHeaders: false,
    masksErrors: false,
  },
  a2a: {
    label: 'A2A',
    port: 9000,
    path: '/',
    serverProtocol: 'A2A',
    agenticType: 'A2A_SERVER',
    targetKinds: ['passthrough', 'agentcoreRuntime'],
    passthroughType: 'A2A',
    headers: ['A2A-Version', 'A2A-Extensions'],
    listsTools: false,
    servesCard: true,
    freeForm: false,
    takesFiles: true,
    needsPing: true,
    optionalContentHeaders: false,
    masksErrors: true,
  },
  http: {
    label: 'HTTP',
    port: 8080,
    path: '/invocations',
    serverProtocol: 'HTTP',
    agenticType: 'AGENT',
    targetKinds: ['agentcoreRuntime'],
    headers: [],
    listsTools: false,
    servesCard: false,
    freeForm: true,
    takesFiles: true,
    needsPing: true,
    optionalContentHeaders: true,
    masksErrors: true,
  },
  agui: {
    label: 'AG-UI',
    port: 8080,
    path: '/invocations',
    serverProtocol: 'AGUI',
    targetKinds: ['agentcoreRuntime'],
    headers: [],
    listsTools: false,
    servesCard: false,
    freeForm: false,
    takesFiles: false,
    needsPing: true,
    optionalContentHeaders: true,
    masksErrors: true,
  },
} as const satisfies Record<string, Contract>;

export type Protocol = keyof typeof TABLE;
export const CONTRACTS: Readonly<Record<Protocol, Contract>> = TABLE;
export const PROTOCOLS = Object.keys(TABLE) as [Protocol, ...Protocol[]];

/** Those of `protocols` that have the trait, in their order. */
export function protocolsWith(trait: keyof Contract, protocols: readonly Protocol[] = PROTOCOLS): Protocol[] {
  return protocols.filter((protocol) => CONTRACTS[protocol][trait]);
}

export const PING_PATH = '/ping';

/** On a ping that is busy only in case a caller comes back. `dev` may stop such a session to make room. */
export const PING_IDLE_HEADER = 'x-hireable-idle';

export const AGENT_CARD_PATH = '/.well-known/agent-card.json';

/** Picks the microVM. Its value has 33 to 256 characters. */
export const SESSION_HEADER = 'x-amzn-bedrock-agentcore-runtime-session-id';

/** Every version that a gateway can list, newest first. */
export const MCP_VERSIONS = ['2026-07-28', '2025-11-25', '2025-06-18', '2025-03-26'] as const;

export type McpVersion = (typeof MCP_VERSIONS)[number];

/** In the `_meta` of a progress notification, marks its message as partial output. MCP has no other way to send that. */
export const MCP_PARTIAL_OUTPUT = 'hireable/partialOutput';

/** In the `_meta` of a progress notification, says that it only shows the call to be alive. */
export const MCP_KEEP_ALIVE = 'hireable/keepAlive';

/** In the metadata of an A2A or MCP text, says that it only stands in for a result, for clients that must have text. */
export const FALLBACK = 'hireable/fallback';

/** In the `_meta` of a tool call, the id of its conversation. MCP 2026-07-28 has no session to tie calls together. */
export const MCP_CONVERSATION_ID = 'hireable/conversationId';

/** In the `_meta` of a result whose text is JSON: a list, a number or a boolean, which structured content cannot be. */
export const MCP_JSON = 'hireable/json';

/**
 * In the `_meta` of a tool call. With `true` the first progress notification has the run's id under this key, and with
 * that id the call only cancels the run. A gateway need relay nothing but tool calls, and AgentCore hides a disconnect.
 */
export const MCP_CANCEL = 'hireable/cancel';

/** In the `_meta` of a listed tool, whether its runs are in a store, where a cancel from any microVM reaches them. */
export const MCP_STORED = 'hireable/stored';

/** A gateway lists each tool after its target's name and this. */
export const TOOL_SEPARATOR = '___';

/** The `CUSTOM` event with the `id` that `forwardedProps.cancel` takes. AG-UI's own way to cancel is a disconnect. */
export const AGUI_RUN_EVENT = 'hireable/run';
