import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { Option } from 'commander';
import { detectPackageManager } from 'nypm';
import { scaffold } from '../../scaffold/scaffold.js';
import { HireableError } from '../../util/errors.js';
import { printProgress, printResult, type Subcommand } from '../print.js';

export default function (command: Subcommand) {
  command
    .argument('[dir]', "the project's folder, which may already hold a server", '.')
    .option('--name <name>', "the product's name")
    .option('--description <text>', 'what the product does')
    .option('--source <kind:value>', 'what is served, such as stdio:PACKAGE or server:./index.js')
    .option('--protocols <list>', 'the protocols to serve, such as mcp,a2a')
    .addOption(new Option('--ci <service>', 'also write a workflow and its IAM roles').choices(['github']))
    .option('-y, --yes', 'accept the defaults without asking, and fail if the source or its protocol is in doubt')
    .option('--no-install', 'do not install the dependencies')
    .action(async (dir, options) => {
      const installer = (await detectPackageManager(resolve(dir)))?.name ?? 'npm';
      const install = (state: string) => {
        printProgress(`Running ${installer} install`);
        const { status } = spawnSync(`${installer} install`, { cwd: dir, shell: true, stdio: ['ignore', 2, 2] });
        if (status !== 0) throw new HireableError(`"${installer} install" failed in ${dir}. ${state}`);
      };
      let hasInstalled = false;
      const installOnce = () => {
        if (!hasInstalled) install('Fix the cause, or pass --no-install.');
        hasInstalled = true;
      };
      const result = await scaffold(resolve(dir), options, {
        onProgress: printProgress,
        install: options.install ? installOnce : undefined,
      });
      if (options.install && result.written.includes('package.json')) install('The files are written.');
      printResult(options, result, ({ written, kept }) =>
        [
          ...written.map((file) => `wrote  ${file}`),
          ...kept.map((file) => `kept   ${file}`),
          '',
          `Next${dir === '.' ? '' : `, in ${dir}`}: ${options.install ? '' : `${installer} install && `}npx hireable build`,
        ].join('\n'),
      );
    });
}
