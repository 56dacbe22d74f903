import { Stack } from 'aws-cdk-lib';
import { ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';

/** CloudWatch Logs uses a key as itself, so the key's own policy must allow it. An imported key's is its owner's job. */
export function letLogsUseKey(scope: Construct, key: IKey): void {
  const stack = Stack.of(scope);
  const groups = stack.formatArn({ service: 'logs', resource: 'log-group:*' });
  const conditions = { ArnLike: { 'kms:EncryptionContext:aws:logs:arn': groups } };
  const logs = new ServicePrincipal(`logs.${stack.region}.amazonaws.com`, { conditions });
  key.grant(logs, 'kms:Encrypt', 'kms:Decrypt', 'kms:ReEncrypt*', 'kms:GenerateDataKey*', 'kms:DescribeKey');
}
