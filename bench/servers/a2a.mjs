import { AgentCard, Task } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { call, skills } from './skills.mjs';

const card = AgentCard.fromJSON({
  name: 'summarizer',
  version: '1.0.0',
  supportedInterfaces: [{ url: 'http://localhost:9000/', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  capabilities: { streaming: true },
  skills: Array.from(skills, ([id, { description }]) => ({ id, name: id, description })),
});

// One event for the whole task is the least work that the SDK can be given.
async function execute({ taskId: id, contextId, userMessage }, bus) {
  const data = call(userMessage.metadata.skill, userMessage.parts[0].content.value);
  const artifacts = [{ artifactId: 'result', parts: [{ data }] }];
  bus.publish(AgentEvent.task(Task.fromJSON({ id, contextId, status: { state: 'TASK_STATE_COMPLETED' }, artifacts })));
  bus.finished();
}

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), { execute, async cancelTask() {} });
express()
  .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  .listen(9000);
