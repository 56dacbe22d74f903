import { HireableError } from '../util/errors.js';
import { digestOf } from './digest.js';
import { type Blob, bytesBlob, type Image, type ImageConfig, type LayerFile, MEDIA_TYPES } from './image.js';
import { APP_DIR, APP_UID, type ImageSettings } from './settings.js';

type AppLayer = Blob & Pick<LayerFile, 'name' | 'diffId'>;

type Base = Pick<Image, 'config' | 'layers'>;

/** The base with an app's layers on top, set to start the app. It holds no time, so equal inputs give equal digests. */
export function composeImage(base: Base, layers: readonly AppLayer[], settings: ImageSettings): Image {
  const { architecture, os, config: inherited, rootfs, history } = base.config;
  requireArm64(base.config);
  // Distroless images start Node by its full path and leave it out of PATH.
  const node = inherited?.Entrypoint?.find((word) => word.endsWith('/node')) ?? 'node';
  // The order of these keys is part of the digest.
  const config = {
    User: `${APP_UID}:${APP_UID}`,
    Env: inherited?.Env,
    Entrypoint: [...(settings.starter ?? []), node, APP_DIR],
    WorkingDir: APP_DIR,
    ExposedPorts: {},
    Labels: inherited?.Labels,
  };
  const start = { architecture, os, config, rootfs: { type: 'layers', diff_ids: rootfs.diff_ids }, history };
  return extendImage({ config: start, layers: base.layers }, layers, settings);
}

/** The image with more layers, variables and labels, and with these ports in place of its own. */
export function extendImage(base: Base, layers: readonly AppLayer[], { env, ports, labels }: ImageSettings): Image {
  const { config, rootfs, history } = base.config;
  const keptEnv = (config?.Env ?? []).filter((entry) => !Object.hasOwn(env, entry.replace(/=.*/s, '')));
  const extended: ImageConfig = {
    ...base.config,
    config: {
      ...config,
      Env: [...keptEnv, ...Object.entries(env).map(([name, value]) => `${name}=${value}`)],
      ExposedPorts: Object.fromEntries(ports.map((port) => [`${port}/tcp`, {}])),
      Labels: { ...config?.Labels, ...labels },
    },
    rootfs: { ...rootfs, diff_ids: [...rootfs.diff_ids, ...layers.map((layer) => layer.diffId)] },
    history: history && [...history, ...layers.map((layer) => ({ created_by: `hireable: ${layer.name}` }))],
  };
  return assembleImage(extended, [...base.layers, ...layers]);
}

/** One image with the files of both. Where they have the same, those of `base` count. Layers that both start with come once. */
export function stackImages(node: Base, base: Base): Image {
  requireArm64(node.config);
  const [lower, upper] = [node.config.rootfs.diff_ids, base.config.rootfs.diff_ids];
  const shared = [...upper, 'end'].findIndex((id, index) => id !== lower[index]);
  const config = { ...base.config.config, Entrypoint: node.config.config?.Entrypoint };
  const rootfs = { type: 'layers', diff_ids: [...lower, ...upper.slice(shared)] };
  return assembleImage({ ...base.config, config, rootfs, history: undefined }, [
    ...node.layers,
    ...base.layers.slice(shared),
  ]);
}

export function requireArm64({ os, architecture }: ImageConfig): void {
  if (os === 'linux' && architecture === 'arm64') return;
  throw new HireableError(`The image is for ${os}/${architecture}, and AgentCore runs only linux/arm64.`);
}

/** The same image, alone and in the shape that `assembleImage` gives. It leaves any index and attestation behind. */
export function plainImage(image: Image): Image {
  return assembleImage(image.config, image.layers, image.configBlob);
}

/** One Docker v2 manifest with gzipped layers: the shape that is known to pass Marketplace's review. */
export function assembleImage(
  config: ImageConfig,
  layers: readonly Blob[],
  configBlob = bytesBlob(MEDIA_TYPES.config, Buffer.from(JSON.stringify(config))),
  types: Record<'manifest' | 'config' | 'layer', string> = MEDIA_TYPES,
): Image {
  const other = layers.find(({ mediaType }) => mediaType !== MEDIA_TYPES.layer && mediaType !== MEDIA_TYPES.ociLayer);
  if (other) {
    throw new HireableError(
      `The layer ${other.digest} is ${other.mediaType}, and only gzip is supported. ` +
        'Copy the image with `skopeo copy --dest-compress-format gzip`, and use the copy.',
    );
  }
  const manifest = Buffer.from(
    JSON.stringify({
      schemaVersion: 2,
      mediaType: types.manifest,
      config: { mediaType: types.config, size: configBlob.size, digest: configBlob.digest },
      layers: layers.map(({ size, digest }) => ({ mediaType: types.layer, size, digest })),
    }),
  );
  return { digest: digestOf(manifest), mediaType: types.manifest, manifest, config, configBlob, layers };
}

/** The same blobs under OCI's media types, the only ones that every tool accepts in a layout. */
export function ociImage({ config, layers, configBlob }: Image): Image {
  const types = { manifest: MEDIA_TYPES.ociManifest, config: MEDIA_TYPES.ociConfig, layer: MEDIA_TYPES.ociLayer };
  return assembleImage(config, layers, configBlob, types);
}
