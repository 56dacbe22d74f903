import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { advise, factsOf, QUESTIONS } from '../../lib/marketplace/advice.js';
import { edition, SUMMARIZE } from '../support/editions.js';
import { folder, hireable, SUMMARIZER } from '../support/project.js';

describe('advise', () => {
  it.each([
    [{ fixedOutput: true }, ['mcp']],
    [{ fixedOutput: false }, ['a2a']],
    [{ fixedOutput: 'mixed' }, ['mcp', 'a2a']],
    [{ fixedOutput: true, longRunning: true }, ['a2a', 'mcp']],
    [{ fixedOutput: true, longRunning: true, buyerHasTasks: true }, ['mcp']],
    [{ fixedOutput: true, collaborates: true }, ['a2a', 'mcp']],
    [{ fixedOutput: true, asks: true }, ['mcp']],
    [{ fixedOutput: true, asks: true, gatewayVersion: '2025-03-26' }, ['a2a', 'mcp']],
    [{ fixedOutput: true, gatewayVersion: '2025-03-26' }, ['mcp']],
    [{ fixedOutput: false, asks: true }, ['a2a']],
  ])('for %j ships %j', (facts, protocols) => {
    expect(advise(facts).protocols).toEqual(protocols);
  });

  it('ships MCP first to a buyer with a gateway and no budget, whatever else holds', () => {
    const answers = fc.record(Object.fromEntries(Object.keys(QUESTIONS).map((name) => [name, fc.boolean()])));
    fc.assert(
      fc.property(answers, (facts) => advise({ ...facts, gatewayOnly: true }).protocols[0] === 'mcp'),
      { seed: 1 },
    );
  });

  it.each([
    [{}, 'container'],
    [{ privateData: true }, 'container'],
    [{ privateModels: true }, 'api'],
    [{ privateData: true, privateModels: true }, 'container'],
  ])('for %j deploys as %s', (facts, deployment) => {
    expect(advise(facts).deployment).toBe(deployment);
  });

  it("says what questions need of the buyer's gateway", () => {
    const textFor = (gatewayVersion) => JSON.stringify(advise({ asks: true, gatewayVersion }).reasons);

    expect(textFor('2026-07-28')).toContain('no further setting');
    expect(textFor('2025-11-25')).toContain('sessions and response streaming');
  });

  it("takes an agent's silence as no, and another server's as unknown", () => {
    const { offering } = edition({}, { skills: [{ ...SUMMARIZE, outputSchema: undefined }] });

    expect(factsOf(offering, { declaresAll: true })).toEqual({ fixedOutput: false, longRunning: false, asks: false });
    expect(factsOf(offering, { declaresAll: false })).toEqual({});
  });
});

describe('hireable advise', () => {
  it('reads the agent, and names the questions that it could not answer', async () => {
    const { stdout } = await hireable(['advise', SUMMARIZER, '--no-collaborates', '--json']);

    expect(JSON.parse(stdout)).toMatchObject({
      protocol: 'mcp',
      deployment: 'container',
      unanswered: ['gatewayOnly', 'privateData', 'privateModels'],
    });
  });

  it('works from flags alone where there is no product', async () => {
    const { stdout } = await hireable(['advise', '--no-fixed-output', '--gateway-only', '--private-models'], {
      cwd: folder(),
    });

    expect(stdout).toContain('Ship MCP first, then A2A, as an API that you host.');
  });
});
