import { json } from 'node:stream/consumers';
import { listen } from './listen.js';

const SIX_HOURS = 6 * 3600;
const ISSUER = 'aws:294406891311:AWS/Marketplace:issuer-fingerprint';

type Reply = [status: number, body: object];
const refuse = (type: string, status = 400): Reply => [status, { __type: type, message: `${type} from the stand-in` }];

/** `MeterUsage` as it behaves on AgentCore, and `CheckoutLicense` for tiers, in one buyer's account. */
export async function startMetering({
  productId = 'prod-paid',
  productCode = 'code-paid',
  dimensions = ['calls', 'words'],
} = {}) {
  const records = new Map<string, any>();
  const account = {
    subscribed: true,
    tiers: [] as string[],
    /** Every request, as it came. */
    requests: [] as any[],
    /** May answer in place of the service. `perform` does what the service would have done. */
    intercept: undefined as undefined | ((input, perform: () => Reply) => Reply | Promise<Reply>),
  };

  function meterUsage(input): Reply {
    const { ProductCode, UsageDimension, UsageQuantity, Timestamp, ClientToken, DryRun } = input;
    if (ProductCode !== productCode) return refuse('InvalidProductCodeException');
    if (!dimensions.includes(UsageDimension)) return refuse('InvalidUsageDimensionException');
    if (!(Timestamp > Date.now() / 1000 - SIX_HOURS)) return refuse('TimestampOutOfBoundsException');
    const isWhole = Number.isInteger(UsageQuantity) && UsageQuantity >= 0 && UsageQuantity < 2 ** 31;
    if (!isWhole || !/^.{1,64}$/.test(ClientToken ?? '')) return refuse('ValidationException');
    if (DryRun)
      return account.subscribed
        ? [200, { MeteringRecordId: 'DryRunOperation' }]
        : refuse('CustomerNotEntitledException');
    const earlier = records.get(ClientToken);
    if (earlier && JSON.stringify(earlier) !== JSON.stringify(input)) return refuse('IdempotencyConflictException');
    records.set(ClientToken, input);
    return [200, { MeteringRecordId: ClientToken }];
  }

  function checkoutLicense({ ProductSKU, KeyFingerprint, CheckoutType, Entitlements, ClientToken }): Reply {
    if (!ClientToken || CheckoutType !== 'PROVISIONAL') return refuse('ValidationException');
    const isHeld = Entitlements.every(({ Name, Unit }) => Unit === 'None' && account.tiers.includes(Name));
    if (ProductSKU !== productId || KeyFingerprint !== ISSUER || !isHeld)
      return refuse('NoEntitlementsAllowedException');
    return [200, { CheckoutType, EntitlementsAllowed: Entitlements }];
  }

  const server = await listen(async (request, response) => {
    const input: any = await json(request);
    account.requests.push(input);
    const operation = String(request.headers['x-amz-target']).endsWith('.MeterUsage') ? meterUsage : checkoutLicense;
    const perform = () => operation(input);
    const [status, body] = (await account.intercept?.(input, perform)) ?? perform();
    response.writeHead(status, { 'content-type': 'application/x-amz-json-1.1' }).end(JSON.stringify(body));
  });

  return Object.assign(account, {
    refuse,
    stop: server.stop,
    port: Number(new URL(server.url).port),
    /** All that a process needs to reach it, and nothing else of AWS. */
    env: {
      AWS_ENDPOINT_URL: server.url,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'AKIDEXAMPLE',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    /** What the buyer would be charged for, by dimension. */
    bill() {
      const totals: Record<string, number> = {};
      for (const { UsageDimension: key, UsageQuantity } of records.values())
        totals[key] = (totals[key] ?? 0) + UsageQuantity;
      return totals;
    },
  });
}
