import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives the whole run one temporary folder, with a cold build cache in it, and removes it afterwards. */
export default function setup() {
  const scratch = mkdtempSync(join(tmpdir(), 'hireable-test-'));
  process.env.TMPDIR = scratch;
  process.env.HIREABLE_CACHE = join(scratch, 'cache');
  return () => rm(scratch, { recursive: true, force: true });
}
