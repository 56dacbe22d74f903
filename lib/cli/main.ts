import type { Command } from 'commander';

// `--help` waits for this file, and require is quicker than import.
const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);
const commander: typeof import('commander') = require('commander');

/** Each name has a file in `commands/`, which is loaded only when it is called. */
const COMMANDS = {
  'Build and check:': {
    init: 'Start a new product',
    build: 'Build and check the image, the stack and the buyer kit, offline',
    verify: 'Check a product or any server against the Runtime contracts',
    serve: 'Serve one protocol on loopback',
    dev: 'Run local runtimes and a gateway, reloading on change',
    image: 'Build the layers, or write the whole image',
    lock: 'Pin the base image in hireable.lock',
    synth: 'Act as the CDK app of a product file',
  },
  'Operate:': {
    doctor: 'Check an account before a deployment, or explain a failed one',
    status: 'Show the deployed runtimes and gateway targets',
    invoke: 'Call a skill',
    logs: "Print a deployed agent's logs",
    decode: "Turn the stack frames in a buyer's log into your files and lines",
    sync: "Sync the gateway's list of tools",
    register: 'Add the agent to a gateway that CDK does not manage',
    promote: 'Move a named endpoint to a newer version',
    rollback: 'Move a named endpoint back',
  },
  'Sell:': {
    advise: 'Choose a protocol and a delivery method',
    kit: "Write the buyer's guide, templates and listing",
    release: 'Add a version to the AWS Marketplace listing',
    listing: 'Show the listing, restrict or correct a version, or send new prices',
    offer: 'Create a private offer',
  },
};

/** Every command is listed, but only those that `isNeeded` picks are loaded. */
export async function createProgram(isNeeded: (name: string) => boolean): Promise<Command> {
  const program = new commander.Command('hireable')
    .description("Sell your agent to other companies' agents, on Amazon Bedrock AgentCore.")
    .version(require('hireable/package.json').version)
    .enablePositionalOptions()
    .exitOverride();
  for (const [group, commands] of Object.entries(COMMANDS)) {
    for (const [name, summary] of Object.entries(commands)) {
      const command = program.command(name).description(summary).helpGroup(group);
      if (!isNeeded(name)) continue;
      (await import(`./commands/${name}.js`)).default(command);
      command.option('--json', 'print the result as JSON');
    }
  }
  return program;
}

export async function main(args: string[]): Promise<void> {
  const called = args[0] === 'help' ? args[1] : args[0];
  const program = await createProgram((name) => name === called);
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof commander.CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
      return;
    }
    const failure = (await import('./failure.js')).explainError(error);
    console.error(failure.message);
    if (args.includes('--json')) console.log(JSON.stringify({ ok: false, error: failure.message }));
    process.exitCode = failure.exitCode;
  }
}
