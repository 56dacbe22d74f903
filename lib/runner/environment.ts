import { statSync } from 'node:fs';
import { join } from 'node:path';
import { ENV } from '../../containers/shared/contract.js';
import { isRecord } from '../../containers/shared/json.js';
import { NETWORK_VARIABLE, resolveVariables, type Variables } from '../../containers/shared/variables.js';
import { calleesOf, type Product } from '../product/product.js';
import { readEnvFile } from '../util/env-file.js';

/** What a server that we start is told to advertise. It has a path, as on AWS, and resolves nowhere. */
export const PUBLIC_URL = 'https://agent.hireable.invalid/invocations/';

/** A closed loopback port, so that a placeholder parses as a URL and leads nowhere. */
const PLACEHOLDER_URL = 'http://127.0.0.1:9/';

/** What a runtime would set: the `given` variables, and defaults or placeholders for the rest. */
export function runtimeVariables(product: Product | undefined, given: Variables = {}): Variables {
  const { values, missing } = resolveVariables(product?.env ?? {}, given);
  const placeholders = missing.map((name) => [name, product && isUrl(name, product) ? PLACEHOLDER_URL : 'placeholder']);
  return {
    AWS_REGION: given.AWS_DEFAULT_REGION ?? product?.deploy.region ?? 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    // What a Python server lists from a set would be in another order each time, and so differ from its record.
    PYTHONHASHSEED: '0',
    ...given,
    ...values,
    ...Object.fromEntries(placeholders),
    [ENV.store]: 'memory',
    [ENV.publicUrl]: PUBLIC_URL,
  };
}

function isUrl(name: string, product: Product): boolean {
  const startsUrl = calleesOf(product).some(({ url }) => url.startsWith(`\${${name}}`));
  return startsUrl || /(^|_)(URL|URI|ENDPOINT)(_|$)/i.test(name);
}

/**
 * Real values for the product's variables, from the shell and an env file. Others that the file may hold, such as
 * `PORT`, will not be there on AWS and are left out, except for AWS's own.
 */
export function readVariables(product: Product | undefined, envFile: string | undefined): Variables {
  const isDeclared = (name: string) => Object.hasOwn(product?.env ?? {}, name);
  if (!envFile)
    return pickVariables({ ...(product && envFileIn(product.dir, isDeclared)), ...process.env }, isDeclared);
  return {
    ...pickVariables(process.env, isDeclared),
    ...readEnvFile(envFile, (name) => !product || isDeclared(name) || name.startsWith('AWS_')),
  };
}

/**
 * A server may print a secret, or list it with a tool. CI keeps reports, and buyers get the list. A very short value would
 * match ordinary words, and names stay as they are, since a password may be `postgres`.
 */
export function withoutSecrets<Json>(json: Json, product: Product | undefined, variables: Variables = {}): Json {
  const secrets = Object.entries(variables).filter(
    ([name, value]) => value.length >= 6 && (product?.env[name]?.secret ?? /^AWS_\w*(SECRET|TOKEN)/.test(name)),
  );
  function masked(value: unknown, key = ''): unknown {
    if (Array.isArray(value)) return value.map((item) => masked(item, key));
    if (isRecord(value))
      return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, masked(each, key)]));
    if (typeof value !== 'string' || /^(name|id|required)$/.test(key)) return value;
    return secrets.reduce((rest, [name, secret]) => rest.replaceAll(secret, `[${name}]`), value);
  }
  return masked(json) as Json;
}

/** What lets a process on this machine reach AWS, a collector and the network as its user does. No container is given it. */
export function hostAccessVariables(): Variables {
  return pickVariables(
    process.env,
    (name) => /^((AWS|OTEL)_\w+|HOME|USERPROFILE)$/i.test(name) || NETWORK_VARIABLE.test(name),
  );
}

/** A folder named `.env` is a Python environment. */
function envFileIn(dir: string, isWanted: (name: string) => boolean): Variables {
  const path = join(dir, '.env');
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() === false ? readEnvFile(path, isWanted) : {};
}

function pickVariables(variables: NodeJS.ProcessEnv, isWanted: (name: string) => boolean): Variables {
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value && isWanted(name) ? [[name, value]] : [])),
  );
}
