// The last step of `npm run build`.
import { chmodSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { COMMON, inputsOf } from '../build/node/esbuild.js';
import { formatNotices, NOTICES_FILE, noticeOf, packagesOf } from '../build/node/notices.js';
import { prebuildRuntime } from '../build/runtime/prebuild.js';
import { builtFile } from '../util/paths.js';
import { BUNDLE } from './bundled.js';

const [ofRuntime, { metafile, outputFiles }] = await Promise.all([
  prebuildRuntime(),
  build({
    ...COMMON,
    absWorkingDir: builtFile(''),
    entryPoints: ['lib/cli/main.js'],
    banner: { js: '(function (module, require, __filename) {' },
    footer: { js: '})' },
    legalComments: 'none',
    // A crash must stay readable, and Node prints its whole line.
    minify: false,
    minifyWhitespace: true,
    lineLimit: 120,
    // CDK is the seller's, esbuild is a program, main.ts requires commander, and the others are large and seldom loaded.
    external: ['aws-cdk-lib', 'constructs', 'esbuild', 'commander', '@aws-sdk/*', '@inquirer/prompts'],
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__filename' },
  }),
]);
// Any other text takes several times as long to load, and the bundler escapes all but regular expressions.
const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync(BUNDLE, outputFiles.map(({ text }) => text.replace(/[\x80-\uffff]/g, escaped)).join(''));
const ofCommand = packagesOf(inputsOf(builtFile(''), metafile)).map(noticeOf);
writeFileSync(builtFile(NOTICES_FILE), formatNotices([...ofRuntime, ...ofCommand]));
chmodSync(builtFile('bin/hireable.js'), 0o755);
