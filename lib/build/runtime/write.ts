import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PythonStart } from '../../../containers/shared/python.js';
import { calleesOf, manifestOf, type Product } from '../../product/product.js';
import { traitsOf } from '../../product/source-kinds.js';
import { HireableError } from '../../util/errors.js';
import { clone } from '../files.js';
import type { Notice } from '../node/notices.js';
import {
  CATALOG_FILE,
  type Catalog,
  dialectModule,
  fileOf,
  protocolModule,
  RUNTIME_DIR,
  type STARTERS,
} from './catalog.js';

/** What the runtime must know of a source, beyond the product file. */
export interface Start {
  /** Where a `stdio` or `server` source is installed, as POSIX paths from the app's folder. */
  readonly program?: { readonly entry: string; readonly cwd: string; readonly python?: PythonStart };
  /** The recorded card of an `a2a` source. */
  readonly card?: unknown;
  /** Whether a skill may ask for a caller's token. */
  readonly mayUseTokens?: boolean;
}

const { modules, notices }: Catalog = JSON.parse(readFileSync(CATALOG_FILE, 'utf8'));

/** Writes `index.cjs`, and those of our files that this product can reach from it. */
export function writeRuntime(product: Product, dir: string, start: Start): void {
  const wanted = new Set<string>();
  const load = (module: string) => wanted.add(module) && `require('./${fileOf(module)}')`;
  writeFileSync(join(dir, 'package.json'), '{ "main": "index.cjs" }\n');
  writeFileSync(join(dir, 'index.cjs'), entryOf(product, start, load));
  const unreachable = unreachableBy(product, start);
  for (const module of wanted) {
    clone(join(RUNTIME_DIR, fileOf(module)), join(dir, fileOf(module)));
    for (const next of modules[module]?.lazy ?? []) if (!unreachable.includes(next)) wanted.add(next);
  }
}

/** Our files in a folder that `writeRuntime` has just written, and the packages in them. */
export function runtimeIn(dir: string): { files: string[]; notices: Notice[] } {
  const present = Object.entries(modules).filter(([module]) => existsSync(join(dir, fileOf(module))));
  return {
    files: present.map(([module]) => fileOf(module)),
    notices: present.flatMap(([, { packages }]) => packages.flatMap((id) => notices[id] ?? [])),
  };
}

function unreachableBy(product: Product, { mayUseTokens }: Start): string[] {
  const isNeeded = {
    'identity/tokens.js': mayUseTokens,
    'peers/peers.js': Object.keys(product.peers).length > 0,
    'clients/a2a/signed-card.js': calleesOf(product).some(({ signedCard }) => signedCard),
    'server/secrets.js': Object.values(product.env).some(({ secret }) => secret),
    'billing/usage.js': product.listing.pricing.model === 'usage',
    'billing/contract.js': product.listing.pricing.model === 'contract',
  };
  return Object.entries(isNeeded).flatMap(([module, needed]) => (needed ? [] : module));
}

/** The manifest, the servers that the product lists, and how to load what they serve. */
function entryOf(product: Product, { program, card }: Start, load: (module: string) => string): string {
  const { source, protocols } = product;
  const json = JSON.stringify;
  const later = (module: string) => `async () => ${load(module)}`;
  const started = (starter: keyof typeof STARTERS, call: string) =>
    `const manifest = ${json(manifestOf(product))};\nconst ours = ${load(starter)};\nours.${call};\n`;
  const served = (starter: keyof typeof STARTERS, loadAgent: string) => {
    const servers = protocols.map((protocol) => `${protocol}: ${later(protocolModule(protocol))}`).join();
    return started(
      starter,
      `runAgent({ dir: __dirname, manifest, protocols: { ${servers} }, load: ${loadAgent}, waitsForChild: ${traitsOf(product).keepsState} })`,
    );
  };
  const bridge = (settings: object, ...more: string[]) =>
    `() => ours.bridge(${[json(settings), 'manifest', ...more].join()})`;
  switch (source.kind) {
    case 'agent':
      return served(
        'start/agent.js',
        `async () => { const module = await require('./agent.cjs'); return module.default ?? module; }`,
      );
    case 'stdio':
      return served('start/stdio.js', bridge({ ...program, args: source.args, stateless: source.stateless }));
    case 'a2a':
      return served(
        'start/a2a.js',
        bridge({ url: source.url, auth: source.auth, signedCard: source.signedCard, card }),
      );
    case 'server': {
      const { kind: _, entry: _entry, ...settings } = source;
      if (source.speaks)
        return served('start/server.js', bridge({ ...settings, ...program }, later(dialectModule(source.speaks))));
      return started(
        program?.python ? 'start/python.js' : 'start/program.js',
        `launch(manifest, () => ours.run(__dirname, ${json({ ...program, args: source.args })}, manifest))`,
      );
    }
    case 'dockerfile':
    case 'image':
      throw new HireableError(`The ${source.kind} source brings its own image, so there is nothing to bundle.`);
  }
}
