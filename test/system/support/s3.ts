import { createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { listen } from '../../support/listen.js';

/** S3's `GetObject`, for the file assets of cloud assemblies. Every bucket holds the same objects. */
export async function startAssetBucket({
  allows = (_bucket: string, _key: string): boolean | Promise<boolean> => true,
} = {}) {
  /** The file or folder behind each key. */
  const objects = new Map<string, string>();
  const server = await listen(async (request, response) => {
    const [, bucket, ...parts] = new URL(request.url ?? '', 'http://s3').pathname.split('/');
    const key = parts.join('/');
    const refuse = (status: number, code: string) =>
      response.writeHead(status).end(`<Error><Code>${code}</Code><Message>${code}</Message></Error>`);
    if (!(await allows(bucket, key))) return refuse(403, 'AccessDenied');
    const file = objects.get(key);
    if (!file) return refuse(404, 'NoSuchKey');
    createReadStream(file).pipe(response.writeHead(200, { 'content-length': statSync(file).size }));
  });
  return {
    objects,
    env: { AWS_ENDPOINT_URL_S3: server.url },
    stop: server.stop,
    /** Does what `cdk deploy` does first. */
    publish(assemblyDir: string) {
      for (const name of readdirSync(assemblyDir).filter((file) => file.endsWith('.assets.json'))) {
        const { files } = JSON.parse(readFileSync(join(assemblyDir, name), 'utf8'));
        for (const { source, destinations } of Object.values<{ source: { path: string }; destinations: object }>(
          files,
        )) {
          for (const { objectKey } of Object.values(destinations))
            objects.set(objectKey, join(assemblyDir, source.path));
        }
      }
    },
  };
}
