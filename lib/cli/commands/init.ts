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
      const steps = [
        options.install ? [] : `${installer} install`,
        result.lacks?.length ? 'npx hireable lock --env-file .env' : [],
        'npx hireable build',
      ].flat();
      printResult(options, result, ({ written, kept, lacks }) =>
        [
          ...written.map((file) => `wrote  ${file}`),
          ...kept.map((file) => `kept   ${file}`),
          '',
          ...(lacks ? [adviceOn(lacks)] : []),
          `Next${dir === '.' ? '' : `, in ${dir}`}: ${steps.join(' && ')}`,
        ].join('\n'),
      );
    });
}

function adviceOn(lacks: readonly string[]): string {
  return lacks.length > 0
    ? `The server does not start with placeholders. Put real values for ${lacks.join(', ')} in .env, and declare any other that it needs under env in hireable.yaml.`
    : 'The server did not start, and its output above says why. If it needs real credentials, declare them under env in hireable.yaml, put them in .env, and run `npx hireable lock --env-file .env`. If it needs only your proxy, run that with an empty .env.';
}
