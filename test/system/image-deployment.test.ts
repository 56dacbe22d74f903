import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../containers/clients/connect.js';
import { AgentImage } from '../../lib/constructs/image/agent-image.js';
import { loadProduct } from '../../lib/product/load.js';
import { listen } from '../support/listen.js';
import { folder, hireable, project, ROOT, SUMMARIZER } from '../support/project.js';
import { startContainer, unpackImage } from './support/container.js';
import { startEcr } from './support/ecr.js';
import { invokeCustomResource } from './support/lambda.js';
import { startRegistry } from './support/registry.js';
import { startAssetBucket } from './support/s3.js';
import { run, skopeoCopy, testBase } from './support/tools.js';

const SENTENCE = 'One implementation can expose multiple interfaces without changing the underlying work.';

/** IAM actions, each of which ECR refuses once for every time that it is listed. */
const refusals: string[] = [];
const allows = (action: string) => !refusals.includes(action) || !refusals.splice(refusals.indexOf(action), 1);

const [upstream, ecr, bucket, layout] = await Promise.all([
  startRegistry(),
  startEcr({ allows }),
  startAssetBucket(),
  testBase(),
]);
const base = `${upstream.host}/library/node:slim`;
beforeAll(() => skopeoCopy(layout, base));
afterAll(() => Promise.all([upstream.stop(), ecr.stop(), bucket.stop()]));

function summarizer(baseImage = base) {
  return project({
    'agent.ts': readFileSync(join(SUMMARIZER, 'agent.ts')),
    'hireable.yaml': `${readFileSync(join(SUMMARIZER, 'hireable.yaml'))}image: { base: '${baseImage}' }`,
  });
}

/** Synthesizes and publishes a stack, and gives a way to send its custom resource the events that the template implies. */
function synthesize(dir: string, repository: string) {
  const app = new App({ outdir: folder() });
  const stack = new Stack(app, 'Stack', { env: { account: '111111111111', region: 'us-east-1' } });
  new AgentImage(stack, 'Image', { product: loadProduct(dir) });
  const assembly = app.synth();
  bucket.publish(assembly.directory);

  const resources = Object.values<any>(assembly.getStackByName('Stack').template.Resources);
  const propertiesOf = (type: string) => resources.find(({ Type }) => Type === type).Properties;
  const Recipe = propertiesOf('Custom::AgentImage')
    .Recipe['Fn::Join'][1].map((part) => (part.Ref ? repository : part))
    .join('');
  const code = bucket.objects.get(propertiesOf('AWS::Lambda::Function').Code.S3Key) as string;
  return (RequestType: string, PhysicalResourceId?: string, timeoutMs?: number) =>
    invokeCustomResource(
      code,
      { RequestType, PhysicalResourceId, ResourceProperties: { Recipe } },
      { ...ecr.env, ...bucket.env },
      timeoutMs,
    );
}

async function uploadedBy<Result>(work: () => Promise<Result>) {
  const before = ecr.traffic.uploaded;
  return { reply: await work(), bytes: ecr.traffic.uploaded - before };
}

const manifestOf = async (image: string) =>
  JSON.parse(await run('skopeo', ['inspect', '--raw', '--tls-verify=false', `docker://${image}`]));

test("a Python image that is composed in AWS has Node and the library's bytecode, as one from `image` has", async () => {
  const dir = folder({
    'hireable.yaml': `name: files
description: Serves files.
source: { server: ./main.py }
protocols: [http]
image: { base: '${await testBase('python3')}', node: '${base}' }`,
    'main.py': readFileSync(join(ROOT, 'examples/python-server/server.py')),
  });
  const { Data, Reason } = await synthesize(dir, 'python')('Create');
  expect(Data, Reason).toBeDefined();

  const { stdout } = await hireable(['image', dir, '--to', `${upstream.host}/python:1`, '--json']);
  expect(JSON.parse(stdout).digest).toBe(Data.Digest);
  expect((await manifestOf(`${upstream.host}/python:1`)).layers).toHaveLength(5);
});

// It ends with the base's registry stopped.
describe('the life of an image in a stack', () => {
  const dir = summarizer();
  let first: ReturnType<typeof synthesize>;
  let created;
  let updated;

  test('a push that is cut off halfway fails the deployment, and leaves no image', async () => {
    first = synthesize(dir, 'life');
    ecr.traffic.cutAt = ecr.traffic.uploaded + 20e6;
    const failed = await first('Create', undefined, 20_000 + 3 * 15_000).finally(
      () => (ecr.traffic.cutAt = Number.POSITIVE_INFINITY),
    );

    expect(failed).toMatchObject({
      Status: 'FAILED',
      Reason: expect.stringMatching(/PATCH to .* failed.*tried 6 times/),
    });
    expect(await ecr.registry.tags('life')).toEqual([]);
    expect(await first('Delete', failed.PhysicalResourceId)).toMatchObject({ Status: 'SUCCESS' });
  });

  test('the next try pushes one arm64 Docker v2 manifest', async () => {
    created = await first('Create');

    expect(created.Status).toBe('SUCCESS');
    const manifest = await manifestOf(`${ecr.registry.host}/life@${created.Data.Digest}`);
    expect(manifest.mediaType).toBe('application/vnd.docker.distribution.manifest.v2+json');
    expect(manifest.layers).toHaveLength(4);
  });

  test('the image answers all three contracts on their real ports', async () => {
    const image = await unpackImage(`${ecr.registry.host}/life@${created.Data.Digest}`);
    expect(image.config.User).toBe('1000:1000');

    await Promise.all(
      (['mcp', 'a2a', 'http'] as const).map(async (protocol) => {
        const container = await startContainer(image, { protocol, env: { PORT: '3000' } });
        try {
          expect(await (await fetch(`${container.origin}/ping`)).json()).toEqual({ status: 'Healthy' });
          const agent = await connect({ protocol, url: container.url, auth: { type: 'none' } });
          expect(await agent.call('summarize', { text: SENTENCE })).toMatchObject({
            output: { summary: 'One implementation can expose multiple interfaces without changing' },
          });
          await agent.close();
        } finally {
          await container.stop();
        }
      }),
    );
  });

  test('`hireable image` gives the same digest, from another folder and with another cache', async () => {
    const elsewhere = join(folder(), 'a folder – with spaces');
    cpSync(dir, elsewhere, { recursive: true });

    const { stdout } = await hireable(['image', elsewhere, '--to', `${ecr.registry.host}/life:cli`, '--json'], {
      env: { HIREABLE_CACHE: folder() },
    });

    expect(JSON.parse(stdout)).toMatchObject({ digest: created.Data.Digest, written: 0 });
  });

  test('a one-line edit is an update that uploads under 1 MB', async () => {
    const agent = join(dir, 'agent.ts');
    writeFileSync(agent, readFileSync(agent, 'utf8').replace('must not be blank', 'is blank'));

    const { reply, bytes } = await uploadedBy(() => synthesize(dir, 'life')('Update', created.PhysicalResourceId));

    updated = reply;
    expect(updated.Status).toBe('SUCCESS');
    expect(updated.Data.Digest).not.toBe(created.Data.Digest);
    expect(bytes).toBeGreaterThan(0);
    expect(bytes).toBeLessThan(1e6);
  });

  test('the delete that follows an update leaves the old image for live sessions', async () => {
    expect(await first('Delete', created.PhysicalResourceId)).toMatchObject({
      Status: 'SUCCESS',
      PhysicalResourceId: created.PhysicalResourceId,
    });
    expect((await manifestOf(`${ecr.registry.host}/life@${created.Data.Digest}`)).layers).toHaveLength(4);
  });

  test('a rollback gets the old image back, with its assets and its base gone', async () => {
    bucket.objects.clear();
    await upstream.stop();

    const { reply, bytes } = await uploadedBy(() => first('Update', updated.PhysicalResourceId));

    expect(reply).toMatchObject({
      Status: 'SUCCESS',
      PhysicalResourceId: created.PhysicalResourceId,
      Data: created.Data,
    });
    expect(bytes).toBe(0);
  });
});

test('a base on disk travels as assets', async () => {
  const reply = await synthesize(summarizer(layout), 'life')('Create');

  expect(reply.Status).toBe('SUCCESS');
  const { layers } = await manifestOf(`${ecr.registry.host}/life@${reply.Data?.Digest}`);
  expect(layers[0].digest).toBe(JSON.parse(await run('skopeo', ['inspect', '--raw', layout])).layers[0].digest);
});

test("a new role's first calls may be refused, and the base throttled for longer than six tries", async () => {
  refusals.push('ecr:GetAuthorizationToken', 'ecr:BatchGetImage', 'ecr:PutImage');
  await skopeoCopy(layout, `${ecr.registry.host}/busy:base`);
  let throttled = 7;
  const busy = await listen(({ url }, response) =>
    response.writeHead(throttled-- > 0 ? 429 : 307, { location: `http://${ecr.registry.host}${url}` }).end(),
  );
  onTestFinished(busy.stop);

  const reply = await synthesize(summarizer(`${busy.host}/busy:base`), 'busy')('Create');

  expect([reply.Status, reply.Reason, refusals]).toEqual(['SUCCESS', undefined, []]);
});

test('a base that does not exist is named in the failure', async () => {
  const reply = await synthesize(summarizer(`${ecr.host}/no/such:base`), 'missing')('Create');

  expect(reply).toMatchObject({ Status: 'FAILED', Reason: expect.stringMatching(/no\/such:base.*404/) });
});

test('CloudFormation hears of a push that runs out of time', async () => {
  const reply = await synthesize(summarizer(layout), 'slow')('Create', undefined, 20_000);

  expect(reply).toMatchObject({ Status: 'FAILED', Reason: expect.stringContaining('not pushed in time') });
});
