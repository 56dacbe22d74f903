import { join, resolve } from 'node:path';
import { Option } from 'commander';
import { planGoingPublic, planListingUpdate } from '../../marketplace/release/listing-steps.js';
import { messageOf } from '../../marketplace/release/plan.js';
import { planRelease, type Released } from '../../marketplace/release/release.js';
import { guideUrlOf } from '../../product/listing.js';
import { loadProduct } from '../../product/load.js';
import type { Product } from '../../product/product.js';
import { confirmAndApply, withConsentOptions } from '../consent.js';
import type { Subcommand } from '../print.js';
import { withProgress } from '../progress.js';

/** A step that changes only the listing, and so takes none of the options of a version. */
const listingStep = <Flag extends string>(flag: Flag, help: string) =>
  new Option(flag, help).conflicts(['create', 'image', 'base', 'envFile', 'scan', 'out']);

export default function (command: Subcommand) {
  const release = command
    .argument('[folder]', "the product's folder", '.')
    .option('--create', 'first create a Limited listing and record its id, or finish one from the portal')
    .option(
      '--image <ref>',
      'the image of a dockerfile or image source: REGISTRY/REPO:TAG, oci:DIR or docker-archive:FILE',
    )
    .option('--base <ref>', 'use this base image instead of image.base, in the same forms as --image')
    .option(
      '--env-file <file>',
      "real values for the product's variables, for its examples (default: .env in its folder)",
    )
    .option('--no-scan', 'do not ask Amazon Inspector about the image before the push')
    .option('--out <folder>', 'where to write release/, the final kit, and maps/, the source maps', 'hireable.out')
    .addOption(listingStep('--update-listing', "only send the listing's text and test accounts"))
    .addOption(listingStep('--public', 'only ask AWS to make the listing public').conflicts('updateListing'))
    .addOption(listingStep('--resubmit', 'ask for the review again after one has failed').implies({ public: true }));
  withConsentOptions(release).action((folder, options) => {
    const product = loadProduct(folder);
    const step = options.public ? planGoingPublic : options.updateListing && planListingUpdate;
    if (step) return confirmAndApply(options, (catalog) => step(catalog, product, options), messageOf);

    const out = resolve(options.out, 'release');
    const maps = resolve(options.out, 'maps');
    return confirmAndApply(
      options,
      (catalog) => planRelease(catalog, product, { ...options, out, maps, watchPush: withProgress }),
      (released) => describe(product, released),
    );
  });
}

function describe(product: Product, { productId, images, visibility, kit, maps = [] }: Released): string {
  const [{ name, version, listing }, url] = [product, guideUrlOf(product)];
  return [
    `${name} ${version} is on ${productId}.`,
    ...Object.values(images).map((uri) => `  ${uri}`),
    listing.publish ? `Its guide is at ${url}.` : `Publish ${join(kit, 'guide.html')} at ${url}.`,
    ...maps.map((map) => `Keep ${map} to yourself: \`hireable decode\` needs it for the logs of this version.`),
    ...(visibility === 'Limited'
      ? ['Only you and listing.testAccounts see it. Next: `hireable release --public`.']
      : []),
  ].join('\n');
}
