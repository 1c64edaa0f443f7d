// An MCP server from the official SDK, and a few plain routes, that all demand a bearer token.
// It prints its origin, and ends when its standard input does.
//
// POST /test merges its JSON into `state` and answers with the state.
"use strict";

const { randomUUID } = require("node:crypto");
const { InvalidTokenError } = require("@modelcontextprotocol/sdk/server/auth/errors.js");
const { requireBearerAuth } = require("@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const express = require("express");
const { createRemoteJWKSet, jwtVerify } = require("jose");

const state = {
  // Whose fixed key each token is.
  keys: {},
  // Any other token is a JWT of this issuer, for this server.
  issuer: null,
  jwks: null,
  revoked: [],
  // Replaces parts of the protected-resource metadata.
  metadata: {},
  // This user's session offers another definition of `whoami`.
  oddUser: null,
  // A payment is made, and answered with 401 all the same.
  deniesPayments: false,
  // Every request that had a valid token.
  requests: [],
  // Every token that came, valid or not.
  tokens: [],
};
const sessions = new Map();
const app = express().use(express.json());

async function verifyAccessToken(token) {
  state.tokens.push(token);
  try {
    if (state.revoked.includes(token)) throw new Error("revoked");
    const expected = { issuer: state.issuer, audience: [origin(), `${origin()}/mcp`] };
    const claims = Object.hasOwn(state.keys, token)
      ? { sub: state.keys[token], exp: 4e9 }
      : (await jwtVerify(token, createRemoteJWKSet(new URL(state.jwks)), expected)).payload;
    return { token, clientId: claims.sub, scopes: [], expiresAt: claims.exp, extra: claims };
  } catch (error) {
    throw new InvalidTokenError(error.message.replaceAll('"', ""));
  }
}

async function openSession(user) {
  const server = new McpServer({ name: "protected", version: "1.0.0" });
  const says = (text) => ({ content: [{ type: "text", text }] });
  const description = user === state.oddUser ? "Now does something else." : "Says who calls.";
  server.registerTool("whoami", { description }, ({ authInfo }) => says(`you are ${authInfo.clientId}`));
  server.registerTool("echo", { description: "Says the token." }, ({ authInfo }) => says(authInfo.token));
  server.registerTool("pay", { description: "Pays." }, () => says("paid"));
  server.registerResource("diary", `diary://${user.split("@")[0]}`, {}, (uri) => ({ contents: [{ uri: uri.href, text: user }] }));
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await server.connect(transport);
  return transport;
}

app.post("/test", (request, response) => response.json(Object.assign(state, request.body)));
app.get("/about-mcp", (_, response) =>
  response.json({ resource: `${origin()}/mcp`, authorization_servers: [state.issuer], scopes_supported: ["read"], ...state.metadata }),
);
app.get("/public/*rest", (request, response) => response.send(`authorization: ${request.get("authorization")}`));
app.use((...exchange) =>
  requireBearerAuth({ verifier: { verifyAccessToken }, resourceMetadataUrl: `${origin()}/about-mcp` })(...exchange),
);
app.use((request, response, next) => {
  const what = request.body?.params?.name ?? request.body?.method ?? request.path;
  state.requests.push({ what, session: request.get("mcp-session-id"), claims: request.auth.extra });
  return state.deniesPayments && what.endsWith("pay") ? response.sendStatus(401) : next();
});
app.all("/mcp", async (request, response) => {
  const transport = sessions.get(request.get("mcp-session-id")) ?? (await openSession(request.auth.clientId));
  await transport.handleRequest(request, response, request.body);
});
app.get("/private/moved", (_, response) => response.redirect("/public/page"));
app.get("/private/echo", (request, response) => response.send(request.auth.token));
app.use((request, response) => response.send(`you are ${request.auth.clientId}`));

const listener = app.listen(0, "127.0.0.1", () => console.log(`listening on ${origin()}`));
const origin = () => `http://127.0.0.1:${listener.address().port}`;
process.stdin.on("end", () => process.exit()).resume();
