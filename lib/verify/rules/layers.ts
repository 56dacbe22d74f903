import { basename } from 'node:path';
import { notSecretFiles } from '../../build/include.js';
import { NOTICES_FILE } from '../../build/node/notices.js';
import { PACKAGES_FILE } from '../../build/node/packages.js';
import { isPublished, provesSecret } from '../../build/secrets.js';
import { elfMachine } from '../../oci/elf.js';
import { type LayerEntry, readEntries } from '../../oci/entries.js';
import type { Blob } from '../../oci/image.js';
import { APP_DIR } from '../../oci/settings.js';
import type { Product } from '../../product/product.js';
import { memoized } from '../../util/cache.js';
import { excerpt } from '../../util/text.js';
import { devGuide, type Rule, type RuleOutcome, runRules, sellerGuide, skip } from '../rule.js';

const MACH_O_MAGICS = ['cffaedfe', 'cafebabe'];

/** What comes with a base image or a toolchain. Its test keys and sample settings are no secret of the seller's. */
const SYSTEM =
  /^\/(usr\/(local\/)?(lib|share|include|go|cargo|rustup|aws-cli)|lib|opt\/(yarn[^/]*|conda))\/|\/(lib\/python3[\d.]*|\.cache\/(pip|uv|yarn|node))\//;
/** Ours hold packages' code too. The builder scanned each of the seller's modules that went into them. */
const BUNDLE = /^\/app\/(agent|packages|source\/.*\.built)\.[cm]js$/;
const PLATFORM_WORDS =
  /[-_.]?(linux|darwin|android|freebsd|musl|gnu|glibc|x64|x86[-_]64|amd64|ia32|aarch64|arm(64|v\dl?)?)/g;

/** The paths in one layer that matter. */
interface LayerContents {
  /** Whether a bundle of ours may come next. */
  precedesBundle: boolean;
  readonly secrets: string[];
  readonly arm64: string[];
  readonly other: string[];
}

export const LAYER_RULES: readonly Rule<readonly LayerContents[]>[] = [
  {
    id: 'image-secrets',
    severity: 'error',
    holds: 'No layer holds a .env file, a .git folder, or a file with a key, token or password in it.',
    otherwise: 'Marketplace rejects the image, or every buyer can read the secret.',
    fix: 'Keep the file out of the build, as with .dockerignore: deleting it in a later layer is not enough. Then rotate the secret. If it is none, list the file under image.notSecret.',
    link: sellerGuide('container-product-policies'),
    check: (layers) =>
      [...new Set(layers.flatMap(({ secrets }) => secrets))].map((path) => `The image holds ${excerpt(path)}.`),
  },
  {
    id: 'image-binaries',
    severity: 'error',
    holds: 'Every program and native addon has a build for linux/arm64.',
    otherwise: 'The server crashes when it loads the binary, and callers get 424.',
    fix: 'Install dependencies inside the arm64 build, instead of copying them from your machine.',
    link: devGuide('runtime-troubleshooting'),
    check(layers) {
      const unmatched = new Map(layers.flatMap(({ other }) => other).map((path) => [familyOf(path), path]));
      for (const path of layers.flatMap(({ arm64 }) => arm64)) unmatched.delete(familyOf(path));
      return [...unmatched.values()].map((path) => `${excerpt(path)} is not built for linux/arm64.`);
    },
  },
];

export async function checkLayers(layers: readonly Blob[], product?: Product): Promise<RuleOutcome[]> {
  if (layers.some(({ mediaType }) => mediaType.endsWith('zstd')))
    return skip(LAYER_RULES, 'a layer is compressed with zstd');
  const contents: LayerContents[] = [];
  // Remembered by digest, so that an edit does not have the base and the dependencies read again.
  for (const layer of layers) {
    const follows = contents.at(-1)?.precedesBundle ?? false;
    contents.push(await memoized(`contents of ${layer.digest} ${follows}`, () => scanLayer(layer, follows)));
  }
  // A Dockerfile may put a file anywhere, so only its name is compared.
  const excused = new Set([...(product ? notSecretFiles(product) : [])].map((file) => basename(file)));
  const unexcused = (secrets: readonly string[]) => secrets.filter((path) => !excused.has(basename(path)));
  return runRules(
    LAYER_RULES,
    contents.map((each) => ({ ...each, secrets: unexcused(each.secrets) })),
  );
}

/** Our bundles come after the notices, and the app's after the packages'. What went into them was scanned by the build. */
async function scanLayer(layer: Blob, mayHoldBundle: boolean) {
  const contents: LayerContents = { secrets: [], arm64: [], other: [], precedesBundle: false };
  for await (const entry of readEntries(layer)) {
    const leading = [NOTICES_FILE, ...(mayHoldBundle ? [PACKAGES_FILE] : [])];
    contents.precedesBundle ||= leading.some((name) => entry.path === `${APP_DIR}/${name}`);
    const isOurs = mayHoldBundle || contents.precedesBundle;
    const secret = isOurs && BUNDLE.test(entry.path) ? undefined : await secretIn(entry);
    if (secret) contents.secrets.push(secret);
    const platform = platformOf(entry);
    if (platform) contents[platform].push(entry.path);
  }
  return { value: contents, paths: [], outputs: [] };
}

/** A name alone seldom counts, since a finding here stops a release. */
async function secretIn({ path, head, chunks }: LayerEntry): Promise<string | undefined> {
  if (isPublished(path) || SYSTEM.test(path) || head.length === 0 || elfMachine(head)) return undefined;
  if (path.includes('/.git/')) return path.slice(0, path.indexOf('/.git/') + '/.git'.length);
  const { findCredential } = await import('../../build/scanner.js');
  return provesSecret(path) || (await findCredential(path, chunks)) ? path : undefined;
}

function platformOf({ path, isExecutable, head }: LayerEntry): 'arm64' | 'other' | undefined {
  const isLibrary = /\.(node|so)(\.\d+)*$/.test(path);
  if (!(isLibrary || isExecutable) || /\/(tests?|testdata)\//.test(path)) return undefined;
  const machine = elfMachine(head);
  if (machine) return machine === 'arm64' ? 'arm64' : 'other';
  return isLibrary && MACH_O_MAGICS.includes(head.toString('hex', 0, 4)) ? 'other' : undefined;
}

/** Packages often carry a build for every platform, so a foreign one matters only if its family has no other. */
function familyOf(path: string): string {
  const [inPackage] = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(path) ?? [];
  return (inPackage ?? path).replace(PLATFORM_WORDS, '');
}
