import { testSkill } from 'hireable/agent';
import { expect, it } from 'vitest';
import { bedrockEndpoint } from '../../test/support/bedrock.js';
import agent from './agent.js';

const bedrock = bedrockEndpoint();
const say = (message: string, id: string, caller = 'one') =>
  testSkill(agent.skills.chat, { message }, { conversation: { id }, caller: { id: caller } });
const lastPrompt = () => bedrock.requests.at(-1).messages.map(({ content }) => content[0].text);

it('streams its reply, and recalls the first turn in the second', async () => {
  bedrock.reply = () => ({ text: 'Noted, thank you.' });
  expect(await say('The code is 7.', 'a')).toMatchObject({ text: 'Noted, thank you.', output: 'Noted, thank you.' });

  await say('What is the code?', 'a');
  expect(lastPrompt()).toEqual(['The code is 7.', 'Noted, thank you.', 'What is the code?']);
});

it("does not recall another caller's conversation", async () => {
  bedrock.reply = () => ({ text: 'Noted.' });
  await say('The code is 7.', 'b');
  await say('What is the code?', 'b', 'two');
  expect(lastPrompt()).toEqual(['What is the code?']);
});

it('fails when the model refuses the request', async () => {
  bedrock.reply = () => undefined;
  await expect(say('Hello', 'c')).rejects.toThrow('access');
});
