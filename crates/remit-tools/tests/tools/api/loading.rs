//! Mistakes in the configuration.

use super::server::{SHOP, TOKEN};
use crate::harness;

fn load(toml: &str, description: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shop.yaml"), description).unwrap();
    let long = "eyJ-0aZ_9.".repeat(800);
    harness::load(folder.path(), toml, &[("TOKEN", TOKEN), ("DESK_TOKEN", TOKEN), ("LONG", &long)]).map(drop)
}

fn api(more: &str) -> String {
    format!("[upstreams.shop.api]\nurl = 'https://shop.example'\nroutes.a.route = 'GET /a/{{id}}'\n{more}")
}

#[test]
fn f1_a_mistake_is_named_at_load() {
    for (more, expected) in [
        ("routes.b.route = '/b'", "a method and a path"),
        ("routes.b.route = 'GET /b/../c'", "`..` segment"),
        ("routes.b.route = 'GET //shop.example/'", "empty"),
        ("routes.b.route = 'GET /b/{id'", "has no `}`"),
        ("routes.'b c'.route = 'GET /b'", "cannot be a tool's name"),
        ("routes.a.path.ids = 'string'", "did you mean `id`?"),
        ("routes.a.query.q = 'text'", "a type's name"),
        ("routes.a.query.q = { type = 'string', maxLenght = 3 }", "`maxLenght`"),
        ("routes.a.required = ['q']", "no argument `q`"),
        ("routes.a.json.a = 'string'\nroutes.a.form.b = 'string'", "one body"),
        ("reads = ['b']", "did you mean `a`?"),
        ("exclude = ['a']", "go with `openapi`"),
        ("bearer = { env = 'TOKEN' }\nheaders.authorization = { env = 'TOKEN' }", "set twice"),
        ("headers.Host = 'other.example'", "no header that can be set"),
        ("openapi = 'shop.yaml'\noperations = ['getOrdre']", "did you mean `getOrder`?"),
        ("openapi = 'shop.yaml'\noperations = ['remote']", "no `$ref` is fetched"),
    ] {
        let error = load(&api(more), SHOP).unwrap_err();
        assert!(error.contains(expected) && error.contains("fix:"), "{more}: {error}");
    }
    load(&api("bearer = { env = 'LONG' }"), SHOP).unwrap();
}

#[test]
fn i10_no_route_can_hand_the_model_a_credential_or_the_routing() {
    for argument in [
        "headers.Authorization",
        "headers.X_Forwarded_Host",
        "headers.Cookie",
        "query.token",
        "form._method",
        "json.api_key",
    ] {
        let error = load(&api(&format!("routes.a.{argument} = 'string'")), SHOP).unwrap_err();
        assert!(error.contains("no argument may set"), "{argument}: {error}");
    }
    let freed = "routes.a.query.token = 'string'\nordinary = ['token']";
    load(&api(freed), SHOP).unwrap();
    assert!(load(&api(&format!("{freed}\nparams.token = {{ env = 'TOKEN' }}")), SHOP).is_err());
}

#[test]
fn p8_a_credential_that_is_written_out_is_refused_and_not_quoted() {
    let written = [
        "basic = 'ann:hunter22'",
        "basic = { user = 'a', password = 'hunter22' }",
        "params.api_key = 'hunter22'",
        "headers.Authorization = 'hunter22'",
    ];
    let urls = ["https://ann:hunter22@shop.example", "https://shop.example/?key=hunter22"];
    for toml in
        written.map(api).into_iter().chain(urls.map(|url| api("").replace("https://shop.example", url)))
    {
        let error = load(&toml, SHOP).unwrap_err();
        assert!(!error.contains("hunter22"), "{error}");
    }
    load(&api("basic = { user = { env = 'TOKEN' }, password = 'X' }"), SHOP).unwrap();
}

#[test]
fn a_description_loads_as_editors_save_it_or_says_why_not() {
    let toml = api("openapi = 'shop.yaml'\noperations = ['getOrder']");
    for saved in
        [format!("\u{feff}{}", SHOP.replace('\n', "\r\n")), format!("---\n{}", SHOP.replace("3.0.3", "3.1"))]
    {
        load(&toml, &saved).unwrap();
    }
    for (saved, expected) in
        [("swagger: '2.0'", "Swagger 2.0"), ("{\n\"openapi\": ", "line 2"), ("openapi: 4.0.0", "3.0 or 3.1")]
    {
        let error = load(&toml, saved).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_examples_in_the_manual_load() {
    let page = include_str!("../../../../../docs/http-tools.md");
    let blocks: Vec<_> =
        page.split("```toml\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    assert_eq!(blocks.len(), 2);
    load(&blocks.concat(), SHOP).unwrap();
}
