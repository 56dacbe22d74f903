// Runs each NAME.bench.mjs, or those named: npm run bench -- servers image
//
// A benchmark's default export resolves to rows of { name, unit, ours, theirs, against }, where `against` says what
// `theirs` measured. A row's goal is `atLeast` or `atMost` (of ours / theirs), or `sooner` (theirs / ours, at least).
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';

const all = readdirSync(import.meta.dirname).flatMap((file) => file.match(/^(.+)\.bench\.mjs$/)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;
const figure = (value, unit) =>
  value === undefined ? '' : `${value.toLocaleString('en', { maximumSignificantDigits: 3 })} ${unit}`;

function verdict({ ours, theirs, sooner, atLeast, atMost }) {
  if (theirs === undefined) return ['', ''];
  const ratio = sooner ? theirs / ours : ours / theirs;
  const floor = sooner ?? atLeast;
  const goal = floor ? `≥ ${floor}` : atMost ? `≤ ${atMost}` : '';
  const missed = ratio < floor || ratio > atMost;
  return [`${ratio.toFixed(2)}x${sooner ? ' sooner' : ''}`, missed ? `${goal} **missed**` : goal];
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of chosen) {
  const rows = await (await import(`./${name}.bench.mjs`)).default();
  console.log(`\n| ${name} | Ours | Against | Theirs | Ratio | Goal |\n|---|--:|---|--:|--:|---|`);
  for (const row of rows) {
    const cells = [row.name, figure(row.ours, row.unit), row.against, figure(row.theirs, row.unit), ...verdict(row)];
    console.log(`| ${cells.join(' | ')} |`);
  }
}
