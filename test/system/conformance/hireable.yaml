name: conformance
description: The tools that the MCP conformance suite calls by name.
version: 1.0.0
source: { agent: ./agent.ts }
