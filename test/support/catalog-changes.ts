// What each change of the Catalog API does to a seller's entities, and when it is refused.

export class ChangeError extends Error {
  constructor(
    readonly code: string,
    message = code,
  ) {
    super(message);
  }
}

function need(condition: unknown, code: string, message?: string) {
  if (!condition) throw new ChangeError(code, message);
}

const squeezed = (title: string) => title.toLowerCase().replace(/[^a-z0-9]/g, '');
const FIRST_INFORMATION = [
  'ProductTitle',
  'ShortDescription',
  'LongDescription',
  'Highlights',
  'SearchKeywords',
  'Categories',
  'LogoUrl',
  'SupportDescription',
];

export const REVIEWER = '999999999999';

/** `world` has `entities`, the `registry` host, and `scan(uri)`, which throws for an image that is absent or unsafe. */
export const PRODUCT_CHANGES = {
  CreateProduct(product, { ProductTitle }) {
    product.Description = { ProductTitle, ProductCode: `code-${product.id}`, Visibility: 'Draft' };
    Object.assign(product, { Repositories: [], Dimensions: [], Versions: [], Targeting: null });
  },
  UpdateInformation(product, { LogoUrl, SupportDescription, VideoUrls, AdditionalResources, ...description }) {
    const given = { ...description, LogoUrl, SupportDescription };
    const isFirst = !product.Description.ShortDescription;
    need(!isFirst || FIRST_INFORMATION.every((field) => given[field]?.length > 0), 'INVALID_INPUT');
    Object.assign(product.Description, description);
    product.SupportInformation = { Description: SupportDescription };
    const Videos = VideoUrls.map((Url) => ({ Type: 'Link', Url }));
    product.PromotionalResources = { LogoUrl: 'https://logos.invalid/rehosted.png', Videos, AdditionalResources };
  },
  AddDimensions(product, dimensions) {
    need(!dimensions.some(({ Key }) => product.Dimensions.some((other) => other.Key === Key)), 'INVALID_DIMENSION');
    product.Dimensions.push(...dimensions);
  },
  UpdateTargeting(product, targeting) {
    need(JSON.stringify(targeting) !== JSON.stringify(product.Targeting), 'NO_CHANGE_FOUND');
    product.Targeting = targeting;
  },
  AddRepositories(product, { Repositories }, { entities, registry }) {
    for (const { RepositoryName } of Repositories) {
      const Url = `${registry}/example/${RepositoryName}`;
      const all = Object.values<any>(entities).flatMap((entity) => entity.Repositories ?? []);
      need(!all.some((repository) => repository.Url === Url), 'DUPLICATE_ECR_REPOSITORY_NAME');
      product.Repositories.push({ Url, Type: 'ECR' });
    }
  },
  ReleaseProduct(product) {
    need(
      product.Description.Visibility === 'Draft' && product.Description.ShortDescription,
      'INCOMPATIBLE_PRODUCT_STATUS',
    );
    product.Description.Visibility = 'Limited';
    const accounts = product.Targeting?.PositiveTargeting.BuyerAccounts ?? [];
    product.Targeting = { PositiveTargeting: { BuyerAccounts: [...accounts, REVIEWER] } };
  },
  async AddDeliveryOptions(product, { Version, DeliveryOptions }, { scan }) {
    if (product.type === 'SaaSProduct') {
      need(DeliveryOptions[0].Details.ApiDeliveryOptionDetails && !Version, 'INVALID_INPUT');
      need(product.Versions.length === 0, 'DUPLICATE_DELIVERY_OPTIONS');
      product.Versions.push({ DeliveryOptions });
      return;
    }
    need(['Limited', 'Public'].includes(product.Description.Visibility), 'INCOMPATIBLE_PRODUCT_STATUS');
    need(
      !product.Versions.some(({ VersionTitle }) => squeezed(VersionTitle) === squeezed(Version.VersionTitle)),
      'DUPLICATE_VERSION_TITLE',
    );
    const options = DeliveryOptions.map((option) => ({
      ...option.Details.EcrDeliveryOptionDetails,
      Title: option.DeliveryOptionTitle,
    }));
    for (const { ContainerImages, UsageInstructions, AgenticType } of options) {
      need(
        ContainerImages.length === 1 && UsageInstructions.length <= 4000 && Array.isArray(AgenticType),
        'INVALID_INPUT',
      );
      need(
        product.Repositories.some(({ Url }) => ContainerImages[0].startsWith(`${Url}:`)),
        'INVALID_CONTAINER_IMAGE_REPOSITORY',
      );
      await scan(ContainerImages[0]);
    }
    product.Versions.push({
      ...Version,
      CreationDate: new Date(Date.UTC(2026, 0, 1 + product.Versions.length)).toISOString(),
      Sources: [{ Type: 'DockerImages', Images: options.flatMap(({ ContainerImages }) => ContainerImages) }],
      DeliveryOptions: options.map(({ Title, UsageInstructions }) => ({
        Title,
        Instructions: { Usage: UsageInstructions },
      })),
    });
  },
  UpdateVisibility(product, { TargetVisibility }) {
    need(product.Versions.length > 0, 'INCOMPATIBLE_PRODUCT_STATUS');
    product.Description.Visibility = TargetVisibility;
  },
};

const isPrivate = (offer) => offer.Targeting?.BuyerAccounts?.length > 0;

function setTerms(kind: string) {
  return (offer, details) => {
    offer[kind] = details.Terms;
  };
}

export const OFFER_CHANGES = {
  CreateOffer(offer, { ProductId }, { entities }) {
    need(entities[ProductId], 'INVALID_INPUT');
    Object.assign(offer, { ProductId, State: 'Draft' });
  },
  UpdateInformation(offer, { Name, Description }) {
    need(/^[^\\<>]{1,150}$/.test(Name) && Description.length <= 255, 'INVALID_INPUT');
    Object.assign(offer, { Name, Description });
  },
  UpdateTargeting(offer, { PositiveTargeting }) {
    need(PositiveTargeting.BuyerAccounts.length <= 26, 'INVALID_BUYER_ACCOUNTS');
    offer.Targeting = PositiveTargeting;
  },
  UpdatePricingTerms(offer, { PricingModel, Terms }, { entities }) {
    need(PricingModel !== 'Free', 'INVALID_PRICING_MODEL');
    const keys = entities[offer.ProductId].Dimensions.map(({ Key }) => Key);
    const rates = Terms.flatMap(({ RateCards = [] }) => RateCards.flatMap(({ RateCard }) => RateCard));
    need(
      rates.every(({ DimensionKey, Price }) => keys.includes(DimensionKey) && typeof Price === 'string'),
      'INVALID_RATE_CARD',
    );
    need(PricingModel !== 'Usage' || rates.length === keys.length, 'INVALID_RATE_CARD');
    Object.assign(offer, { PricingModel, pricing: Terms });
  },
  UpdateValidityTerms: setTerms('validity'),
  UpdateLegalTerms: setTerms('legal'),
  UpdateSupportTerms: setTerms('support'),
  UpdateRenewalTerms: setTerms('renewal'),
  UpdateAvailability(offer, { AvailabilityEndDate }) {
    need(Date.parse(AvailabilityEndDate) > Date.now(), 'INVALID_AVAILABILITY_END_DATE');
    Object.assign(offer, { AvailabilityEndDate });
  },
  ReleaseOffer(offer, _, { entities }) {
    const all = Object.values<any>(entities);
    const hasPublicOffer = all.some(
      (other) => other.ProductId === offer.ProductId && other.State === 'Released' && !isPrivate(other),
    );
    need(offer.Name && offer.Description && offer.legal, 'MISSING_MANDATORY_TERMS');
    need(entities[offer.ProductId].Description.Visibility !== 'Draft', 'INCOMPATIBLE_PRODUCT');
    if (isPrivate(offer)) {
      need(offer.AvailabilityEndDate, 'MISSING_AVAILABILITY_END_DATE');
      need(hasPublicOffer && all.some((other) => other.Description?.Visibility === 'Public'), 'INCOMPATIBLE_PRODUCT');
    } else {
      need(!hasPublicOffer, 'TOO_MANY_OFFERS');
      need(offer.PricingModel !== 'Contract' || offer.renewal, 'MISSING_MANDATORY_TERMS');
    }
    offer.State = 'Released';
  },
};
