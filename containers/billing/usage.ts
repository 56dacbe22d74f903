import { MarketplaceMeteringClient, MeterUsageCommand } from '@aws-sdk/client-marketplace-metering';
import pRetry from 'p-retry';
import { derivedId, newId } from '../agent/ids.js';
import { flushLog, log } from '../agent/log.js';
import type { Run } from '../agent/run.js';
import type { Billing } from '../agent/runs.js';
import type { BillingTerms } from '../contract.js';
import { CLIENT_SETTINGS, isOutage, statusOf } from './aws.js';
import { Subscription } from './subscription.js';

/** The note on a stored run whose usage Marketplace has. */
const BILLED = 'billed';
/** The most that one record takes. */
const MAX_QUANTITY = 2 ** 31 - 1;
/** A session that is retrying stays alive at the buyer's cost, so it gives up long before Marketplace's six hours. */
const RETRIES = { retries: Infinity, minTimeout: 200, maxTimeout: 30_000, maxRetryTime: 30 * 60_000, randomize: true };

export async function openUsage(terms: BillingTerms): Promise<Billing> {
  const meter = new Meter(terms);
  await meter.subscription.open();
  return meter;
}

/**
 * Bills each completed run once.
 *
 * A record is made of nothing but what the run has on record, its token and time included. Whichever instance sends
 * it, however often, sends the same request, and Marketplace counts that once.
 */
class Meter implements Billing {
  readonly subscription = new Subscription(() => this.#dryRun());
  readonly #client = new MarketplaceMeteringClient(CLIENT_SETTINGS);
  readonly #taken = new WeakSet<Run>();
  #sending = 0;

  constructor(private readonly terms: BillingTerms) {}

  get busy(): boolean {
    return this.#sending > 0;
  }

  admit(): Promise<void> {
    return this.subscription.admit();
  }

  collect(run: Run): void {
    if (run.status !== 'completed' || run.notes?.has(BILLED) || this.#taken.has(run)) return;
    this.#taken.add(run);
    this.#sending++;
    void this.#bill(run).finally(() => this.#sending--);
  }

  async #bill(run: Run): Promise<void> {
    const sent = await Promise.all(this.#recordsOf(run).map((record) => this.#send(run, record)));
    if (sent.includes(false)) this.#taken.delete(run);
    // The note only saves the next reader a request, so nothing is lost with it.
    else if (run.stored && sent.length > 0) await run.note(BILLED, true).catch(() => {});
  }

  #recordsOf({ start, usage = {}, updatedAt }: Run): MeterUsageCommand[] {
    const metered = new Map(Object.entries(usage));
    // A caller picks the id of a call that may be repeated, and must not get other work for free by reusing it.
    const call = derivedId(start.id, start.skill, JSON.stringify(start.input));
    return Object.entries(this.terms.dimensions).flatMap(([dimension, skills]) => {
      const quantity = (metered.get(dimension) ?? 0) + Number(skills.includes(start.skill));
      return Array.from(
        { length: Math.ceil(quantity / MAX_QUANTITY) },
        (_, part) =>
          new MeterUsageCommand({
            ProductCode: this.terms.productCode,
            Timestamp: new Date(updatedAt),
            UsageDimension: dimension,
            UsageQuantity: Math.min(quantity - part * MAX_QUANTITY, MAX_QUANTITY),
            ClientToken: derivedId(call, dimension, String(part)),
          }),
      );
    });
  }

  /** Says whether the record needs no further try. */
  async #send(run: Run, record: MeterUsageCommand): Promise<boolean> {
    try {
      await pRetry(() => this.#client.send(record), { ...RETRIES, shouldRetry: ({ error }) => this.#mayPass(error) });
      return true;
    } catch (caught) {
      const error = caught as Error;
      // The caller repeated a call that an earlier instance had completed, at another time, and billed.
      if (error.name === 'IdempotencyConflictException') return true;
      const { UsageDimension: dimension, UsageQuantity: quantity } = record.input;
      log('error', 'usage not billed', { run: run.label, dimension, quantity, reason: String(error) });
      flushLog();
      return error.name === 'TimestampOutOfBoundsException';
    }
  }

  /** Whatever stops records, short of AWS's own trouble, must stop new work too. */
  #mayPass(error: Error): boolean {
    if (isOutage(error)) return true;
    this.subscription.doubt();
    return statusOf(error) === undefined;
  }

  async #dryRun(): Promise<void> {
    const probe = new MeterUsageCommand({
      ProductCode: this.terms.productCode,
      Timestamp: new Date(),
      UsageDimension: Object.keys(this.terms.dimensions)[0],
      UsageQuantity: 0,
      ClientToken: newId(),
      DryRun: true,
    });
    await this.#client.send(probe).catch((error: Error) => {
      // The reference says that this is the answer to a permitted dry run, but not whether it comes as an error.
      if (!error.name.startsWith('DryRunOperation')) throw error;
    });
  }
}
