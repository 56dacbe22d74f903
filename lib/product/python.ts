// What a Python source's project says about itself. It is read with the product file, so it runs no tool.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join } from 'node:path';
import { fieldsOf, type JsonObject, stringOf } from '../../containers/shared/json.js';
import { UsageError } from '../util/errors.js';
import { foldersUpFrom, isWithin } from '../util/paths.js';
import { readTextFile } from '../util/text-file.js';

export interface PythonProject {
  /** The folder of its `pyproject.toml` or `requirements.txt`. If it has neither, the product's. */
  readonly dir: string;
  /** Such as `3.13`. */
  readonly version: string;
}

/** A project that allows several gets the first of these. */
const VERSIONS = ['3.13', '3.14', '3.12', '3.11', '3.10'];
const MANIFESTS = ['pyproject.toml', 'requirements.txt'];

const require = createRequire(import.meta.url);

export function hasPythonManifest(dir: string): boolean {
  return MANIFESTS.some((name) => existsSync(join(dir, name)));
}

/** `entry` is a file, or else the name of a command. */
export function pythonProjectOf(entry: string, productDir: string): PythonProject {
  const start = isAbsolute(entry) ? dirname(entry) : productDir;
  const folders = projectFoldersFrom(start, productDir);
  const dir = folders.find(hasPythonManifest) ?? (isWithin(productDir, start) ? productDir : start);
  const pin = folders.map((folder) => join(folder, '.python-version')).find(existsSync);
  return { dir, version: pin ? pinnedVersion(pin) : allowedVersion(dir) };
}

/** `start` and the folders above it, up to the top of its repository. Outside one, up to the nearest with a manifest. */
export function projectFoldersFrom(start: string, productDir: string): string[] {
  const above = foldersUpFrom(start);
  const top =
    above.find((dir) => existsSync(join(dir, '.git'))) ??
    above.find((dir) => existsSync(join(dir, 'uv.lock'))) ??
    above.find((dir) => isWithin(dir, productDir));
  return above.slice(0, above.indexOf(top ?? start) + 1);
}

/** The tables of a folder's `pyproject.toml`, which are empty if it has none. */
export function readPyproject(dir: string): Record<'project' | 'tool', JsonObject> & { isPackage: boolean } {
  const file = join(dir, 'pyproject.toml');
  const tables = existsSync(file) ? parseToml(file, readTextFile(file)) : {};
  const [project, tool] = [fieldsOf(tables.project), fieldsOf(tables.tool)];
  const isPackage = fieldsOf(tool.uv).package ?? fieldsOf(tool.poetry)['package-mode'] ?? tables['build-system'];
  return { project, tool, isPackage: Boolean(isPackage) };
}

/** By name, the `MODULE:FUNCTION` of each command that a folder's `pyproject.toml` declares. */
export function scriptsIn(dir: string): [name: string, target: string][] {
  const { project, tool } = readPyproject(dir);
  const scripts = Object.entries({ ...fieldsOf(fieldsOf(tool.poetry).scripts), ...fieldsOf(project.scripts) });
  // Poetry also takes a table.
  return scripts.map(([name, to]) => [name, stringOf(fieldsOf(to).reference ?? fieldsOf(to).callable ?? to) ?? '']);
}

export function parseToml(name: string, text: string): JsonObject {
  try {
    return (require('smol-toml') as typeof import('smol-toml')).parse(text);
  } catch (error) {
    throw new UsageError(`${name}: ${(error as Error).message.trim()}`);
  }
}

function pinnedVersion(file: string): string {
  const [, version = ''] = /^\s*(?:c?python[@-]?)?(3\.\d+)(?![\dt])/m.exec(readTextFile(file)) ?? [];
  if (Number(version.slice(2)) >= 10) return version;
  throw new UsageError(`${file} must name CPython 3.10 or later, such as ${VERSIONS[0]}.`);
}

function allowedVersion(dir: string): string {
  const range = stringOf(readPyproject(dir).project['requires-python']) ?? '>=3';
  const { satisfies } = require('@renovatebot/pep440') as typeof import('@renovatebot/pep440');
  const patches = Array.from({ length: 30 }, (_, patch) => patch);
  const version = VERSIONS.find((minor) => patches.some((patch) => satisfies(`${minor}.${patch}`, range)));
  if (version) return version;
  throw new UsageError(
    `requires-python in ${join(dir, 'pyproject.toml')} is "${range}", which allows none of ${VERSIONS.toSorted().join(', ')}. ` +
      'Widen it, or name a later version in .python-version.',
  );
}
