import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hyphenatedName, underscoredName } from '../../lib/product/names.js';

const parts = fc.array(fc.oneof(fc.string({ unit: 'grapheme' }), fc.string({ maxLength: 90, size: 'max' })));

test('any text gives names that AgentCore accepts', () => {
  fc.assert(
    fc.property(parts, (words) => {
      expect(underscoredName(words)).toMatch(/^[a-zA-Z][a-zA-Z0-9_]{0,47}$/);
      expect(hyphenatedName(words)).toMatch(/^([0-9a-zA-Z]-?){1,48}$/);
    }),
    { seed: 1 },
  );
});

test('long names that differ only at the end stay apart', () => {
  const long = 'a'.repeat(60);
  expect(underscoredName([long, 'mcp'])).not.toBe(underscoredName([long, 'a2a']));
});
