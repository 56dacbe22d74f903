import { lockedDigest } from '../product/lock.js';
import type { Product } from '../product/product.js';
import { parseReference, type Reference } from './reference.js';

/** The image that a product starts from, by digest if it is locked: its base, or its `image` source. */
export function baseOf(product: Product): Reference {
  const { source, image, dir } = product;
  const reference = parseReference(source.kind === 'image' ? source.uri : image.base, dir);
  return { ...reference, digest: lockedDigest(product) ?? reference.digest };
}
