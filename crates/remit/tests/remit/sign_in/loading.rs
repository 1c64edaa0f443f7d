//! Mistakes in `[sign_in]`. Loading asks no provider anything.

use std::fs;

use remit_gateway::Config;

use super::*;

const HEAD: &str = "policy = 'p'\n[principal.attributes]\nprojects.type = 'set'\ngroups.type = 'set'\n";

fn load(toml: &str) -> Result<(), String> {
    let toml = toml.replace("PROVIDER", "https://login.example");
    Config::from_text(&toml, "", &|_| None).map(drop).map_err(|error| error.to_string())
}

#[test]
fn each_unsafe_or_useless_setting_is_a_load_error() {
    load(&format!("{HEAD}{CORP}")).unwrap();
    let approvers = |more: &str| format!("{CORP}approvers = {{ roles = 'roles', role = 'lead', {more} }}");
    let second = |from: &str, to: &str| {
        let other = CORP.replace("corp", "other").replace("PROVIDER", "https://other.example");
        format!("{CORP}{}", other.replace(from, to))
    };
    for (toml, message) in [
        (CORP.replace("PROVIDER", "http://login.example"), "not an https address"),
        (format!("{CORP}jwks = 'http://login.example/keys'"), "not an https address"),
        (CORP.replace(AUDIENCE, "remit"), "not an https address"),
        (format!("{CORP}algorithms = ['HS256']"), "HS256"),
        (format!("{CORP}algorithms = ['none']"), "none"),
        (format!("{CORP}keys_life = '48h'"), "from 1s to 24h"),
        (format!("{CORP}user = '/ids/*'"), "one claim"),
        (CORP.replace("scopes = ['read']", "untyped = true"), "ID token"),
        (CORP.replace("'read'", "'read write'"), "one word"),
        (CORP.replace("tenant = '/org/id'", ""), "which of these tenants"),
        (CORP.replace("['acme', 'globex']", "[]"), "nobody could sign in"),
        (CORP.replace("projects =", "projetcs ="), "did you mean `projects`"),
        (CORP.replace("projects = 'projects',", ""), "no claim gives the attribute `projects`"),
        (approvers("clients = ['inbox']"), "an `audience` or a `scope`"),
        (approvers("clients = [], scope = 'approve'"), "no agent uses"),
        (approvers("clients = ['inbox'], scope = 'approve'") + "\nclients = ['inbox']", "no agent uses"),
        (approvers("clients = ['inbox'], scope = 'read'"), "not in `scopes`"),
        (approvers(&format!("clients = ['inbox'], audience = '{AUDIENCE}'")), "not Remit's own"),
        (approvers("clients = ['inbox'], audience = 'inbox'") + "\nuntyped = true", "ID token"),
        (second("scopes", "prefix = 'other:'\nscopes"), "speak for the other's users"),
        (second("other.example", "login.example"), "has this issuer too"),
        (second("/mcp", "/other"), "one address"),
    ] {
        assert_has(&load(&format!("{HEAD}{toml}")).unwrap_err(), message);
    }
}

#[test]
fn the_manuals_examples_load() {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/sign-in.md")).unwrap();
    let examples =
        Vec::from_iter(page.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap()));
    assert_eq!(examples.len(), 2);
    load(&format!("policy = 'p'\n{}", examples.concat())).unwrap();
}
