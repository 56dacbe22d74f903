import { appendFileSync, existsSync, linkSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Peer } from '../../containers/shared/contract.js';
import { packLayer } from '../oci/layer.js';
import { readLock } from '../product/lock.js';
import type { Product } from '../product/product.js';
import { remember, sweepCache, withScratch } from '../util/cache.js';
import { HireableError, UsageError } from '../util/errors.js';
import { cachedMapFile } from '../util/frames.js';
import { hashOf } from '../util/hash.js';
import { builtFile, isWithin, relativePosix } from '../util/paths.js';
import { parseDocument } from '../util/text-file.js';
import { appKey, type BuiltApp, type ShippedPackage } from './built-app.js';
import { type Contents, contentsIn, warningsAbout } from './contents.js';
import { copyFiles, type FileMap, filesBelow } from './files.js';
import { packAgent } from './node/agent.js';
import { bundleApp } from './node/bundle.js';
import { describePackages, formatNotices, NOTICES_FILE, noticeOf, packagesOf } from './node/notices.js';
import { isOwn, PACKAGES_FILE, productionNames } from './node/packages.js';
import { packInstalled } from './node/parts.js';
import { packProgram } from './node/program.js';
import { resolutionFiles } from './node/resolution.js';
import { packData, packOnce } from './part.js';
import { runtimeIn } from './runtime/write.js';
import { chooseFiles, type PackedSource } from './source.js';
import { linkPackages, publishApp } from './working-copy.js';

/** Builds what a product adds to its base image, and remembers it in the cache. */
export async function packApp(product: Product): Promise<BuiltApp> {
  sweepCache();
  const startedAt = Date.now();
  const key = appKey(product);
  // The bundler reports real paths, and ours are compared with them.
  const real = { ...product, dir: realpathSync(product.dir) };
  return withScratch(async (scratch) => {
    const dir = join(scratch, 'app');
    const source = await packSource(real, dir);
    const prebuilt = runtimeIn(dir);
    const ours = [NOTICES_FILE, ...prebuilt.files];
    const { code, data, leftOut, warnings, watched } = await chooseFiles(real, source);
    const bundled = packagesOf(source.inputs);
    const notices = [...prebuilt.notices, ...bundled.map(noticeOf)];
    writeFileSync(join(dir, NOTICES_FILE), formatNotices(notices));
    const inputs = [...new Set([...source.inputs, ...code.values(), ...data.values()])];
    mergePackageJson(data, dir);
    const taken = [...code.keys(), ...data.keys()].find((path) => existsSync(join(dir, path)));
    if (taken) throw new UsageError(`${taken} has the name of a file that hireable adds to the image. Rename it.`);
    copyFiles(code, dir);
    if (product.isDebugged && !product.python) nameOriginals(code, dir);
    await source.complete?.(new Map([...code, ...data]));

    const written = [...filesBelow(dir)];
    const layerOf = (path: string) => (ours.includes(path) ? 'runtime' : path === PACKAGES_FILE ? 'packages' : 'app');
    const filesIn = (name: string) => new Map(written.filter(([path]) => layerOf(path) === name));
    const [runtime, packages, installed, dataPart, layer] = await Promise.all([
      packOnce('runtime', filesIn('runtime')),
      filesIn('packages').size > 0 ? packOnce('packages', filesIn('packages')) : [],
      source.installed.length > 0
        ? packInstalled(source.installed, productionNames(source.project), real)
        : source.part,
      data.size > 0 ? packData(data) : undefined,
      packLayer('app', filesIn('app')),
    ]);
    if (installed) linkPackages(installed.dir, dir);
    for (const [path, text] of Object.entries(source.host?.files ?? {})) writeFileSync(join(dir, path), text);
    if (dataPart) copyFiles(filesBelow(dataPart.dir), dir, linkSync);

    const parts = [installed ?? [], dataPart ?? []].flat();
    const layers = [...parts.map((part) => part.layer), runtime, packages, layer].flat();
    const hash = hashOf(layers.map(({ diffId }) => diffId));
    const published = publishApp(dir, [hash, installed?.dir, source.host], dataPart?.dir);
    const files = [...inputs.filter(isOwn), ...(installed?.ownFiles ?? [])];
    const contents = contentsIn(real.dir, {
      files,
      leftOut: [...leftOut, ...(installed?.leftOut ?? [])],
      installed: reasonsOf(source.installed),
    });
    // An agent imports `hireable/agent`, which is no package of the seller's even where it is installed as one.
    const imported = source.isBundled ? bundled.filter(({ dir }) => !isWithin(dir, builtFile(''))) : [];
    const app: BuiltApp = {
      hash,
      dir: published,
      folders: [published, ...parts.map((part) => part.dir), ...(source.host ? [source.host.folder] : [])],
      layers,
      inputs,
      packages: [...describePackages(notices, 'bundled'), ...(installed?.packages ?? [])],
      seller: {
        files,
        packages: [...imported, ...(installed?.packages ?? [])].map(({ name, version }) => `${name}@${version}`),
      },
      builds: source.builds ?? [],
      contents,
      warnings: [
        ...new Set([...warnings, ...(installed?.warnings ?? [])]),
        ...warningsAbout(contents),
        ...warningsAboutPackages(source, installed?.packages),
      ],
    };
    const folders = [...new Set(source.inputs.filter(isOwn).map(dirname))];
    const paths = [
      ...inputs,
      ...folders,
      ...watched,
      ...resolutionFiles([product.dir, ...folders]),
      ...bundled.map((owner) => join(owner.dir, 'package.json')),
      // As it is written, for it may lead through a link.
      ...('entry' in product.source ? [resolve(product.dir, product.source.entry)] : []),
    ];
    const outputs = [...app.folders, ...layers.map(({ file }) => file), ...app.builds.map(cachedMapFile)];
    remember(
      key,
      app,
      { paths, parts: [...parts.map((part) => part.key), ...(source.parts ?? [])], outputs },
      startedAt,
    );
    return app;
  });
}

async function packSource(product: Product, outDir: string): Promise<PackedSource> {
  const { source } = product;
  switch (source.kind) {
    case 'agent':
      return packAgent(product, realpathSync(source.entry), outDir);
    case 'server':
    case 'stdio':
      if (!product.python) return packProgram(product, source.entry, outDir);
      return (await import('./python/program.js')).packPython(product, product.python, source.entry, outDir);
    case 'a2a':
      return packService(product, source, outDir);
    case 'dockerfile':
    case 'image':
      throw new HireableError(`The ${source.kind} source brings its own image, so there is nothing to build.`);
  }
}

async function packService(
  product: Product,
  { url, signedCard }: Omit<Peer, 'protocol'>,
  outDir: string,
): Promise<PackedSource> {
  const { card } = readLock(product);
  if (card?.from !== url) {
    throw new UsageError(`hireable.lock has no agent card for ${url}. Run \`hireable lock\` while the service is up.`);
  }
  let { document } = card;
  if (typeof signedCard?.keys === 'object') {
    const { signedPartOf } = await import('../../containers/clients/a2a/signed-card.js');
    document = await signedPartOf(document, signedCard.keys, `${url} in hireable.lock`).catch(({ message }: Error) => {
      throw new UsageError(`${message} Run \`hireable lock\`.`);
    });
  }
  const { inputs } = await bundleApp(product, outDir, { card: document });
  return { inputs, installed: [], placeOf: (file) => relativePosix(product.dir, file) };
}

/** The first reason for each package. */
function reasonsOf(installed: PackedSource['installed']): Contents['installed'] {
  const first = installed.filter(({ name }, index) => installed.findIndex((each) => each.name === name) === index);
  return first.map(({ name, reason = '' }) => ({ name, reason }));
}

function warningsAboutPackages(
  { unreached = [], installed }: PackedSource,
  shipped: readonly ShippedPackage[] = [],
): string[] {
  const names = unreached.filter((name) => ![...installed, ...shipped].some((each) => each.name === name));
  if (names.length === 0) return [];
  return [
    `Left out of the image (dependencies that no code in it names): ${names.join(', ')}. ` +
      'If one is needed, name it under image.external. If not, move it to devDependencies.',
  ];
}

/** An agent may read its own `package.json`, whose place the launcher's has. One file serves both. */
function mergePackageJson(data: FileMap, dir: string): void {
  const [theirs, ours] = [data.get('package.json'), join(dir, 'package.json')];
  if (!theirs) return;
  const read = (file: string) => parseDocument<object>(file, readFileSync(file));
  writeFileSync(ours, JSON.stringify({ ...read(theirs), ...read(ours) }));
  data.delete('package.json');
}

/** A script that ships as it is runs as a copy, where a debugger would not look for a breakpoint. */
function nameOriginals(code: FileMap, dir: string): void {
  for (const [path, file] of code) appendFileSync(join(dir, path), `\n//# sourceURL=${pathToFileURL(file).href}\n`);
}
