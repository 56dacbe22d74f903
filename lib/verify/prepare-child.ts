// The process behind `prepareSync`: a product on stdin, and the result or the user's error on stdout.
import { json } from 'node:stream/consumers';
import { HireableError } from '../errors.js';
import type { Product } from '../product/product.js';
import { prepare } from './prepare.js';

const reply = await prepare((await json(process.stdin)) as Product).catch((error: unknown) => {
  if (error instanceof HireableError) return { message: error.message, exitCode: error.exitCode };
  throw error;
});
process.stdout.write(JSON.stringify(reply));
