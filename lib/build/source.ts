import { realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Product } from '../product/product.js';
import { UsageError } from '../util/errors.js';
import { foldersUpFrom } from '../util/paths.js';
import { CODE, type FileMap, isCode, policyFilesToWithhold } from './files.js';
import { exclusionsOf, includedFiles, matchingFiles } from './include.js';
import { bundleInfrastructure } from './infrastructure.js';
import type { Dependency, Package } from './node/packages.js';
import type { Part } from './part.js';
import type { LeftOut, OwnFiles } from './project-files.js';
import { type Candidates, screenFiles } from './screen.js';

/** Keeps the seller's `package.json` and files apart from the launcher's. */
export const SOURCE_DIR = 'source';

/** The seller's files that a program needs. */
export type SellerFiles = Candidates & Omit<OwnFiles, 'read'>;

/** What a source needs in the image, besides the bundle that was written for it. */
export interface PackedSource {
  /** Every file that went into the bundle, and every module of the seller's. */
  readonly inputs: readonly string[];
  /** The keys of results in the cache that it was made from too. */
  readonly parts?: readonly string[];
  /** Whether the packages among `inputs` are those that the seller's agent imports. */
  readonly isBundled?: boolean;
  readonly own?: SellerFiles;
  /** What stack frames call the seller's code, where it is compiled. */
  readonly builds?: readonly string[];
  /** The path below /app for one of the seller's files. */
  placeOf(file: string): string;
  readonly installed: readonly Dependency[];
  /** Dependencies of the project that the bundle does not hold. Those that end up not installed are worth a word. */
  readonly unreached?: readonly string[];
  /** The seller's `package.json`. */
  readonly project?: Package;
  /** Packages that are packed already, in place of `installed`. */
  readonly part?: Part;
  /** What the app needs on this machine alone: files by their paths, and a folder in the cache that they name. */
  readonly host?: { readonly files: Readonly<Record<string, string>>; readonly folder: string };
  /** Adds what derives from the seller's files, once their code is in the app's folder. */
  complete?(shipped: FileMap): Promise<void>;
}

/** The seller's files for the image, without secrets. Code and data go in different layers, since code changes more. */
export async function chooseFiles(product: Product, source: PackedSource) {
  const { own = { files: [], leftOut: [], warnings: [], watched: [] } } = source;
  const included = includedFiles(product).map((path) => join(product.dir, path));
  const { withheld, inputs } = infrastructureFiles(product, source);
  const policies = policyFilesToWithhold(product).filter((file) => !own.named?.includes(file));
  const files = [...own.files.filter((file) => !policies.includes(file)), ...included].filter(
    (file) => !withheld.has(file),
  );
  const settled = await settleFiles(product, { ...own, files, watched: [...own.watched, ...inputs] });
  const [code, data]: [FileMap, FileMap] = [new Map(), new Map()];
  for (const file of settled.files) (isCode(file) ? code : data).set(source.placeOf(file), file);
  return { ...settled, code, data };
}

/** The infrastructure module stays out of the image, and so does the code that only it uses. */
function infrastructureFiles({ infrastructure }: Product, { inputs: bundled, own }: PackedSource) {
  if (!infrastructure) return { withheld: new Set<string>(), inputs: [] };
  const needed = new Set([...bundled, ...(own?.imported ?? []), ...(own?.named ?? [])]);
  const module = realpathSync(infrastructure);
  if ([...bundled, ...(own?.imported ?? [])].includes(module)) {
    throw new UsageError(
      `The agent imports ${infrastructure}, which must not enter the image. Move what they share to a third file.`,
    );
  }
  const { inputs } = bundleInfrastructure(infrastructure);
  return { withheld: new Set([module, ...inputs.filter((file) => CODE.test(file) && !needed.has(file))]), inputs };
}

/** Applies what the product file leaves out, and the rule for secrets. `scope` tells the scan from the product's own. */
export async function settleFiles(product: Product, own: SellerFiles, scope?: string) {
  const unwanted = matchingFiles(product.dir, exclusionsOf(product.image));
  const imported = new Set(own.imported);
  const isWanted = (path: string) =>
    imported.has(path) || !foldersUpFrom(resolve(path)).some((each) => unwanted.has(each));
  const wanted = [...new Set(own.files)].filter(isWanted);
  const named = own.named?.filter(isWanted);
  const secrets = new Set(await screenFiles(product, { files: wanted, imported: own.imported, named }, scope));
  const files = wanted.filter((file) => !secrets.has(file));
  const taken = new Set([...files, ...imported].flatMap(foldersUpFrom));
  const leftOut: LeftOut[] = [
    ...own.leftOut.filter(({ path }) => isWanted(path) && !taken.has(resolve(path))),
    ...[...secrets].map((path) => ({ path, reason: 'secret' as const })),
  ];
  return { files, leftOut, warnings: own.warnings, watched: [...own.watched, ...secrets] };
}
