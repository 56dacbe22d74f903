import { HireableError } from '../util/errors.js';
import type { Reply } from '../util/http.js';
import { withRetries } from '../util/retry.js';
import type { Credentials } from './credentials.js';
import { digestOf } from './digest.js';
import { type Blob, checkedBlob, forEachBlob, type Image, MEDIA_TYPES, type OnProgress, reporting } from './image.js';
import { resolveImage } from './manifest.js';
import { formatReference, type RegistryReference } from './reference.js';
import { Repository } from './registry.js';

export interface TransferOptions {
  /** @default Docker's for that host; for ECR, a login with the AWS credentials */
  readonly credentials?: Credentials;
  readonly onProgress?: OnProgress;
  /** What `pushLayers` has just put in the registry, which is not asked about it again. */
  readonly sent?: readonly Blob[];
}

const GET_MANIFEST = {
  method: 'GET',
  headers: { accept: [MEDIA_TYPES.manifest, MEDIA_TYPES.index, MEDIA_TYPES.ociManifest, MEDIA_TYPES.ociIndex].join() },
} as const;

export async function pullImage(reference: RegistryReference, { credentials }: TransferOptions = {}): Promise<Image> {
  const repository = new Repository(reference, 'pull', credentials);
  const name = formatReference(reference);
  async function manifest({ digest, tag = 'latest' }: { digest?: string; tag?: string }) {
    const { bytes } = await withRetries(() => repository.call(`manifests/${digest ?? tag}`, GET_MANIFEST));
    if (digest && digestOf(bytes) !== digest)
      throw new HireableError(`A manifest of ${name} does not match ${digest}.`);
    return bytes;
  }
  const download = async (digest: string) => (await repository.open(`blobs/${digest}`, { method: 'GET' })).body;
  return resolveImage(name, await manifest(reference), {
    manifest,
    blob: (entry) => checkedBlob(entry, () => withRetries(() => download(entry.digest))),
  });
}

/** The digest that a tag points to, or nothing if there is no such tag. */
export async function findDigest(
  reference: RegistryReference,
  { credentials }: TransferOptions = {},
): Promise<string | undefined> {
  const repository = new Repository(reference, 'pull', credentials);
  const path = `manifests/${reference.tag ?? 'latest'}`;
  const { status, bytes } = await withRetries(() => repository.call(path, GET_MANIFEST, 404));
  return status === 404 ? undefined : digestOf(bytes);
}

/** Uploads the blobs that are missing and then the manifest, so that a push that is cut off leaves no tag. */
export async function pushImage(
  image: Image,
  reference: RegistryReference,
  options: TransferOptions = {},
): Promise<void> {
  const repository = new Repository(reference, 'pull,push', options.credentials);
  const layers = image.layers.filter(({ digest }) => !options.sent?.some((blob) => blob.digest === digest));
  await forEachBlob({ ...image, layers }, (blob) => withRetries(() => upload(repository, blob, options.onProgress)));
  const put = { method: 'PUT', headers: { 'content-type': image.mediaType }, body: image.manifest } as const;
  await withRetries(() => repository.call(`manifests/${reference.tag ?? image.digest}`, put));
}

/** Uploads an image's layers and nothing else, so that a later push of an image on top of it finds them there. */
export async function pushLayers(
  { layers }: Image,
  reference: RegistryReference,
  { credentials, onProgress, signal }: TransferOptions & { readonly signal?: AbortSignal } = {},
): Promise<void> {
  const repository = new Repository(reference, 'pull,push', credentials, signal);
  await forEachBlob({ layers }, (blob) => withRetries(() => upload(repository, blob, onProgress), signal));
}

/** One PATCH holds the whole blob, since ECR drops the bytes of any that follow. */
async function upload(repository: Repository, blob: Blob, onProgress?: OnProgress): Promise<void> {
  if ((await repository.call(`blobs/${blob.digest}`, { method: 'HEAD' }, 404)).status !== 404) return;
  const started = await repository.call('blobs/uploads/', { method: 'POST' });
  const sent = await repository.call(nextStep(started), {
    method: 'PATCH',
    headers: { 'content-type': 'application/octet-stream', 'content-length': String(blob.size) },
    body: () => reporting(blob, onProgress),
  });
  const commit = nextStep(sent);
  commit.search += `${commit.search && '&'}digest=${encodeURIComponent(blob.digest)}`;
  await repository.call(commit, { method: 'PUT', headers: { 'content-type': 'application/octet-stream' } });
}

function nextStep(reply: Reply): URL {
  const location = reply.header('location');
  if (!location) throw new HireableError(`${reply.url.host} accepted an upload, but sent no Location header.`);
  return new URL(location, reply.url);
}
