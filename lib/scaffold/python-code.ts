import { posix } from 'node:path';
import { scriptsIn } from '../product/python.js';

export const PYTHON = /\.py$/;

const NO_CODE = /("""|''').*?\1|(["'])(?:\\.|[^\\\n])*?\2|#[^\n]*|\\\r?\n/gs;
const IMPORT = /(?:^|[;:])[^\S\n]*(?:from\b *(\.*)([\w.]*) +)?import\b *(\([^)]*|[^;\n]*)/gm;
/** As in `uvicorn.run("app.api:app")`. */
const OBJECT_NAME = /["']([\w.]+):\w+["']/g;

/** Reads how a folder's Python `files` hang together, as text. */
export function readPythonCode(dir: string, files: readonly string[], read: (path: string) => string) {
  const all = new Set(files);
  const packages = files.filter((path) => path.endsWith('/__init__.py')).map((path) => posix.dirname(path));
  const homes = packages.map((path) => posix.dirname(path)).filter((folder) => !packages.includes(folder));
  const projectRoots = [...new Set(['.', 'src', ...homes])];
  const moduleAt = (name: string, roots: readonly string[]) =>
    roots
      .map((root) => posix.join(root, ...name.split('.')))
      .flatMap((stem) => [posix.join(stem, '__init__.py'), `${stem}.py`])
      .find((path) => all.has(path));
  /** To import `a.b` runs `a` too. */
  const modulesRunBy = (name: string, roots: readonly string[]) =>
    name.split('.').flatMap((_, index, parts) => moduleAt(parts.slice(0, index + 1).join('.'), roots) ?? []);

  return {
    /** The file that each command of `pyproject.toml` starts in. */
    scripts: new Map(
      scriptsIn(dir).flatMap(([name, target]) => {
        const file = moduleAt(target.replace(/\s*:.*/, ''), projectRoots);
        return file ? [[name, file] as const] : [];
      }),
    ),
    importsOf(path: string): string[] {
      const text = read(path);
      // Of several projects in one folder, its own comes first.
      const roots = [posix.dirname(path), ...homes.filter((home) => path.startsWith(`${home}/`)), ...projectRoots];
      const imported = [...text.replace(NO_CODE, ' ').matchAll(IMPORT)].flatMap(([, dots, from, list = '']) => {
        const names = list.replace(/\bas\s+\w+/g, '').match(/[\w.*]+/g) ?? [];
        const within = dots ? [posix.join(path, '../'.repeat(dots.length))] : roots;
        return names.flatMap((name) => modulesRunBy(from === undefined ? name : `${from}.${name}`, within));
      });
      return [...imported, ...[...text.matchAll(OBJECT_NAME)].flatMap(([, name = '']) => modulesRunBy(name, roots))];
    },
  };
}
