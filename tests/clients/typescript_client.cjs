// The official TypeScript SDKs, driven a line at a time. `harness/agent.py` describes the lines.
// This is CommonJS because only `require` finds the packages under target/ through NODE_PATH.
"use strict";

const readline = require("node:readline");

const mode = process.argv[2];
const endpoint = JSON.parse(process.argv[3]);
const v1 = mode === "v1";

const { Client, ElicitRequestSchema, StdioClientTransport, StreamableHTTPClientTransport } = v1
  ? {
      ...require("@modelcontextprotocol/sdk/client/index.js"),
      ...require("@modelcontextprotocol/sdk/client/stdio.js"),
      ...require("@modelcontextprotocol/sdk/client/streamableHttp.js"),
      ...require("@modelcontextprotocol/sdk/types.js"),
    }
  : {
      ...require("@modelcontextprotocol/client"),
      ...require("@modelcontextprotocol/client/stdio"),
    };

const write = (line) => console.log(JSON.stringify(line));

function transportTo({ argv, env, url, token }) {
  if (argv) return new StdioClientTransport({ command: argv[0], args: argv.slice(1), env });
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
}

const client = new Client(
  { name: "typescript-client", version: "1.0.0" },
  { capabilities: { elicitation: {} }, ...(v1 ? {} : { versionNegotiation: { mode } }) },
);
client.fallbackNotificationHandler = async ({ method, params }) => write({ event: method, params });

const aborts = new Map();
let subscription;
let fillInForm;

client.setRequestHandler(v1 ? ElicitRequestSchema : "elicitation/create", ({ params }) => {
  write({ event: "question", params });
  return new Promise((resolve) => (fillInForm = resolve));
});

const methods = {
  "tools/list": (params) => client.listTools(params),
  "tools/call": (params, signal) => {
    const options = { signal, onprogress: (params) => write({ event: "progress", params }) };
    return v1 ? client.callTool(params, undefined, options) : client.callTool(params, options);
  },
  "prompts/list": (params) => client.listPrompts(params),
  "prompts/get": (params) => client.getPrompt(params),
  "resources/list": (params) => client.listResources(params),
  "resources/templates/list": (params) => client.listResourceTemplates(params),
  "resources/read": (params) => client.readResource(params),
  "completion/complete": (params) => client.complete(params),
  watch: async ({ uri }) => {
    if (v1 || client.getProtocolEra() === "legacy") return client.subscribeResource({ uri });
    subscription = await client.listen({
      toolsListChanged: true,
      promptsListChanged: true,
      resourcesListChanged: true,
      resourceSubscriptions: [uri],
    });
  },
  unwatch: (params) => (subscription ? subscription.close() : client.unsubscribeResource(params)),
  answer: (params) => fillInForm(params),
  cancel: ({ id }) => aborts.get(id).abort(),
};

async function answer({ id, method, params }) {
  aborts.set(id, new AbortController());
  try {
    write({ id, result: (await methods[method](params, aborts.get(id).signal)) ?? {} });
  } catch ({ code, message, data }) {
    write({ id, error: { code, message, data } });
  }
}

async function main() {
  const transport = transportTo(endpoint);
  await client.connect(transport);
  const era = v1 ? "legacy" : client.getProtocolEra();
  write({ event: "connected", params: { era } });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    answer(JSON.parse(line));
  }
  await client.close();
}

main();
