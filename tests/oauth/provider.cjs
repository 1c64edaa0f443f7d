// npm's oidc-provider on loopback. It prints its issuer, and ends when its standard input does.
//
// POST /test merges its JSON into `state` and answers with the state. POST /test/browse {url} is a
// person with a browser: they sign in as `state.user`, agree, and say where they were sent at last.
// POST /test/sign {header, claims, key} makes any JWT, with the provider's key of that name.
"use strict";

const { createHmac, generateKeyPairSync, randomUUID, sign } = require("node:crypto");
const { createServer } = require("node:http");
const { json } = require("node:stream/consumers");
const { createRemoteJWKSet, decodeJwt, jwtVerify } = require("jose");
const { default: Provider, errors } = require("oidc-provider");

const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const DEVICE = "urn:ietf:params:oauth:grant-type:device_code";

const state = {
  user: "ana",
  // Added to each access token.
  claims: {},
  // Of an access token, in seconds.
  life: 3600,
  // How many of the next token requests get a 503.
  outages: 0,
  // How long the token endpoint waits, in milliseconds.
  delay: 0,
  // Where the keys are of an issuer whose tokens may be exchanged, beside this provider's own.
  trustedKeys: null,
  // A refresh token that the provider no longer knows.
  forget: null,
  // Each request to the token and revocation endpoints, as its grant type and status.
  requests: [],
  // Every token that was given out.
  issued: [],
  // The names of the keys that it publishes. It signs with the first.
  keys: ["first"],
  // How often they were asked for.
  keyRequests: 0,
  // Everything but /test gets a 503.
  isDown: false,
};

const pairs = new Map();
function pair(name) {
  const kind = name.startsWith("ec") ? ["ec", { namedCurve: "P-256" }] : ["rsa", { modulusLength: 2048 }];
  return pairs.get(name) ?? pairs.set(name, generateKeyPairSync(...kind)).get(name);
}

// With HS256 the public key serves as the secret. `"jwk": true` in the header stands for that key.
function signed({ header, claims, key }) {
  const { privateKey, publicKey } = pair(key);
  if (header.jwk) header.jwk = publicKey.export({ format: "jwk" });
  const part = (value) => Buffer.from(typeof value === "string" ? value : JSON.stringify(value)).toString("base64url");
  const message = `${part(header)}.${part(claims)}`;
  const signature =
    header.alg === "HS256"
      ? createHmac("sha256", publicKey.export({ type: "spki", format: "pem" })).update(message).digest()
      : sign("sha256", Buffer.from(message), { key: privateKey, dsaEncoding: "ieee-p1363" });
  return `${message}.${header.alg === "none" ? "" : signature.toString("base64url")}`;
}

const resourceServer = (audience) => ({ audience, scope: "read write", accessTokenFormat: "jwt" });

function configuration() {
  const machine = { redirect_uris: [], response_types: [], grant_types: ["client_credentials", EXCHANGE] };
  return {
    jwks: { keys: state.keys.map((kid) => ({ ...pair(kid).privateKey.export({ format: "jwk" }), kid })) },
    cookies: { keys: [randomUUID()] },
    clients: [
      { ...machine, client_id: "machine", client_secret: "the+machine's:secret%" },
      {
        client_id: "terminal",
        application_type: "native",
        token_endpoint_auth_method: "none",
        redirect_uris: ["http://127.0.0.1/callback"],
        grant_types: ["authorization_code", "refresh_token", DEVICE],
      },
    ],
    scopes: ["openid", "offline_access", "read", "write"],
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { enabled: true, getResourceServerInfo: (_, resource) => resourceServer(resource) },
    },
    ttl: { AccessToken: () => state.life, ClientCredentials: () => state.life },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: () => state.claims,
    issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
    // A refresh token that is used twice ends the whole login.
    rotateRefreshToken: true,
  };
}

// The provider has no token exchange of its own.
async function exchange(context) {
  const { provider, client, params } = context.oidc;
  const isOwn = decodeJwt(params.subject_token).iss === provider.issuer;
  const keys = createRemoteJWKSet(new URL(isOwn ? `${provider.issuer}/jwks` : state.trustedKeys));
  const { payload } = await jwtVerify(params.subject_token, keys).catch(() => {
    throw new errors.InvalidGrant();
  });
  const token = new provider.AccessToken({ accountId: payload.sub, client, gty: EXCHANGE });
  token.resourceServer = new provider.ResourceServer(params.resource, resourceServer(params.resource));
  context.body = {
    access_token: await token.save(),
    issued_token_type: "urn:ietf:params:oauth:token-type:access_token",
    token_type: "Bearer",
    expires_in: state.life,
  };
}

async function agree(provider, request, response) {
  const { params, prompt } = await provider.interactionDetails(request, response);
  if (prompt.name === "login") {
    return provider.interactionFinished(request, response, { login: { accountId: state.user } });
  }
  const grant = new provider.Grant({ accountId: state.user, clientId: params.client_id });
  grant.addOIDCScope(prompt.details.missingOIDCScope?.join(" ") ?? "openid");
  for (const [resource, scopes] of Object.entries(prompt.details.missingResourceScopes ?? {})) {
    grant.addResourceScope(resource, scopes.join(" "));
  }
  return provider.interactionFinished(request, response, { consent: { grantId: await grant.save() } });
}

async function browse(issuer, url) {
  const cookies = new Map();
  for (let body; url.startsWith(`${issuer}/`); ) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const page = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    page.headers.getSetCookie().forEach((cookie) => cookies.set(cookie.split("=")[0], cookie.split(";")[0]));
    const html = await page.text();
    const form = page.ok ? html.match(/<form[^>]* action="([^"]+)"/)?.[1] : undefined;
    const fields = [...html.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)];
    const next = page.headers.get("location") ?? form;
    if (!next) break;
    body = form && new URLSearchParams(fields.map(([, name, value]) => [name, value]));
    url = new URL(next, url).href;
  }
  return url;
}

async function record(context, next) {
  if (state.forget) await (await context.app.RefreshToken.find(state.forget))?.destroy();
  if (context.path === "/token") await new Promise((done) => setTimeout(done, state.delay));
  if (context.path === "/token" && state.outages > 0) {
    state.outages -= 1;
    context.status = 503;
  } else {
    await next();
  }
  if (context.path.startsWith("/token")) {
    state.requests.push(`${context.oidc?.params?.grant_type ?? context.path} ${context.status}`);
    state.issued.push(...[context.body?.access_token, context.body?.refresh_token].filter(Boolean));
  }
}

// A provider's keys are fixed, so other keys take another provider.
const providers = new Map();
function current(issuer) {
  if (providers.has(`${state.keys}`)) return providers.get(`${state.keys}`);
  const provider = new Provider(issuer, configuration());
  provider.registerGrantType(EXCHANGE, exchange, ["subject_token", "subject_token_type", "resource", "audience", "scope"]);
  provider.use(record);
  providers.set(`${state.keys}`, provider);
  return provider;
}

const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  current(issuer);
  server.on("request", async (request, response) => {
    if (request.url === "/test") return response.end(JSON.stringify(Object.assign(state, await json(request))));
    if (request.url === "/test/browse") return response.end(JSON.stringify(await browse(issuer, (await json(request)).url)));
    if (request.url === "/test/sign") return response.end(JSON.stringify(signed(await json(request))));
    if (state.isDown) return response.writeHead(503).end();
    if (request.url === "/jwks") state.keyRequests += 1;
    const provider = current(issuer);
    return request.url.startsWith("/interaction/") ? agree(provider, request, response) : provider.callback()(request, response);
  });
  console.log(`listening on ${issuer}`);
});
process.stdin.on("end", () => process.exit()).resume();
