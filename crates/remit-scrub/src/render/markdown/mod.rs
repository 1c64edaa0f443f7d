//! A document as Markdown that another renderer cannot read as anything else.
//!
//! Renderers disagree at the edges of the syntax, so this keeps to the middle: no HTML, no reference
//! definitions, no lazy lines, and a blank line between blocks.

mod inline;

use self::inline::{Lines, line};
use super::document::{Align, Block, Cell, Item, List, Table};

pub(super) fn write(document: &[Block]) -> String {
    blocks(document, false) + "\n"
}

fn blocks(blocks: &[Block], is_tight: bool) -> String {
    let (mut out, mut previous) = (String::new(), None);
    for each in blocks {
        // Only these lists can interrupt a paragraph.
        let interrupts = matches!(each, Block::List(List { start: None | Some(1), .. }));
        out += match previous.replace(each) {
            None => "",
            Some(Block::Paragraph(_)) if is_tight && interrupts => "\n",
            Some(_) => "\n\n",
        };
        out += &block(each);
    }
    out
}

fn block(block: &Block) -> String {
    match block {
        Block::Paragraph(content) => line(content, Lines::Many),
        Block::Heading(level, content) => format!("{} {}", "#".repeat(*level), line(content, Lines::One)),
        Block::Quote(inner) => prefixed("> ", "> ", &blocks(inner, false)),
        Block::Code { language, text } => {
            let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let (fence, text) = ("`".repeat(longest_run.max(2) + 1), text.strip_suffix('\n').unwrap_or(text));
            format!("{fence}{}\n{text}\n{fence}", language.unwrap_or_default())
        }
        Block::List(List { start, is_tight, items }) => {
            let marker =
                |position| start.map_or_else(|| "- ".into(), |start| format!("{}. ", start + position));
            let items = (0..).zip(items).map(|(position, each)| item(&marker(position), each, *is_tight));
            items.collect::<Vec<_>>().join(if *is_tight { "\n" } else { "\n\n" })
        }
        Block::Table(content) => table(content),
        Block::Rule => "___".into(),
    }
}

fn item(marker: &str, item: &Item, is_tight: bool) -> String {
    let checkbox = item.checked.map_or("", |checked| if checked { "[x] " } else { "[ ] " });
    let content = blocks(&item.blocks, is_tight);
    // Renderers differ on an empty item, and on one that starts with another block.
    let content = match item.blocks.first() {
        Some(Block::Paragraph(_)) => format!("{checkbox}{content}"),
        Some(Block::Heading(..)) if checkbox.is_empty() => content,
        Some(_) => format!("{checkbox}&#8203;\n\n{content}"),
        None => format!("{checkbox}&#8203;"),
    };
    prefixed(marker, &" ".repeat(marker.len()), &content)
}

fn table(Table { head, rows }: &Table) -> String {
    let width = rows.iter().map(Vec::len).fold(head.len(), usize::max);
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let text = |cell: &Cell| line(&cell.line, Lines::Cell);
    let rule = |cell: Option<&Cell>| match cell.and_then(|cell| cell.align) {
        None => "---",
        Some(Align::Left) => ":--",
        Some(Align::Center) => ":-:",
        Some(Align::Right) => "--:",
    };
    let top = [
        row((0..width).map(|column| head.get(column).map(text).unwrap_or_default()).collect()),
        row((0..width).map(|column| rule(head.get(column)).to_owned()).collect()),
    ];
    let body = rows.iter().map(|cells| row(cells.iter().map(text).collect()));
    top.into_iter().chain(body).collect::<Vec<_>>().join("\n")
}

fn prefixed(first: &str, others: &str, text: &str) -> String {
    let prefixes = [first].into_iter().chain(std::iter::repeat(others));
    let lines = prefixes.zip(text.split('\n')).map(|(prefix, line)| match line {
        "" => prefix.trim_end().to_owned(),
        _ => format!("{prefix}{line}"),
    });
    lines.collect::<Vec<_>>().join("\n")
}
