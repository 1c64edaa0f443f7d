//! Markdown as HTML, so that one reader serves both. What comes out of here is not yet safe.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::html::attribute;
use super::{MOST_CELLS, Refusal, tree};

pub(super) fn html_of(markdown: &str) -> Result<String, Refusal> {
    if most_cells(markdown) > MOST_CELLS {
        return Err(Refusal::TooManyCells);
    }
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(markdown, options).map(|event| match event {
        // In a sentence, `Vec<String>` and `<style>` are words.
        Event::InlineHtml(tag) if !is_markup(&tag) => Event::Text(tag),
        Event::Html(line) if is_placeholder(&line) => Event::Text(line),
        // The writer would percent-encode more than a browser does, and the address would match no voucher.
        Event::Start(Tag::Link { link_type, dest_url, .. }) if link_type != LinkType::Email => {
            Event::InlineHtml(format!("<a href=\"{}\">", attribute(&dest_url)).into())
        }
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    Ok(html)
}

fn is_markup(tag: &str) -> bool {
    let name =
        tag.trim_start_matches(['<', '/']).split(|c: char| c.is_whitespace() || "/>".contains(c)).next();
    tag.starts_with("<!--") || name.is_some_and(tree::is_formatting)
}

/// A line such as `<YOUR-NAME>`, which Markdown takes for a block of HTML.
fn is_placeholder(line: &str) -> bool {
    let name = line.trim().strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).unwrap_or_default();
    name.contains('-') && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// The parser fills each short row up to its table's width, so a small text can make millions of cells.
fn most_cells(markdown: &str) -> usize {
    let mut width = 0;
    let cells = markdown.lines().flat_map(|line| line.split('\r')).map(|line| {
        if line.trim_matches([' ', '\t']).is_empty() {
            width = 0;
        } else if line.chars().all(|c| "|-:>".contains(c) || c.is_whitespace()) {
            width = width.max(line.split('|').filter(|cell| cell.contains('-')).count());
        }
        width
    });
    cells.fold(0, usize::saturating_add)
}
