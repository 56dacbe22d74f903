import { Lazy, Stack } from 'aws-cdk-lib';
import { CfnGateway } from 'aws-cdk-lib/aws-bedrockagentcore';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { MCP_VERSIONS } from '../../containers/contract.js';
import { UsageError } from '../errors.js';
import { hyphenatedName } from '../product/names.js';
import { InboundAuth } from '../targets/auth.js';
import {
  checkTargetName,
  defaultTargetName,
  type GatewayKind,
  gatewayKindFor,
  mcpServerTarget,
  passthroughTarget,
  runtimeTarget,
  type Target,
} from '../targets/target.js';
import { agentCoreArn, gatewayOrigin } from '../targets/urls.js';
import type { AgentRuntime } from './agent-runtime.js';
import type {
  AddMcpServerOptions,
  AddPassthroughOptions,
  AddRuntimeOptions,
  AgentGatewayProps,
  ExistingGateway,
  GatewayAttributes,
} from './gateway-props.js';
import { type Gateway, GatewayTarget } from './gateway-target.js';
import { GrantPolicy } from './grants.js';
import { allowCallers, jwtAuthorizer, resourcePolicy } from './inbound.js';
import { checkRegion } from './regions.js';
import { agentCorePrincipal, isLiteral, mistake, nameSuffix, placeOf, shortHash } from './scope.js';

const INVOKE_GATEWAY = ['bedrock-agentcore:InvokeGateway'];
const MAX_NAME_LENGTH = 48 - '-http'.length;
const SESSION_SECONDS = 3600;

/**
 * One front door for runtimes and outside services.
 *
 * On AWS it is up to two gateways, each made when a target first needs it: one of type MCP, which aggregates and
 * searches tools but refuses HTTP targets, and one with no type for those.
 */
export class AgentGateway extends Construct {
  /** Joins a gateway that is made elsewhere. It must suit the targets: one of type MCP takes only MCP targets. */
  static fromAttributes(scope: Construct, id: string, { auth, ...gateway }: GatewayAttributes): AgentGateway {
    return new AgentGateway(scope, id, { auth, existing: { mcp: gateway, http: gateway } });
  }

  readonly auth: InboundAuth;
  private readonly gateways = new Map<GatewayKind, Gateway>();
  private readonly takenNames = new Set<string>();
  private asksQuestions = false;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: AgentGatewayProps = {},
  ) {
    super(scope, id);
    this.auth = props.auth ?? InboundAuth.iam();
    const { gatewayName: name, permissionsBoundary, callers } = props;
    if (
      name !== undefined &&
      isLiteral(name) &&
      (name.length > MAX_NAME_LENGTH || !/^[a-z0-9]+(-[a-z0-9]+)*$/i.test(name))
    ) {
      const rule = `up to ${MAX_NAME_LENGTH} letters, digits and single hyphens`;
      throw mistake(
        this,
        `"${name}" cannot name a gateway: ${rule}. Try "${hyphenatedName([name], MAX_NAME_LENGTH)}".`,
      );
    }
    if (callers?.length && this.auth.type === 'jwt') {
      throw mistake(this, 'callers are IAM principals, and under JWT auth the token alone decides. Remove callers.');
    }
    if (permissionsBoundary) iam.PermissionsBoundary.of(this).apply(permissionsBoundary);
  }

  /** The gateway that takes MCP targets, or the one that takes all others. Asking for it makes it. */
  gatewayFor(kind: GatewayKind): Gateway {
    const known = this.gateways.get(kind);
    if (known) return known;
    const { gatewayId, role } = this.props.existing?.[kind] ?? this.createGateway(kind);
    const place = placeOf(this);
    const gatewayArn = agentCoreArn(place, `gateway/${gatewayId}`);
    const url = gatewayOrigin(place, gatewayId) + (kind === 'mcp' ? '/mcp' : '');
    const gateway = { ...place, gatewayId, gatewayArn, role, url, auth: this.auth.type };
    this.gateways.set(kind, gateway);
    return gateway;
  }

  /**
   * Puts a runtime behind the gateway. The target lives in the runtime's stack, waits for the runtime, and lists its
   * tools again whenever the image or its settings change.
   */
  addRuntime(runtime: AgentRuntime, options: AddRuntimeOptions = {}): GatewayTarget {
    const { protocol, image } = runtime;
    const { targetName } = options;
    const name = targetName ?? defaultTargetName(image.product?.name ?? runtime.node.id, protocol);
    const skills = protocol === 'mcp' ? (image.offering?.skills ?? []) : [];
    this.asksQuestions ||= skills.some(({ questions = {} }) => Object.keys(questions).length > 0);
    // CloudFormation updates a target, and so syncs its tools, only if a property changes, and the URL never does.
    const fingerprint = shortHash(JSON.stringify(Stack.of(runtime).resolve(image.fingerprint)));
    const description = `Image ${fingerprint}, runtime version ${runtime.cfnRuntime.attrAgentRuntimeVersion}`;

    const tools = skills.map((skill) => skill.name);
    const target = this.addTarget(runtime, `${this.node.id}Target`, gatewayKindFor(protocol), name, tools, (gateway) =>
      runtimeTarget(gateway, {
        ...options,
        name,
        description,
        protocol,
        runtime: runtime.address,
        runtimeAuth: runtime.auth.type,
        headers: runtime.headers,
        openApi: image.offering?.openApi,
      }),
    );
    runtime._attach(target);
    return target;
  }

  /** Adds the tools of an outside MCP server, as `name___tool`. */
  addMcpServer(name: string, options: AddMcpServerOptions): GatewayTarget {
    this.checkEndpoint(options.endpoint, /^https:\/\/\S+$/, 'an https URL');
    return this.addTarget(this, `McpServer${name}`, 'mcp', name, [], (gateway) =>
      mcpServerTarget(gateway, { ...options, name }),
    );
  }

  /** Proxies `/name/PATH` to `endpoint/PATH`. */
  addPassthrough(name: string, options: AddPassthroughOptions): GatewayTarget {
    this.checkEndpoint(
      options.endpoint,
      /^https:\/\/[^\s?#]+$/,
      'an https URL with no query, since paths are added to it',
    );
    const endpoint = options.endpoint.replace(/\/$/, '');
    return this.addTarget(this, `Passthrough${name}`, 'http', name, [], (gateway) =>
      passthroughTarget(gateway, { ...options, name, endpoint }),
    );
  }

  /** Lets `grantee` call every target, including those added later. */
  grantInvoke(grantee: iam.IGrantable): iam.Grant {
    if (this.auth.type === 'jwt') {
      throw mistake(this, 'An IAM grant would have no effect: this gateway has JWT auth. Give the caller a token.');
    }
    const resourceArns = Lazy.list({
      produce: () => [...new Set([...this.gateways.values()].map((gateway) => gateway.gatewayArn))],
    });
    return iam.Grant.addToPrincipal({ grantee, actions: INVOKE_GATEWAY, resourceArns });
  }

  private checkEndpoint(endpoint: string, pattern: RegExp, wanted: string): void {
    if (isLiteral(endpoint) && !pattern.test(endpoint))
      throw mistake(this, `The endpoint "${endpoint}" must be ${wanted}.`);
  }

  private addTarget(
    scope: Construct,
    id: string,
    kind: GatewayKind,
    name: string,
    tools: readonly string[],
    describe: (gateway: Gateway) => Target,
  ): GatewayTarget {
    const gateway = this.gatewayFor(kind);
    const key = `${gateway.gatewayId}/${name.toLowerCase()}`;
    if (this.takenNames.has(key)) {
      throw mistake(this, `Two targets are named "${name}". Give one another targetName.`);
    }
    try {
      if (isLiteral(name)) checkTargetName(name, tools);
      const target = new GatewayTarget(scope, id, gateway, describe(gateway));
      this.takenNames.add(key);
      return target;
    } catch (error) {
      throw error instanceof UsageError ? mistake(scope, error.message) : error;
    }
  }

  private createGateway(kind: GatewayKind): ExistingGateway {
    checkRegion(this, 'AgentCore');
    const { gatewayName, encryptionKey, callers } = this.props;
    const stack = Stack.of(this);
    const base =
      gatewayName ??
      hyphenatedName([stack.nested ? stack.node.id : stack.stackName, nameSuffix(this)], MAX_NAME_LENGTH);
    const name = kind === 'mcp' ? base : `${base}-http`;
    const scope = new Construct(this, kind === 'mcp' ? 'Mcp' : 'Http');
    // A gateway's id is its name in lower case, and a suffix.
    const ids = isLiteral(name) ? `${name.toLowerCase()}-*` : '*';
    const role = new iam.Role(scope, 'Role', { assumedBy: agentCorePrincipal(this, `gateway/${ids}`) });
    const gateway = new CfnGateway(scope, 'Resource', {
      name,
      roleArn: role.roleArn,
      authorizerType: this.auth.type === 'jwt' ? 'CUSTOM_JWT' : 'AWS_IAM',
      authorizerConfiguration: this.auth.type === 'jwt' ? { customJwtAuthorizer: jwtAuthorizer(this.auth) } : undefined,
      kmsKeyArn: encryptionKey?.keyArn,
      ...(kind === 'mcp' && { protocolType: 'MCP', protocolConfiguration: { mcp: this.mcpConfiguration() } }),
    });
    if (encryptionKey) {
      const policy = new GrantPolicy(scope, 'KeyPolicy', { role }).add({
        sid: 'UseKey',
        reason: "Encrypts the gateway's settings.",
        actions: ['kms:CreateGrant', 'kms:Decrypt', 'kms:DescribeKey', 'kms:GenerateDataKey'],
        resources: [encryptionKey.keyArn],
        conditions: { StringEquals: { 'kms:ViaService': `bedrock-agentcore.${stack.region}.amazonaws.com` } },
      });
      gateway.node.addDependency(policy);
    }
    if (callers?.length)
      resourcePolicy(scope, 'Access', gateway.attrGatewayArn, allowCallers(this, callers, INVOKE_GATEWAY));
    return { gatewayId: gateway.attrGatewayIdentifier, role };
  }

  private mcpConfiguration(): CfnGateway.MCPGatewayConfigurationProperty {
    const { semanticSearch = true, sessions, instructions } = this.props;
    if (semanticSearch) checkRegion(this, 'Semantic search', 'Set semanticSearch to false');
    return {
      supportedVersions: [...MCP_VERSIONS],
      searchType: semanticSearch ? 'SEMANTIC' : undefined,
      instructions,
      streamingConfiguration: { enableResponseStreaming: true },
      sessionConfiguration: Lazy.any({
        produce: () => ((sessions ?? this.asksQuestions) ? { sessionTimeoutInSeconds: SESSION_SECONDS } : undefined),
      }),
    };
  }
}
