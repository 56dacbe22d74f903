import { AGENT_CARD_PATH, type Protocol, SESSION_HEADER } from '../../../../containers/contract.js';
import type { Example } from '../../../../containers/offering.js';
import type { Edition } from '../edition.js';
import { blocks, code, codeBlock, type Markdown, md } from '../markdown.js';
import { aws, commandLine, commands, jsonWord, shellWord, variable } from './shell.js';

const SESSION = variable('SESSION_ID');
const MAX_EXAMPLE_LENGTH = 4000;

/** A request that proves the runtime answers in its protocol. With no body it fetches the agent card. */
export interface SmokeTest {
  readonly body?: unknown;
  readonly accept: string;
  readonly expectation: Markdown;
}

interface Call extends Example {
  readonly skill: string;
}

export function smokeTest(edition: Edition, protocol: Protocol): SmokeTest {
  const call = bestExample(edition);
  const accept = { mcp: 'application/json, text/event-stream', agui: 'text/event-stream' }[protocol as string];
  const test = (body: unknown, expectation: Markdown) => ({ body, expectation, accept: accept ?? 'application/json' });
  const rpc = (method: string, params: object) => ({ jsonrpc: '2.0', id: 1, method, params });
  // Only our own servers take a skill by name over the protocols that have no such notion.
  const isOurs = ['agent', 'stdio', 'a2a'].includes(edition.product.source.kind);

  switch (protocol) {
    case 'mcp':
      if (!call) return test(rpc('tools/list', {}), md`The answer lists the product's tools.`);
      return test(rpc('tools/call', { name: call.skill, arguments: call.input }), expected(call, 'result'));
    case 'a2a': {
      if (!call || !isOurs) return test(undefined, md`The answer is the product's agent card.`);
      const parts = [{ kind: 'data', data: call.input }];
      const message = { kind: 'message', role: 'user', messageId: SESSION, parts, metadata: { skill: call.skill } };
      return test(rpc('message/send', { message }), expected(call, 'result.artifacts'));
    }
    case 'http':
      if (!call)
        return test({}, md`Any answer of the product's own, even a complaint about the input, shows that it runs.`);
      return isOurs
        ? test({ skill: call.skill, input: call.input }, expected(call, 'output'))
        : test(call.input, expected(call));
    case 'agui': {
      const messages = call ? [{ id: '1', role: 'user', content: JSON.stringify(call.input) }] : [];
      const run = {
        threadId: SESSION,
        runId: '1',
        messages,
        tools: [],
        context: [],
        forwardedProps: { skill: call?.skill },
      };
      return test(run, call && isOurs ? expected(call, 'RUN_FINISHED') : md`The answer is a stream of AG-UI events.`);
    }
  }
}

/** One that needs no answers, and if possible has a known output. */
function bestExample({ product, offering }: Edition): Call | undefined {
  const only = offering.defaultSkill ?? offering.skills[0]?.name ?? '';
  const calls: Call[] = [
    ...offering.skills.flatMap(({ name, examples }) => examples.map((example) => ({ ...example, skill: name }))),
    ...product.verify.examples.map((example) => ({ ...example, skill: example.skill ?? only })),
  ].filter((call) => Object.keys(call.answers ?? {}).length === 0 && JSON.stringify(call).length <= MAX_EXAMPLE_LENGTH);
  return calls.find(({ output }) => output !== undefined) ?? calls[0];
}

function expected({ output }: Call, place?: string): Markdown {
  const where = place && md`, in ${code(place)}`;
  if (output === undefined) return md`The answer holds the result${where}. Its wording varies from call to call.`;
  return blocks(md`The answer holds this${where}:`, codeBlock('json', JSON.stringify(output)));
}

/** A session id has at least 33 characters. A new one starts a new microVM, on the newest image. */
const NEW_SESSION = 'SESSION_ID="smoke-test-of-the-runtime-$(date +%s)"';

export function signedCall({ body, accept }: SmokeTest): Markdown {
  const runtime = { 'agent-runtime-arn': variable('RUNTIME_ARN'), 'runtime-session-id': SESSION };
  if (body === undefined) return commands(NEW_SESSION, aws('bedrock-agentcore get-agent-card', runtime));
  const request = {
    'content-type': 'application/json',
    accept,
    'cli-binary-format': 'raw-in-base64-out',
    payload: { json: body },
  };
  return commands(
    NEW_SESSION,
    `${aws('bedrock-agentcore invoke-agent-runtime', { ...runtime, ...request }, 'answer.txt')} > /dev/null &&`,
    'cat answer.txt',
  );
}

/** The AWS CLI cannot send a token or a key. `credential` is a whole header, which curl reads from its input. */
export function curlCall({ body, accept }: SmokeTest, url: string, credential: string): Markdown {
  const headers = ['Content-Type: application/json', `Accept: ${accept}`, `${SESSION_HEADER}: ${SESSION}`];
  const curl = commandLine('curl --silent --show-error --fail-with-body --header @-', [
    ...headers.map((header) => `--header ${shellWord(header)}`),
    ...(body === undefined ? [] : [`--data-raw ${jsonWord(body)}`]),
    shellWord(body === undefined ? url.replace(/\/?(\?|$)/, `${AGENT_CARD_PATH}$1`) : url),
  ]);
  return commands(NEW_SESSION, `printf %s ${shellWord(credential)} |`, curl);
}
