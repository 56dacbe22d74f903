import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ShippedPackage } from '../built-app.js';
import { installedFolderOf, type Package, readPackage } from './packages.js';

export const NOTICES_FILE = 'THIRD_PARTY_NOTICES.txt';

const LEGAL_FILE = /^(licen[cs]e|copying|notice)(?!.*\.[cm]?[jt]s$)/i;

/** The installed packages that these files come from. */
export function packagesOf(files: readonly string[]): Package[] {
  const folders = new Set(files.flatMap((file) => installedFolderOf(file) ?? []));
  return [...folders].filter((dir) => existsSync(join(dir, 'package.json'))).map(readPackage);
}

/** What a package's licence asks to go with its code, which bundling drops. */
export interface Notice extends Pick<Package, 'name' | 'version' | 'license'> {
  readonly text: string;
}

export function noticeOf({ dir, name, version, license }: Package): Notice {
  const files = readdirSync(dir, { withFileTypes: true }).filter(
    (entry) => entry.isFile() && LEGAL_FILE.test(entry.name),
  );
  const texts = files
    .map((entry) => entry.name)
    .sort()
    .map((file) => readFileSync(join(dir, file), 'utf8').trim());
  return { name, version, license, text: texts.join('\n\n') };
}

export function describePackages(
  packages: Iterable<Omit<Notice, 'text'>>,
  shipped: ShippedPackage['shipped'],
): ShippedPackage[] {
  return distinct(packages).map(({ name = '', version = '', license }) => ({
    ecosystem: 'npm',
    name,
    version,
    license: typeof license === 'string' ? license : undefined,
    shipped,
  }));
}

export function formatNotices(notices: Iterable<Notice>): string {
  // Dozens of packages share one long text.
  const ownersOf = new Map<string, string[]>();
  for (const { name, version, license, text } of distinct(notices)) {
    const owner = `${name} ${version}${typeof license === 'string' ? ` (${license})` : ''}`;
    ownersOf.set(text, [...(ownersOf.get(text) ?? []), owner]);
  }
  const sections = [...ownersOf].map(([text, owners]) => `${owners.join('\n')}\n\n${text}`.trimEnd());
  const preface =
    'These packages are bundled into this app. Any in node_modules or site-packages carry their own licence files.';
  return `${[preface, ...sections].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}

function distinct<Each extends Omit<Notice, 'text'>>(packages: Iterable<Each>): Each[] {
  const byId = new Map([...packages].map((each) => [`${each.name} ${each.version}`, each]));
  return [...byId].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => each);
}
