export { SkillError } from '../core/errors.js';
export type { Limits } from '../runs/limits.js';
export type {
  A2aSettings,
  Agent,
  Annotations,
  AsJson,
  Caller,
  Context,
  Conversation,
  Message,
  PeerHandle,
  Questions,
  Schema,
  Skill,
  SkillExample,
  SkillTurn,
  TokenOptions,
} from '../runs/skill.js';
export type {
  Attachment,
  Example,
  JsonSchema,
  OfferedExample,
  OfferedSkill,
  OfferedTurn,
  Progress,
  Provider,
  Question,
  Repeats,
} from '../shared/offering.js';
export { defineAgent, skill } from './define.js';
export {
  type AdapterOptions,
  approvalOf,
  type ChatFile,
  type ChatInput,
  type ChatMessage,
  type FrameworkOptions,
  fromFramework,
  type Outcome,
  type Pause,
  type Round,
  type Tokens,
} from './framework.js';
export { type TestOptions, type TestResult, testSkill } from './testing.js';
