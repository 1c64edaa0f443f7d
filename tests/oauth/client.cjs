// An official TypeScript SDK, given only Remit's address. It signs in, calls a tool, and prints the result.
// The arguments are `v1` or a mode of the newer SDK, that address, the tool, and its arguments in JSON.
"use strict";

const [mode, address, name, input] = process.argv.slice(2);
const v1 = mode === "v1";
const { Client, StreamableHTTPClientTransport, UnauthorizedError } = v1
  ? {
      ...require("@modelcontextprotocol/sdk/client/auth.js"),
      ...require("@modelcontextprotocol/sdk/client/index.js"),
      ...require("@modelcontextprotocol/sdk/client/streamableHttp.js"),
    }
  : require("@modelcontextprotocol/client");

const redirectUrl = "http://127.0.0.1/callback";
const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: {
    application_type: "native",
    token_endpoint_auth_method: "none",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
  },
  // The provider's script stands in for the person, and does not follow the last redirect.
  async redirectToAuthorization(url) {
    const browsed = await fetch(new URL("/test/browse", url), { method: "POST", body: JSON.stringify({ url }) });
    kept.callback = new URL(await browsed.json()).searchParams;
  },
};
for (const item of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
  authProvider[item] = () => kept[item];
  authProvider[`save${item[0].toUpperCase()}${item.slice(1)}`] = (value) => void (kept[item] = value);
}

const newTransport = () => new StreamableHTTPClientTransport(new URL(address), { authProvider });
const newClient = () => new Client({ name: "signing-in", version: "1.0.0" }, v1 ? {} : { versionNegotiation: { mode } });

async function main() {
  const first = newTransport();
  const refusal = await newClient().connect(first).catch((error) => error);
  if (!(refusal instanceof UnauthorizedError)) throw refusal ?? new Error("no sign-in was asked for");
  await first.finishAuth(v1 ? kept.callback.get("code") : kept.callback);
  const client = newClient();
  await client.connect(newTransport());
  console.log(JSON.stringify(await client.callTool({ name, arguments: JSON.parse(input) })));
  await client.close();
}

main();
