// The seller's own packages are installed as `uv sync` does it, editable: their code stays among the source.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { PYTHON_PATHS } from '../../../containers/shared/python.js';
import { digestOf } from '../../oci/digest.js';
import { readPyproject } from '../../product/python.js';
import { memoized, publish, withScratch } from '../../util/cache.js';
import { HireableError } from '../../util/errors.js';
import { hashOf } from '../../util/hash.js';
import { relativePosix } from '../../util/paths.js';
import { copyFiles, type FileMap, listFiles } from '../files.js';
import { assertPortable, install, installedFiles } from './install.js';
import { explain, type Interpreter, writeFile } from './tools.js';

export interface OwnPackages {
  readonly folders: readonly string[];
  /** For a package that takes its version from Git. */
  readonly version: string;
  readonly placeOf: (file: string) => string;
}

const BUILD_INPUT = /^(pyproject\.toml|setup\.(py|cfg)|(readme|licen[cs]e|copying|notice|version|requirements)\b.*)$/i;

/** What a package's build backend may read, although it need not ship. */
export function buildInputsOf(folders: readonly string[]): string[] {
  return folders.flatMap((dir) =>
    readdirSync(dir, { withFileTypes: true })
      .filter((entry) => !entry.isDirectory() && BUILD_INPUT.test(entry.name))
      .map(({ name }) => join(dir, name)),
  );
}

/**
 * Gives a folder with what the installation adds to the app. It builds from a copy of `shipped`, so that a backend can
 * neither pick files by a rule of its own nor write to the seller's folder.
 */
export function installOwnPackages(python: Interpreter, own: OwnPackages, shipped: FileMap, cwd: string) {
  const { folders, version, placeOf } = own;
  const inputs = buildInputsOf(folders);
  const files = new Map([...shipped, ...inputs.map((file) => [placeOf(file), file] as const)]);
  // Unless the metadata is computed, an edit to the code cannot change it.
  const isComputed = folders.map(readPyproject).some(({ project }) => project.dynamic || !project.name);
  const digests = (isComputed ? [...files.values()] : inputs).map((file) => digestOf(readFileSync(file)));
  const key = hashOf(['own packages', python.version, version, folders.map(placeOf), [...files.keys()], digests]);

  return memoized(key, () =>
    withScratch(async (scratch) => {
      const [stage, tree] = [join(scratch, 'stage'), join(scratch, 'tree')];
      const site = join(tree, PYTHON_PATHS.site);
      copyFiles(files, stage);
      const args = ['-C', 'editable_mode=compat', ...folders.flatMap((dir) => ['-e', join(stage, placeOf(dir))])];
      const env = {
        SETUPTOOLS_SCM_PRETEND_VERSION: version,
        PDM_BUILD_SCM_VERSION: version,
        UV_DYNAMIC_VERSIONING_BYPASS: version,
      };
      await install(python, site, [...args, '--no-sources'], { cwd, env }).catch(
        explain(
          'Your own package cannot be built from the files that ship. Name any that it lacks under image.include.',
        ),
      );
      assertPortable(site, /-any$/);
      for (const file of installedFiles(site).map((path) => join(site, path))) {
        const text = readFileSync(file, 'utf8');
        if (!text.includes(stage)) continue;
        if (!file.endsWith('.pth') || /^import/m.test(text)) throw notRelocatable(relativePosix(site, file));
        writeFile(file, text.replaceAll(stage, '..').replaceAll(sep, posix.sep));
      }
      // Such as the `_version.py` of setuptools-scm.
      const generated = listFiles(stage, ({ path }) => files.has(path) || path.endsWith('/build/')).files.filter(
        (path) => path.endsWith('.py'),
      );
      copyFiles(new Map(generated.map((path) => [path, join(stage, path)])), tree);
      const value = publish(tree, 'trees', key);
      return { value, paths: [], outputs: [value] };
    }),
  );
}

function notRelocatable(name: string): HireableError {
  return new HireableError(
    `Your package's build backend wrote a path of this machine into ${name}. ` +
      'Set it to make editable installs with a plain .pth file, or use a dockerfile source.',
  );
}
