import { expect, test } from 'vitest';
import { exactMcpMessage, quoteLongIntegers } from '../../../containers/clients/integers.js';

test.each([
  ['[9007199254740993, -9007199254740993, 9007199254740992]', ['9007199254740993', '-9007199254740993', 2 ** 53]],
  ['{"a\\"":15511210043330985984000001}', { 'a"': '15511210043330985984000001' }],
  ['["\\\\", 9007199254740993, "a\\": 9007199254740993"]', ['\\', '9007199254740993', 'a": 9007199254740993']],
  ['[5000000000000000000, 0.12345678901234567, 10000000000000001e-16]', [5e18, 0.12345678901234566, 1]],
])('only an integer that would change becomes a string: %s', (json, value) => {
  expect(JSON.parse(quoteLongIntegers(json))).toEqual(value);
});

test("the bound in a tool's schema stays a number", () => {
  const list = '{"result":{"tools":[{"inputSchema":{"structuredContent":{"maximum":9223372036854775807}}}]}}';
  expect(exactMcpMessage(list)).toBe(list);
});
