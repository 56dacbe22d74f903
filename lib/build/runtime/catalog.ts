// Our runtime is bundled when this package is built, and a product's build only picks from its files.
import { builtFile } from '../../util/paths.js';
import type { Notice } from '../node/notices.js';

export const RUNTIME_DIR = builtFile('runtime');
export const CATALOG_FILE = builtFile('runtime/catalog.json');

export interface Catalog {
  /** By module, as a path below `containers/`: those that it may load later, and the packages in it. */
  readonly modules: Record<string, { readonly lazy: string[]; readonly packages: string[] }>;
  /** By `NAME@VERSION`. */
  readonly notices: Record<string, Notice>;
}

const RUN_AGENT = "export { runAgent } from './server/run-agent.js';";
const LAUNCH = "export { launch } from './server/launch.js';";

/** All that an app needs at once, as one file for each way to start. */
export const STARTERS = {
  'start/agent.js': RUN_AGENT,
  'start/stdio.js': `${RUN_AGENT} export { default as bridge } from './bridges/stdio.js';`,
  'start/a2a.js': `${RUN_AGENT} export { default as bridge } from './bridges/a2a.js';`,
  'start/server.js': `${RUN_AGENT} export { default as bridge } from './bridges/server.js';`,
  'start/program.js': `${LAUNCH} export { runProgram as run } from './server/run-program.js';`,
  'start/python.js': `${LAUNCH} export { runPython as run } from './server/run-python.js';`,
};

export const protocolModule = (protocol: string) => `protocols/${protocol}/index.js`;
export const dialectModule = (spoken: string) => `bridges/server/${spoken}.js`;

export function fileOf(module: string): string {
  return module.replace(/(\/index)?\.c?js$/, '.cjs').replaceAll('/', '-');
}
