export type { Attachment, Progress, Question } from '../offering.js';
export { SkillError } from './errors.js';
export type { Limits } from './limits.js';
export type { Agent, Caller, Context, Conversation, Message, PeerHandle, Schema, Skill } from './skill.js';
export { defineAgent, skill } from './skill.js';
export { type TestOptions, type TestResult, testSkill } from './testing.js';
