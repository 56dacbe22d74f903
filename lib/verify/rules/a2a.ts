import { ENV } from '../../../containers/shared/contract.js';
import { fieldsOf, type JsonObject, listOf } from '../../../containers/shared/json.js';
import { METHOD_NOT_FOUND } from '../../../containers/shared/json-rpc.js';
import { AGENT_CARD_PATH, protocolsWith } from '../../../containers/shared/protocols.js';
import { PUBLIC_URL } from '../../runner/index.js';
import { excerpt, quote } from '../../util/text.js';
import { textOf } from '../json.js';
import { taskLookup } from '../probes/calls.js';
import { describeReply } from '../probes/prober.js';
import type { ProbedServer } from '../probes/server.js';
import { devGuide, NotChecked, type Rule } from '../rule.js';

const LOCAL_HOST = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/;
const VERSION_NOT_SUPPORTED = -32009;
/** What each type of security scheme must have in 0.3. */
const SCHEME_FIELDS = new Map([
  ['apiKey', ['in', 'name']],
  ['http', ['scheme']],
  ['oauth2', ['flows']],
  ['openIdConnect', ['openIdConnectUrl']],
]);

const shared = { protocols: protocolsWith('servesCard'), link: devGuide('runtime-a2a-protocol-contract') } as const;
const urlFix = `Put the value of ${ENV.publicUrl} in the card, read when the server starts.`;

export const A2A_RULES: readonly Rule<ProbedServer>[] = [
  {
    ...shared,
    id: 'a2a-card',
    severity: 'error',
    holds: `GET ${AGENT_CARD_PATH} gives a valid A2A 1.0 or 0.3 card that offers JSON-RPC.`,
    otherwise: 'Clients cannot discover the agent. AgentCore routes neither REST nor gRPC.',
    fix: 'Serve a card with name, description, version, capabilities, default modes, a JSONRPC interface, and skills that each have an id, name, description and tags. In Python, dump it with by_alias=True.',
    async check(server) {
      const reply = await server.card();
      const card = reply.json;
      if (reply.status !== 200 || Object.keys(card).length === 0)
        return `GET ${AGENT_CARD_PATH} got ${describeReply(reply)}`;
      // Version 1.0 leaves an empty list out, where the clients of 0.3 refuse a card that does.
      const isLegacy = !('supportedInterfaces' in card);
      const lists = isLegacy ? ['skills', 'defaultInputModes', 'defaultOutputModes'] : ['skills'];
      const missing = [
        ...['name', 'description', 'version'].filter((key) => !textOf(card[key])),
        ...(fieldsOf(card.capabilities) === card.capabilities ? [] : ['capabilities']),
        ...lists.filter((key) => !Array.isArray(card[key])),
        ...listOf(card.skills)
          .map(fieldsOf)
          .flatMap((skill, index) =>
            [
              ...['id', 'name'].filter((key) => !textOf(skill[key])),
              ...(isLegacy ? ['description', 'tags'] : []).filter((key) => skill[key] == null),
            ].map((key) => `skills[${index}].${key}`),
          ),
        ...Object.entries(fieldsOf(card.securitySchemes)).flatMap(([name, scheme]) =>
          (SCHEME_FIELDS.get(textOf(fieldsOf(scheme).type)) ?? [])
            .filter((key) => !fieldsOf(scheme)[key])
            .map((key) => `securitySchemes.${excerpt(name)}.${key}`),
        ),
        ...(jsonRpcUrls(card).length > 0 ? [] : ['URL for JSON-RPC']),
      ];
      return missing.map((key) => `The card has no valid ${key}.`);
    },
  },
  {
    ...shared,
    id: 'a2a-card-url',
    severity: 'error',
    holds: `The card advertises the URL in ${ENV.publicUrl}, with no path added or dropped.`,
    otherwise: 'AgentCore does not rewrite the card, so clients that follow it fail or bypass the gateway.',
    fix: urlFix,
    needs: 'a2a-card',
    async check(server) {
      if (!server.running.launch) throw new NotChecked('the server was already running');
      const others = jsonRpcUrls((await server.card()).json).filter(
        (url) => url.href.replace(/\/?$/, '/') !== PUBLIC_URL,
      );
      return others.map((url) => `With ${ENV.publicUrl}=${PUBLIC_URL}, the card names ${quote(url)}.`);
    },
  },
  {
    ...shared,
    id: 'a2a-card-local',
    severity: 'warning',
    holds: 'The card of a server that was already running does not name localhost.',
    otherwise: `Clients that follow the card fail, unless localhost is only the fallback for an unset ${ENV.publicUrl}.`,
    fix: urlFix,
    needs: 'a2a-card',
    async check(server) {
      if (server.running.launch) return undefined;
      const local = jsonRpcUrls((await server.card()).json).filter((url) => LOCAL_HOST.test(url.hostname));
      return local.map((url) => `The card names ${quote(url)}.`);
    },
  },
  {
    ...shared,
    id: 'a2a-version-header',
    severity: 'warning',
    holds: 'A request with no A2A-Version header is served.',
    otherwise: 'Calls fail wherever a runtime or gateway does not allow-list that header.',
    fix: "Turn on the SDK's compatibility with 0.3, which is what a missing header means.",
    link: devGuide('runtime-header-allowlist'),
    needs: 'endpoint',
    async check({ prober }) {
      let seen: string | undefined;
      for (const version of ['1.0', '0.3'] as const) {
        const reply = await prober.send({ ...taskLookup(version), headers: {} });
        const { code } = fieldsOf(reply.json.error);
        if (code !== METHOD_NOT_FOUND && code !== VERSION_NOT_SUPPORTED) return undefined;
        seen ??= `Without A2A-Version, a request got ${describeReply(reply)}`;
      }
      return seen;
    },
  },
];

function jsonRpcUrls(card: JsonObject): URL[] {
  const interfaces = [
    { url: card.url, transport: card.preferredTransport ?? 'JSONRPC' },
    ...listOf(card.additionalInterfaces),
    ...listOf(card.supportedInterfaces),
  ];
  const urls = interfaces
    .map(fieldsOf)
    .filter((entry) => textOf(entry.protocolBinding ?? entry.transport).toUpperCase() === 'JSONRPC')
    .map((entry) => textOf(entry.url));
  return [...new Set(urls)].filter((url) => URL.canParse(url)).map((url) => new URL(url));
}
