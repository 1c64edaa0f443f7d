//! Mistakes that `remit check` finds.

use super::*;
use crate::harness::Ran;

const URL: &str = "upstreams.up.url = 'https://up.example/mcp'\n";
const BEARER: &str = "upstreams.up.bearer = { secret = 'key' }\n";
const BOUND: &str = "secrets.key.upstreams = ['up']\n";
const CHILD: &str = "upstreams.up = { command = ['server'], env.TOKEN = { secret = 'key' } }\n";

#[tokio::test]
async fn a_secret_that_could_go_astray_is_a_load_error() {
    let cases: &[(&[&str], &str)] = &[
        (&[URL, BEARER], "there is no secret `key`"),
        (&[URL, BEARER, "secrets.key.env = 'K'"], "is not bound to `up`"),
        (&[URL, "secrets.key = { env = 'K', upstreams = ['upp'] }"], "did you mean `up`?"),
        (
            &[URL, BEARER, BOUND, "secrets.key.env = 'K'\nsecrets.key.routes = ['https://other.example']"],
            "has no route",
        ),
        (&[URL, BEARER, BOUND, "secrets.key.env = 'K_{tenant}'"], "set `list_as"),
        (&[URL, BOUND, "secrets.key.env = 'K'\ncredentials.key = { secret = 'key' }"], "cannot be a key"),
        (&[URL, "upstreams.up.list_as.tenant = 'acme'"], "`list_as` goes with"),
        (&["secrets.key = { env = 'K', file = 'k' }"], "exactly one source"),
        (&["secrets.key.env = 'K_{user}'"], "two tenants' users"),
        (&["secrets.key.env = 'K_{tenant}_{user}'"], "could run together"),
        (&["secrets.key.env = '{tenant}'"], "could choose any variable"),
        (&["secrets.key.env = 'REMIT_{tenant}_KEY'"], "some caller would get this"),
        (
            &["secrets.key.file = 'keys/{tenant}'\nsecrets.root.file = 'keys/root'"],
            "some caller would get this",
        ),
        (
            &["secrets.key.file = 'keys/{tenant}'\ncredentials.key.file = './keys/root'"],
            "some caller would get this",
        ),
        (&["secrets.key.file = '{tenant}.key'"], "a folder of their own"),
        (&["secrets.key.command = ['./{tenant}']"], "cannot choose the program"),
        (&[CHILD, BOUND, "secrets.key.env = 'K_{tenant}'"], "would serve every caller"),
        (
            &[CHILD, BOUND, "secrets.key.command = ['/bin/sleep', '600']\nsecrets.key.timeout = '50ms'"],
            "took longer than 50ms",
        ),
        (&[CHILD, BOUND, "secrets.key.command = ['/usr/bin/yes']"], "longer than 16384 bytes"),
        (
            &[CHILD, BOUND, "secrets.key.command = ['/bin/sh', '-c', 'echo printed; exit 3']"],
            "exit status: 3",
        ),
        (
            &[
                "upstreams.up.fetch = { hosts = ['a.example'], credentials = [{ secret = 'key' }] }\n",
                BOUND,
                "secrets.key.env = 'K'",
            ],
            "list `routes`",
        ),
        (&[URL, "upstreams.up.auth.jwt = {}"], "a JWT needs an issuer"),
        (&[URL, "upstreams.up.auth.login = {}\nupstreams.up.headers.authorization = 'x'"], "set twice"),
        (
            &[URL, "upstreams.up.auth.login.client_secret = { env = 'DESK_URL' }"],
            "set `issuer` and `client_id`",
        ),
        (&["upstreams.up = { url = 'http://up.example', auth.login = {} }"], "only to an https address"),
        (&["store.secret = 'url'\nsecrets.url.command = ['/bin/echo', 'no URL']"], "give a URL such as"),
        (&["credentials.key = { env = 'REMIT_HOST_KEY' }"], "at least 32 characters"),
    ];
    let site = Site::new().await;
    site.write("policy.cedar", "permit (principal, action, resource);");
    for (parts, message) in cases {
        site.write("remit.toml", &format!("{HEAD}{}", parts.concat()));
        site.remit("check").await.fails_with(message);
    }
}

#[tokio::test]
async fn the_manuals_examples_load() {
    let manual = include_str!("../../../../../docs/credentials.md");
    let examples: Vec<_> =
        manual.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let site = Site::new().await;
    site.write("policy.cedar", "permit (principal, action, resource);");
    site.write("remit.toml", &format!("{HEAD}{}", examples.concat()));
    Ran::to_end(site.command("check --offline").env("REMIT_KEY", "k".repeat(32))).await.success();
}
