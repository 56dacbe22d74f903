import { runSimulation } from '@cloud-copilot/iam-simulate';
import { conflict, invalid, refuse, suffix } from './http.js';
import { PLACE } from './template.js';

/** Whoever signs with the key of test/support/offline.ts. Only a resource policy can stop them. */
export const ADMIN = `arn:aws:iam::${PLACE.account}:role/Admin`;

export interface Check {
  readonly principal: string;
  readonly action: string;
  readonly resource: string;
  readonly context?: Record<string, string>;
}

interface RoleOptions {
  readonly trust?: object;
  readonly boundary?: string;
  readonly account?: string;
}

const policy = (...Statement: object[]) => ({ Version: '2012-10-17', Statement });

/** Roles and policies. A call is allowed only if the policy simulator says that they allow it. */
export class Iam {
  /** By ARN. `policies` are inline ones, by name. */
  readonly roles = new Map<string, { trust?; boundary?: string; policies: Map<string, ReturnType<typeof policy>> }>();
  /** Permissions boundaries, by ARN. */
  readonly managedPolicies = new Map<string, object>();
  /** By the resource's ARN. */
  readonly resourcePolicies = new Map<string, object>();
  /** Every check that has passed. */
  readonly passed: Check[] = [];
  private readonly keys = new Map([['AKIDEXAMPLE', ADMIN]]);

  constructor() {
    this.createRole('Admin');
    this.putRolePolicy('Admin', 'all', policy({ Effect: 'Allow', Action: '*', Resource: '*' }));
  }

  createRole(name: string, { trust, boundary, account = PLACE.account }: RoleOptions = {}): string {
    const arn = `arn:aws:iam::${account}:role/${name}`;
    if (this.roles.has(arn)) conflict(`The role ${name} already exists`);
    this.roles.set(arn, { trust, boundary, policies: new Map() });
    return arn;
  }

  role(nameOrArn: string) {
    const arn = nameOrArn.startsWith('arn:') ? nameOrArn : `arn:aws:iam::${PLACE.account}:role/${nameOrArn}`;
    return this.roles.get(arn) ?? refuse(404, 'NoSuchEntity', `The role ${nameOrArn} cannot be found`);
  }

  putRolePolicy(role: string, name: string, document): void {
    if (!/^[\w+=,.@-]{1,128}$/.test(name)) invalid(`${name} is not a legal policy name`);
    if ([document.Statement].flat().some(({ Resource }) => [Resource].flat().some((arn) => !/^(\*$|arn:)/.test(arn)))) {
      refuse(400, 'MalformedPolicyDocument', `A resource in ${name} is not an ARN`);
    }
    this.role(role).policies.set(name, document);
  }

  credentials(principal: string) {
    const accessKeyId = `ASIA${suffix().toUpperCase()}`;
    this.keys.set(accessKeyId, principal);
    return { accessKeyId, secretAccessKey: 'dummy' };
  }

  principalOf(accessKeyId: string): string | undefined {
    return this.keys.get(accessKeyId);
  }

  /** Throws unless the role trusts `service`, acting for `sourceArn`. */
  async assume(role: string, service: string, sourceArn: string): Promise<void> {
    const context = { 'aws:SourceAccount': PLACE.account, 'aws:SourceArn': sourceArn };
    const check = { principal: service, action: 'sts:AssumeRole', resource: role, context };
    if (!(await simulate(check, { resourcePolicy: this.role(role).trust })))
      invalid(`${service} cannot assume ${role}`);
  }

  async allows(check: Check): Promise<boolean> {
    const { policies, boundary } = this.role(check.principal);
    return simulate(check, {
      identityPolicies: [...policies].map(([name, policy]) => ({ name, policy })),
      permissionBoundaryPolicies: boundary && [{ name: boundary, policy: this.managedPolicies.get(boundary) }],
      resourcePolicy: this.resourcePolicies.get(check.resource),
    });
  }

  async authorize(principal: string | undefined, action: string, resource: string, context?: Check['context']) {
    if (!principal) refuse(403, 'AccessDeniedException', 'Missing Authentication Token');
    const check = { principal, action, resource, context };
    if (!(await this.allows(check))) {
      refuse(
        403,
        'AccessDeniedException',
        `User: ${principal} is not authorized to perform: ${action} on resource: ${resource}`,
      );
    }
    this.passed.push(check);
  }
}

async function simulate({ principal, action, resource, context }: Check, policies: object): Promise<boolean> {
  const request = {
    principal,
    action,
    resource: { resource, accountId: resource.split(':')[4] || PLACE.account },
    contextVariables: {
      'aws:RequestedRegion': PLACE.region,
      ...(principal.startsWith('arn:') && { 'aws:PrincipalArn': principal }),
      ...context,
    },
  };
  const none = { identityPolicies: [], serviceControlPolicies: [], resourceControlPolicies: [] };
  const result = await runSimulation({ request, ...none, ...policies }, {});
  if (result.resultType === 'error')
    throw new Error(`Cannot simulate ${action} on ${resource}: ${JSON.stringify(result.errors)}`);
  return result.overallResult === 'Allowed';
}
