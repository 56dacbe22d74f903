import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import type { Source } from './product.js';
import type { ProductFile } from './schema.js';

type SourceSection = ProductFile['source'];

/** The file that a source names, if it names one. A `stdio` source may name a package instead. */
export function localPath({ agent, server, dockerfile, stdio }: SourceSection, dir: string): string | undefined {
  const typed = (agent ?? server ?? dockerfile ?? stdio)?.replaceAll('\\', '/');
  if (typed === undefined) return undefined;
  return stdio && namesPackage(typed, dir) ? undefined : resolve(dir, typed);
}

/** `dist/index.js` is a file even before it is built, unless a package named `dist` is installed. */
function namesPackage(typed: string, dir: string): boolean {
  if (/^[./]/.test(typed)) return false;
  if (typed.startsWith('@') || !/\.[cm]?[jt]s$/.test(typed)) return true;
  const [name = ''] = typed.split('/');
  const isInstalled = createRequire(resolve(dir, 'package.json'))
    .resolve.paths(name)
    ?.some((modules) => existsSync(join(modules, name)));
  return Boolean(isInstalled) && !existsSync(resolve(dir, typed));
}

export function sourceOf(section: SourceSection, dir: string): Source {
  const { args = [], auth = 'none', buildArgs = {} } = section;
  if (section.a2a) return { kind: 'a2a', url: section.a2a, auth };
  if (section.image) return { kind: 'image', uri: section.image };
  const entry = localPath(section, dir) ?? String(section.stdio);
  if (section.dockerfile) return { kind: 'dockerfile', file: entry, buildArgs };
  return section.agent ? { kind: 'agent', entry } : { kind: section.server ? 'server' : 'stdio', entry, args };
}
