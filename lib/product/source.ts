import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Source } from './product.js';
import type { ProductFile } from './schema.js';

type SourceSection = ProductFile['source'];

/** The file that a source names, if it names one. A `stdio` source may name a package instead. */
export function localPath({ agent, server, dockerfile, stdio }: SourceSection, dir: string): string | undefined {
  const typed = (agent ?? server ?? dockerfile ?? stdio)?.replaceAll('\\', '/');
  if (typed === undefined) return undefined;
  const path = resolve(dir, typed);
  const isPackage = stdio && !/^[./]/.test(typed) && !(/\.[cm]?[jt]s$/.test(typed) && existsSync(path));
  return isPackage ? undefined : path;
}

export function sourceOf(section: SourceSection, dir: string): Source {
  const { args = [], auth = 'none', buildArgs = {} } = section;
  if (section.a2a) return { kind: 'a2a', url: section.a2a, auth };
  if (section.image) return { kind: 'image', uri: section.image };
  const entry = localPath(section, dir) ?? String(section.stdio);
  if (section.dockerfile) return { kind: 'dockerfile', file: entry, buildArgs };
  return section.agent ? { kind: 'agent', entry } : { kind: section.server ? 'server' : 'stdio', entry, args };
}
