import { randomUUID } from 'node:crypto';
import { type IncomingMessage, request, type ServerResponse } from 'node:http';
import { listen } from '../../support/listen.js';
import { startRegistry } from './registry.js';

export interface EcrOptions {
  /** Asked before each call with its IAM action and repository, as ECR asks IAM. */
  allows?: (action: string, repository?: string) => boolean | Promise<boolean>;
}

const REGISTRY_ACTIONS: Record<string, string> = {
  'HEAD blobs': 'BatchCheckLayerAvailability',
  'GET blobs': 'GetDownloadUrlForLayer',
  'POST blobs': 'InitiateLayerUpload',
  'PATCH blobs': 'UploadLayerPart',
  'PUT blobs': 'CompleteLayerUpload',
  'HEAD manifests': 'BatchGetImage',
  'GET manifests': 'BatchGetImage',
  'PUT manifests': 'PutImage',
};

/**
 * ECR's login and `DescribeImages`, and its registry: a real one behind ECR's password and immutable tags.
 * Every repository exists. `registry.host` reaches the same images with no password.
 */
export async function startEcr({ allows = () => true }: EcrOptions = {}) {
  const registry = await startRegistry();
  const password = randomUUID();
  const token = Buffer.from(`AWS:${password}`).toString('base64');
  const traffic = {
    /** Bytes of blobs received. */
    uploaded: 0,
    /** Uploads are cut off once `uploaded` passes this. */
    cutAt: Number.POSITIVE_INFINITY,
  };

  async function digestOf(repository: string, tag: string) {
    const accept = 'application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.manifest.v1+json';
    const response = await fetch(`http://${registry.host}/v2/${repository}/manifests/${tag}`, {
      method: 'HEAD',
      headers: { accept },
    });
    return response.headers.get('docker-content-digest');
  }

  async function api(action: string, input): Promise<[number, object]> {
    if (!(await allows(`ecr:${action}`, input.repositoryName)))
      return [400, { __type: 'AccessDeniedException', message: action }];
    if (action === 'GetAuthorizationToken')
      return [200, { authorizationData: [{ authorizationToken: token, proxyEndpoint: `https://${front.host}` }] }];
    if (action === 'DescribeRepositories') {
      const [repositoryName] = input.repositoryNames;
      return [200, { repositories: [{ repositoryName, repositoryUri: `${front.host}/${repositoryName}` }] }];
    }
    if (action !== 'DescribeImages') return [400, { __type: 'UnknownOperationException' }];
    const [{ imageTag }] = input.imageIds;
    const imageDigest = await digestOf(input.repositoryName, imageTag);
    if (!imageDigest) return [400, { __type: 'ImageNotFoundException', message: `No image ${imageTag}` }];
    return [200, { imageDetails: [{ repositoryName: input.repositoryName, imageTags: [imageTag], imageDigest }] }];
  }

  async function serve(incoming: IncomingMessage, outgoing: ServerResponse) {
    const { method, url = '', headers } = incoming;
    const answer = (status: number, body: object, extra = {}) =>
      outgoing.writeHead(status, extra).end(JSON.stringify(body));
    const refuse = (status: number, code: string, message: string, extra = {}) =>
      answer(status, { errors: [{ code, message }] }, extra);
    if (headers['x-amz-target']) {
      const input = JSON.parse(Buffer.concat(await incoming.toArray()).toString());
      return answer(...(await api(String(headers['x-amz-target']).split('.')[1], input)));
    }
    if (headers.authorization !== `Basic ${token}`) {
      return refuse(401, 'UNAUTHORIZED', 'Not Authorized', {
        'www-authenticate': `Basic realm="https://${front.host}/"`,
      });
    }
    const [, repository, kind, name] = /^\/v2\/(.+)\/(blobs|manifests)\/([^?]*)/.exec(url) ?? [];
    const action = `ecr:${REGISTRY_ACTIONS[`${method} ${kind}`]}`;
    if (kind && !(await allows(action, repository)))
      return refuse(403, 'DENIED', `not authorized to perform: ${action}`);
    if (action === 'ecr:PutImage' && !name.startsWith('sha256:') && (await digestOf(repository, name))) {
      return refuse(400, 'TAG_INVALID', `The image tag '${name}' already exists and cannot be overwritten.`);
    }
    const onward = request(`http://${registry.host}${url}`, { method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    onward.on('error', () => outgoing.destroy());
    incoming.on('error', () => onward.destroy()).pipe(onward);
    if (kind !== 'blobs') return;
    incoming.on('data', (chunk) => {
      traffic.uploaded += chunk.length;
      if (traffic.uploaded > traffic.cutAt) incoming.destroy(new Error('cut off'));
    });
  }

  const front = await listen((incoming, outgoing) => serve(incoming, outgoing).catch(() => outgoing.destroy()));
  return {
    host: front.host,
    password,
    registry,
    traffic,
    /** Points the AWS SDK here. */
    env: { AWS_ENDPOINT_URL_ECR: front.url },
    async stop() {
      await front.stop();
      await registry.stop();
    },
  };
}
