import type { Protocol } from '../../containers/contract.js';
import type { OutboundAuth } from './auth.js';
import { agentCoreArn, endpointArn, type Place, type RuntimeAddress, runtimeArn } from './urls.js';

/** One statement of an IAM policy, with what a security review asks about it. */
export interface Grant {
  readonly sid: string;
  /** Why it is needed, in a sentence. */
  readonly reason: string;
  readonly actions: readonly string[];
  readonly resources: readonly string[];
  readonly conditions?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** Why no narrower resource exists, where one holds a `*`. */
  readonly wildcard?: string;
}

export function policyStatement({ sid, actions, resources, conditions }: Grant) {
  return {
    Sid: sid,
    Effect: 'Allow',
    Action: actions,
    Resource: resources,
    ...(conditions && { Condition: conditions }),
  };
}

/** AgentCore authorizes a call against both the runtime and the endpoint. */
export function invokeGrant(runtime: RuntimeAddress, protocol: Protocol): Grant {
  return {
    sid: 'InvokeRuntime',
    reason: protocol === 'a2a' ? 'Calls the agent and reads its card.' : 'Calls the agent.',
    actions: [
      'bedrock-agentcore:InvokeAgentRuntime',
      ...(protocol === 'a2a' ? ['bedrock-agentcore:GetAgentCard'] : []),
    ],
    resources: [runtimeArn(runtime), endpointArn(runtime)],
  };
}

/** What a gateway's role needs to get a token or a key from AgentCore Identity. Nothing, for other kinds of auth. */
export function credentialGrants(auth: OutboundAuth, gateway: Place & { readonly gatewayId: string }): Grant[] {
  if (auth.type !== 'oauth' && auth.type !== 'apiKey') return [];
  const directory = agentCoreArn(gateway, 'workload-identity-directory/default');
  const identity = [directory, `${directory}/workload-identity/${gateway.gatewayId}`];
  const onBehalfOfUser = auth.type === 'oauth' && (auth.grantType ?? 'CLIENT_CREDENTIALS') !== 'CLIENT_CREDENTIALS';
  const tokenActions = onBehalfOfUser ? ['', 'ForJWT', 'ForUserId'] : [''];
  const providerName = /credentialprovider\/([\w.-]+)$/.exec(auth.providerArn)?.[1] ?? '';
  const managedSecret = `bedrock-agentcore-identity!default/${auth.type === 'oauth' ? 'oauth2' : 'apikey'}/${providerName}*`;
  const { partition, region, account } = gateway;
  return [
    {
      sid: 'IdentifyGateway',
      reason: 'Identifies the gateway to AgentCore Identity.',
      actions: tokenActions.map((suffix) => `bedrock-agentcore:GetWorkloadAccessToken${suffix}`),
      resources: identity,
    },
    {
      sid: 'GetCredential',
      reason: "Gets the target's credential from its provider.",
      actions: [`bedrock-agentcore:${auth.type === 'oauth' ? 'GetResourceOauth2Token' : 'GetResourceApiKey'}`],
      resources: [auth.providerArn, agentCoreArn(gateway, 'token-vault/default'), ...identity],
    },
    {
      sid: 'ReadProviderSecret',
      reason: 'Reads the secret behind that provider.',
      actions: ['secretsmanager:GetSecretValue'],
      resources: [auth.secretArn ?? `arn:${partition}:secretsmanager:${region}:${account}:secret:${managedSecret}`],
      wildcard: "AgentCore Identity names the secret, and Secrets Manager ends a secret's ARN in a random suffix.",
    },
  ];
}
