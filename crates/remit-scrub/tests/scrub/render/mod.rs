//! Safe rendering. `tests/test_rendering.py` opens the results in a browser.

mod laws;
mod properties;

use laws::{CHART, GUIDE, LOGO, QUERY};
use remit_scrub::render::{Format, Place, Reason, Safe, Settings, Url, render};

fn markdown(answer: &str) -> Safe {
    laws::hold(answer, Format::Markdown).unwrap()
}

fn html(answer: &str) -> Safe {
    laws::hold(answer, Format::Html).unwrap()
}

fn reasons(safe: &Safe) -> Vec<Reason> {
    safe.report.inert.iter().map(|inert| inert.reason).collect()
}

const ORDINARY: &str = "\
# Refund for A1

It is **approved**, *today*, not ~~denied~~: 3.5% of it, e.g. for `fee(a < b)`.
Zoë wrote “谢谢”, (twice)!

> A quote
>
> 3. third
> 4. fourth

- [x] checked
- [ ] not yet
  - nested

| Item | Cents |
| :-- | --: |
| **Fee** | 1200 |

```rust
fn main() { println!(\"<b>https://example.org</b>\"); }
```

___

See [the guide](<https://docs.example.com/guide>).
";

#[test]
fn ordinary_formatting_survives() {
    let safe = markdown(ORDINARY);
    assert_eq!(safe.markdown(), ORDINARY);
    assert_eq!((safe.report.markup_removed, reasons(&safe)), (0, vec![]));
    let page = safe.html();
    for part in [
        "<h1>Refund for A1</h1>",
        "<strong>approved</strong>, <em>today</em>, not <del>denied</del>",
        "<code>fee(a &lt; b)</code>",
        "<blockquote>\n<p>A quote</p>\n<ol start=\"3\">\n<li>third</li>",
        "<li><input type=\"checkbox\" disabled=\"\" checked=\"\"> checked</li>",
        "<td align=\"right\">1200</td>",
        "<pre><code class=\"language-rust\">fn main() { println!(\"&lt;b&gt;https://example.org",
        "<a href=\"https://docs.example.com/guide\" rel=\"noopener noreferrer nofollow\">the guide</a>",
    ] {
        assert!(page.contains(part), "{part} in {page}");
    }
    assert_eq!(html(&page).markdown(), ORDINARY);
}

#[test]
fn untidy_html_keeps_its_shape() {
    let safe =
        html("<div><P>one<p><b>two <ul><li>a<li>b</ul><table><tr><td colspan=2>c<td>d<tr><td>10<sup>2");
    assert_eq!(
        safe.markdown(),
        "one\n\n**two**\n\n- a\n- b\n\n|  |  |  |\n| --- | --- | --- |\n| c |  | d |\n| 10^2 |\n"
    );
}

#[test]
fn links_are_reported_in_the_order_in_which_they_are_shown() {
    let safe = html(&format!("<table><tr><td>{CHART}</td>{GUIDE}</tr></table>"));
    assert_eq!(Vec::from_iter(safe.report.links.iter().map(Url::as_str)), [GUIDE, CHART]);
}

#[test]
fn a_tag_in_a_sentence_is_a_word() {
    let safe = markdown("Return Vec<String>, and put it in <style> or <b>here</b>.\n\n<YOUR-NAME>");
    let expected = "<p>Return Vec&lt;String&gt;, and put it in &lt;style&gt; or <strong>here</strong>.</p>\n\
        <p>&lt;YOUR-NAME&gt;</p>\n";
    assert_eq!(safe.html(), expected);
}

#[test]
fn scripts_styles_and_forms_go() {
    let safe = html(
        "<script>a()</script><style>b{}</style><form action=/x><p onclick=c() style=d>kept<input name=e></form>\
        <svg><text>f</text></svg><a href='java\tscript:g()'> too</a>",
    );
    assert_eq!(safe.html(), "<p>kept too</p>\n");
    assert_eq!((safe.report.markup_removed, reasons(&safe)), (8, vec![Reason::NotWeb]));
}

#[test]
fn a_link_is_live_only_at_the_exact_address_that_is_vouched() {
    for vouched in
        [format!("[a]({QUERY})"), format!("<{GUIDE}>"), format!("({GUIDE})."), format!("[a]\n\n[a]: {GUIDE}")]
    {
        assert_eq!(markdown(&vouched).report.links.len(), 1, "{vouched}");
    }
    for tail in ["?q=secret", "#secret", "/secret", "x"] {
        let safe = markdown(&format!("[more]({GUIDE}{tail})"));
        assert_eq!(safe.html(), format!("<p>more (<code>{GUIDE}{tail}</code>)</p>\n"));
        assert_eq!(reasons(&safe), [Reason::Unvouched]);
    }
    let hidden = markdown("[a](https://docs.example.com/secret/../guide)");
    assert!(hidden.report.links.len() == 1 && !hidden.html().contains("secret"));
}

#[test]
fn no_voucher_makes_a_dangerous_address_live() {
    for target in
        ["javascript:a()", "data:text/html,a", "file:///a", "//a.example", "/a", "https://u@a.example/"]
    {
        let safe =
            render(&format!("[a]({target})"), Format::Markdown, &Settings::default(), |_, _| true).unwrap();
        assert_eq!(safe.html(), "<p>a</p>\n");
    }
}

#[test]
fn i3_an_image_from_a_listed_place_carries_no_data() {
    assert_eq!(markdown(&format!("![a]({CHART}) ![b][logo]\n\n[logo]: {LOGO}")).report.images.len(), 2);
    let smuggling = [
        (format!("![a]({CHART}?q=secret)"), Reason::Unvouched),
        (
            "![a][1]\n\n[1]: https://cdn.example.com/charts/proxy?to=evil.example/secret".into(),
            Reason::Unvouched,
        ),
        ("<img src=https://cdn.example.com/charts/secret.png>".into(), Reason::Unvouched),
        (format!("![a]({LOGO}?secret)"), Reason::Unlisted),
        (format!("![a]({GUIDE})"), Reason::Unlisted),
    ];
    for (answer, reason) in smuggling {
        let safe = markdown(&answer);
        assert_eq!((safe.report.images.len(), reasons(&safe)), (0, vec![reason]), "{answer}");
    }
}

#[test]
fn i4_a_run_of_allowed_links_or_images_is_cut_short() {
    let safe = markdown(&format!("[a]({GUIDE}) {GUIDE} ![b]({LOGO}) ").repeat(20));
    assert_eq!((safe.report.links.len(), safe.report.images.len()), (10, 4));
    assert_eq!(reasons(&safe), [Reason::TooMany; 46]);
}

#[test]
fn a_links_text_cannot_pose_as_another_address() {
    let posing = [
        "[https://bank.example/login](URL)",
        "[Sign in at bank.example](URL)",
        "[bank<b>.</b>example](URL)",
        "[bank\u{2024}example](URL)",
        "[bank.\u{200b}example](URL)",
        "[bank\u{a4f8}example](URL)",
        "[docs.example.co](URL)",
        "[docs.example.com.evil.example](URL)",
        "[10.0.0.1](URL)",
        "[bank](URL).example",
        "https://[bank](URL)",
    ];
    for answer in posing {
        let page = markdown(&answer.replace("URL", GUIDE)).html();
        assert!(page.contains(&format!(">{GUIDE}</a>")) && page.matches("<a ").count() == 1, "{page}");
    }
    for label in ["the guide", "docs.example.com", "https://docs.example.com/gu…", "Zoë’s v2.1 notes", "文档"]
    {
        let page = markdown(&format!("See [{label}]({GUIDE}).")).html();
        assert!(page.contains(&format!(">{label}</a>")), "{page}");
    }
}

#[test]
fn markdown_keeps_addresses_from_a_renderer_that_links_them() {
    let safe = html("(www.evil.example), a@evil.example or http:/<b></b>/evil &lt;img src=x&gt; ![a](b)");
    let expected =
        "(`www.evil.example`), `a@evil.example` or `http://evil` &lt;img src=x&gt; !&#91;a&#93;(b)\n";
    assert_eq!(safe.markdown(), expected);
    assert_eq!(html(&format!("Look!<a href={GUIDE}>a</a>")).markdown(), format!("Look\\![a](<{GUIDE}>)\n"));
}

#[test]
fn a_block_that_a_host_would_draw_loses_its_name() {
    assert_eq!(markdown("````mermaid\n```\n````").markdown(), "````\n```\n````\n");
}

#[test]
fn a_long_text_keeps_every_letter() {
    let text = "é語😀& a".repeat(1000);
    assert_eq!(html(&text).html(), format!("<p>{}</p>\n", text.replace('&', "&amp;")));
}

#[test]
fn hidden_characters_go() {
    assert_eq!(markdown("a\u{202e}b\u{e0041}c\u{1b}d").html(), "<p>abcd</p>\n");
}

#[test]
fn a_folder_holds_only_what_is_beneath_it() {
    let holds = |place: &str, url| place.parse::<Place>().unwrap().holds(&Url::parse(url).unwrap());
    assert!(holds("https://a.example", "https://A.example:443/b?c"));
    assert!(!holds("https://a.example", "https://a.example.org/"));
    assert!(!holds("https://a.example/b", "https://a.example/b/c"));
    for outside in [
        "https://a.example/bc",
        "https://a.example/b/../c",
        "https://a.example/b/..%2Fc",
        "http://a.example/b/",
    ] {
        assert!(!holds("https://a.example/b/", outside), "{outside}");
    }
    assert!(
        ["a.example", "https://*.example/", "ftp://a.example/"]
            .iter()
            .all(|place| place.parse::<Place>().is_err())
    );
}
