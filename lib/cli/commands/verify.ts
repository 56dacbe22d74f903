import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { styleText } from 'node:util';
import { Option } from 'commander';
import { PROTOCOLS } from '../../../containers/shared/protocols.js';
import { loadProduct, productFilesIn } from '../../product/load.js';
import { UsageError } from '../../util/errors.js';
import { describeReport, EXAMPLE_TIMEOUT_SECONDS, junitOf, verify } from '../../verify/index.js';
import { addHeader, parseSeconds } from '../options.js';
import { printProgress, printResult, type Subcommand } from '../print.js';

export default function (command: Subcommand) {
  command
    .argument('[folder]', "the product's folder (default: this one)")
    .option('--url <url>', 'check a server that is already running')
    .addOption(new Option('--image <ref>', 'check an image: NAME:TAG, oci:DIR or docker-archive:FILE').conflicts('url'))
    .addOption(new Option('--protocol <protocol>', 'check this protocol only').choices(PROTOCOLS))
    .option('--header <header>', 'send "Name: value" to --url; may be repeated', addHeader)
    .option('--env-file <file>', "real values for the product's variables (default: .env in its folder)")
    .option(
      '--timeout <seconds>',
      'how long each call or check of an example may take',
      parseSeconds,
      EXAMPLE_TIMEOUT_SECONDS,
    )
    .option('--junit <file>', 'also write the result as JUnit XML')
    .option('--verbose', 'list what could not be checked, and why')
    .action(async (folder, options) => {
      const { url, image, protocol, envFile, header: headers, timeout: timeoutSeconds, junit } = options;
      const standsAlone = (url ?? image) !== undefined && !folder && productFilesIn('.').length === 0;
      const product = standsAlone ? undefined : loadProduct(folder);
      printProgress(`Checking ${[url ?? image, product?.name].filter(Boolean).join(' as ')}`);

      const { report } = await verify({ product, url, image, protocol, envFile, headers, timeoutSeconds });
      if (junit) writeReport(junit, junitOf(report));
      const scope = url ? '\nOnly this running server was checked, and no image.' : '';
      printResult(options, report, () => describeReport(report, styleText, options.verbose) + scope);
      if (!report.ok) process.exitCode = 1;
    });
}

function writeReport(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw new UsageError(`Cannot write the report to ${file}: ${(error as Error).message}`);
  }
}
