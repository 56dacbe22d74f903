import { testSkill } from 'hireable/agent';
import { expect, it } from 'vitest';
import { bedrockEndpoint } from '../../test/support/bedrock.js';
import agent from './agent.js';

const bedrock = bedrockEndpoint();
const review = agent.skills.review_contract;
const contract = 'The buyer pays within 30 days.\n\nThe buyer has unlimited liability.';

it('asks for the party, rates each clause once, and has the risky one redrafted', async () => {
  bedrock.reply = (request) => {
    const risk = JSON.stringify(request.messages).includes('unlimited') ? 'high' : 'low';
    return { toolUse: { name: 'json', input: { risk, reason: 'As written.' } } };
  };
  const drafter = { call: async (_skill: string, request: unknown) => `Done: ${String(request)}` };
  const { output, progress } = await testSkill(
    review,
    { contract },
    { answers: { party: 'the buyer' }, peers: { drafter } },
  );

  expect(output.clauses.map(({ risk, redraft }) => [risk, redraft])).toEqual([
    ['low', undefined],
    ['high', 'Done: Redraft this clause in favour of the buyer: The buyer has unlimited liability.'],
  ]);
  expect(progress.map(({ message }) => message)).toEqual(['Clause 1', 'Clause 2']);
  expect(bedrock.requests).toHaveLength(2);
});

it('calls no model when the question is declined', async () => {
  await expect(testSkill(review, { contract })).rejects.toThrow('declined');
  expect(bedrock.requests).toEqual([]);
});
