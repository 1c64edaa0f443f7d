//! What the model gets from a response.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::json;

use super::fetch::{fetch, naming, rig};
use super::site::{Site, response};
use crate::harness::Reply;

/// Fetches each response as `/docs/N`. The site's own address comes back as `SITE`.
async fn fetched(responses: Vec<Vec<u8>>) -> Vec<(String, String)> {
    let count = responses.len();
    let site = Site::start(move |target| responses[target[6..].parse::<usize>().unwrap()].clone()).await;
    let rig = rig(&[site.url("")], "").await;
    let urls: Vec<_> = (0..count).map(|index| site.url(&format!("/docs/{index}"))).collect();
    let (task, mut replies) = (naming(&rig, &urls).await, Vec::new());
    for url in urls {
        let reply = fetch(&task, &url).await;
        replies.push((reply.code().to_owned(), reply.text().replace(&site.url(""), "SITE")));
    }
    replies
}

fn typed(media: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    response(200, &format!("content-type: {media}\r\n"), body)
}

async fn assert_texts(cases: Vec<(Vec<u8>, &str)>) {
    let (responses, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for ((code, text), expected) in fetched(responses).await.into_iter().zip(expected) {
        assert_eq!((&*code, &*text), ("ok", expected));
    }
}

#[tokio::test]
async fn html_becomes_readable_text() {
    let cases = [
        (
            "<!doctype html><title>A &amp; B</title><h2>Part\n one</h2><p>Hel<b>lo</b>,  you<br>there<p>x &lt; y",
            "A & B\n\n## Part one\n\nHello, you\nthere\n\nx < y",
        ),
        (
            "a<script>if (1<2) w('<p>')</script><style>p{}</style><!-- c --><template><template></template>t</template>b",
            "ab",
        ),
        ("a <svg><title/><style/><path/></svg><svg/><script src=x></script>b", "a b"),
        (
            "<a href='../x?a=1&amp;b'> go </a>or <a href=#top>up</a> <a href='javascript:x'>run</a>",
            "[go](SITE/x?a=1&b) or up run",
        ),
        ("<base href=/v2/><a href=a><img alt=Logo src=x></a><a href=b></a>", "[Logo](SITE/v2/a)"),
        ("<ol start=3><li><p>a</p><li>b<ul><li>c</ul><li>d</ol>", "3. a\n\n4. b\n  - c\n5. d"),
        ("<table><tr><th>a<th>b<th>c<tr><td><p>1</p><td><td>3</table>end", "| a | b | c\n| 1 | | 3\n\nend"),
        (
            "Use <code>f</code>:<pre><code>\nif a:\n    <a href=f>f</a>(&quot;x&quot;)\n</code></pre>Done",
            "Use `f`:\n\n```\nif a:\n    f(\"x\")\n```\n\nDone",
        ),
        (
            "<noscript><p>No <i>script</i></p></noscript><p>10<sup>3</sup> <del>9</del>",
            "No script\n\n10^3 ~~9~~",
        ),
    ];
    assert_texts(cases.map(|(html, text)| (typed("text/html", html), text)).into()).await;
}

#[tokio::test]
async fn a_declared_charset_is_honoured_and_other_text_is_left_as_it_is() {
    assert_texts(vec![
        (typed("text/plain; charset=ISO-8859-1", b"caf\xe9"), "café"),
        (typed("TEXT/HTML; x; Charset=\"shift_jis\"", b"<meta charset=utf-8>\x93\xfa\x96\x7b"), "日本"),
        (
            typed("text/html", b"<meta http-equiv=content-type content='text/html; charset=koi8-r'>\xc4\xc1"),
            "да",
        ),
        (
            typed("text/xml", b"<?xml version='1.0' encoding='koi8-r'?>\xc4"),
            "<?xml version='1.0' encoding='koi8-r'?>д",
        ),
        (typed("text/plain; charset=latin1", b"\xff\xfeh\0i\0"), "hi"),
        (typed("text/plain; charset=nonsense", "café <b>\r\n"), "café <b>\r\n"),
        (typed("application/problem+json", r#"{"id": 9007199254740993}"#), r#"{"id": 9007199254740993}"#),
        (typed("application/octet-stream", "a = 1"), "a = 1"),
        (response(200, "", " <HTML><p>untyped"), "untyped"),
        (response(204, "", ""), "[HTTP 204 No Content]\n"),
    ])
    .await;
}

#[tokio::test]
async fn binary_content_is_refused_by_name_and_a_failure_says_why() {
    let (responses, expected): (Vec<_>, Vec<_>) = [
        (typed("application/pdf", "%PDF-1.7"), "binary (application/pdf, 8 bytes)"),
        (typed("image/png", b"\x89PNG"), "binary (image/png, 4 bytes)"),
        (typed("text/plain", b"\x7fELF\0\0"), "binary (text/plain, 6 bytes)"),
        (response(200, "", b"\x89PNG"), "binary (of no stated type, 4 bytes)"),
        (response(404, "", "Try the index."), "[HTTP 404 Not Found]\nTry the index."),
        (b"SSH-2.0-x\r\n".into(), "no whole HTTP response"),
    ]
    .into_iter()
    .unzip();
    for ((code, text), expected) in fetched(responses).await.into_iter().zip(expected) {
        assert!(code == "failed" && text.contains(expected), "{code}: {text}");
    }
}

#[tokio::test]
async fn the_pages_of_a_long_text_add_up_to_it_and_need_no_approval() {
    let whole: String = (0..40).map(|line| "aé日🙂".repeat(line * line % 130) + "\n").collect();
    let served = whole.clone();
    let site =
        Site::start(move |target| typed("text/plain", served.repeat(if target == "/a" { 1 } else { 20 })))
            .await;
    let rig = rig(&[site.url("")], "page_bytes = 1024").await;
    let task = naming(&rig, &[site.url("/a"), site.url("/longer")]).await;
    let page = async |path, page: usize| -> Reply {
        task.call("fetch", json!({ "url": site.url(path), "page": page })).await
    };
    let (mut joined, mut number) = (String::new(), 0);
    while joined.len() < whole.len() {
        number += 1;
        let text = page("/a", number).await.ok();
        let (part, note) = text.rsplit_once('\n').unwrap();
        joined += part;
        assert!(part.len() <= 1024 && note.starts_with(&format!("[Page {number} of ")), "{note}");
        assert_eq!(note.contains("Call again"), joined.len() < whole.len());
    }
    assert_eq!(joined, whole);
    assert!(page("/a", number + 1).await.text().contains(&format!("the last is {number}")));
    assert!(page("/longer", 100).await.ok().ends_with("this is the limit.]"));
}

/// Shapes on which building a tree takes quadratic time.
#[tokio::test]
async fn deep_and_misnested_markup_is_read_to_its_end() {
    let attributes: String = (0..100_000).map(|number| format!(" a{number}")).collect();
    let hard = [
        "<div>".repeat(100_000),
        "<ul><li><b><a>".repeat(50_000),
        format!("<p{attributes}>"),
        "<noscript>".repeat(50_000),
    ];
    for (code, text) in fetched(hard.map(|html| typed("text/html", html + "end")).into()).await {
        assert!(code == "ok" && text.ends_with("end") && text.len() < 100, "{code}: {text}");
    }
}

#[tokio::test]
async fn any_markup_keeps_every_word_in_order() {
    let names =
        "a p div pre code ul ol li table tr td br img h1 b base del sup".split(' ').collect::<Vec<_>>();
    let tags = prop::collection::vec((prop::sample::select(names), any::<bool>()), 0..400);
    let mut runner = proptest::test_runner::TestRunner::new(super::seeded(40));
    let documents: Vec<_> = (0..40).map(|_| tags.new_tree(&mut runner).unwrap().current()).collect();
    let html = |tags: &Vec<(&str, bool)>| {
        let tag = |(index, (name, ends)): (usize, &(&str, bool))| {
            format!("<{}{name} href=x>é{index}é", if *ends { "/" } else { "" })
        };
        typed("text/html", tags.iter().enumerate().map(tag).collect::<String>())
    };
    for ((code, text), tags) in
        fetched(documents.iter().map(html).collect()).await.into_iter().zip(&documents)
    {
        let words: Vec<usize> =
            text.split('é').skip(1).step_by(2).map(|word| word.parse().unwrap()).collect();
        assert_eq!((&*code, words), ("ok", Vec::from_iter(0..tags.len())));
    }
}
