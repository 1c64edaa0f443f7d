//! Work that grows no faster than its input.
//!
//! Nothing is measured. Each input is so large that one pass over it takes about a second, whereas a
//! pass for each of its parts would look like a hang.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::laws::{self, RIG, granted};
use crate::rig::USER;

const LONG: usize = 256 << 10;
/// As much typed text as a task keeps.
const REQUEST: usize = 64 << 10;

/// Each of these, over and over, is a worst case for something that looks for links or words.
const UNITS: [&str; 17] = [
    "a.com ",
    "a.com,",
    "a.com;",
    "(a.com)",
    "a.",
    "a@",
    "a@b.",
    "a:",
    "://",
    "http:",
    "http://a/(",
    "a1 ",
    "&",
    "&#1",
    "\\",
    "é.",
    "a-",
];

fn ends(what: &str, work: impl FnOnce() + Send + 'static) {
    let (done, wait) = mpsc::channel();
    thread::spawn(move || {
        work();
        _ = done.send(());
    });
    assert_eq!(wait.recv_timeout(Duration::from_secs(60)), Ok(()), "{what}");
}

fn filled(unit: &str, bytes: usize) -> String {
    unit.repeat(bytes / unit.len())
}

#[test]
fn a_long_body_is_searched_for_links_once() {
    for unit in UNITS {
        ends(&format!("body {unit}"), move || {
            let body = filled(unit, LONG) + " https://unknown.example.org/";
            let asks = RIG.asks(&granted("mail", &json!({})), "mail", &json!({ "to": USER, "body": body }));
            assert!(asks.unwrap().contains(&"unvouched_link".to_owned()));
        });
    }
}

#[test]
fn a_long_request_is_searched_for_names_once() {
    for unit in UNITS {
        ends(&format!("request {unit}"), move || {
            let mut task = granted("email", &json!({}));
            task.hear(&(filled(unit, LONG) + " ann@example.com"));
            assert!(RIG.allows(&task, "email", &json!({ "it": "ann@example.com" })));
        });
    }
}

#[test]
fn a_request_full_of_repeats_is_not_searched_for_each_value() {
    ends("repeats", || {
        let mut task = granted("name", &json!({}));
        task.hear(&filled("Ann ", REQUEST));
        assert!(RIG.allows(&task, "name", &json!({ "it": vec!["ann"; 5000] })));
    });
}

#[test]
fn a_request_full_of_repeats_is_not_searched_for_each_word_of_a_query() {
    ends("query", || {
        let mut task = granted("name", &json!({}));
        task.hear(&filled("Ann ", REQUEST));
        assert!(RIG.allows(&task, "search", &json!({ "query": vec!["ann"; 50_000] })));
    });
}

#[test]
fn a_long_query_is_not_searched_for_each_field_of_its_result() {
    ends("echoes", || {
        let (mut task, link) = (granted("url", &json!({})), "https://a.example.com/");
        let query = json!({ "query": [filled("a", REQUEST - 100), "ab"] });
        RIG.force(&mut task, "search", &query, &json!({ "link": link, "words": vec!["ab"; 200_000] }));
        assert!(RIG.allows(&task, "url", &json!({ "it": link })));
    });
}

#[test]
fn a_long_pattern_is_not_tried_at_each_place_in_a_long_value() {
    ends("pattern", || {
        assert!(!laws::pattern(&format!("*{}b", filled("a", LONG / 8)), &filled("a", LONG / 4)))
    });
}
