// The CDK app that cdk.json names. Its argument is a product's folder; `cdk deploy -c stage=prod` picks a stage.
import { main } from '../lib/cli/main.js';

await main(['synth', ...process.argv.slice(2)]);
