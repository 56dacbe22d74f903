import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { CfnInclude } from 'aws-cdk-lib/cloudformation-include';
import { globSync } from 'tinyglobby';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CLI, folder, hireable, ROOT } from '../support/project.js';
import { ACCOUNT, newStack, productIn, propertiesOf, readable } from '../support/stacks.js';
import { Iam } from './rehearsal/iam.js';
import { cfnLint } from './support/cfn-lint.js';
import { run, testBase } from './support/tools.js';

describe('the two-account pipeline example', () => {
  const templates = {};
  const of = (stack, type) =>
    Object.values(templates[stack].Resources).flatMap((it) => (it.Type === type ? [readable(it.Properties)] : []));
  const projectRunning = (command) =>
    of('pipeline', 'AWS::CodeBuild::Project').filter(({ Source }) => Source.BuildSpec.includes(command));

  beforeAll(async () => {
    const root = folder({ 'package.json': '{ "type": "module" }' });
    const cwd = join(root, 'pipeline');
    for (const name of ['pipeline', 'summarizer'])
      cpSync(join(ROOT, 'examples', name), join(root, name), { recursive: true });
    mkdirSync(join(root, 'node_modules'));
    symlinkSync(ROOT, join(root, 'node_modules/hireable'));
    for (const name of ['aws-cdk-lib', 'zod'])
      symlinkSync(join(ROOT, 'node_modules', name), join(root, 'node_modules', name));
    writeFileSync(join(cwd, 'hireable.yaml'), `image: { base: '${await testBase()}' }\n`, { flag: 'a' });
    await run(process.execPath, [CLI, 'lock'], { cwd });

    const context = JSON.stringify({
      '@aws-cdk/core:validateAgainstDefaultRules': true,
      '@aws-cdk/core:enablePartitionLiterals': true,
    });
    await run(join(ROOT, 'node_modules/.bin/tsx'), ['app.ts'], {
      cwd,
      env: { ...process.env, CDK_OUTDIR: 'out', CDK_CONTEXT_JSON: context },
    });
    for (const [name, pattern] of Object.entries({
      pipeline: 'SummarizerPipeline',
      beta: 'assembly-Beta/*',
      prod: 'assembly-Prod/*',
    })) {
      templates[name] = JSON.parse(
        readFileSync(globSync(`out/${pattern}.template.json`, { cwd, absolute: true })[0], 'utf8'),
      );
    }
  });

  test('verifies, deploys and smoke-tests each stage, and releases only after an approval', () => {
    const [{ Stages }] = of('pipeline', 'AWS::CodePipeline::Pipeline');
    const order = Stages.slice(-3).flatMap(({ Actions }) => Actions.toSorted((a, b) => a.RunOrder - b.RunOrder));
    expect(order.map(({ Name, RunOrder }) => `${RunOrder} ${Name.replace(/^Summarizer|^.*\./, '')}`)).toEqual([
      '1 Verify',
      '2 Prepare',
      '3 Deploy',
      '4 SmokeTestBeta',
      '1 Prepare',
      '2 Deploy',
      '3 SmokeTestProd',
      '1 Approval',
      '2 Release',
    ]);
    expect(projectRunning('hireable verify --junit')[0].Source.BuildSpec).toContain('JUNITXML');
  });

  test('passes cfn-lint', async () => {
    const files = Object.entries(templates).map(([name, template]) => [`${name}.json`, JSON.stringify(template)]);
    expect(await cfnLint(Object.fromEntries(files))).toEqual([]);
  });

  test('needs no privileged build and no ARM host', () => {
    const environments = of('pipeline', 'AWS::CodeBuild::Project').map(
      ({ Environment }) => `${Environment.Type} ${Environment.PrivilegedMode}`,
    );
    expect(new Set(environments)).toEqual(new Set(['LINUX_CONTAINER false']));
  });

  test('runs nothing on the default Node of CodeBuild', () => {
    const projects = [...projectRunning('npx '), ...projectRunning('cdk -a')];
    expect(projects.map(({ Source }) => Source.BuildSpec.includes('"nodejs": 22'))).toEqual(Array(6).fill(true));
  });

  test('gives both stages the same layers on the same base', () => {
    const digests = (stage) =>
      JSON.stringify(
        Object.values(templates[stage].Resources).filter(
          ({ Type }) => Type.startsWith('Custom::') && /image/i.test(Type),
        ),
      ).match(/[0-9a-f]{64}/g);
    expect(digests('beta').length).toBeGreaterThan(2);
    expect(digests('prod')).toEqual(digests('beta'));
  });

  test("lets only a stage's own smoke test into that account, to read the stack and call the gateway", () => {
    const role = of('beta', 'AWS::IAM::Role').find(({ RoleName }) => RoleName?.endsWith('smoke-test'));
    const step = of('pipeline', 'AWS::IAM::Role').find(({ RoleName }) => RoleName?.startsWith('summarizer-beta'));
    expect(role.AssumeRolePolicyDocument.Statement[0].Condition).toEqual({
      ArnEquals: { 'aws:PrincipalArn': `arn:aws:iam::444455556666:role/${step.RoleName}` },
    });
    expect(projectRunning('--stage beta')[0].Source.BuildSpec).toContain(
      `arn:aws:iam::111122223333:role/${role.RoleName}`,
    );
    const policies = of('beta', 'AWS::IAM::Policy').filter(({ Roles }) => Roles[0].includes('SmokeTest'));
    expect(
      policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement.map(({ Action }) => Action)).sort(),
    ).toEqual(['bedrock-agentcore:InvokeGateway', 'cloudformation:DescribeStacks']);
  });
});

describe('init --ci github', () => {
  async function written(files = {}) {
    const dir = folder(files);
    await run('git', ['init', '-q'], { cwd: dir });
    await hireable(['init', dir, '--yes', '--no-install', '--name', 'summarizer', '--ci', 'github']);
    return dir;
  }

  test.each([{}, { Dockerfile: 'FROM scratch\nEXPOSE 8080', 'pnpm-lock.yaml': '' }])(
    'passes actionlint, given %j',
    async (files) => {
      expect(await run('actionlint', ['.github/workflows/summarizer.yml'], { cwd: await written(files) })).toBe('');
    },
  );

  test('passes actionlint with expressions in its folder and a build argument, as they stay text', async () => {
    const text = '${{ nothing.here }}';
    const file = `name: summarizer\ndescription: Short.\nsource: { dockerfile: Dockerfile, buildArgs: { A: '${text}' } }`;
    const dir = folder({ [`${text}/hireable.yaml`]: file, [`${text}/Dockerfile`]: 'FROM scratch' });
    await run('git', ['init', '-q'], { cwd: dir });
    await hireable(['init', join(dir, text), '--yes', '--no-install', '--ci', 'github']);
    expect(await run('actionlint', ['.github/workflows/summarizer.yml'], { cwd: dir })).toBe('');
  });

  test("gives the release six hours, the product's variables and its model, and a pull request no secret", async () => {
    const env = { GITHUB_KEY: { secret: true }, WORDS: { default: 8 }, STYLE: { value: 'json' } };
    const file = {
      name: 'summarizer',
      description: 'Short.',
      source: { agent: 'agent.ts' },
      env,
      models: ['us.amazon.nova-pro-v1:0'],
    };
    const dir = folder({ 'hireable.yaml': JSON.stringify(file), 'agent.ts': '' });
    await run('git', ['init', '-q'], { cwd: dir });
    await hireable(['init', dir, '--yes', '--no-install', '--ci', 'github']);
    const [workflow, roles] = ['workflows/summarizer.yml', 'summarizer-roles.yaml'].map((name) =>
      readFileSync(join(dir, '.github', name), 'utf8'),
    );

    const { verify, release } = parse(workflow).jobs;
    expect(verify.steps.at(-1)).toEqual({ run: 'npx hireable build' });
    expect(release.steps.at(-3).with['role-duration-seconds']).toBe(21_600);
    expect(release.steps.at(-2).env).toEqual({ GITHUB_KEY: '${{ secrets._GITHUB_KEY }}', WORDS: '${{ vars.WORDS }}' });
    const { MaxSessionDuration, Policies } = parse(roles).Resources.ReleaseRole.Properties;
    const profile = {
      'Fn::Sub': 'arn:${AWS::Partition}:bedrock:us-east-1:${AWS::AccountId}:inference-profile/us.amazon.nova-pro-v1:0',
    };
    expect([MaxSessionDuration, ...Policies[0].PolicyDocument.Statement.slice(-2)]).toMatchObject([
      21_600,
      { Resource: [profile] },
      { Condition: { StringEquals: { 'bedrock:InferenceProfileArn': profile } } },
    ]);
    expect(await run('actionlint', ['.github/workflows/summarizer.yml'], { cwd: dir })).toBe('');
  });

  test("has roles that pass AWS's validator and cfn-lint, and that may call this product's gateway and no other", async () => {
    const templateFile = join(await written(), '.github/summarizer-roles.yaml');
    const app = new App({ outdir: folder(), context: { '@aws-cdk/core:validateAgainstDefaultRules': true } });
    new CfnInclude(new Stack(app, 'Roles'), 'Template', { templateFile });
    app.synth();
    expect(await cfnLint({ 'roles.yaml': readFileSync(templateFile, 'utf8') })).toEqual([]);

    const text = readFileSync(templateFile, 'utf8')
      .replaceAll('Fn::Sub: ', '')
      .replaceAll('${AWS::Partition}', 'aws')
      .replaceAll('${AWS::Region}', 'us-east-1')
      .replaceAll('${AWS::AccountId}', ACCOUNT);
    const iam = new Iam();
    const principal = iam.createRole('Deploy');
    iam.putRolePolicy('Deploy', 'hireable', parse(text).Resources.DeployRole.Properties.Policies[0].PolicyDocument);
    const mayCall = (name) =>
      iam.allows({
        principal,
        action: 'bedrock-agentcore:InvokeGateway',
        resource: `arn:aws:bedrock-agentcore:us-east-1:${ACCOUNT}:gateway/${name.toLowerCase()}-a1b2c3d4e5`,
      });
    const stack = newStack({ id: 'summarizer' });
    productIn(stack);
    const names = propertiesOf(Template.fromStack(stack), 'Gateway').map(({ Name }) => Name);
    expect(await Promise.all([...names, 'another'].map(mayCall))).toEqual([true, true, false]);
  });
});
