import { folder } from '../../support/project.js';
import { invokeCustomResource } from '../support/lambda.js';
import { startAssetBucket } from '../support/s3.js';
import type { RehearsalAccount } from './account.js';
import { notFound } from './http.js';
import { fail, PLACE, stackId } from './template.js';

/** Lambda, its assets, and the custom resources that call it. Each call runs the function's real code. */
export class Functions {
  private readonly all = new Map();
  private bucket?: Awaited<ReturnType<typeof startAssetBucket>>;
  /** The role of the function that runs. A deployment runs one at a time. */
  private role?: string;

  constructor(private readonly account: RehearsalAccount) {}

  async publish(assemblyDir: string): Promise<void> {
    this.bucket ??= await startAssetBucket({
      allows: (bucket, key) => this.may('s3:GetObject', `arn:aws:s3:::${bucket}/${key}`),
    });
    this.bucket.publish(assemblyDir);
  }

  /** Takes the properties of an `AWS::Lambda::Function`, and gives its ARN. */
  async put(name: string, properties): Promise<string> {
    const { Code, Role } = properties;
    const arn = `arn:aws:lambda:${PLACE.region}:${PLACE.account}:function:${name}`;
    await this.account.iam.assume(Role, 'lambda.amazonaws.com', arn);
    const dir = Code.ZipFile ? folder({ 'index.js': Code.ZipFile }) : this.bucket?.objects.get(Code.S3Key);
    this.all.set(arn, { ...properties, dir: dir ?? notFound(`The code of ${name}`) });
    return arn;
  }

  /** Whether the function that runs may do this. */
  may(action: string, resource: string): Promise<boolean> {
    return this.account.iam.authorize(this.role, action, resource).then(
      () => true,
      () => false,
    );
  }

  /** Sends a custom resource's event, and gives the reply if it is a success. */
  async request(RequestType: string, properties, { stack, id, type, existing }) {
    const { dir, Role, Timeout = 3, LoggingConfig } = this.all.get(properties.ServiceToken) ?? notFound('The function');
    const event = {
      RequestType,
      StackId: stackId(stack),
      LogicalResourceId: id,
      ResourceType: type,
      PhysicalResourceId: existing?.ref,
      ResourceProperties: stringified(properties),
      OldResourceProperties: RequestType === 'Update' ? stringified(existing.properties) : undefined,
    };
    if (LoggingConfig) await this.account.logs.openStream(Role, LoggingConfig.LogGroup, id);
    this.role = Role;
    const env = { ...this.account.envOf(Role), ...this.account.images.env, ...this.bucket?.env };
    const seconds = Math.min(Timeout, this.account.options.functionSeconds ?? 120);
    const reply = await invokeCustomResource(dir, event, env, seconds * 1000);
    return reply.Status === 'SUCCESS' && reply.PhysicalResourceId ? reply : fail(String(reply.Reason));
  }

  async close(): Promise<void> {
    await this.bucket?.stop();
  }
}

/** CloudFormation turns numbers and booleans into strings. */
function stringified(properties: object) {
  return JSON.parse(
    JSON.stringify(properties, (_, value) => (/number|boolean/.test(typeof value) ? String(value) : value)),
  );
}
