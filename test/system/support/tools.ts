import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Runs a program to its end and gives its output. A failure throws, with the program's own message. */
export async function run(program: string, args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
  const { stdout } = await promisify(execFile)(program, args, { ...options, maxBuffer: 2 ** 28 });
  return stdout.trim();
}

/** `oci:DIR` for an arm64 base image with Node 20 or Python 3. It has no package manager. */
export async function testBase(language: 'nodejs' | 'python3' = 'nodejs') {
  return `oci:${await run(join(import.meta.dirname, 'base-image.sh'), [language])}`;
}

/** Copies between any two places that hireable can name, with a tool that is not ours. */
export function skopeoCopy(from: string, to: string, ...flags: string[]) {
  const transport = (name: string) => (/^(oci|docker-archive|dir):/.test(name) ? name : `docker://${name}`);
  const plainHttp = ['--src-tls-verify=false', '--dest-tls-verify=false'];
  return run('skopeo', [
    '--insecure-policy',
    'copy',
    '--quiet',
    ...plainHttp,
    ...flags,
    transport(from),
    transport(to),
  ]);
}
