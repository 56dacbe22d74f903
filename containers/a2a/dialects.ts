// The two versions of A2A. The server works in 1.0, and 0.3 is translated to and from it.
import { fieldsOf, isRecord, type JsonObject } from '../agent/json.js';
import type { PushConfig } from './push.js';
import { type Artifact, type Part, STATES, type Status, type Task, type Update, type WireMessage } from './wire.js';

/** The 1.0 name of each 0.3 method. */
export const LEGACY_METHODS = new Map([
  ['message/send', 'SendMessage'],
  ['message/stream', 'SendStreamingMessage'],
  ['tasks/get', 'GetTask'],
  ['tasks/cancel', 'CancelTask'],
  ['tasks/resubscribe', 'SubscribeToTask'],
  ['tasks/pushNotificationConfig/set', 'CreateTaskPushNotificationConfig'],
  ['tasks/pushNotificationConfig/get', 'GetTaskPushNotificationConfig'],
  ['tasks/pushNotificationConfig/list', 'ListTaskPushNotificationConfigs'],
  ['tasks/pushNotificationConfig/delete', 'DeleteTaskPushNotificationConfig'],
  ['agent/getAuthenticatedExtendedCard', 'GetExtendedAgentCard'],
]);

/** How one version of A2A writes what the other writes differently. */
export interface Dialect {
  readonly legacy: boolean;
  /** Brings the parameters of a method into their 1.0 form. */
  params(method: string, params: JsonObject): JsonObject;
  task(task: Task): unknown;
  update(update: Update): unknown;
  pushConfig(config: PushConfig): unknown;
}

export const CURRENT: Dialect = {
  legacy: false,
  params(_, sent) {
    const params = camelCased(sent);
    if (!isRecord(params.message)) return params;
    const message = camelCased(params.message);
    const parts = Array.isArray(message.parts) ? message.parts.map(camelCased) : undefined;
    return { ...params, message: { ...message, parts }, configuration: camelCased(params.configuration) };
  },
  task: (task) => task,
  update: (update) => update,
  pushConfig: ({ legacy: _legacy, ...config }) => config,
};

export const LEGACY: Dialect = {
  legacy: true,
  params(method, params) {
    if (method.startsWith('Send')) return sendParams(params);
    if (method.startsWith('Create')) return { ...pushConfigFrom(params.pushNotificationConfig), taskId: params.taskId };
    return method.includes('Push') ? { taskId: params.id, id: params.pushNotificationConfigId ?? params.id } : params;
  },
  task,
  update(update) {
    if ('task' in update) return task(update.task);
    if ('message' in update) return message(update.message);
    if ('artifactUpdate' in update) {
      return { kind: 'artifact-update', ...update.artifactUpdate, artifact: artifact(update.artifactUpdate.artifact) };
    }
    const { statusUpdate } = update;
    const final = statusUpdate.status.state !== STATES.working;
    return { kind: 'status-update', ...statusUpdate, status: status(statusUpdate.status), final };
  },
  pushConfig({ taskId, id, url, token, authentication: auth }) {
    const authentication = auth && { schemes: [auth.scheme], credentials: auth.credentials };
    return { taskId, pushNotificationConfig: { id, url, token, authentication } };
  },
};

/** The JSON of 1.0 is that of Protocol Buffers, where a field may also go by its name in the schema. */
function camelCased(sent: unknown): JsonObject {
  const fields = fieldsOf(sent);
  if (!Object.keys(fields).some((name) => name.includes('_'))) return fields;
  const camel = (name: string) => name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [camel(name), value]));
}

function sendParams(params: JsonObject): JsonObject {
  const { role, parts, ...message } = fieldsOf(params.message);
  const { blocking, historyLength, pushNotificationConfig: push } = fieldsOf(params.configuration);
  return {
    metadata: params.metadata,
    message: {
      ...message,
      role: `ROLE_${String(role).toUpperCase()}`,
      parts: Array.isArray(parts) && parts.map(partFrom),
    },
    configuration: {
      returnImmediately: blocking === false,
      historyLength,
      taskPushNotificationConfig: push && pushConfigFrom(push),
    },
  };
}

function partFrom(sent: unknown): unknown {
  const { file, data, metadata } = fieldsOf(sent);
  if (fieldsOf(metadata).data_part_compat) return { data: fieldsOf(data).value };
  return isRecord(file) ? { raw: file.bytes, url: file.uri, filename: file.name, mediaType: file.mimeType } : sent;
}

function pushConfigFrom(sent: unknown): JsonObject {
  const { authentication, ...config } = fieldsOf(sent);
  const { schemes, credentials } = fieldsOf(authentication);
  return { ...config, authentication: { scheme: [schemes].flat()[0], credentials } };
}

function task({ artifacts, history, ...rest }: Task): JsonObject {
  return {
    kind: 'task',
    ...rest,
    status: status(rest.status),
    artifacts: artifacts?.map(artifact),
    history: history?.map(message),
  };
}

function status({ state, message: said, timestamp }: Status): JsonObject {
  return {
    state: state.slice('TASK_STATE_'.length).toLowerCase().replace('_', '-'),
    message: said && message(said),
    timestamp,
  };
}

function message({ role, parts, ...rest }: WireMessage): JsonObject {
  return { kind: 'message', ...rest, role: role === 'ROLE_USER' ? 'user' : 'agent', parts: parts.map(part) };
}

function artifact({ artifactId, parts }: Artifact): JsonObject {
  return { artifactId, parts: parts.map(part) };
}

function part({ text, data, raw, url, filename, mediaType }: Part): JsonObject {
  if (text !== undefined) return { kind: 'text', text };
  // In 0.3 data is an object. The official SDKs wrap and mark anything else in this way.
  if (data !== undefined && !isRecord(data))
    return { kind: 'data', data: { value: data }, metadata: { data_part_compat: true } };
  if (data !== undefined) return { kind: 'data', data };
  return { kind: 'file', file: { bytes: raw, uri: url, name: filename, mimeType: mediaType } };
}
