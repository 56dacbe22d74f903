import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { folder } from '../../support/project.js';

/** A real, empty `docker-registry` on a free loopback port. `tls` names PEM files. */
export async function startRegistry(tls?: { certificate: string; key: string }) {
  const config = {
    version: '0.1',
    log: { accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: folder() } },
    http: { addr: '127.0.0.1:0', tls },
  };
  const file = join(folder({ 'config.yml': JSON.stringify(config) }), 'config.yml');
  const child = spawn('docker-registry', ['serve', file], { stdio: ['ignore', 'ignore', 'pipe'] });
  const host = await new Promise<string>((resolve, reject) => {
    createInterface(child.stderr).on('line', (line) => {
      const [, address] = /listening on ([\d.:]+)/.exec(line) ?? [];
      if (address) resolve(address);
    });
    child.on('error', reject).on('exit', () => reject(new Error('docker-registry ended')));
  });
  return {
    host,
    async tags(repository: string): Promise<string[]> {
      const response = await fetch(`http://${host}/v2/${repository}/tags/list`);
      return (await response.json()).tags ?? [];
    },
    async stop() {
      if (child.kill()) await once(child, 'exit');
    },
  };
}
