import { createRequire } from 'node:module';

interface OwnPackage {
  readonly version: string;
  readonly dependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
}

export const ownPackage: OwnPackage = createRequire(import.meta.url)('hireable/package.json');
