import { relative } from 'node:path';
import type { Command } from 'commander';
import { quote } from 'shlex';
import { loadProduct } from '../../product/load.js';
import { type OutputOptions, printResult } from '../print.js';

export default function (command: Command) {
  command
    .argument('[folder]', "the product's folder", '.')
    .option('--stage <name>', 'apply the overrides under deploy.stages')
    .option('--out <folder>', 'where the cloud assembly goes (default: where the CDK CLI asks, else cdk.out)')
    .action(async (folder: string, options: OutputOptions & { stage?: string; out?: string }) => {
      const { CDK_OUTDIR, CDK_CONTEXT_JSON = '{}' } = process.env;
      const product = loadProduct(folder, { stage: options.stage ?? JSON.parse(CDK_CONTEXT_JSON).stage });
      const { synthProduct } = await import('../../constructs/app.js');
      const result = synthProduct(product, { outdir: options.out ?? CDK_OUTDIR ?? 'cdk.out' });
      // Under the CDK CLI, stdout is the CLI's.
      if (CDK_OUTDIR && !options.json) return;
      printResult(options, result, ({ stackName, directory }) => {
        const app = relative('.', directory) || '.';
        return `Wrote the stack ${stackName} to ${app}\nNext: npx cdk deploy --app ${quote(app)}`;
      });
    });
}
