import { CONTRACTS } from '../../../containers/shared/protocols.js';
import type { BuiltApp } from '../../build/built-app.js';
import type { OnProgress } from '../../oci/image.js';
import { prepare } from '../../prepare/index.js';
import { type HostedApi, publishPathOf } from '../../product/listing.js';
import type { Product } from '../../product/product.js';
import { UsageError } from '../../util/errors.js';
import { saveMap } from '../../util/frames.js';
import { addApiDelivery, addVersion } from '../listing/changes.js';
import { isPrerelease, type KitContext, listedProtocols, type Release, versionTitle } from '../listing/context.js';
import { listingProblems, requireNoProblems } from '../listing/listing-check.js';
import { type BuildOptions, inventoryOf, prepareImages, type ReleaseImages } from './build.js';
import type { CatalogClient } from './catalog.js';
import { isUnfinished, planCreation } from './create.js';
import { ChangeSetFailure } from './failure.js';
import { deliverKit, guideSteps } from './guide.js';
import { requireLiveGuide } from './guide-link.js';
import { failedAttempt, unsettledChangeSets } from './history.js';
import { compareWithLastRelease } from './last-release.js';
import { fetchListing, type LiveListing } from './live-listing.js';
import type { MarketplacePlan, PlanStep } from './plan.js';
import { ListingRepository, type ProtocolVersion, pullReleased } from './repository.js';

export interface ReleaseOptions extends BuildOptions {
  /** Where the final kit goes. */
  readonly out: string;
  /** Where the source maps go. They are no part of the kit. */
  readonly maps: string;
  /** Whether to make the listing, if there is none, or to finish one that is a Draft or has no public offer. */
  readonly create?: boolean;
  /** Runs each push, to show how far it has come. */
  readonly watchPush?: (push: (onProgress?: OnProgress) => Promise<void>) => Promise<unknown>;
}

export interface Released extends Release {
  readonly visibility: LiveListing['visibility'];
  readonly kit: string;
  readonly maps?: readonly string[];
}

interface Job extends KitContext, ReleaseOptions {
  readonly catalog: CatalogClient;
  readonly app?: BuiltApp;
}

/** Checks all that can be checked beforehand, and plans the rest: the listing, the images, the versions and the kit. */
export async function planRelease(
  catalog: CatalogClient,
  product: Product,
  options: ReleaseOptions,
): Promise<MarketplacePlan<Released>> {
  const { api, publish } = product.listing;
  const listing = await targetListing(catalog, product, options);
  const isNew = !listing || (Boolean(options.create) && (await isUnfinished(catalog, listing)));

  catalog.progress(`Checking ${product.name} ${product.version}`);
  const { offering, app } = await prepare(product);
  for (const warning of app?.warnings ?? []) catalog.progress(warning);
  const job = { ...options, catalog, product, offering, app };
  requireNoProblems(product, 'release', listingProblems(job, { create: isNew }));
  if (!publish) await requireLiveGuide(product);
  if (api && listing) return planApiDelivery(job, listing, api);

  const build = await prepareImages(job, app, options);
  return isNew ? planNewListing(job, build, listing) : planVersions(job, build, listing);
}

/** Nothing, if it is yet to be created. */
async function targetListing(catalog: CatalogClient, product: Product, { create }: ReleaseOptions) {
  const { productId, api } = product.listing;
  if (api && create) {
    throw new UsageError(
      `--create is only for container listings. Create a SaaS product in the Marketplace Management Portal, and set listing.productId.`,
    );
  }
  if (create && !productId) return undefined;
  const listing = await fetchListing(catalog, product);
  if (listing.visibility === 'Draft' && !api && !create) {
    throw new UsageError(`${productId} is a Draft, so it cannot get a version. Add --create to finish it.`);
  }
  if (listing.visibility === 'Restricted') {
    throw new UsageError(
      `${productId} is Restricted, so nobody could buy a new version. Restore it in the Marketplace Management Portal.`,
    );
  }
  if (listing.visibility === 'Public' && !api && isPrerelease(product.version)) {
    throw new UsageError(
      `${productId} is Public, and Marketplace allows no beta or other prerelease there. Give ${product.version} a final version.`,
    );
  }
  return listing;
}

async function planNewListing(job: Job, build: ReleaseImages, draft?: LiveListing): Promise<MarketplacePlan<Released>> {
  const { catalog, product } = job;
  const creation = await planCreation(catalog, product, draft);
  if (creation.existing) {
    const plan = await planVersions(job, build, creation.existing);
    return {
      ...plan,
      steps: [...(creation.isDone ? [] : [creation.step]), ...plan.steps],
      notes: [...creation.notes, ...plan.notes],
      perform: () => creation.perform().then(() => plan.perform()),
    };
  }
  const versions = listedProtocols(product).map((protocol) => ({ title: versionTitle(product, protocol) }));
  return {
    title: `Release ${product.name} ${product.version} on a new listing`,
    steps: [creation.step, ...uploadSteps(product), ...stepsOf(versions)],
    notes: [...creation.notes, ...notesOf(product), ...(await build.check()).notes],
    perform: async () => (await planVersions(job, build, await creation.perform())).perform(),
  };
}

async function planVersions(job: Job, build: ReleaseImages, listing: LiveListing): Promise<MarketplacePlan<Released>> {
  const { catalog, product, watchPush = (push) => push() } = job;
  const repository = new ListingRepository(listing, product, build);
  const versions = await repository.versions();
  const unpushed = versions.filter(({ pushed }) => !pushed);
  const [adding, earlier] = [toAdd(versions), versions.find(({ pushed }) => pushed)];
  // An example that fails today must not keep a pushed image from its release, but a new vulnerability must.
  const checked =
    unpushed.length > 0
      ? await build.check()
      : earlier && adding.length > 0
        ? await build.scan(await pullReleased(earlier.uri))
        : undefined;
  const images = Object.fromEntries(versions.map(({ protocol, uri }) => [protocol, uri]));
  const kit = { ...job, release: { productId: listing.id, images } };
  const isListed = adding.length < versions.length;
  const uploads = isListed ? await guideSteps(kit) : uploadSteps(product);
  const history = earlier && adding.length > 0 ? await unsettledChangeSets(catalog, [listing.id]) : [];
  const failures = adding.flatMap(({ title }) => {
    const failed = failedAttempt(history, title);
    return failed
      ? [`Marketplace has refused ${title} before, and this is the same image:`, ...failed.reasons].join('\n  ')
      : [];
  });
  const changes = await compareWithLastRelease(repository, versions);
  const order = adding.length > 0 && changes ? orderNotes(product, changes.since) : [];

  async function ship() {
    for (const version of unpushed) {
      catalog.progress(`Pushing ${version.uri}`);
      await watchPush((onProgress) => repository.push(version, onProgress));
    }
    for (const { protocol, title } of adding) {
      const changes = [addVersion(kit, listing.id, protocol)];
      await catalog.apply({ label: `add version ${title}`, identity: [listing.id, title], changes });
    }
  }

  const reach = listing.visibility === 'Public' ? 'Public: buyers get each version once it passes the scan' : 'Limited';
  return {
    title: `Release ${product.name} ${product.version} on ${listing.id} (${reach})`,
    steps: [...uploads, ...stepsOf(versions)],
    changes,
    notes: [...notesOf(product), ...order, ...(checked?.notes ?? []), ...failures],
    async perform() {
      const maps = job.app?.builds.map((build) => saveMap(build, job.maps));
      // The base may have moved since an earlier run pushed an image.
      const inventory = earlier ? await inventoryOf(await pullReleased(earlier.uri), job.app) : checked?.inventory;
      await deliverKit(catalog, kit, { out: job.out, inventory, isListed, uploads: uploads.length > 0 }, ship);
      return { ...kit.release, visibility: listing.visibility, kit: job.out, maps };
    },
  };
}

/** A product that the seller hosts has no images and no versions, only one delivery option. */
function planApiDelivery(job: Job, listing: LiveListing, api: HostedApi): MarketplacePlan<Released> {
  const { catalog, product } = job;
  async function ship() {
    const changes = [addApiDelivery(product, listing.id, api)];
    await catalog.apply({ label: 'add the API delivery option', identity: changes, changes }).catch((error) => {
      if (!(error instanceof ChangeSetFailure && error.codes.includes('DUPLICATE_DELIVERY_OPTIONS'))) throw error;
      catalog.progress(
        `The listing already has a delivery option. To change it, use the Marketplace Management Portal.`,
      );
    });
  }
  return {
    title: `Release ${product.name} on ${listing.id} (${listing.visibility})`,
    steps: [
      ...uploadSteps(product),
      { text: `Add the API delivery option for ${api.endpoint}, unless the listing has one`, permanent: true },
    ],
    notes: ['Your own service still handles sign-up, billing and revoking keys.'],
    async perform() {
      const release = { productId: listing.id, images: {} };
      await deliverKit(catalog, { ...job, release }, { out: job.out, isListed: false, uploads: true }, ship);
      return { ...release, visibility: listing.visibility, kit: job.out };
    },
  };
}

function uploadSteps(product: Product): PlanStep[] {
  const path = publishPathOf(product);
  return path ? [{ text: `Upload the kit to s3://${path}` }] : [];
}

function stepsOf(versions: readonly Partial<ProtocolVersion>[]): PlanStep[] {
  return [
    ...versions.filter(({ pushed }) => !pushed).map(({ title, uri }) => `Push the image ${uri ?? title}`),
    ...toAdd(versions).map(({ title }) => `Add the version ${title}`),
  ].map((text) => ({ text, permanent: true }));
}

function orderNotes({ version }: Product, last: string): string[] {
  const isLower = !last.startsWith(`${version}-`) && version.localeCompare(last, 'en', { numeric: true }) < 0;
  return isLower ? [`Marketplace orders versions by date, so buyers will see ${version} as newer than ${last}.`] : [];
}

/** Buyers are shown the newest version first, so the product's first protocol is added last. */
function toAdd<Version extends Partial<ProtocolVersion>>(versions: readonly Version[]): Version[] {
  return versions.filter(({ listed }) => !listed).reverse();
}

function notesOf({ protocols, version }: Product): string[] {
  const notes = protocols.flatMap((protocol) => {
    const { label, agenticType, listsTools } = CONTRACTS[protocol];
    if (!agenticType) return `Marketplace cannot list ${label}, so it is left out.`;
    const attestation = `Marketplace lists ${label} as an agent. Release it only if you can attest that it reasons with an LLM and acts autonomously.`;
    return listsTools ? [] : attestation;
  });
  return isPrerelease(version)
    ? [...notes, `${version} is a prerelease, which a public listing may not offer.`]
    : notes;
}
