import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { HireableError } from '../../errors.js';
import type { Source } from '../../product/product.js';
import { SUCCESS, startChild, withOutput } from '../child.js';

export const PLATFORM = ['--platform', 'linux/arm64'];
export const NO_ENGINE = 'no container engine answers (Docker, Podman, Finch, or the one in CDK_DOCKER)';

const QUICK_MS = 15_000;

/** The command line that Docker, Podman and Finch share. */
export class Engine {
  private constructor(readonly command: string) {}

  /** The one that CDK would use, or else the first that is installed and running. */
  static find(): Engine | undefined {
    const commands = process.env.CDK_DOCKER ? [process.env.CDK_DOCKER] : ['docker', 'podman', 'finch'];
    return commands.map((command) => new Engine(command)).find((engine) => engine.ask('info') !== undefined);
  }

  /** The output of a quick command, or undefined if it fails. It is synchronous so that it also works during exit. */
  ask(...args: string[]): string | undefined {
    const { status, stdout } = spawnSync(this.command, args, { encoding: 'utf8', timeout: QUICK_MS });
    return status === 0 ? stdout : undefined;
  }

  /** A command that may take minutes. */
  async perform(...args: string[]): Promise<void> {
    const child = startChild(this.command, args, { env: { ...process.env, BUILDX_NO_DEFAULT_ATTESTATIONS: '1' } });
    const how = await child.ended;
    if (how !== SUCCESS) throw new HireableError(withOutput(`\`${this.command} ${args[0]}\` ${how}`, child));
  }

  build({ file, buildArgs }: Extract<Source, { kind: 'dockerfile' }>, tag: string): Promise<void> {
    const args = Object.entries(buildArgs).flatMap(([name, value]) => ['--build-arg', `${name}=${value}`]);
    return this.perform('build', ...PLATFORM, ...args, '--tag', tag, '--file', file, dirname(file));
  }
}
