import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from './project.js';

const CONTRACT_SERVER = readFileSync(join(import.meta.dirname, 'contract-server.cjs'), 'utf8');

/** A product whose source is a Node server: `code`, with the exports of contract-server.cjs in scope. */
export function serverProduct(code: string, yaml = '', files = {}) {
  return folder({
    'hireable.yaml': `name: shouter\ndescription: Shouts.\nversion: 1.0.0\nsource: { server: ./index.js }\n${yaml}`,
    'index.js': `const { serve, healthy, TOOL } = require('./contract-server.cjs');\n${code}`,
    'contract-server.cjs': CONTRACT_SERVER,
    ...files,
  });
}
