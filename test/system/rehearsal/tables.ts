import { once } from 'node:events';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import type { Call } from './http.js';
import type { Iam } from './iam.js';
import { PLACE } from './template.js';

/** DynamoDB: dynalite, behind the account's policies. It starts with the first table. */
export class Tables {
  private server?: ReturnType<typeof dynalite>;
  private endpoint = '';

  constructor(private readonly iam: Iam) {}

  async create(TableName: string, { KeySchema, AttributeDefinitions, BillingMode }): Promise<void> {
    if (!this.server) {
      this.server = dynalite({ createTableMs: 0, deleteTableMs: 0 });
      await once(this.server.listen(0, '127.0.0.1'), 'listening');
      this.endpoint = `http://127.0.0.1:${this.server.address().port}`;
    }
    await new DynamoDB({ endpoint: this.endpoint }).createTable({
      TableName,
      KeySchema,
      AttributeDefinitions,
      BillingMode,
    });
  }

  async delete(TableName: string): Promise<void> {
    await new DynamoDB({ endpoint: this.endpoint }).deleteTable({ TableName });
  }

  async route({ service, operation, request, principal }: Call): Promise<Response | undefined> {
    if (service !== 'dynamodb') return undefined;
    const body = await request.text();
    const arn = `arn:aws:dynamodb:${PLACE.region}:${PLACE.account}:table/${JSON.parse(body).TableName}`;
    await this.iam.authorize(principal, `dynamodb:${operation}`, arn);
    const headers = [...request.headers].filter(([name]) => /^(authorization|content-type|x-amz-)/.test(name));
    return fetch(this.endpoint, { method: 'POST', headers, body });
  }

  close(): void {
    this.server?.closeAllConnections();
    this.server?.close();
  }
}
