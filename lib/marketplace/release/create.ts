import { UsageError } from '../../errors.js';
import type { Product } from '../../product/product.js';
import { type Change, createListing } from '../kit/changes.js';
import { repositoryName, titleOf } from '../kit/edition.js';
import type { Catalog, Request } from './catalog.js';
import { findRepository, type LiveListing, readListing } from './live-listing.js';
import { publicOffers } from './offers.js';
import type { Step } from './plan.js';
import { recordProductId } from './product-id.js';

/** How a listing comes to be. */
export interface Creation {
  readonly step: Step;
  /** The listing, where an earlier run made it and only its id is missing from the product file. */
  readonly existing?: LiveListing;
  perform(): Promise<LiveListing>;
}

/** Takes a product from nothing, or from a Draft, to a Limited listing with its public offer. */
export async function planCreation(catalog: Catalog, product: Product, draft?: LiveListing): Promise<Creation> {
  const repository = repositoryName(product);
  const request: Request = {
    label: 'create the listing',
    // Not the text: a seller may well edit that between a kill and the next run.
    identity: ['create', repository],
    changes: draft ? await remainingChanges(catalog, product, draft) : createListing(product),
  };
  const earlier = await catalog.find(request);
  if (!earlier && !draft) await refuseTwin(catalog, product);

  const { model, dimensions } = product.listing.pricing;
  const keys = Object.keys(dimensions).join(', ');
  const text =
    `${draft ? `Make the Draft ${draft.id}` : 'Create'} a Limited listing "${titleOf(product)}", with the repository ` +
    `${repository} and a public offer with ${model} pricing${keys && ` by ${keys}`}`;
  const result = async () => {
    const { Product: created } = await catalog.apply(request);
    return readListing(catalog, String(draft?.id ?? created));
  };
  return {
    step: earlier ? { text: `Go on with the listing of change set ${earlier.ChangeSetId}` } : { text, permanent: true },
    existing: earlier?.Status === 'SUCCEEDED' ? await result() : undefined,
    async perform() {
      const listing = await result();
      if (!draft) catalog.progress(recordProductId(product.file, listing.id));
      return listing;
    },
  };
}

/** Marketplace would make a second listing without complaint, and never deletes one. */
async function refuseTwin(catalog: Catalog, product: Product): Promise<void> {
  for (const { EntityId: id = '', Name: title } of await catalog.list('ContainerProduct')) {
    const shared =
      title?.toLowerCase() === titleOf(product).toLowerCase()
        ? 'title'
        : findRepository(await readListing(catalog, id), product) && 'repository';
    if (shared) {
      throw new UsageError(
        `Your listing ${id} ("${title}") has this product's ${shared} already, and a second one could never be deleted.\n` +
          `To release to it, set listing.productId to ${id}. For a separate product, change listing.${shared}.`,
      );
    }
  }
}

/** What a new listing needs, less what the Draft has. */
async function remainingChanges(catalog: Catalog, product: Product, draft: LiveListing): Promise<Change[]> {
  const [offer] = await publicOffers(catalog, draft.id);
  const done = [
    'CreateProduct',
    offer && 'CreateOffer',
    findRepository(draft, product) && 'AddRepositories',
    Object.values(draft.dimensions).flat().length > 0 && 'AddDimensions',
    draft.allowlist.length > 0 && 'UpdateTargeting',
  ];
  return createListing(product, { productId: draft.id, offerId: offer?.EntityId }).filter(
    ({ ChangeType }) => !done.includes(ChangeType),
  );
}
