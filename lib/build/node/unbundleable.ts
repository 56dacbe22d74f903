import { existsSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, resolve } from 'node:path';
import type { Plugin } from 'esbuild';
import { builtFile, isWithin, relativePosix } from '../../util/paths.js';
import { disputedIn, resolveLikeNode } from './like-node.js';
import { type Dependency, findPackage, installedFolderOf, splitSpecifier } from './packages.js';
import { type HiddenLoads, obstacleIn } from './tracer/index.js';

export const EXTERNAL = 'image.external names it';

/** These read their own folder only to report versions, and AWS supports bundling them. They are large, too. */
const KNOWN_TO_BUNDLE = /[\\/]node_modules[\\/]@(aws-sdk|smithy)[\\/][^\\/]+$/;

/**
 * Leaves `installed` out of a bundle, and notes in `found` each further package that would break in it: why, by folder.
 * Modules that would work with their loads spelled out go into `hiding`, and imports that need Node's rules into
 * `disputed`. If either grows, the build is to be made again.
 */
export function shipAsInstalled(
  installed: readonly Dependency[],
  named: readonly string[],
  found: Map<string, string>,
  hiding: Map<string, HiddenLoads>,
  disputed: Set<string>,
): Plugin {
  return {
    name: 'as installed',
    setup(build) {
      if (installed.length > 0) {
        build.onResolve({ filter: /^[^./]/ }, ({ path, resolveDir }) => {
          const [name, subpath] = splitSpecifier(path);
          const dir = !isBuiltin(path) && findPackage(name, resolveDir)?.dir;
          const dependency = installed.find((each) => each.package.dir === dir);
          return dependency && { path: dependency.name + subpath, external: true };
        });
      }
      resolveLikeNode(build, disputed);
      build.onEnd(async (result) => {
        const { errors, metafile } = result;
        const { absWorkingDir = '', format } = build.initialOptions;
        const absolute = (path: string) => resolve(absWorkingDir, path);
        const known = disputed.size;
        for (const name of disputedIn(absWorkingDir, result)) disputed.add(name);
        // A first try as CommonJS fails for reasons that do not apply to ESM.
        const failed = format === 'esm' && disputed.size === known ? errors : [];
        const note = (file: string, why: string | undefined) => {
          const dir = installedFolderOf(file);
          if (dir && why && !found.has(dir)) found.set(dir, `its ${relativePosix(dir, file)} ${why}`);
        };
        for (const { location, text } of failed)
          if (location) note(absolute(location.file), `cannot be bundled (${text})`);

        const inputs = Object.values(metafile?.outputs ?? {}).flatMap((output) => Object.entries(output.inputs));
        for (const [path, { bytesInOutput }] of inputs) {
          const dir = installedFolderOf(absolute(path));
          if (!dir || bytesInOutput === 0 || found.has(dir) || isWithin(dir, builtFile(''))) continue;
          if (named.some((name) => dir.endsWith(join('node_modules', name)))) found.set(dir, EXTERNAL);
          else if (!KNOWN_TO_BUNDLE.test(dir)) {
            const obstacle = await obstacleIn(absolute(path));
            if (typeof obstacle === 'object') hiding.set(absolute(path), obstacle);
            else note(absolute(path), obstacle);
          }
        }
        const files = inputs.map(([path]) => absolute(path));
        for (const [file, { tables }] of hiding) {
          const names = (other: string) => other !== file && existsSync(other) && holdsAny(other, tables);
          if (tables.length > 0 && files.some(names)) note(file, 'loads modules from a table that others may change');
        }
      });
    },
  };
}

function holdsAny(file: string, words: readonly string[]): boolean {
  const code = readFileSync(file);
  return words.some((word) => code.includes(word));
}
