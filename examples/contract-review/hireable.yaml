name: contract-review
description: Reviews a contract clause by clause for one of its parties, and has the risky clauses redrafted.
version: 1.0.0
source:
  agent: ./agent.ts
protocols: [a2a, mcp, http]
env:
  MODEL_ID: { value: us.amazon.nova-pro-v1:0 }
  DRAFTER_URL: { description: The A2A agent that redrafts clauses }
  DRAFTER_KEY: { description: The API key for that agent, secret: true }
models: [us.amazon.nova-pro-v1:0]
peers:
  drafter:
    a2a: ${DRAFTER_URL}
    auth: { apiKey: { variable: DRAFTER_KEY } }
