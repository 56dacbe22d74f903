import { randomUUID } from 'node:crypto';
import { AgentCard, Message } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';

const url = process.env.AGENTCORE_RUNTIME_URL ?? 'http://localhost:9000/';
const card = AgentCard.fromJSON({
  name: 'shouter',
  description: 'Shouts.',
  version: '1.0.0',
  capabilities: {},
  defaultInputModes: ['text/plain'],
  defaultOutputModes: ['text/plain'],
  supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  skills: [{ id: 'shout', name: 'Shout', description: 'Turn a text into capitals.', tags: ['text'] }],
});

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
  async execute({ userMessage }, bus) {
    const parts = [{ text: userMessage.parts[0].content.value.toUpperCase() }];
    bus.publish(AgentEvent.message(Message.fromJSON({ messageId: randomUUID(), role: 'ROLE_AGENT', parts })));
    bus.finished();
  },
  async cancelTask() {},
});

express()
  .get('/ping', (_, response) => response.json({ status: 'Healthy' }))
  .use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }))
  .use('/', jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  .listen(9000, '0.0.0.0');
