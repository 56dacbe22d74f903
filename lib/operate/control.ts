import {
  BedrockAgentCoreControl,
  type GetGatewayTargetResponse,
  paginateListAgentRuntimeEndpoints,
  paginateListAgentRuntimeVersions,
  paginateListGatewayTargets,
} from '@aws-sdk/client-bedrock-agentcore-control';
import { type AwsSettings, awsClient, waitFor } from '../aws.js';
import { HireableError } from '../errors.js';

export interface WaitOptions {
  /** How many seconds each change may take. */
  readonly timeout: number;
  readonly onProgress?: (message: string) => void;
}

export interface TargetId {
  readonly gatewayIdentifier: string;
  readonly targetId: string;
}

const CHANGING = new Set<unknown>(['CREATING', 'UPDATING', 'SYNCHRONIZING', 'DELETING']);

/** AgentCore's control plane, with whole lists and with changes that are waited for. */
export class Control {
  readonly api: BedrockAgentCoreControl;

  constructor(settings: AwsSettings) {
    this.api = awsClient(BedrockAgentCoreControl, settings);
  }

  versions(agentRuntimeId: string) {
    return collect(
      paginateListAgentRuntimeVersions({ client: this.api }, { agentRuntimeId }),
      (page) => page.agentRuntimes,
    );
  }

  endpoints(agentRuntimeId: string) {
    return collect(
      paginateListAgentRuntimeEndpoints({ client: this.api }, { agentRuntimeId }),
      (page) => page.runtimeEndpoints,
    );
  }

  targets(gatewayIdentifier: string) {
    return collect(paginateListGatewayTargets({ client: this.api }, { gatewayIdentifier }), (page) => page.items);
  }

  /** The target, once no change to it is under way. A read just after a change may still show what was `before` it. */
  settledTarget(id: TargetId, { timeout }: WaitOptions, before?: GetGatewayTargetResponse) {
    let hasChanged = !before;
    const check = async () => {
      const target = await this.api.getGatewayTarget(id);
      hasChanged ||= CHANGING.has(target.status) || stampOf(target) !== stampOf(before);
      return hasChanged && !CHANGING.has(target.status) && target;
    };
    return waitFor(`the target ${id.targetId}`, check, timeout);
  }

  /** Waits for a change to the target, which was `before` it, and throws unless it went well. */
  async changedTarget(id: TargetId, options: WaitOptions, before?: GetGatewayTargetResponse) {
    const target = await this.settledTarget(id, options, before);
    const { name, status, statusReasons = [], authorizationData } = target;
    if (status === 'READY') return target;
    const consent = authorizationData?.oauth2?.authorizationUrl;
    throw new HireableError(
      [`The target ${name} is ${status}.`, ...statusReasons, ...(consent ? [`Give consent at ${consent}`] : [])].join(
        '\n',
      ),
    );
  }

  /** The endpoint, once it is no longer on its way to `version`. */
  settledEndpoint(agentRuntimeId: string, endpointName: string, { timeout }: WaitOptions, version?: string) {
    const check = async () => {
      const endpoint = await this.api.getAgentRuntimeEndpoint({ agentRuntimeId, endpointName });
      const isStale = version && endpoint.status === 'READY' && endpoint.liveVersion !== version;
      return !CHANGING.has(endpoint.status) && !isStale && endpoint;
    };
    return waitFor(`the endpoint ${endpointName} of ${agentRuntimeId}`, check, timeout);
  }
}

function stampOf(target?: GetGatewayTargetResponse): string {
  return JSON.stringify([target?.status, target?.updatedAt, target?.lastSynchronizedAt]);
}

async function collect<Page, Item>(pages: AsyncIterable<Page>, itemsOf: (page: Page) => Item[] | undefined) {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(itemsOf(page) ?? []));
  return items;
}
