// Usage: node sdk-client.js handshake|REVISION stdio|http CONFIG
// Connects the official TypeScript SDK to a desk. Each input line is a tool call, and each output line its result.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [revision, transport, configPath] = process.argv.slice(2);
const launch = JSON.parse(readFileSync(configPath, "utf8")).mcpServers.mandate;
const handshake = revision === "handshake";

// Version 1 of the SDK speaks the handshake revisions, and version 2 the later ones too.
const modules = handshake
  ? ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"]
  : ["client", "client/stdio"];
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))),
);

const client = new Client({ name: "interop", version: "1" }, handshake ? {} : { versionNegotiation: { mode: { pin: revision } } });
await client.connect(
  transport === "stdio"
    ? new StdioClientTransport(launch)
    : new StreamableHTTPClientTransport(new URL("/mcp", launch.env.MANDATE_URL), {
        requestInit: { headers: { Authorization: `Bearer ${launch.env.MANDATE_TOKEN}` } },
      }),
);
if (!handshake) assert.equal(client.getNegotiatedProtocolVersion(), revision);
assert.match(client.getInstructions(), /operationId/);
const listed = (await client.listTools()).tools.map((tool) => tool.name);

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  assert.ok(listed.includes(call.name), `${call.name} is not listed`);
  console.log(JSON.stringify(await client.callTool(call)));
}
await client.close();
