import { ENV } from '../../containers/shared/contract.js';
import { CONTRACTS, type Protocol } from '../../containers/shared/protocols.js';
import { starterArguments } from '../../containers/shared/python.js';
import { composeImage } from '../oci/compose.js';
import { type Image, layerBlob } from '../oci/image.js';
import { packLayer } from '../oci/layer.js';
import { APP_DIR, type ImageSettings } from '../oci/settings.js';
import { type Product, startsWithPython } from '../product/product.js';
import type { BuiltApp } from './built-app.js';

export interface Variant {
  /** The server that starts when the runtime names none. */
  readonly protocol?: Protocol;
  /** Further files below /app, by path, for a layer of their own. */
  readonly files?: Readonly<Record<string, string>>;
}

/** The whole image of a product: `app` on `base`. */
export async function productImage(
  product: Product,
  app: BuiltApp,
  base: Image,
  variant: Variant = {},
): Promise<Image> {
  const files = Object.entries(variant.files ?? {}).map(([path, text]) => [path, Buffer.from(text)] as const);
  const extra = files.length > 0 ? [await packLayer('release', new Map(files))] : [];
  return composeImage(base, [...app.layers, ...extra].map(layerBlob), settingsOf(product, variant.protocol));
}

/** With `protocol`, the image starts that server when its runtime names none. */
export function settingsOf(product: Product, protocol?: Protocol): ImageSettings {
  const protocols = protocol ? [protocol] : product.protocols;
  return {
    env: { NODE_ENV: 'production', HOME: '/tmp', ...(protocol && { [ENV.protocol]: protocol }) },
    ports: protocols.map((served) => CONTRACTS[served].port),
    labels: {
      'org.opencontainers.image.title': product.name,
      'org.opencontainers.image.description': product.description,
      'org.opencontainers.image.version': product.version,
    },
    ...(startsWithPython(product) && { starter: [`python${product.python.version}`, ...starterArguments(APP_DIR)] }),
  };
}
