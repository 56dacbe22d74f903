// As much of CloudFormation's format as the kit writes and reads.

export interface Parameter {
  readonly Type: 'String' | 'Number';
  readonly Description: string;
  readonly Default?: string | number;
  readonly AllowedValues?: readonly (string | number)[];
  readonly AllowedPattern?: string;
  readonly ConstraintDescription?: string;
  readonly MinLength?: number;
  readonly MaxLength?: number;
  readonly NoEcho?: boolean;
}

export interface Resource {
  readonly Type: string;
  readonly Condition?: string;
  /** On a policy, `Reasons` has why each statement is there, by `Sid`. */
  readonly Metadata?: { readonly Reasons?: Readonly<Record<string, string>> };
  Properties: Record<string, unknown>;
}

export interface Template {
  readonly AWSTemplateFormatVersion: '2010-09-09';
  readonly Description: string;
  readonly Metadata: object;
  readonly Parameters: Readonly<Record<string, Parameter>>;
  readonly Rules: object;
  readonly Conditions: Readonly<Record<string, unknown>>;
  readonly Resources: Readonly<Record<string, Resource>>;
  readonly Outputs: object;
}

export const TYPES = {
  runtime: 'AWS::BedrockAgentCore::Runtime',
  gateway: 'AWS::BedrockAgentCore::Gateway',
  target: 'AWS::BedrockAgentCore::GatewayTarget',
  role: 'AWS::IAM::Role',
  policy: 'AWS::IAM::Policy',
  table: 'AWS::DynamoDB::Table',
  function: 'AWS::Lambda::Function',
} as const;
