// This file loads no bundler, so that an unchanged product costs almost nothing.
import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { digestOf } from '../oci/digest.js';
import { readLock } from '../product/lock.js';
import { dockerfileOf, type Product } from '../product/product.js';
import { traitsOf } from '../product/source-kinds.js';
import { hashOf } from '../util/hash.js';
import { relativePosix } from '../util/paths.js';
import { type BuiltApp, cachedApp } from './built-app.js';
import { contentsIn, warningsAbout } from './contents.js';
import { buildContext } from './docker-context.js';
import { screenFiles } from './screen.js';
import { isPublished, isSettingsPath } from './secrets.js';

/**
 * What a product adds to its base image, from the cache if it is unchanged. Nothing, if its source
 * brings an image. Throws if a credential would enter the image, through a Dockerfile too.
 *
 * @param meanwhile runs beside the bundler, and not at all if there is nothing to build
 */
export async function buildApp(product: Product, meanwhile?: () => unknown): Promise<BuiltApp | undefined> {
  const pack = async () => (await import('./app.js')).packApp(product);
  if (!traitsOf(product).bringsImage) return cachedApp(product) ?? (await Promise.all([pack(), meanwhile?.()]))[0];
  const context = contextOf(product);
  if (context) await screenFiles(product, { files: [], imported: context.files });
  return undefined;
}

/** Which of the seller's files go into the image, and what to warn of. An image that exists already has nothing to say. */
export function contentsOf(
  product: Product,
  app: BuiltApp | undefined,
): Pick<BuiltApp, 'contents' | 'warnings'> | undefined {
  const context = app ? undefined : contextOf(product);
  if (!context) return app;
  const leftOut = context.secrets.map((path) => ({ path, reason: 'secret' as const }));
  const contents = contentsIn(realpathSync(product.dir), { files: context.files, leftOut, installed: [] });
  return { contents, warnings: warningsAbout(contents) };
}

/** The Dockerfile and its context, as absolute paths. What is in packages, and `.env` or `.git`, is left out as a matter of course. */
function contextOf(product: Product) {
  const file = dockerfileOf(product)?.file;
  if (!file) return undefined;
  const { files, secrets } = buildContext(file, product);
  const root = realpathSync(dirname(file));
  return {
    files: [basename(file), ...files].map((path) => join(root, path)),
    secrets: secrets.filter((path) => !isPublished(path) && !isSettingsPath(path)).map((path) => join(root, path)),
  };
}

/**
 * Changes when the seller changes the source, and not when this toolkit is upgraded. A record in `hireable.lock` is
 * current while this stays the same, so what goes into it is part of the lock's format.
 */
export function fingerprintOf(product: Product, app: BuiltApp | undefined): string {
  const { image, card } = readLock(product);
  return app ? hashOf([appSources(product, app), card]) : hashOf([hashOf(imageSources(product)), image?.digest]);
}

function appSources({ dir, name, description, version, protocols, source, env, peers }: Product, { seller }: BuiltApp) {
  const root = realpathSync(dir);
  const files = seller.files.map((file) => `${relativePosix(root, file)} ${digestOf(readFileSync(file))}`);
  const variables = Object.entries(env).map(([key, rule]) => [
    key,
    rule.required,
    rule.secret,
    rule.default,
    rule.value,
  ]);
  const start = 'entry' in source ? { ...source, entry: relativePosix(dir, resolve(dir, source.entry)) } : source;
  return [name, description, version, protocols, start, variables, peers, files.sort(), seller.packages.toSorted()];
}

function imageSources(product: Product) {
  const dockerfile = dockerfileOf(product);
  if (!dockerfile) return [product.protocols, product.source];
  const { file, buildArgs } = dockerfile;
  const paths = new Set([basename(file), ...buildContext(file, product).reachable]);
  return [
    product.protocols,
    buildArgs,
    [...paths].map((path) => [path, digestOf(readFileSync(join(dirname(file), path)))]),
  ];
}
