//! A document as HTML, in the form in which a browser would write it back.

use super::document::{Block, Cell, Inline, Line, List, Style, Table};

pub(super) fn attribute(value: &str) -> String {
    let mut page = Page::default();
    page.text(value);
    page.0.replace('"', "&quot;")
}

pub(super) fn write(document: &[Block]) -> String {
    let mut page = Page::default();
    page.blocks(document);
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn markup<const N: usize>(&mut self, pieces: [&str; N]) -> &mut Self {
        self.0.extend(pieces);
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        let mut done = 0;
        for (at, special) in text.match_indices(['&', '<', '>', '\u{a0}']) {
            let entity = match special {
                "&" => "&amp;",
                "<" => "&lt;",
                ">" => "&gt;",
                _ => "&nbsp;",
            };
            self.markup([text.get(done..at).unwrap_or_default(), entity]);
            done = at + special.len();
        }
        self.markup([text.get(done..).unwrap_or_default()])
    }

    fn blocks(&mut self, blocks: &[Block]) -> &mut Self {
        blocks.iter().fold(self, |page, each| page.block(each).markup(["\n"]))
    }

    fn block(&mut self, block: &Block) -> &mut Self {
        match block {
            Block::Paragraph(content) => self.markup(["<p>"]).line(content).markup(["</p>"]),
            Block::Heading(level, content) => {
                let level = &level.to_string();
                self.markup(["<h", level, ">"]).line(content).markup(["</h", level, ">"])
            }
            Block::Quote(inner) => self.markup(["<blockquote>\n"]).blocks(inner).markup(["</blockquote>"]),
            Block::Code { language, text } => {
                let class = language.map(|name| format!(" class=\"language-{name}\"")).unwrap_or_default();
                self.markup(["<pre><code", &class, ">"]).text(text).markup(["</code></pre>"])
            }
            Block::List(content) => self.list(content),
            Block::Table(Table { head, rows }) => {
                self.markup(["<table>"]);
                if !head.is_empty() {
                    self.markup(["<thead>"]).row("th", head).markup(["</thead>"]);
                }
                let body = rows.iter().fold(self.markup(["<tbody>"]), |page, cells| page.row("td", cells));
                body.markup(["</tbody></table>"])
            }
            Block::Rule => self.markup(["<hr>"]),
        }
    }

    fn list(&mut self, list: &List) -> &mut Self {
        match list.start {
            None => self.markup(["<ul>\n"]),
            Some(1) => self.markup(["<ol>\n"]),
            Some(start) => self.markup(["<ol start=\"", &start.to_string(), "\">\n"]),
        };
        for item in &list.items {
            let checkbox = match item.checked {
                Some(true) => "<input type=\"checkbox\" disabled=\"\" checked=\"\"> ",
                Some(false) => "<input type=\"checkbox\" disabled=\"\"> ",
                None => "",
            };
            match item.blocks.as_slice() {
                [Block::Paragraph(first), rest @ ..] if list.is_tight => {
                    self.markup(["<li>", checkbox]).line(first).blocks(rest)
                }
                [Block::Paragraph(first), rest @ ..] => {
                    self.markup(["<li><p>", checkbox]).line(first).markup(["</p>"]).blocks(rest)
                }
                all => self.markup(["<li>", checkbox]).blocks(all),
            };
            self.markup(["</li>\n"]);
        }
        self.markup([if list.start.is_some() { "</ol>" } else { "</ul>" }])
    }

    fn row(&mut self, tag: &str, cells: &[Cell]) -> &mut Self {
        self.markup(["<tr>"]);
        for cell in cells {
            let align = cell.align.map(|align| format!(" align=\"{}\"", align.name())).unwrap_or_default();
            self.markup(["<", tag, &align, ">"]).line(&cell.line).markup(["</", tag, ">"]);
        }
        self.markup(["</tr>\n"])
    }

    fn line(&mut self, inlines: &Line) -> &mut Self {
        inlines.iter().fold(self, |page, inline| match inline {
            Inline::Text(text) => page.text(text),
            Inline::Code(text) => page.markup(["<code>"]).text(text).markup(["</code>"]),
            Inline::Break => page.markup(["<br>"]),
            Inline::Open(style) => page.markup(["<", tag(*style), ">"]),
            Inline::Close(style) => page.markup(["</", tag(*style), ">"]),
            Inline::Link { target, label } => {
                let href = &attribute(target.as_str());
                page.markup(["<a href=\"", href, "\" rel=\"noopener noreferrer nofollow\">"]);
                page.line(label).markup(["</a>"])
            }
            Inline::Image { target, alt } => {
                let (src, alt) = (&attribute(target.as_str()), &attribute(alt));
                page.markup(["<img src=\"", src, "\" alt=\"", alt, "\" referrerpolicy=\"no-referrer\">"])
            }
        })
    }
}

fn tag(style: Style) -> &'static str {
    match style {
        Style::Emphasis => "em",
        Style::Strong => "strong",
        Style::Struck => "del",
        Style::Subscript => "sub",
        Style::Superscript => "sup",
        Style::Underlined => "u",
        Style::Marked => "mark",
    }
}
