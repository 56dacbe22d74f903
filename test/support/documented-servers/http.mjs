import { BedrockAgentCoreApp } from 'bedrock-agentcore/runtime';

new BedrockAgentCoreApp({ invocationHandler: { process: async ({ prompt }) => prompt.toUpperCase() } }).run();
