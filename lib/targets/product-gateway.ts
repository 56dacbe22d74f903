import type { Protocol } from '../../containers/contract.js';
import type { GatewaySettings } from '../product/deploy.js';
import type { Product } from '../product/product.js';
import { defaultTargetName } from './target.js';

/** `deploy.gateway`, which may also be just true or false. */
export function gatewaySettingsOf({ deploy: { gateway } }: Product): GatewaySettings {
  return typeof gateway === 'object' ? gateway : {};
}

/** The name of one protocol's target. `base` is the MCP target's, and the start of the others. */
export function targetNameOf(
  product: Product,
  protocol: Protocol,
  base = gatewaySettingsOf(product).targetName,
): string {
  if (base === undefined) return defaultTargetName(product.name, protocol);
  return protocol === 'mcp' ? base : `${base}-${protocol}`;
}
