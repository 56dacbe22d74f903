import { Agent, OpenAIProvider, Runner, tool } from '@openai/agents';
import { defineAgent } from 'hireable/agent';
import { fromOpenAIAgents } from 'hireable/openai-agents';
import { INSTRUCTIONS, lookup, MODEL_ID, rate, rating, refund, support } from '../desk.js';

const tools = [lookup, refund].map(({ schema, run, ...rest }) =>
  tool({ ...rest, parameters: schema, execute: run, needsApproval: rest.name === 'refund' }),
);
const modelProvider = new OpenAIProvider({ baseURL: process.env.MODEL_URL, apiKey: 'dummy', useResponses: false });
export const runner = new Runner({ modelProvider, tracingDisabled: true });
export const desk = (more = {}) =>
  new Agent({ name: 'Desk', model: MODEL_ID, instructions: INSTRUCTIONS, tools, ...more });

export default defineAgent({
  skills: {
    support: fromOpenAIAgents({ ...support, runner, agent: desk() }),
    rate: fromOpenAIAgents({ ...rate, runner, agent: desk({ outputType: rating }) }),
  },
});
