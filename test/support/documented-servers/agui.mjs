import { BedrockAgentCoreApp } from 'bedrock-agentcore/runtime';

async function* process({ threadId, runId, messages }) {
  yield { data: { type: 'RUN_STARTED', threadId, runId } };
  yield { data: { type: 'TEXT_MESSAGE_CHUNK', messageId: 'reply', delta: messages.at(-1).content.toUpperCase() } };
  yield { data: { type: 'RUN_FINISHED', threadId, runId } };
}

new BedrockAgentCoreApp({ invocationHandler: { process } }).run();
