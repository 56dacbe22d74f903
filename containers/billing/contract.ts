import { CheckoutLicenseCommand, LicenseManagerClient } from '@aws-sdk/client-license-manager';
import { newId } from '../agent/ids.js';
import type { Billing } from '../agent/runs.js';
import type { BillingTerms } from '../contract.js';
import { CLIENT_SETTINGS } from './aws.js';
import { Subscription } from './subscription.js';

const MARKETPLACE_ISSUER = 'aws:294406891311:AWS/Marketplace:issuer-fingerprint';

/** Admits a buyer who holds any one tier. A tier has no count, so checking it out uses nothing up. */
export async function openContract({ productId, dimensions }: BillingTerms): Promise<Billing> {
  const client = new LicenseManagerClient(CLIENT_SETTINGS);
  let held: string | undefined;

  // One tier at a time, since what a request for several does when only one is held is not settled.
  const subscription = new Subscription(async () => {
    const tiers = [...new Set([held ?? [], Object.keys(dimensions)].flat())];
    for (const tier of tiers) {
      const command = new CheckoutLicenseCommand({
        ProductSKU: productId,
        KeyFingerprint: MARKETPLACE_ISSUER,
        CheckoutType: 'PROVISIONAL',
        Entitlements: [{ Name: tier, Unit: 'None' }],
        ClientToken: newId(),
      });
      try {
        await client.send(command);
        held = tier;
        return;
      } catch (error) {
        if ((error as Error).name !== 'NoEntitlementsAllowedException' || tier === tiers.at(-1)) throw error;
      }
    }
  });
  await subscription.open();
  return { admit: () => subscription.admit(), collect() {}, busy: false };
}
