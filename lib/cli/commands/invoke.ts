import { mkdirSync } from 'node:fs';
import { Option } from 'commander';
import { MAX_PAYLOAD_BYTES } from '../../../containers/shared/limits.js';
import type { Attachment, Progress } from '../../../containers/shared/offering.js';
import { CONTRACTS } from '../../../containers/shared/protocols.js';
import { parseScopes } from '../../dev/users.js';
import { printable } from '../../util/text.js';
import { readTextFile } from '../../util/text-file.js';
import { type DestinationOptions, findDestination, withDeadline } from '../invoke/destination.js';
import { readAttachment, saveAttachments } from '../invoke/files.js';
import { parseInput } from '../invoke/input.js';
import { PartialText } from '../invoke/partial-text.js';
import { Terminal } from '../invoke/questions.js';
import { addDeployedOptions, addHeader, parsePort, parseSeconds, tokenOption } from '../options.js';
import { printProgress, printResult, type Subcommand } from '../print.js';

interface Options extends DestinationOptions {
  readonly input?: unknown;
  readonly inputFile?: unknown;
  readonly attach?: string[];
  readonly save?: string;
  readonly examples?: boolean;
  readonly timeout?: number;
}

export default function (command: Subcommand) {
  addDeployedOptions(
    command.argument('[skill]', 'the skill (default: the only one)'),
    "the protocol (default: the product's first)",
  )
    .option('--input <input>', "a JSON object, or text for the skill's one required field", (text) => parseInput(text))
    .addOption(
      new Option('--input-file <file>', 'read --input from a file')
        .argParser((file) => parseInput(readTextFile(file, MAX_PAYLOAD_BYTES), file))
        .conflicts('input'),
    )
    .option('--attach <file>', 'send a file too, over A2A or HTTP; repeat it for more', (file, files?: string[]) => [
      ...(files ?? []),
      file,
    ])
    .option('--save <folder>', "write the result's files to this folder")
    .addOption(
      new Option('--examples', 'run every example over each protocol, and fail on a mismatch').conflicts([
        'input',
        'inputFile',
        'attach',
        'save',
      ]),
    )
    .addOption(new Option('--local', 'call "hireable dev"').conflicts(['stack', 'profile', 'region']))
    .addOption(
      new Option('--port <number>', 'the port of "hireable dev"').argParser(parsePort).implies({ local: true }),
    )
    .addOption(new Option('--user <name>', 'call "hireable dev" as this user').implies({ local: true }))
    .addOption(
      new Option('--scopes <list>', 'the scopes of that user (default: all that the skills need)')
        .argParser(parseScopes)
        .implies({ local: true }),
    )
    .option('--header <header>', 'send "Name: value" too; repeat it for more', addHeader)
    .option('--direct', 'call the runtime, not the gateway')
    .option(
      '--session <name>',
      'calls with the same name share a conversation and, except over MCP through a gateway, a microVM',
    )
    .addOption(tokenOption())
    .option(
      '--timeout <seconds>',
      'cancel a call after this long (default: never, or 300 for an example)',
      parseSeconds,
    )
    .action(async (first, second, options) => {
      const isFolder = options.examples || /^\.|[/\\]/.test(first ?? '');
      const [skill, folder] = isFolder ? [second, first] : [first, second];
      if (options.examples && skill) command.error('error: --examples runs every skill, so name only the folder');
      await (options.examples ? runExamples(folder, options) : call(skill, folder, options));
    });
}

async function call(skill: string | undefined, folder: string | undefined, options: Options): Promise<void> {
  const files = options.attach?.map(readAttachment);
  const destination = await findDestination(folder, options);
  const address = destination.addresses.find(({ protocol }) => files && CONTRACTS[protocol].takesFiles);
  const agent = destination.agentAt(address ?? destination.addresses[0]);
  // A folder that cannot be made must not cost a call.
  if (options.save) mkdirSync(options.save, { recursive: true });
  const terminal = new Terminal();
  const partial = new PartialText(process.stdout.isTTY && process.stderr.isTTY && !options.json);
  const { output, attachments } = await withDeadline(options.timeout, (signal) =>
    agent.call(skill, options.input ?? options.inputFile ?? {}, {
      signal,
      attachments: files,
      onProgress(progress) {
        partial.endLine();
        printProgress(describeProgress(progress));
      },
      onText: (text) => partial.write(text),
      onQuestion(question) {
        partial.flush();
        return terminal.ask(question);
      },
    }),
  )
    .catch((error: unknown) => {
      partial.flush();
      throw error;
    })
    .finally(() => {
      terminal.close();
      return agent.close();
    });
  const unprinted = partial.finish(output);
  const { saved, error } = options.save ? saveAttachments(attachments, options.save) : {};
  if (options.json || unprinted !== undefined)
    printResult(options, { ok: !error, output: output ?? unprinted, attachments, saved, error }, () =>
      describe(unprinted),
    );
  if (!options.json)
    for (const [index, file] of attachments.entries()) printProgress(describeFile(file, saved?.[index]));
  if (error) {
    console.error(error);
    process.exitCode = 1;
  }
}

async function runExamples(folder: string | undefined, options: Options): Promise<void> {
  const { runAllExamples, describeExamples } = await import('../invoke/examples.js');
  const result = await runAllExamples(await findDestination(folder, options), options.timeout);
  printResult(options, result, describeExamples);
  if (!result.ok) process.exitCode = 1;
}

function describeProgress({ message, done, total }: Progress): string {
  return printable(total === undefined ? message : `[${done ?? 0}/${total}] ${message}`);
}

function describeFile({ name = 'a file', mediaType, url }: Attachment, path: string | undefined): string {
  const where = url ? `it is at ${url}` : '--save FOLDER writes it';
  return printable(path ? `Saved ${path}` : `Attached: ${name} (${mediaType}); ${where}`);
}

function describe(output: unknown): string {
  const text = typeof output === 'string' ? output : JSON.stringify(output, null, 2);
  // A file or a pipe gets the result as it is, with its carriage returns and form feeds.
  return process.stdout.isTTY ? printable(text) : text;
}
