#!/usr/bin/env node
const args = process.argv.slice(2);
const [command = '--help'] = args;
// An option such as --help needs no command's code.
const { main } = command.startsWith('-')
  ? await import('../lib/cli/main.js')
  : (await import('../lib/cli/bundled.js')).loadBundled(command);

await main(args);
