// The official images have no bytecode for the standard library, and a user who is not root cannot write it.
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { unpackTar } from 'modern-tar/fs';
import { plainImage, requireArm64 } from '../../oci/compose.js';
import type { Image, LayerFile } from '../../oci/image.js';
import { packLayer } from '../../oci/layer.js';
import { NODE_FOR_PYTHON } from '../../product/schema.js';
import { memoized, withScratch } from '../../util/cache.js';
import { UsageError } from '../../util/errors.js';
import { hashOf } from '../../util/hash.js';
import { filesBelow } from '../files.js';
import { compileBytecode } from './bytecode.js';
import { findInterpreter } from './tools.js';

/** A layer with the bytecode of the library in `base`. Throws if the base could not start the app. */
export async function packStdlib(base: Image, version: string, hasNodeBeneath: boolean): Promise<LayerFile> {
  requireArm64(base.config);
  const python = await findInterpreter(version);
  const library = new RegExp(`/lib(64)?/python${version}/(?!(site-packages|test)/).*\\.py$`);
  return memoized(hashOf(['stdlib', python, base.config.rootfs.diff_ids, hasNodeBeneath]), () =>
    withScratch(async (dir) => {
      const programs = new Set<string>();
      const filter = ({ name, type }: { name: string; type?: string }) => {
        if (/(^|\/)bin$/.test(posix.dirname(name))) programs.add(posix.basename(name));
        return type === 'file' && library.test(`/${name}`);
      };
      for (const blob of plainImage(base).layers)
        await pipeline(blob.open(), createGunzip(), unpackTar(dir, { filter }));
      if (!programs.has(`python${version}`)) {
        throw new UsageError(
          `The project runs on Python ${version}, but the base image has no python${version}. ` +
            "Use another base, or name the base's version in .python-version.",
        );
      }
      if (!hasNodeBeneath && !programs.has('node')) {
        throw new UsageError(
          `The base image has no Node, which reads secrets and runs the bridges. Name it as image.base, and set image.node to ${NODE_FOR_PYTHON}.`,
        );
      }
      const compiled = await compileBytecode(python, dir, [...filesBelow(dir).keys()], '');
      const value = await packLayer('bytecode', new Map(compiled.map((path) => [path, join(dir, path)])), '/');
      return { value, paths: [], outputs: [value.file] };
    }),
  );
}
