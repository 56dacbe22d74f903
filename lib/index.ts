export type { Protocol } from '../containers/contract.js';
export type { OfferedSkill, Offering } from '../containers/offering.js';
export { AgentGateway } from './constructs/agent-gateway.js';
export * from './constructs/agent-image.js';
export { AgentProduct, type AgentProductProps } from './constructs/agent-product.js';
export { AgentRecord, type AgentRecordProps } from './constructs/agent-record.js';
export { AgentRuntime } from './constructs/agent-runtime.js';
export { AgentStage, type AgentStageProps } from './constructs/agent-stage.js';
export { AgentSteps, type AgentStepsProps, type StepOptions } from './constructs/agent-steps.js';
export type * from './constructs/gateway-props.js';
export type { Gateway, GatewayTarget } from './constructs/gateway-target.js';
export type { AgentRuntimeProps, Network, RuntimeOptions } from './constructs/runtime-props.js';
export { HireableError } from './errors.js';
export { loadProduct } from './product/load.js';
export type { Product } from './product/product.js';
export {
  type ApiKeyOptions,
  type CognitoOptions,
  InboundAuth,
  type JwtOptions,
  type OAuthOptions,
  OutboundAuth,
  type SigningOptions,
} from './targets/auth.js';
export type { Grant } from './targets/grants.js';
