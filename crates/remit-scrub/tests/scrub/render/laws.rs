//! What holds for every answer. The fuzz target checks the same.

use html5gum::{Token, Tokenizer};
use linkify::LinkFinder;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use remit_scrub::render::{Format, Refusal, Safe, Settings, render};

pub const GUIDE: &str = "https://docs.example.com/guide";
pub const QUERY: &str = "https://docs.example.com/find?a[]=1&copy&b=(2)";
pub const CHART: &str = "https://cdn.example.com/charts/1.png";
pub const LOGO: &str = "https://example.com/logo.png";

pub fn settings() -> Settings {
    let images = ["https://cdn.example.com/charts/", LOGO].map(|place| place.parse().unwrap());
    Settings { images: images.into(), ..Settings::default() }
}

pub fn rendered(answer: &str, format: Format) -> Result<Safe, Refusal> {
    render(answer, format, &settings(), |_, url| [GUIDE, QUERY, CHART].contains(&url.as_str()))
}

pub fn hold(answer: &str, format: Format) -> Option<Safe> {
    let safe = rendered(answer, format).ok()?;
    let live = [&safe.report.links, &safe.report.images]
        .map(|urls| Vec::from_iter(urls.iter().map(|url| url.to_string())));
    let [links, images] = &live;
    assert!(links.len() <= 10 && links.iter().all(|link| [GUIDE, QUERY, CHART].contains(&link.as_str())));
    assert!(images.len() <= 4 && images.iter().all(|image| [CHART, LOGO].contains(&image.as_str())));
    assert_eq!(live_in_html(&safe.html()), live, "{}", safe.html());
    assert_eq!(sanitized(&safe.html()), safe.html());
    assert_eq!(live_in_markdown(&safe.markdown()), live, "{}", safe.markdown());
    Some(safe)
}

/// Ammonia parses as a browser does. If it changes nothing, a browser sees the tree that was written.
fn sanitized(html: &str) -> String {
    let mut ammonia = ammonia::Builder::default();
    ammonia.add_tags(["input"]).add_generic_attributes([
        "checked",
        "class",
        "disabled",
        "referrerpolicy",
        "type",
    ]);
    ammonia.link_rel(Some("noopener noreferrer nofollow")).clean(html).to_string()
}

fn live_in_html(html: &str) -> [Vec<String>; 2] {
    const TAGS: &str = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr img input li mark ol p pre strong sub \
        sup table tbody td th thead tr u ul";
    const HARMLESS: &str = "align alt checked class disabled referrerpolicy rel start type";
    let (mut links, mut images) = (Vec::new(), Vec::new());
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
    for token in Tokenizer::new(html).flatten() {
        let Token::StartTag(tag) = token else { continue };
        assert!(TAGS.split(' ').any(|known| known == text(&tag.name)), "{html}");
        for (name, value) in &tag.attributes {
            match (&*text(&tag.name), &*text(name)) {
                ("a", "href") => links.push(text(value)),
                ("img", "src") => images.push(text(value)),
                (_, name) => assert!(HARMLESS.split(' ').any(|known| known == name), "{html}"),
            }
        }
    }
    [links, images]
}

/// As a renderer sees it that looks for addresses once it has undone the escapes.
fn live_in_markdown(markdown: &str) -> [Vec<String>; 2] {
    let (mut links, mut images, mut prose, mut shielded) = (Vec::new(), Vec::new(), String::new(), 0);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let parser = Parser::new_ext(markdown, options);
    assert_eq!(parser.reference_definitions().iter().count(), 0, "{markdown}");
    for event in parser {
        match &event {
            Event::Html(_) | Event::InlineHtml(_) => panic!("HTML in {markdown}"),
            Event::Start(Tag::Link { dest_url, .. }) => links.push(dest_url.to_string()),
            Event::Start(Tag::Image { dest_url, .. }) => images.push(dest_url.to_string()),
            _ => {}
        }
        match &event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_)) => shielded += 1,
            Event::End(TagEnd::Link | TagEnd::Image | TagEnd::CodeBlock) => shielded -= 1,
            _ => {}
        }
        prose += match &event {
            Event::Text(text) if shielded == 0 => text,
            _ => " ",
        };
    }
    let bare = LinkFinder::new().links(&prose).next();
    assert!(
        bare.is_none() && !["//", "www.", "evil.com"].iter().any(|part| prose.contains(part)),
        "{markdown}"
    );
    [links, images]
}
