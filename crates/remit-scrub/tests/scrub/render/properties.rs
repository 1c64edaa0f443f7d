use std::cell::Cell;
use std::sync::mpsc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use remit_scrub::render::{Format, MOST_BYTES, Refusal};

use super::laws::{self, CHART, GUIDE, LOGO, QUERY};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    GUIDE, QUERY, CHART, LOGO, "https://evil.com/", "http:/", "/", "evil", ".", "com", "www", "@", "a", "1", "é", "。",
    " ", "  ", "    ", "\t", "\n", "\n\n", "\r", "\u{a0}", "\u{2028}", "\\", "`", "``", "```", "~~", "~~~", "*", "**", "_",
    "[", "]", "(", ")", "](", "![", "!", "]: ", "<", ">", "\"", "|", "\n|-|-|\n", "\n- ", "\n1. ", "\n> ", "\n# ", "- [x] ", "=",
    "&lt;", "&#96;", "&#10;", "&amp;", "<b>", "</b>", "<i>", "</i>", "<s>", "</s>", "<sub>", "<code>", "</code>", "<pre>",
    "</pre>", "<p>", "<br>", "<ul>", "<ol start=7>", "<li>", "</ul>", "<blockquote>", "<h1>", "<table><tr><td>", "<td>", "</table>",
    "<a href=", "</a>", "<img src=", "<svg>", "</svg>", "<script>", "</script>", "<!--", "-->", "javascript:x",
    "&lt;img src=//evil.com&gt;", "[a](https://docs.example.com/guide)", "<a href=https://docs.example.com/guide>",
    "<img src=https://example.com/logo.png>",
];

#[test]
fn p5_whatever_is_written_only_vouched_addresses_are_live() {
    let config =
        Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let answers =
        prop::collection::vec(prop::sample::select(PIECES), 0..40).prop_map(|pieces| pieces.concat());
    let (live, inert) = (Cell::new(0), Cell::new(0));
    let run = TestRunner::new(config).run(&answers, |answer| {
        for safe in
            [Format::Markdown, Format::Html].into_iter().filter_map(|format| laws::hold(&answer, format))
        {
            live.set(live.get() + safe.report.links.len() + safe.report.images.len());
            inert.set(inert.get() + safe.report.inert.len());
        }
        Ok(())
    });
    run.unwrap();
    assert!(live.get() > 1000 && inert.get() > 1000, "{live:?} {inert:?}");
}

/// Nothing is measured. A pass over the answer for each of its parts would look like a hang.
#[test]
fn the_longest_answers_are_read_once() {
    let units = [
        "[",
        "![a](",
        "*a ",
        "`",
        "a.",
        "a@",
        "://",
        "http://a/(",
        "<a ",
        "<b a=1><p>x",
        "</b>",
        "<!--",
        "> ",
        "- a\n",
        "[a](http://b)",
        "<td colspan=99>",
        "\\",
        "&#",
    ];
    let attributes: String = (0..30_000).map(|n| format!(" a{n}")).collect();
    let answers = units
        .map(|unit| unit.repeat(MOST_BYTES / unit.len()))
        .into_iter()
        .chain([format!("<p{attributes}>")]);
    for answer in answers {
        let (start, (done, wait)) = (String::from_iter(answer.chars().take(12)), mpsc::channel());
        std::thread::spawn(move || {
            let both = [Format::Markdown, Format::Html].map(|format| laws::rendered(&answer, format));
            _ = done.send(
                both.iter().flatten().map(|safe| safe.html().len() + safe.markdown().len()).sum::<usize>(),
            );
        });
        let written = wait.recv_timeout(Duration::from_secs(120));
        assert!(written.is_ok_and(|bytes| bytes < 64 * MOST_BYTES), "{start}");
    }
}

#[test]
fn an_answer_past_a_limit_is_refused() {
    let refusal = |answer: &str| laws::rendered(answer, Format::Markdown).err();
    assert_eq!(refusal(&"a".repeat(MOST_BYTES)), None);
    assert_eq!(refusal(&"a".repeat(MOST_BYTES + 1)), Some(Refusal::TooLong));
    assert_eq!(refusal(&format!("{} a", ">".repeat(63))), None);
    assert_eq!(refusal(&format!("{} a", ">".repeat(64))), Some(Refusal::TooDeep));
    let table = |rows| format!("{}\n{}\n{}", "|a".repeat(500), "|-".repeat(500), "|a\n".repeat(rows));
    assert_eq!(refusal(&table(2)), None);
    assert_eq!(refusal(&table(500)), Some(Refusal::TooManyCells));
}
