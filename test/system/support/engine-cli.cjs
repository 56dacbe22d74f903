#!/usr/bin/env node
// The command of engine.ts. It passes the call on, prints what comes back, and takes its exit code from a trailer.
const { request } = require('node:http');

request({ socketPath: process.env.ENGINE_SOCKET, method: 'POST' }, (response) => {
  response.on('end', () => (process.exitCode = Number(response.trailers.code))).pipe(process.stdout);
}).end(JSON.stringify({ args: process.argv.slice(2), env: process.env }));
