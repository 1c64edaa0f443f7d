//! A caller's name in a secret's source, and a server's challenge.
#![no_main]
#![allow(dead_code, reason = "the modules are compiled alone, since their crate brings a database with it")]

#[path = "../../crates/remit-auth/src/oauth/challenge.rs"]
mod challenge;
#[path = "../../crates/remit-auth/src/secrets/template.rs"]
mod template;

use template::{Spelling, Template};

libfuzzer_sys::fuzz_target!(|input: (&str, [&str; 2], [&str; 2])| {
    let (text, [tenant, user], other) = input;
    _ = challenge::bearer_parameter(text, "scope");
    for spelling in [Spelling::Plain, Spelling::Variable] {
        let Some(template) = Template::parse(&format!("{{tenant}}{text}{{user}}"), spelling) else {
            continue;
        };
        let Some(filled) = template.fill(tenant, user) else { continue };
        assert!(!filled.starts_with(['-', '.', '/']));
        assert_eq!(filled.matches('/').count(), text.matches('/').count());
        assert!(template.could_be(&filled));
        assert_eq!(template.fill(other[0], other[1]) == Some(filled), other == [tenant, user]);
    }
});
