// `server` and `stdio` sources in Python, which ship as they are.
import { existsSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, posix } from 'node:path';
import { PYTHON_PATHS } from '../../../containers/shared/python.js';
import { APP_DIR } from '../../oci/settings.js';
import { manifestOf, type Product, startsWithPython } from '../../product/product.js';
import { type PythonProject, scriptsIn } from '../../product/python.js';
import { UsageError } from '../../util/errors.js';
import { foldersUpFrom, isWithin, relativePosix, sourceFile } from '../../util/paths.js';
import { suggest } from '../../util/text.js';
import { clone, copyFiles, filesBelow } from '../files.js';
import { notSecretFiles } from '../include.js';
import { bundleApp } from '../node/bundle.js';
import { type PackedSource, SOURCE_DIR } from '../source.js';
import { compileBytecode } from './bytecode.js';
import { commandsIn, packPackages } from './install.js';
import { traceFiles } from './own-files.js';
import { buildInputsOf, installOwnPackages } from './own-packages.js';
import { resolvePackages } from './resolve.js';
import { startPlan } from './start-plan.js';
import { findInterpreter } from './tools.js';

const ownModule = (name: string) => sourceFile(`containers/python/${name}`);
const SITE_MODULES = ['sitecustomize.py', 'hireable_listen.py', 'hireable_stdio.py'].map(ownModule);
const STARTER = ownModule(basename(PYTHON_PATHS.starter));

/** Lets a check see which programs the app starts. Python runs such a line of a .pth file. */
const WATCH_PROGRAMS = {
  [`${PYTHON_PATHS.site}/programs.pth`]:
    "import json, os; s = json.loads(os.getenv('HIREABLE_PROGRAMS', '0')); s and exec(open(s['python']).read(), {})\n",
};

export async function packPython(
  product: Product,
  project: PythonProject,
  entry: string,
  outDir: string,
): Promise<PackedSource> {
  const { version } = project;
  const home = realpathSync(project.dir);
  const python = await findInterpreter(version);
  const resolution = await resolvePackages(product, project, entry);
  const { folders } = resolution;
  const part = resolution.packages.length > 0 ? await packPackages(python, resolution, home) : undefined;
  const packagesDir = part && join(part.dir, PYTHON_PATHS.packages);

  const file = isAbsolute(entry) ? realpathSync(entry) : undefined;
  const target = file ? undefined : commandTarget(entry, [home, ...folders], packagesDir);
  const own = await traceFiles(python, { home, folders, file, module: target?.module });
  const all = [product.dir, ...folders, ...own.files];
  const root = foldersUpFrom(home).find((dir) => all.every((path) => isWithin(dir, path))) ?? home;
  const placeOf = (path: string) => posix.join(own.entry ? SOURCE_DIR : '.', relativePosix(root, path));

  const start = own.entry ? placeOf(own.entry) : installedPlace(target?.module ?? '', packagesDir ?? '');
  const run = target ? ['-c', target.code] : own.entry && moduleRun(own.entry);
  const program = { entry: start, cwd: own.entry ? placeOf(home) : '.', python: { version, ...(run && { run }) } };
  const { inputs } = await bundleApp(product, outDir, { program });
  return {
    inputs: [...inputs, ...own.imported],
    own: {
      ...own,
      warnings: [...own.warnings, ...warnOfIgnored(product, own.ignoredModules), ...resolution.warnings],
      watched: [
        ...own.watched,
        ...resolution.watched,
        ...buildInputsOf(folders),
        python.command,
        STARTER,
        ...SITE_MODULES,
      ],
    },
    placeOf,
    installed: [],
    part,
    host: { files: { [PYTHON_PATHS.interpreter]: python.command, ...WATCH_PROGRAMS }, folder: python.dir },
    async complete(shipped) {
      copyFiles(new Map(SITE_MODULES.map((file) => [posix.join(PYTHON_PATHS.site, basename(file)), file])), outDir);
      if (startsWithPython(product)) {
        clone(STARTER, join(outDir, PYTHON_PATHS.starter));
        const plan = startPlan(manifestOf(product), { ...program, args: product.source.args });
        writeFileSync(join(outDir, PYTHON_PATHS.plan), plan);
      }
      if (folders.length > 0) {
        const added = await installOwnPackages(python, { folders, version: product.version, placeOf }, shipped, home);
        copyFiles(filesBelow(added), outDir);
      }
      await compileBytecode(python, outDir, [...filesBelow(outDir).keys()], APP_DIR);
    },
  };
}

/** An ignored `config.py` is where many keep their keys, and the scan knows only some by their form. */
function warnOfIgnored(product: Product, modules: readonly string[]): string[] {
  const excused = notSecretFiles(product);
  const paths = modules
    .filter((file) => !excused.has(file))
    .map((file) => relativePosix(realpathSync(product.dir), file));
  if (paths.length === 0) return [];
  return [
    `Imported, and so in the image for every buyer to read, although Git ignores them: ${paths.join(', ')}. ` +
      'Move any secret to a variable with `secret: true`. If one holds none, list it under image.notSecret.',
  ];
}

/** The module of a command, and code that runs it as its script would. */
function commandTarget(name: string, folders: readonly string[], packagesDir: string | undefined) {
  const declared = folders.flatMap(scriptsIn);
  const commands = new Map([...(packagesDir ? commandsIn(packagesDir) : []), ...declared.reverse()]);
  const [, module, callable] = /^([\w.]+)\s*:\s*([\w.]+)/.exec(commands.get(name) ?? '') ?? [];
  if (!module) {
    throw new UsageError(
      `Neither the Python project in ${folders[0]} nor a package that it needs has a command "${name}", ` +
        `and npm has no such package installed there. ${commands.size > 0 ? suggest(name, [...commands.keys()]) : ''}`,
    );
  }
  const call = `sys.exit(__import__('${module}', fromlist=['__name__']).${callable}())`;
  return { module, code: `import sys; sys.argv[0] = ${JSON.stringify(name)}; ${IMPORT_FROM_CWD}\n${call}` };
}

/** A project that is not a package is found through its folder, after everything else. */
const IMPORT_FROM_CWD = "sys.path[:] = [*filter(None, sys.path), *map(__import__('os').path.abspath, ['.', 'src'])]";

function installedPlace(module: string, packagesDir: string): string {
  const [top = ''] = module.split('.');
  return posix.join(PYTHON_PATHS.packages, existsSync(join(packagesDir, top)) ? top : `${top}.py`);
}

/** A file with relative imports runs only as a module of its package. */
function moduleRun(file: string): string[] | undefined {
  if (!/^\s*from\s+\./m.test(readFileSync(file, 'utf8'))) return undefined;
  const above = foldersUpFrom(dirname(dirname(file))).find((dir) => !existsSync(join(dir, '__init__.py'))) ?? '';
  const name = relativePosix(above, file).slice(0, -'.py'.length).replaceAll('/', '.');
  const run = `runpy.run_module(${JSON.stringify(name)}, run_name='__main__', alter_sys=True)`;
  return ['-c', `import runpy, sys; ${IMPORT_FROM_CWD}\n${run}`];
}
