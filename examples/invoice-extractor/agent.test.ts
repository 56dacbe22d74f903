import { testSkill } from 'hireable/agent';
import { expect, it } from 'vitest';
import { bedrockEndpoint } from '../../test/support/bedrock.js';
import agent from './agent.js';

const bedrock = bedrockEndpoint({ http2: true });
const extract = agent.skills.extract_invoice;
const invoice = {
  supplier: 'Example Ltd',
  number: '17',
  issued: '2027-01-02',
  currency: 'EUR',
  lines: [{ description: 'Hosting', amount: 40 }],
  total: 40,
};

it('returns what the model records of a PDF', async () => {
  bedrock.reply = () => ({ toolUse: { name: 'record_invoice', input: invoice } });
  const { output } = await testSkill(extract, { document: btoa('%PDF-1.7'), format: 'pdf' });

  expect(output).toEqual(invoice);
  expect(bedrock.requests[0].messages[0].content[0].document.source.bytes).toBe(btoa('%PDF-1.7'));
});

it('says so when the document is not an invoice', async () => {
  bedrock.reply = () => ({ toolUse: { name: 'reject', input: {} } });
  await expect(testSkill(extract, { document: 'A menu' })).rejects.toThrow('not an invoice');
});

it('never returns a record that breaks the schema', async () => {
  bedrock.reply = () => ({ toolUse: { name: 'record_invoice', input: { ...invoice, total: 'forty' } } });
  await expect(testSkill(extract, { document: 'An invoice' })).rejects.toThrow('could not be read');
});
