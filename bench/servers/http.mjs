import { BedrockAgentCoreApp } from 'bedrock-agentcore/runtime';
import { call } from './skills.mjs';

const process = ({ skill, input }) => ({ output: call(skill, input) });
new BedrockAgentCoreApp({ invocationHandler: { process } }).run();
