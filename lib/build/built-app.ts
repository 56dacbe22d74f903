// Kept apart from the builder, so that recognising an unchanged product loads no bundler.

import type { LayerFile } from '../oci/image.js';
import { readLock } from '../product/lock.js';
import { manifestOf, type Product, upstreamOf } from '../product/product.js';
import { recall } from '../util/cache.js';
import { hashOf } from '../util/hash.js';
import type { Contents } from './contents.js';
import { policyFilesToWithhold } from './files.js';
import { includedFiles } from './include.js';

export interface ShippedPackage {
  /** Where it is published, as a package URL says it. */
  readonly ecosystem: 'npm' | 'pypi';
  readonly name: string;
  readonly version: string;
  readonly license?: string;
  readonly shipped: 'bundled' | 'installed';
}

/** What a product adds to its base image. Its paths are in the cache. */
export interface BuiltApp {
  /** Names the content of the layers. It is the same on every machine. */
  readonly hash: string;
  /** The image's /app, with this host's native addons: `node DIR` starts it. Copy it with links followed. */
  readonly dir: string;
  /** `dir`, and the folders in the cache that it links to. */
  readonly folders: readonly string[];
  /** What changes least comes first. */
  readonly layers: readonly LayerFile[];
  /** The files that it was made from, apart from packages that ship as installed. */
  readonly inputs: readonly string[];
  readonly packages: readonly ShippedPackage[];
  /** What the seller put in, as opposed to this toolkit: files of their own, and packages as `NAME@VERSION`. */
  readonly seller: { readonly files: readonly string[]; readonly packages: readonly string[] };
  /** What stack frames call the seller's code, where it is compiled. Each has a source map by that name. */
  readonly builds: readonly string[];
  readonly contents: Contents;
  /** What was left out, and why. */
  readonly warnings: readonly string[];
}

/** The last build, if nothing that went into it has changed since. */
export function cachedApp(product: Product): BuiltApp | undefined {
  return recall(appKey(product));
}

export function appKey(product: Product): string {
  const { dir, source, image, listing } = product;
  const card = upstreamOf(product) && readLock(product).card;
  const baked = [manifestOf(product), card, listing.pricing?.model];
  return hashOf([
    'app',
    process.arch,
    dir,
    source,
    baked,
    image.external,
    image.include,
    image.notSecret,
    includedFiles(product),
    product.infrastructure,
    policyFilesToWithhold(product),
    product.isDebugged,
    product.python && [product.python, readLock(product).python],
  ]);
}
