name: sample
description: A skill for each thing that a run can do.
version: 1.0.0
source: { agent: ./agent.ts }
protocols: [mcp, a2a, http, agui]
