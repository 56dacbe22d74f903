import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { runSimulation } from '@cloud-copilot/iam-simulate';
import { describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../containers/clients/connect.js';
import { policyStatement } from '../../lib/aws/iam.js';
import { fingerprintOf } from '../../lib/build/index.js';
import { CatalogClient } from '../../lib/marketplace/release/catalog.js';
import { planGuide } from '../../lib/marketplace/release/guide.js';
import { planGoingPublic } from '../../lib/marketplace/release/listing-steps.js';
import { planOffer } from '../../lib/marketplace/release/offers.js';
import { describePlan } from '../../lib/marketplace/release/plan.js';
import { planPrices } from '../../lib/marketplace/release/prices.js';
import { readRecord, stamped } from '../../lib/marketplace/release/record.js';
import { planRelease } from '../../lib/marketplace/release/release.js';
import { readListingStatus } from '../../lib/marketplace/release/status.js';
import { planInstructions, planRestriction } from '../../lib/marketplace/release/versions.js';
import { readImage, writeImage } from '../../lib/oci/location.js';
import { loadProduct } from '../../lib/product/load.js';
import { writeLock } from '../../lib/product/lock.js';
import { releaseGrants } from '../../lib/product/release-grants.js';
import { edition } from '../support/editions.js';
import { startMetering } from '../support/metering.js';
import { folder, project, SUMMARIZER } from '../support/project.js';
import { CONTRACT, hostGuide, LISTING, USAGE, useEndpoints, withListing } from '../support/seller.js';
import { startContainer, unpackImage } from './support/container.js';
import { startGuideBucket } from './support/guide-bucket.js';
import { edit, startMarketplace, tinyImage } from './support/marketplace.js';
import { skopeoCopy, testBase } from './support/tools.js';

const AGENT = readFileSync(join(SUMMARIZER, 'agent.ts'), 'utf8');
const FILE = { name: 'summarizer', description: 'Cuts a text short.', version: '1.0.0', source: { agent: 'agent.ts' } };

async function seller(file: Record<string, any> = {}) {
  const market = await startMarketplace();
  onTestFinished(market.stop);
  useEndpoints(market.env);
  const yaml = { ...FILE, image: { base: await tinyImage() }, ...file, listing: { ...LISTING, ...file.listing } };
  const dir = project({ 'hireable.yaml': stringify(yaml), 'agent.ts': AGENT, Dockerfile: 'FROM scratch' });
  const [guideUrl, out] = [await hostGuide(), folder()];
  const plan = (options = {}, listing = {}) =>
    planRelease(new CatalogClient({ timeoutMinutes: 1 }), withListing(loadProduct(dir), { guideUrl, ...listing }), {
      out,
      maps: folder(),
      ...options,
    });
  return {
    market,
    dir,
    out,
    plan,
    release: async (options = {}) => (await plan(options)).perform(),
    live: () => market.catalog.products()[0],
  };
}

/** Whether the release role of the product in `dir` may do something. */
function releaseRole(dir: string) {
  const policy = { Version: '2012-10-17', Statement: releaseGrants(loadProduct(dir)).map(policyStatement) };
  return async (action: string, resource = '*', contextVariables = {}) => {
    const principal = 'arn:aws:iam::111122223333:role/Release';
    const request = { principal, action, resource: { resource, accountId: '111122223333' }, contextVariables };
    const policies = {
      identityPolicies: [{ name: 'release', policy }],
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    };
    return ((await runSimulation({ request, ...policies }, {})) as any).overallResult === 'Allowed';
  };
}

const packagesIn = (out: string) =>
  JSON.parse(readFileSync(join(out, 'sbom.cdx.json'), 'utf8')).components.flatMap(({ purl }) => purl ?? []);

describe('a first release', () => {
  test('gives an image that meters with the product code, and a kit that names it', async () => {
    const { market, plan, out } = await seller({
      protocols: ['mcp', 'http', 'agui'],
      image: { base: await testBase() },
      listing: { pricing: USAGE },
    });
    const first = await plan({ create: true });
    expect(describePlan(first)).toMatch(
      /1\. Create a Limited listing .* \(cannot be undone\)[^]*lists HTTP as an agent.* attest [^]*cannot list AG-UI/,
    );
    expect(market.catalog.sets).toEqual([]);

    const { productId, images, maps } = await first.perform();
    expect(maps!.map((map) => JSON.parse(readFileSync(map, 'utf8')))).toMatchObject([
      { file: expect.stringMatching(/^build-1\.0\.0-/), sources: expect.arrayContaining(['agent.ts']) },
      { file: expect.stringMatching(/^build-packages-/) },
    ]);
    expect(await market.tags()).toEqual(['1.0.0-http', '1.0.0-mcp']);
    const template = readFileSync(join(out, 'template-http.yaml'), 'utf8');
    expect(template).toContain(`ContainerUri: ${images.http}`);
    expect(template).toContain('aws-marketplace:MeterUsage');

    // The buyer names no protocol and no product code: the image has both.
    const aws = await startMetering({ productId, productCode: `code-${productId}` });
    onTestFinished(aws.stop);
    const image = await unpackImage(`${market.ecr.registry.host}/example/summarizer:1.0.0-http`);
    const container = await startContainer(image, {
      protocol: 'http',
      env: { ...aws.env, AGENT_STORE: 'file:/tmp/usage' },
      reach: [aws.port],
    });
    onTestFinished(container.stop);
    const agent = await connect({ protocol: 'http', url: container.url });
    expect((await agent.call('summarize', { text: 'Be brief.' })).output).toEqual({ summary: 'Be brief.' });
    await expect.poll(() => aws.bill(), { timeout: 60_000 }).toEqual({ calls: 1 });
  });

  test('sends nothing while the guide, the outbound hosts, the base or an example is wrong', async () => {
    const { market, dir, plan } = await seller();
    const create = { create: true };
    await expect(plan()).rejects.toThrow('has no listing.productId');
    await expect(plan(create, { guideUrl: new URL('/gone', await hostGuide()).href })).rejects.toThrow('status 404');
    await expect(plan(create, { outbound: undefined, logoUrl: undefined })).rejects.toThrow(
      /listing.outbound[^]*listing.logoUrl/,
    );
    await expect(plan({ ...create, base: await tinyImage({ 'root/.env': 'KEY=1' }) })).rejects.toThrow('image-secrets');
    writeFileSync(join(dir, 'agent.ts'), AGENT.replace("join(' ')", "join('-')"));
    await expect(plan(create)).rejects.toThrow('failed the checks for a release');
    expect([market.catalog.sets, market.ecr.traffic.uploaded]).toEqual([[], 0]);
  });
});

describe('a later release', () => {
  test('shows what breaks for buyers, and needs only the release grants, which leave text and prices alone', async () => {
    const { market, dir, plan, release, live } = await seller({
      protocols: ['mcp', 'a2a'],
      listing: { pricing: CONTRACT },
    });
    const { productId } = await release({ create: true });

    const allows = releaseRole(dir);
    market.inspector.allows = allows;
    market.catalog.allows = allows;
    market.allows = (action, repository) =>
      allows(action, repository && `arn:aws:ecr:us-east-1:709825985650:repository/${repository}`);

    edit(dir, { version: '2.0.0', protocols: ['mcp'], listing: { title: 'Renamed' } });
    writeFileSync(join(dir, 'agent.ts'), AGENT.replace('text: z.string()', 'text: z.string().max(500)'));
    const second = await plan();
    expect(describePlan(second)).toContain(`For buyers of 1.0.0:
  BREAKING  summarize: input.text: maxLength goes from none to 500
  BREAKING  The delivery option "A2A on AgentCore" is not in this release`);
    expect(describePlan(second)).toMatch(/Inspector's findings in \d+ packages: none/);
    await second.perform();
    expect(live().Versions.map(({ VersionTitle }) => VersionTitle)).toEqual(['1.0.0-a2a', '1.0.0-mcp', '2.0.0-mcp']);
    expect(live().Description.ProductTitle).toBe('Summarizer');

    const [catalog, product] = [new CatalogClient(), loadProduct(dir)];
    live().Description.Visibility = 'Public';
    await (await planRestriction(catalog, product, ['1.0.0'])).perform();
    const correct = (guideUrl: string) => planInstructions(catalog, withListing(product, { guideUrl }));
    await expect(correct(new URL('/gone', await hostGuide()).href)).rejects.toThrow('status 404');
    await (await correct(await hostGuide())).perform();
    const { versions, notChecked } = await readListingStatus(catalog, product);
    expect(versions.map(({ restricted }) => restricted)).toEqual([false, true, true]);
    expect(notChecked).toEqual([expect.stringMatching(/^Offers/), expect.stringMatching(/^Prices/)]);

    const start = (id: string, type: string) =>
      allows(
        'aws-marketplace:StartChangeSet',
        `arn:aws:aws-marketplace:us-east-1:111122223333:AWSMarketplace/ContainerProduct/${id}`,
        {
          'catalog:ChangeType': type,
        },
      );
    expect([await start(productId, 'UpdateVisibility'), await start('prod-other', 'AddDeliveryOptions')]).toEqual([
      false,
      false,
    ]);
    expect(await market.allows('ecr:PutImage', 'example/other')).toBe(false);
  });

  test('is refused, before anything is sent, for a title that collides, a used tag, or a file at odds with the listing', async () => {
    const { market, dir, plan, release, live } = await seller({ version: '1.1.10', listing: { pricing: USAGE } });
    await release({ create: true });
    const sent = [market.catalog.sets.length, market.ecr.traffic.uploaded];

    await expect(plan({ base: await tinyImage({ patched: 'yes' }) })).rejects.toThrow('1.1.10-mcp holds another build');
    await expect(plan({}, { pricing: { model: 'free', dimensions: {} } })).rejects.toThrow(
      'has usage pricing by calls, words',
    );
    await expect(plan({}, { repository: 'other' })).rejects.toThrow('Set listing.repository to summarizer');
    edit(dir, { version: '1.11.0' });
    await expect(plan()).rejects.toThrow('1.11.0-mcp clashes with its version 1.1.10-mcp');
    edit(dir, { version: '2.0.0-beta.1' });
    live().Description.Visibility = 'Public';
    await expect(plan()).rejects.toThrow('allows no beta or other prerelease');
    live().Description.Visibility = 'Draft';
    await expect(plan()).rejects.toThrow('Add --create');
    expect([market.catalog.sets.length, market.ecr.traffic.uploaded]).toEqual(sent);
  });

  test('is compared with the last one also when the recorded id was never committed', async () => {
    const { dir, plan, release, live } = await seller();
    await release({ create: true });
    edit(dir, { version: '2.0.0', env: { KEY: { description: 'A key' } }, listing: { productId: undefined } });

    const second = await plan({ create: true });
    expect(second.changes).toEqual({
      since: '1.0.0',
      list: [{ text: 'Setting KEY is new, and required', breaking: true }],
    });
    await second.perform();
    expect([loadProduct(dir).listing.productId, live().Versions.length]).toEqual([live().id, 2]);
  });

  test('finishes a listing that has a version and no public offer, and still shows what changes for buyers', async () => {
    const { market, dir, plan, release } = await seller();
    await release({ create: true });
    delete market.catalog.entities[market.catalog.offers()[0].id];
    edit(dir, { version: '2.0.0' });

    const second = await plan({ create: true });
    expect(describePlan(second)).toMatch(
      /1\. Finish prod-.* a public offer[^]*3\. Add the version 2.0.0-mcp[^]*For buyers of 1.0.0/,
    );
    await second.perform();
    expect(market.catalog.offers()).toMatchObject([{ State: 'Released' }]);
  });

  test('is needed before a tier is sold that an image of 0.1.0 would lock out', async () => {
    const { market, dir, release, live } = await seller({ listing: { pricing: CONTRACT } });
    await release({ create: true });
    live().Description.Visibility = 'Public';
    // As 0.1.0 made it: the tiers are in the layer before the record, and the record admits no other.
    const image = await readImage(`${market.ecr.registry.host}/example/summarizer:1.0.0-mcp`);
    const terms = { 'app/hireable-billing.json': JSON.stringify({ dimensions: { team: [], company: [] } }) };
    const record = { ...(await readRecord(image))!, admitsAnyTier: undefined };
    await writeImage(
      await stamped(await readImage(await tinyImage(terms)), 'mcp', record),
      `${market.ecr.registry.host}/example/summarizer:old`,
    );
    live().Versions[0].Sources[0].Images = [`${market.ecr.host}/example/summarizer:old`];

    const catalog = new CatalogClient();
    const site = { description: 'A site', prices: { 12: '5000' } };
    const product = withListing(loadProduct(dir), {
      pricing: { ...CONTRACT, dimensions: { ...CONTRACT.dimensions, site } },
    });
    const offer = (prices) =>
      planOffer(catalog, product, { buyers: ['111111111111'], expires: '2099-01-31', months: 12, prices });
    await expect(planPrices(catalog, product)).rejects.toThrow('1.0.0-mcp does not start for a buyer of site');
    live().Dimensions.push({ Key: 'site', Types: ['Entitled'] });
    await expect(offer({ site: '1' })).rejects.toThrow(/No version .* would admit the buyer/);
    expect((await offer({ team: '1' })).notes).toHaveLength(1);

    edit(dir, { version: '2.0.0' });
    await release();
    expect((await offer({ site: '1' })).notes.slice(1)).toEqual([expect.stringContaining('1.0.0-mcp does not start')]);
  });

  test('says what it cannot compare with a version that was added in the portal', async () => {
    const { market, plan } = await seller();
    const old = {
      VersionTitle: 'v1',
      Sources: [{ Images: ['127.0.0.1:9/example/old:v1'] }],
      DeliveryOptions: [{ Title: 'Helm' }],
    };
    const { id } = market.catalog.seed(
      {},
      { Repositories: [{ Url: `${market.ecr.host}/example/summarizer` }], Versions: [old] },
    );
    expect(describePlan(await plan({}, { productId: id }))).toMatch(
      /of v1:\n +BREAKING .*"Helm".*\n.*cannot be compared/,
    );
  });

  test('reports a failed scan with its link and no kit, and goes on although an example now fails and an unlocked base has moved', async () => {
    const { market, dir, out, plan, release, live } = await seller();
    const base = `${market.ecr.registry.host}/base:24`;
    await skopeoCopy(await tinyImage(), base);
    market.unsafe = ['1.0.0-mcp'];
    await expect(release({ create: true, base })).rejects.toThrow(
      /did not add version 1.0.0-mcp\.\n.*SCAN_ERROR: https:\/\/scans.invalid\/report\n.*raise the version/,
    );
    market.scanError = 'SECURITY_ISSUES_DETECTED';
    await expect(release({ base })).rejects.toThrow(/SECURITY_ISSUES_DETECTED.*\n.*raise the version/);
    expect(existsSync(join(out, 'guide.html'))).toBe(false);

    expect(describePlan(await plan({ base }))).toMatch(/refused 1.0.0-mcp before.*\n.*SECURITY_ISSUES_DETECTED/);
    expect((await readListingStatus(new CatalogClient(), loadProduct(dir))).differences).toEqual([
      { text: 'Fix what the scan found in 1.0.0-mcp, and raise the version', fix: 'release' },
    ]);
    market.inspector.advisories = [{ id: 'CVE-2026-1', affects: 'pkg:npm/zod', ratings: ['critical'] }];
    await expect(plan({ base })).rejects.toThrow('critical vulnerabilities');

    market.inspector.advisories = [];
    market.unsafe = [];
    edit(dir, {
      verify: { examples: [{ skill: 'summarize', input: { text: 'Now.' }, output: { summary: 'Fails.' } }] },
    });
    await skopeoCopy(await tinyImage({ 'node_modules/moved/package.json': '{"name":"moved","version":"1"}' }), base);
    await release({ base });
    expect(packagesIn(out)).toContainEqual(expect.stringMatching(/^pkg:npm\/zod@/));
    expect(packagesIn(out)).not.toContain('pkg:npm/moved@1');
    expect([live().Versions.length, existsSync(join(out, 'guide.html'))]).toEqual([1, true]);
  });
});

test('with listing.publish, each version has its final kit in the bucket before it is pushed, and then only its guide changes', async () => {
  const bucket = await startGuideBucket('eu-west-1');
  useEndpoints(bucket.env);
  const listing = { guideUrl: 'https://127.0.0.1:9/{version}', publish: 's3://guides/kits/{version}/' };
  const { market, dir, out, plan, live } = await seller({ listing });
  const role = releaseRole(dir);
  bucket.allows = role;
  const planned = (guideUrl = `${bucket.url}/kits/{version}/guide.html`) => plan({ create: true }, { guideUrl });
  const release = async (guideUrl?: string) => (await planned(guideUrl)).perform();
  const get = (key: string) => fetch(`${bucket.url}/kits/${key}`);
  const page = async (version: string) => (await get(`${version}/guide.html`)).text();

  const [s3, foreign] = [
    new S3({ endpoint: new URL(bucket.url).origin }),
    { Bucket: 'guides', Key: 'kits/1.0.0/tools.json' },
  ];
  await s3.putObject({ ...foreign, Body: "The seller's own" });
  const misplaced = await plan({ create: true }, { publish: 's3://gone/{version}/' });
  const first = await planned();
  expect(describePlan(first)).toMatch(/2\. Upload the kit to s3:\/\/guides\/kits\/1.0.0\/\n +3\. Push/);
  await expect(first.perform()).rejects.toThrow('s3://guides/kits/1.0.0/tools.json exists, and no release');
  await s3.deleteObject(foreign);
  bucket.allows = () => true;
  await expect(misplaced.perform()).rejects.toThrow('There is no bucket gone');
  bucket.allows = role;
  await expect(release(`${bucket.url}/{version}`)).rejects.toThrow(/status 404.\nIt must serve s3:/);
  expect(market.ecr.traffic.uploaded).toBe(0);

  // Until the version is on the listing, its kit follows the product file.
  edit(dir, { listing: { seller: 'Second Name' } });
  await release();
  const final = readFileSync(join(out, 'guide.html'), 'utf8');
  expect([await page('1.0.0'), final]).toEqual([final, expect.stringContaining('Second Name')]);
  expect((await get('1.0.0/guide.html')).headers.get('content-type')).toBe('text/html; charset=utf-8');
  expect((await get('1.0.0/change-sets/go-public.json')).status).toBe(404);
  expect(JSON.stringify(live().Versions)).toContain(`${bucket.url}/kits/1.0.0/guide.html`);

  expect((await planned()).steps).toEqual([]);

  // From then on only its guide does, also where the image would now be another.
  const catalog = new CatalogClient({ timeoutMinutes: 1 });
  const product = () => withListing(loadProduct(dir), { guideUrl: `${bucket.url}/kits/{version}/guide.html` });
  const refresh = async () => (await planGuide(catalog, product(), out)).perform();
  const template = { Bucket: 'guides', Key: 'kits/1.0.0/template.yaml' };
  await s3.putObject({ ...template, Body: 'As buyers have it' });
  edit(dir, { listing: { seller: 'Third Name' } });
  await release();
  expect(await page('1.0.0')).toContain('Third Name');
  edit(dir, { listing: { outbound: [{ host: 'api.acme.example', reason: 'The text' }], releaseNotes: 'New' } });
  await expect(planned()).rejects.toThrow(/another build[^]*listing --guide/);
  expect((await readListingStatus(catalog, product())).differences).toMatchObject([
    { fix: 'listing --instructions', text: expect.stringContaining('+ New') },
    { fix: 'listing --guide', text: expect.stringContaining('is out of date') },
  ]);
  await expect(planGoingPublic(catalog, product())).rejects.toThrow('is out of date');
  expect((await (await planInstructions(catalog, product())).perform()).message).toContain('listing --guide');
  await refresh();
  expect(await page('1.0.0')).toContain('api.acme.example');
  expect(await page('1.0.0')).toContain(btoa('As buyers have it'));
  expect(await (await get('1.0.0/template.yaml')).text()).toBe('As buyers have it');

  for (const name of ['guide.html', 'sbom.cdx.json']) await s3.deleteObject({ ...template, Key: `kits/1.0.0/${name}` });
  expect(await readListingStatus(catalog, product())).toMatchObject({
    ok: false,
    differences: [{ fix: 'listing --guide' }],
  });
  await refresh();
  expect(await readListingStatus(catalog, product())).toMatchObject({ ok: true, differences: [] });
  edit(dir, { env: { STYLE: { description: 'A style' } } });
  await expect(refresh()).rejects.toThrow(/not that of the released 1.0.0.*\n.*STYLE/);

  edit(dir, { version: '0.9.0', env: {} });
  const [corrected, lower] = [await page('1.0.0'), await planned()];
  expect(describePlan(lower)).toContain('buyers will see 0.9.0 as newer than 1.0.0');
  const { images } = await lower.perform();
  expect([await page('1.0.0'), await page('0.9.0')]).toEqual([corrected, expect.stringContaining(images.mcp!)]);
  expect(await role('s3:PutObject', 'arn:aws:s3:::guides/index.html')).toBe(false);
});

describe('an image that was built elsewhere', () => {
  async function dockerfileSeller(listing = {}) {
    const env = { STYLE: { value: 'a=b' } };
    const account = await seller({ source: { dockerfile: 'Dockerfile' }, image: undefined, env, listing });
    const product = loadProduct(account.dir);
    writeLock(product, { recorded: { fingerprint: fingerprintOf(product, undefined), offering: edition().offering } });
    return account;
  }

  test('is copied without its index, its other platforms and its attestation', async () => {
    const { market, release } = await dockerfileSeller({
      pricing: { ...USAGE, dimensions: { words: USAGE.dimensions.words }, selfMetered: true },
    });
    const source = `${market.ecr.registry.host}/built`;
    const manifests: object[] = [];
    for (const architecture of ['amd64', 'unknown', 'arm64']) {
      await skopeoCopy(await tinyImage({ server: architecture }, architecture), `${source}:${architecture}`);
      const { digest, manifest, mediaType } = await readImage(`${source}:${architecture}`);
      const platform = { architecture, os: architecture === 'unknown' ? 'unknown' : 'linux' };
      manifests.push({ digest, mediaType, size: manifest.length, platform });
    }
    const mediaType = 'application/vnd.oci.image.index.v1+json';
    const index = {
      method: 'PUT',
      headers: { 'content-type': mediaType },
      body: JSON.stringify({ schemaVersion: 2, mediaType, manifests }),
    };
    await fetch(`http://${market.ecr.registry.host}/v2/built/manifests/all`, index);

    const { productId } = await release({ create: true, image: `${source}:all` });
    const { root, config } = await unpackImage(`${market.ecr.registry.host}/example/summarizer:1.0.0-mcp`);
    expect(config).toMatchObject({ Cmd: ['/server'], Env: ['STYLE=a=b', 'AGENT_PROTOCOL=mcp'] });
    expect(readFileSync(join(root, 'server'), 'utf8')).toBe('arm64');
    expect(JSON.parse(readFileSync(join(root, 'hireable-billing.json'), 'utf8')).productCode).toBe(`code-${productId}`);
  });

  test('is scanned before anything is sent, and its packages are in the kit', async () => {
    const { market, dir, out, release } = await dockerfileSeller();
    const image = await tinyImage({ 'venv/h11-0.14.0.dist-info/METADATA': 'Name: h11\nVersion: 0.14.0' });
    market.inspector.advisories = [{ id: 'CVE-1', affects: 'pkg:pypi/h11@', ratings: ['critical'], fixedIn: '0.16.0' }];
    await expect(release({ create: true, image })).rejects.toThrow('h11 0.14.0, from layer 1: fixed in 0.16.0');
    expect([market.catalog.sets, market.ecr.traffic.uploaded]).toEqual([[], 0]);

    edit(dir, { listing: { waive: { 'CVE-1': 'It reads no chunked request' } } });
    await release({ create: true, image });
    expect(packagesIn(out)).toEqual(['pkg:pypi/h11@0.14.0']);
    expect(readFileSync(join(out, 'guide.html'), 'utf8')).toContain('download="sbom.cdx.json"');
  });

  test('uses no tag when it is missing, for another platform, or holds a secret', async () => {
    const { market, plan } = await dockerfileSeller();
    await expect(plan({ create: true })).rejects.toThrow('name the result with --image');
    await expect(plan({ create: true, image: await tinyImage(undefined, 'amd64') })).rejects.toThrow('image-platform');
    await expect(plan({ create: true, image: await tinyImage({ 'app/.env': 'KEY=1' }) })).rejects.toThrow('/app/.env');
    expect([market.catalog.sets, market.ecr.traffic.uploaded]).toEqual([[], 0]);
  });
});

test('a product that the seller hosts gets its one delivery option once, and each release replaces its kit', async () => {
  const bucket = await startGuideBucket('eu-south-1');
  useEndpoints(bucket.env);
  const api = { endpoint: 'https://127.0.0.1:9/mcp', registrationUrl: 'https://127.0.0.1:9/join', auth: ['apiKey'] };
  const { market, dir, out, plan, live } = await seller({
    listing: { deployment: 'api', api, publish: 's3://guides' },
  });
  await expect(plan({ create: true })).rejects.toThrow('Create a SaaS product');
  const guideUrl = `${bucket.url}/guide.html`;
  const release = async () => (await plan({}, { guideUrl })).perform();

  edit(dir, { listing: { productId: market.catalog.seed({}, { type: 'SaaSProduct' }).id } });
  bucket.allows = releaseRole(dir);
  await release();
  edit(dir, { listing: { api: { ...api, quickLaunch: true } } });
  await release();
  const final = readFileSync(join(out, 'guide.html'), 'utf8');
  expect([live().Versions.length, await (await fetch(guideUrl)).text()]).toEqual([1, final]);
  expect(final).toContain('Quick Launch');
});

test("a Python product is released on its two images, and the bill has the project's packages", async () => {
  const image = { base: await testBase('python3'), node: await tinyImage() };
  const { dir, out, release } = await seller({ source: { server: 'main.py' }, protocols: ['http'], image });
  writeFileSync(join(dir, 'main.py'), readFileSync(join(SUMMARIZER, '../python-server/server.py')));
  writeFileSync(join(dir, 'requirements.txt'), 'iniconfig==2.0.0');
  await release({ create: true });
  expect(packagesIn(out)).toContain('pkg:pypi/iniconfig@2.0.0');
});

test('the release role may pull a Node image from a private repository', async () => {
  const { dir } = await seller({ image: { node: '111122223333.dkr.ecr.us-east-1.amazonaws.com/node:24' } });
  const may = releaseRole(dir);
  expect(await may('ecr:BatchGetImage', 'arn:aws:ecr:us-east-1:111122223333:repository/node')).toBe(true);
});
