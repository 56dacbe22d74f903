// A pipeline in the seller account, which deploys to a beta account and then to its own.
// Put in your accounts and connection, run "npx hireable lock", and deploy with: npx cdk deploy --app "npx tsx app.ts"
import { App, Stack } from 'aws-cdk-lib';
import { CodePipeline, CodePipelineSource, ShellStep } from 'aws-cdk-lib/pipelines';
import { AgentStage, AgentSteps, loadProduct } from 'hireable';

const app = new App();
const stack = new Stack(app, 'SummarizerPipeline', { env: { account: '444455556666', region: 'us-east-1' } });
const product = loadProduct('.');

const input = CodePipelineSource.connection('example/summarizer', 'main', {
  connectionArn: 'arn:aws:codeconnections:us-east-1:444455556666:connection/00000000-0000-0000-0000-000000000000',
});
const pipeline = new CodePipeline(stack, 'Pipeline', {
  synth: new ShellStep('Synth', { input, commands: ['npm ci', 'npx cdk synth --app "npx tsx app.ts"'] }),
  codeBuildDefaults: AgentSteps.codeBuildDefaults(),
  crossAccountKeys: true,
  enableKeyRotation: true,
  // Each layer is an asset, and would otherwise get a CodeBuild project of its own.
  publishAssetsInParallel: false,
});

const steps = new AgentSteps(stack, 'Summarizer', { product, input });
const beta = new AgentStage(app, 'Beta', { product });
const prod = new AgentStage(app, 'Prod', { product });

pipeline.addStage(beta, { pre: [steps.verify()], post: [steps.smokeTest(beta)] });
pipeline.addStage(prod, { post: [steps.smokeTest(prod)] });
pipeline.addWave('Marketplace', { post: steps.release() });
