import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import type { Product } from '../product/product.js';
import { digestOf, hashOf } from './digest.js';

/** Changes when a `dockerfile` or `image` source does. Other sources have the hash of their app for this. */
export function sourceFingerprint({ source, protocols }: Product): string {
  if (source.kind !== 'dockerfile') return hashOf([protocols, source]);
  const context = dirname(source.file);
  const files = globSync('**', { cwd: context, ignore: ['hireable.*', '*.out', '**/node_modules'] }).sort();
  return hashOf([
    protocols,
    source.buildArgs,
    files.map((file) => [file, digestOf(readFileSync(join(context, file)))]),
  ]);
}
