import { existsSync, readFileSync } from 'node:fs';
import { SourceMap, type SourceMapPayload } from 'node:module';
import { basename, dirname, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { pathToFileURL } from 'node:url';
import type { BuildOptions, OutputFile, Plugin } from 'esbuild';
import type { Product } from '../../product/product.js';
import { writeAtomically } from '../../util/atomic.js';
import { buildNameOf, cachedMapFile } from '../../util/frames.js';
import { builtFile, isWithin, relativePosix } from '../../util/paths.js';
import { readImportedText, TEXT_EXTENSIONS } from '../../util/text-file.js';
import { isOwn } from './packages.js';

/** A bundle of the seller's code. The map's sources are absolute paths. */
export interface MappedCode {
  readonly code: string;
  readonly map: SourceMapPayload;
}

/** Text to put in at an offset. It has no line break. */
export type Insertion = readonly [at: number, text: string];

/** How the seller's own code is compiled. A debugger needs its names and its statements as they were written. */
export function sellerCodeOptions(isDebugged = false) {
  return {
    // Libraries tell errors and classes apart by name, and stack traces need them.
    keepNames: true,

    sourcemap: 'external',
    sourcesContent: false,
    ...(isDebugged && { minify: false, minifyIdentifiers: false, minifyWhitespace: true }),
  } as const satisfies BuildOptions;
}

export const textFiles: Plugin = {
  name: 'text files',
  setup(bundler) {
    const filter = new RegExp(`(\\${TEXT_EXTENSIONS.join('|\\')})$`);
    bundler.onLoad({ filter, namespace: 'file' }, ({ path }) => ({ contents: readImportedText(path), loader: 'text' }));
  },
};

export function mappedCodeOf(outputs: readonly OutputFile[], file: string): MappedCode {
  const textOf = (wanted: string) => outputs.find(({ path }) => path === wanted)?.text ?? '';
  const map: SourceMapPayload = JSON.parse(textOf(`${file}.map`));
  // They are URLs. A package's own map may hold any text, so they are read leniently.
  const sources = map.sources.map((source) => resolve(dirname(file), unescape(source.replace(/^file:\/\//, ''))));
  return { code: textOf(file), map: { ...map, sources } };
}

/** A package's own map may name sources that are nowhere. */
function isOwnSource(source: string): boolean {
  return isOwn(source) && existsSync(source);
}

function lineStartsIn(code: string): number[] {
  return [0, ...Array.from(code.matchAll(/\r\n?|[\n\u2028\u2029]/g), (end) => end.index + end[0].length)];
}

/** The offsets, in order, at which `pattern` matches in what came from the seller's own modules. */
export function ownMatches({ code, map }: MappedCode, pattern: RegExp): number[] {
  const [sources, own, starts] = [new SourceMap(map), new Set(map.sources.filter(isOwnSource)), lineStartsIn(code)];
  let line = 0;
  return Array.from(code.matchAll(pattern), ({ index }) => index).filter((at) => {
    while ((starts[line + 1] ?? Infinity) <= at) line++;
    const entry = sources.findEntry(line, at - (starts[line] ?? 0));
    return 'originalSource' in entry && own.has(entry.originalSource);
  });
}

/** Makes the insertions, which are in order, and moves the map's columns with them. */
export async function insertInto({ code, map }: MappedCode, insertions: readonly Insertion[]): Promise<MappedCode> {
  const { decode, encode } = await import('@jridgewell/sourcemap-codec');
  const lines = decode(map.mappings);
  const starts = lineStartsIn(code);
  let next = 0;
  for (const [line, segments] of lines.entries()) {
    const start = starts[line] ?? 0;
    let shift = 0;
    for (const segment of segments) {
      for (let due = insertions[next]; due && due[0] <= start + segment[0]; due = insertions[++next])
        if (due[0] >= start) shift += due[1].length;
      segment[0] += shift;
    }
  }
  const pieces = insertions.map(([at, text], index) => code.slice(insertions[index - 1]?.[0] ?? 0, at) + text);
  return { code: pieces.join('') + code.slice(insertions.at(-1)?.[0]), map: { ...map, mappings: encode(lines) } };
}

/** Gives the code the name that its stack frames will have, and keeps its map in the cache under that name. */
export function nameBuild(
  { dir, version, isDebugged }: Pick<Product, 'dir' | 'version' | 'isDebugged'>,
  { code, map }: MappedCode,
) {
  const own = new Map(map.sources.filter(isOwnSource).map((source) => [source, relativePosix(dir, source)]));
  // An edit that only moves lines leaves the code as it was. Where packages lie differs between machines.
  const build = buildNameOf(version, [code, map.mappings, [...own.values()]]);
  const sources = map.sources.map((source) => own.get(source) ?? nameInPackage(source));
  writeAtomically(cachedMapFile(build), JSON.stringify({ ...map, file: build, sources }));
  const named = `${code}//# sourceURL=${build}\n`;
  if (!isDebugged) return { build, code: named };

  const whole = JSON.stringify({
    ...map,
    sources: map.sources.map((source) => pathToFileURL(source).href),
    sourcesContent: map.sources.map((source) => (own.has(source) ? readFileSync(source, 'utf8') : null)),
  });
  const url = `data:application/json;base64,${Buffer.from(whole).toString('base64')}`;
  return { build, code: `${named}//# sourceMappingURL=${url}\n` };
}

function nameInPackage(source: string): string {
  if (isWithin(builtFile(''), source)) return `node_modules/hireable/dist/${relativePosix(builtFile(''), source)}`;
  return /.*[\\/](node_modules[\\/].*)/.exec(source)?.[1]?.replaceAll('\\', '/') ?? basename(source);
}
