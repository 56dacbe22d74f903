import type { Product } from '../product/product.js';
import type { Grant } from './grants.js';

/** Marketplace has one Region, and keeps every seller's images in one account of its own. */
const CATALOG = 'arn:aws:aws-marketplace:us-east-1:*:AWSMarketplace';
const REPOSITORIES = 'arn:aws:ecr:us-east-1:709825985650:repository';

/**
 * The least that `hireable release` needs to add a version to a listing that exists.
 *
 * It cannot create a listing, change text or prices, go public or make an offer: those are for a person.
 */
export function releaseGrants({ listing, name }: Pick<Product, 'listing' | 'name'>): Grant[] {
  const isContainer = listing.deployment === 'container';
  const entity = `${CATALOG}/${isContainer ? 'ContainerProduct' : 'SaaSProduct'}/${listing.productId ?? '*'}`;
  const changeSets = `${CATALOG}/ChangeSet/*`;
  const catalog: Grant[] = [
    {
      sid: 'ReadListing',
      reason: 'Reads the listing, and follows its change sets.',
      actions: ['aws-marketplace:DescribeEntity', 'aws-marketplace:DescribeChangeSet'],
      resources: [entity, changeSets],
      wildcard: 'Marketplace names each change set.',
    },
    {
      sid: 'FindChangeSets',
      reason: 'Finds the change set of a release that was interrupted.',
      actions: ['aws-marketplace:ListChangeSets'],
      resources: ['*'],
      wildcard: 'The action takes no resource.',
    },
    {
      sid: 'AddVersion',
      reason: 'Adds a version, and makes no other kind of change.',
      actions: ['aws-marketplace:StartChangeSet'],
      resources: [entity, changeSets],
      conditions: { StringEquals: { 'catalog:ChangeType': 'AddDeliveryOptions' } },
      wildcard: 'Marketplace names each change set.',
    },
  ];
  const registry: Grant[] = [
    {
      sid: 'LogInToRegistry',
      reason: "Logs in to Marketplace's registry.",
      actions: ['ecr:GetAuthorizationToken'],
      resources: ['*'],
      wildcard: 'The action takes no resource.',
    },
    {
      sid: 'PushImages',
      reason: 'Pushes the images, and reads the last released one to compare.',
      actions: [
        'ecr:BatchCheckLayerAvailability',
        'ecr:InitiateLayerUpload',
        'ecr:UploadLayerPart',
        'ecr:CompleteLayerUpload',
        'ecr:PutImage',
        'ecr:BatchGetImage',
        'ecr:GetDownloadUrlForLayer',
      ],
      resources: [`${REPOSITORIES}/*/${listing.repository ?? name.toLowerCase()}`],
      wildcard: "Marketplace chooses the seller's prefix.",
    },
  ];
  return isContainer ? [...catalog, ...registry] : catalog;
}
