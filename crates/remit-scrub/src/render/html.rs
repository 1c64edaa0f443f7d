//! A document as HTML, in the form in which a browser would write it back.

use super::document::{Block, Cell, Inline, Line, List, Style, Table};

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\u{a0}', "&nbsp;")
}

pub(super) fn attribute(value: &str) -> String {
    escaped(value).replace('"', "&quot;")
}

pub(super) fn blocks(blocks: &[Block]) -> String {
    blocks.iter().map(|each| block(each) + "\n").collect()
}

fn block(block: &Block) -> String {
    match block {
        Block::Paragraph(content) => format!("<p>{}</p>", line(content)),
        Block::Heading(level, content) => format!("<h{level}>{}</h{level}>", line(content)),
        Block::Quote(inner) => format!("<blockquote>\n{}</blockquote>", blocks(inner)),
        Block::Code { language, text } => {
            let class = language.map(|name| format!(" class=\"language-{name}\"")).unwrap_or_default();
            format!("<pre><code{class}>{}</code></pre>", escaped(text))
        }
        Block::List(content) => list(content),
        Block::Table(Table { head, rows }) => {
            let head =
                if head.is_empty() { String::new() } else { format!("<thead>{}</thead>", row("th", head)) };
            let body: String = rows.iter().map(|cells| row("td", cells)).collect();
            format!("<table>{head}<tbody>{body}</tbody></table>")
        }
        Block::Rule => "<hr>".into(),
    }
}

fn list(list: &List) -> String {
    let mut items = String::new();
    for item in &list.items {
        let checkbox = match item.checked {
            Some(true) => "<input type=\"checkbox\" disabled=\"\" checked=\"\"> ",
            Some(false) => "<input type=\"checkbox\" disabled=\"\"> ",
            None => "",
        };
        items += &match item.blocks.as_slice() {
            [Block::Paragraph(first), rest @ ..] if list.is_tight => {
                format!("<li>{checkbox}{}{}</li>\n", line(first), blocks(rest))
            }
            [Block::Paragraph(first), rest @ ..] => {
                format!("<li><p>{checkbox}{}</p>{}</li>\n", line(first), blocks(rest))
            }
            all => format!("<li>{checkbox}{}</li>\n", blocks(all)),
        };
    }
    match list.start {
        None => format!("<ul>\n{items}</ul>"),
        Some(1) => format!("<ol>\n{items}</ol>"),
        Some(start) => format!("<ol start=\"{start}\">\n{items}</ol>"),
    }
}

fn row(tag: &str, cells: &[Cell]) -> String {
    let cell = |cell: &Cell| {
        let align = cell.align.map(|align| format!(" align=\"{}\"", align.name())).unwrap_or_default();
        format!("<{tag}{align}>{}</{tag}>", line(&cell.line))
    };
    format!("<tr>{}</tr>\n", cells.iter().map(cell).collect::<String>())
}

fn line(inlines: &Line) -> String {
    let inline = |inline: &Inline<url::Url>| match inline {
        Inline::Text(text) => escaped(text),
        Inline::Code(text) => format!("<code>{}</code>", escaped(text)),
        Inline::Break => "<br>".into(),
        Inline::Open(style) => format!("<{}>", tag(*style)),
        Inline::Close(style) => format!("</{}>", tag(*style)),
        Inline::Link { target, label } => {
            format!(
                "<a href=\"{}\" rel=\"noopener noreferrer nofollow\">{}</a>",
                attribute(target.as_str()),
                line(label)
            )
        }
        Inline::Image { target, alt } => {
            let (src, alt) = (attribute(target.as_str()), attribute(alt));
            format!("<img src=\"{src}\" alt=\"{alt}\" referrerpolicy=\"no-referrer\">")
        }
    };
    inlines.iter().map(inline).collect()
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
