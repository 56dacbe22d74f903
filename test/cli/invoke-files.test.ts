import { existsSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_PAYLOAD_BYTES } from '../../containers/shared/limits.js';
import { readAttachment, saveAttachments } from '../../lib/cli/invoke/files.js';
import { folder } from '../support/project.js';

const save = (dir: string, ...names) =>
  saveAttachments(
    names.map((name) => ({ name, mediaType: 'text/plain', text: 'new' })),
    dir,
  ).saved as string[];

test.each([
  ['../../notes.md', 'notes.md'],
  ['C:\\Users\\notes.md', 'notes.md'],
  ['file:///srv/a%2Fb%20c.md', 'b c.md'],
  ['.npmrc', 'npmrc.txt'],
  ['-rf', 'rf.txt'],
  ['NUL.md', '_NUL.md'],
  ['a\u001b[2J\u202e$(b).md', 'a__2J__(b).md'],
  ['..', 'file.txt'],
  [undefined, 'file.txt'],
  [null, 'file.txt'],
])('a file that the agent names %j is saved as %s', (name, saved) => {
  const dir = folder();
  expect(save(dir, name)).toEqual([join(dir, saved)]);
});

test('any name gives a new, visible file in the folder itself', () => {
  const dir = folder();
  const piece = fc.oneof(fc.constantFrom('..', '/', '\\', '%2e', '%', '\0', ' ', '𠮷'.repeat(99)), fc.string());
  const isSafe = (pieces: string[]) => {
    const [path] = save(dir, pieces.join(''));
    expect([dirname(path), readFileSync(path, 'utf8')]).toEqual([dir, 'new']);
    expect(basename(path)).toMatch(/^[^. -]/);
  };
  fc.assert(fc.property(fc.array(piece), isSafe), { seed: 1 });
});

test('nothing is overwritten, and no link is followed', () => {
  const dir = folder({ 'a.txt': 'old' });
  const target = join(folder(), 'target');
  symlinkSync(target, join(dir, 'a-2.txt'));

  expect(save(dir, 'a.txt', 'a.txt').map((path) => basename(path))).toEqual(['a-3.txt', 'a-4.txt']);
  expect([readFileSync(join(dir, 'a.txt'), 'utf8'), existsSync(target)]).toEqual(['old', false]);
});

test('a file that no request could hold is refused', () => {
  const path = join(folder({ big: '' }), 'big');
  truncateSync(path, MAX_PAYLOAD_BYTES + 1);

  expect(() => readAttachment(path)).toThrow('larger than a request may be');
});
