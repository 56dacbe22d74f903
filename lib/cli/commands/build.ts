import { cpSync } from 'node:fs';
import { join, relative } from 'node:path';
import { quote } from 'shlex';
import { CONTRACTS } from '../../../containers/shared/protocols.js';
import { describeContents } from '../../build/contents.js';
import { contentsOf } from '../../build/index.js';
import { reportValidation } from '../../constructs/product/validation-report.js';
import { writeKit } from '../../marketplace/kit/write.js';
import { prepare } from '../../prepare/index.js';
import { loadProduct } from '../../product/load.js';
import { writeOutput, writeOutputs } from '../../util/output.js';
import { builtOutputs } from '../built-outputs.js';
import { printProgress, printResult, type Subcommand } from '../print.js';
import { formatSize } from '../progress.js';

export default function (command: Subcommand) {
  command
    .argument('[folder]', "the product's folder", '.')
    .option('--out <folder>', 'where to write app/, cdk.out/ and kit/', 'hireable.out')
    .option('--stage <name>', 'apply the overrides under deploy.stages')
    .action(async (folder, options) => {
      const product = loadProduct(folder, options);
      printProgress(`Building ${product.name} ${product.version}`);
      const loadCdk = () => import('../../constructs/product/app.js');
      const { app, offering, findings, passed, isRecorded } = await prepare(product, loadCdk);
      const { contents, warnings = [] } = contentsOf(product, app) ?? {};
      for (const warning of warnings) printProgress(warning);
      if (findings.length > 0) printProgress((await import('../../verify/index.js')).describeFindings(findings));

      const out = {
        app: join(options.out, 'app'),
        assembly: join(options.out, 'cdk.out'),
        kit: join(options.out, 'kit'),
      };
      // A seller who only lists on Marketplace gives no values, and still needs the image and the kit.
      const hasNoValues = Object.keys(product.deploy.env ?? {}).length === 0;
      const unset = hasNoValues
        ? Object.entries(product.env).flatMap(([name, { required, from }]) => (required && !from ? name : []))
        : [];
      const outputs = builtOutputs(product, app, [out.app, out.assembly]);
      const { last } = outputs;
      const { stackName, kit } = last
        ? { ...last, kit: await writeOutput(out.kit, (staging) => writeKit(product, offering, staging)) }
        : await writeOutputs(out, async (staging) => {
            if (app) cpSync(app.dir, staging.app, { recursive: true, dereference: true });
            const stack =
              unset.length > 0
                ? undefined
                : (await loadCdk()).synthProduct(product, { outdir: staging.assembly, isTemporary: true });
            return { stackName: stack?.stackName ?? null, kit: await writeKit(product, offering, staging.kit) };
          });
      if (last) reportValidation(out.assembly);
      else outputs.keep({ stackName });

      const layers = app?.layers.map(({ name, digest, size }) => ({ name, digest, size })) ?? [];
      const size = formatSize(layers.reduce((sum, layer) => sum + layer.size, 0));
      const protocols = product.protocols.map((protocol) => CONTRACTS[protocol].label).join(', ');
      const skills = offering.skills.map(({ name }) => name);
      const named = skills.length > 5 ? `${skills.length} skills` : skills.join(', ');
      const result = {
        ok: true,
        out,
        stackName,
        layers,
        ...contents,
        warnings,
        skills,
        passed,
        findings,
        listingProblems: kit.problems,
      };
      printResult(options, result, () =>
        [
          app
            ? `Image    ${size} of layers on ${product.image.base}  ${out.app}`
            : "Image    the source's own, deployed as it is",
          ...(contents ? describeContents(contents) : []),
          isRecorded
            ? `Skills   ${named}, as hireable.lock records. Nothing was started`
            : `Checked  ${protocols}: ${passed} checks passed, with ${named}`,
          stackName
            ? `Stack    ${stackName}  ${out.assembly}`
            : `Stack    none, as ${unset.join(', ')} must have a value`,
          `Kit      a draft for buyers  ${join(out.kit, 'guide.html')}`,
          '',
          `Next: try it with    npx hireable dev ${quote(relative('.', product.dir) || '.')}`,
          stackName
            ? `      deploy it with npx cdk deploy --app ${quote(out.assembly)}`
            : '      to deploy it, set those values under deploy.env, or pick a stage with --stage',
        ].join('\n'),
      );
    });
}
