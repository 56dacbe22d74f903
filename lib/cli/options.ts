import { type Command, InvalidArgumentError, Option } from 'commander';
import { PROTOCOLS, type Protocol } from '../../containers/shared/protocols.js';
import type { StackOptions } from '../operate/stack.js';
import { loadProduct } from '../product/load.js';
import { type OutputOptions, printProgress } from './print.js';

export interface DeployedOptions extends OutputOptions, StackOptions {
  readonly stage?: string;
  readonly protocol?: Protocol;
}

/** The options by which every operations command finds a stack. */
export function addStackOptions<Args extends unknown[]>(command: Command<Args, OutputOptions>) {
  return command
    .argument('[folder]', "the product's folder (default: this one)")
    .option('--stage <name>', 'the stage under deploy.stages')
    .option('--stack <name>', 'the CloudFormation stack (default: NAME, or NAME-STAGE)')
    .option('--profile <name>', 'the AWS profile')
    .option('--region <name>', "the AWS Region (default: deploy.region, else the profile's)");
}

export function addDeployedOptions<Args extends unknown[]>(
  command: Command<Args, OutputOptions>,
  protocolHelp = 'only this protocol',
) {
  return addStackOptions(command).addOption(new Option('--protocol <protocol>', protocolHelp).choices(PROTOCOLS));
}

export function timeoutOption() {
  return new Option('--timeout <seconds>', 'how long to wait for each change').argParser(parseSeconds).default(600);
}

export function tokenOption() {
  return new Option('--token <jwt>', 'send this bearer token instead of signing with AWS credentials').env(
    'HIREABLE_TOKEN',
  );
}

export async function findDeployedStack(folder: string | undefined, options: DeployedOptions) {
  const product = loadProduct(folder, options);
  const { findStack } = await import('../operate/stack.js');
  const stack = await findStack(product, options);
  printProgress(`Stack ${stack.name} in ${stack.region}, account ${stack.account}`);
  return stack;
}

export function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port, up to 65535.');
  return Number(text);
}

export function parseSeconds(text: string): number {
  const value = Number(text);
  if (!(value > 0 && value <= 3600)) throw new InvalidArgumentError('Give a number of seconds, up to 3600.');
  return value;
}

export function parseVersion(text: string): number {
  if (!/^[1-9]\d{0,4}$/.test(text)) throw new InvalidArgumentError('Give a runtime version, such as 3.');
  return Number(text);
}

/** A name is a token of RFC 9110. Beyond ASCII, servers do not agree on what a value's bytes mean. */
export function addHeader(text: string, earlier?: Record<string, string>): Record<string, string> {
  const [, name, value = ''] = /^([\w!#$%&'*+.^`|~-]+):([\t -~]*)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Write it as "Name: value", in ASCII.');
  return { ...earlier, [name.toLowerCase()]: value.trim() };
}
