import { Option } from 'commander';
import { PROTOCOLS } from '../../../containers/shared/protocols.js';
import { readBase } from '../../build/base.js';
import { describeContents } from '../../build/contents.js';
import { buildApp } from '../../build/index.js';
import { productImage } from '../../build/product-image.js';
import { requireArm64 } from '../../oci/compose.js';
import type { Image, OnProgress } from '../../oci/image.js';
import { writeImage } from '../../oci/location.js';
import { DOCKER_HUB, formatReference, parseReference, type Reference } from '../../oci/reference.js';
import { loadProduct } from '../../product/load.js';
import { type Product, servedProtocol } from '../../product/product.js';
import { traitsOf } from '../../product/source-kinds.js';
import { UsageError } from '../../util/errors.js';
import { printProgress, printResult, type Subcommand } from '../print.js';
import { formatSize, withProgress } from '../progress.js';

export default function (command: Subcommand) {
  command
    .argument('[folder]', "the product's folder", '.')
    .option('--to <image>', 'write the whole image to REGISTRY/REPO:TAG, oci:DIR or docker-archive:FILE')
    .option('--base <image>', 'use this base image instead of image.base, in the same forms as --to')
    .addOption(new Option('--protocol <name>', 'the server that the image starts by default').choices(PROTOCOLS))
    .action(async (location, options) => {
      const product = loadProduct(location);
      const { to, protocol } = options;
      if (to === undefined && (options.base ?? protocol)) throw new UsageError('--base and --protocol need --to.');
      if (protocol) servedProtocol(product, protocol);
      const target = to === undefined ? undefined : parseTarget(product, to);
      const { result, written } = await withProgress(async (onProgress) => {
        const wantsBase = target && !traitsOf(product).bringsImage;
        // After a failed build, a slow registry must not keep the command running.
        const ended = new AbortController();
        const [app, base] = await Promise.all([
          buildApp(product),
          wantsBase && sendBase(readBase(product, options.base), target, onProgress, ended.signal),
        ]).finally(() => ended.abort());
        if (!app)
          throw new UsageError(
            `The ${product.source.kind} source has no layers to build. \`cdk deploy\` uses its image as it is.`,
          );
        if (!target || !base) return { app };
        const image = await productImage(product, app, base, { protocol });
        const digest = await writeImage(image, target, { onProgress, sent: base.layers });
        const size = image.layers.reduce((sum, layer) => sum + layer.size, 0);
        return { app, whole: { image: formatReference(target), digest, size } };
      });

      const { app, whole } = result;
      for (const warning of app.warnings) printProgress(warning);
      const layers = app.layers.map(({ name, digest, size, file }) => ({ name, digest, size, file }));
      printResult(
        options,
        { ...(whole && { ...whole, written }), layers, ...app.contents, warnings: app.warnings },
        () =>
          [
            ...layers.map(({ name, digest, size }) => `${name.padEnd(12)} ${formatSize(size).padStart(9)}  ${digest}`),
            ...describeContents(app.contents),
            ...(whole
              ? [`Wrote ${whole.image} (${formatSize(whole.size)}, of which ${formatSize(written)} new)`, whole.digest]
              : []),
          ].join('\n'),
      );
    });
}

/** A registry gets the base's layers while the app is being built. */
async function sendBase(reading: Promise<Image>, to: Reference, onProgress: OnProgress, signal: AbortSignal) {
  const base = await reading;
  requireArm64(base.config);
  if (to.kind === 'registry') await (await import('../../oci/remote.js')).pushLayers(base, to, { onProgress, signal });
  return base;
}

function parseTarget({ name, version }: Product, text: string): Reference {
  const target = parseReference(text);
  if (target.kind !== 'registry') {
    const repository = name.toLowerCase();
    return { ...target, tag: target.tag ?? (target.kind === 'oci' ? 'latest' : `${repository}:${version}`) };
  }
  // `--to out` is far more often a forgotten `oci:` than a wish to publish.
  if (target.host === DOCKER_HUB && !text.includes(DOCKER_HUB)) {
    throw new UsageError(
      `--to ${text} names no registry. Write oci:${text} for a folder, or docker.io/${text} for Docker Hub.`,
    );
  }
  if (target.digest) throw new UsageError('--to takes a tag, not a digest. The digest is computed from the image.');
  return { ...target, tag: target.tag ?? version };
}
