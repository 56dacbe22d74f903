import { realpathSync } from 'node:fs';
import type { Product } from '../../product/product.js';
import { packPackages } from './install.js';
import { resolveWith } from './resolve.js';
import { findInterpreter } from './tools.js';

/** The newest versions that the project allows, for the lock. Nothing, where uv.lock holds them. */
export async function pinPackages(product: Product): Promise<string[] | undefined> {
  const { python, source } = product;
  if (!python || !('entry' in source)) return undefined;
  const resolution = await resolveWith([], product, python, source.entry);
  // Only an installation shows whether each one runs on arm64, and the next build uses it.
  if (resolution.packages.length > 0)
    await packPackages(await findInterpreter(python.version), resolution, realpathSync(python.dir));
  return resolution.pins?.length ? [...resolution.pins] : undefined;
}
