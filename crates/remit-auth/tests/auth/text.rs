//! Templates, routes and challenges.

use std::collections::HashMap;
use std::path::{Component, Path};

use http::Method;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use remit_auth::Route;
use remit_auth::challenge::bearer_parameter;
use remit_auth::template::{Spelling, Template};

#[test]
fn f14_no_two_callers_fill_a_template_alike_even_where_case_is_ignored() {
    let pieces = ["", "a", "A", "_", "__", "5f", "/", "-", ".", "é"];
    let mut names: Vec<_> = pieces.iter().flat_map(|a| pieces.map(|b| format!("{a}{b}"))).collect();
    names.sort();
    names.dedup();
    let templates = [
        ("KEY_{tenant}__{user}", Spelling::Variable),
        ("{tenant}___{user}", Spelling::Plain),
        ("keys/{user}/{tenant}.key", Spelling::Plain),
    ];
    for (text, spelling) in templates {
        let (template, mut seen) = (Template::parse(text, spelling).unwrap(), HashMap::new());
        for caller in names.iter().flat_map(|tenant| names.iter().map(move |user| (tenant, user))) {
            match template.fill(caller.0, caller.1) {
                Some(filled) => assert_eq!(seen.insert(filled.to_lowercase(), caller), None, "{caller:?}"),
                None => assert!(caller.0.is_empty() || caller.1.is_empty()),
            }
        }
    }
    for unclear in ["{tenant}{user}", "{tenant}_{user}", "{tenant}-{user}", "{user}@{tenant}"] {
        assert!(Template::parse(unclear, Spelling::Plain).is_none(), "{unclear}");
    }
}

#[test]
fn ordinary_names_stay_readable() {
    let fill =
        |text, spelling| Template::parse(text, spelling).unwrap().fill("acme-eu", "ana@x.example").unwrap();
    assert_eq!(fill("keys/{tenant}/{user}", Spelling::Plain), "keys/acme-eu/ana@x.example");
    assert_eq!(fill("KEY_{tenant}", Spelling::Variable), "KEY_ACME_2DEU");
}

#[test]
fn p8_a_route_covers_its_own_paths_and_no_way_out_of_them() {
    let covers = |route: &str, url: &str| {
        Route::try_from(route.to_owned()).unwrap().covers(&Method::GET, &url.parse().unwrap())
    };
    for (path, is_covered) in [
        ("/team/", true),
        ("/team/a/b%20c?x=1", true),
        ("/team", false),
        ("/teams/a", false),
        ("/team/../admin", false),
        ("/team/%2e%2e/admin", false),
        ("/team/..%2fadmin", false),
        ("/team/a%5c..%5c..%5cadmin", false),
        ("/team/..;/admin", false),
        ("/team/%252e%252e/admin", false),
        ("/team/%c0%ae%c0%ae/admin", false),
        (":8443/team/a", false),
        (".other.example/team/a", false),
    ] {
        assert_eq!(
            covers("https://w.example/team/*", &format!("https://w.example{path}")),
            is_covered,
            "{path}"
        );
    }
    assert!(covers("https://w.example", "https://w.example/a%2fb"));
    assert!(covers("GET https://w.example/*/notes", "https://w.example/a/notes"));
    assert!(!covers("GET https://w.example/*/notes", "https://w.example/a/notes/b"));
    assert!(!covers("POST https://w.example", "https://w.example/"));
    assert!(!covers("https://w.example", "http://w.example/"));
    for wrong in [
        "w.example",
        "get https://w.example",
        "https://*.example",
        "https://w.example/a*",
        "https://w.example?a",
    ] {
        assert!(Route::try_from(wrong.to_owned()).is_err(), "{wrong}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn p1_a_name_is_one_plain_file_name_and_no_option(name in r"[-./\\_%=$ \x00\naZé{}]{1,8}") {
        let template = Template::parse("{tenant}", Spelling::Plain).unwrap();
        let filled = template.fill(&name, "").unwrap();
        prop_assert!(matches!(Path::new(&filled).components().collect::<Vec<_>>()[..], [Component::Normal(_)]));
        prop_assert!(!filled.starts_with(['-', '.', '@']));
        prop_assert!(filled.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)));
        prop_assert!(template.could_be(&filled));
        prop_assert!(!template.could_be(&(filled + "/x")));
    }

    #[test]
    fn a_challenge_gives_back_what_was_quoted(value in r#"[a-c",= \\]{0,12}"#, junk in ".{0,30}") {
        let quoted = value.replace('\\', r"\\").replace('"', "\\\"");
        let header = format!(r#"Negotiate abc==, Basic scope="no", Bearer realm="scope=no", Scope = "{quoted}", DPoP scope=no"#);
        prop_assert_eq!(bearer_parameter(&header, "scope"), Some(value));
        prop_assert_eq!(bearer_parameter(&junk.replace(['s', 'S'], ""), "scope"), None);
    }
}
