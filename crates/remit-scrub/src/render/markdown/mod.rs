//! A document as Markdown that another renderer cannot read as anything else.
//!
//! Renderers disagree at the edges of the syntax, so this keeps to the middle: no HTML, no reference
//! definitions, no lazy lines, and a blank line between blocks.

mod inline;

use self::inline::{Lines, line};
use super::document::{Align, Block, Cell, Item, List, Table};

pub(super) fn write(document: &[Block]) -> String {
    let mut page = Page::default();
    page.blocks(document, false);
    page.text("\n");
    page.out
}

/// Each line is written once, however deep it stands.
#[derive(Default)]
struct Page {
    out: String,
    /// What starts each further line of the open quotes and items.
    margin: String,
    /// Whether the last line has more than its margin and markers.
    has_text: bool,
}

impl Page {
    fn text(&mut self, text: &str) {
        for (position, line) in text.split('\n').enumerate() {
            if position > 0 {
                if !std::mem::take(&mut self.has_text) {
                    self.out.truncate(self.out.trim_end_matches(' ').len());
                }
                self.out.extend(["\n", &self.margin]);
            }
            self.out += line;
            self.has_text |= !line.is_empty();
        }
    }

    fn within(&mut self, marker: &str, margin: &str, write: impl FnOnce(&mut Self)) {
        let outer = self.margin.len();
        self.out += marker;
        self.margin += margin;
        write(self);
        self.margin.truncate(outer);
    }

    fn blocks(&mut self, blocks: &[Block], is_tight: bool) {
        let mut previous = None;
        for each in blocks {
            // Only these lists can interrupt a paragraph.
            let interrupts = matches!(each, Block::List(List { start: None | Some(1), .. }));
            self.text(match previous.replace(each) {
                None => "",
                Some(Block::Paragraph(_)) if is_tight && interrupts => "\n",
                Some(_) => "\n\n",
            });
            self.block(each);
        }
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Paragraph(content) => self.text(&line(content, Lines::Many)),
            Block::Heading(level, content) => {
                self.text(&format!("{} {}", "#".repeat(*level), line(content, Lines::One)));
            }
            Block::Quote(inner) => self.within("> ", "> ", |page| page.blocks(inner, false)),
            Block::Code { language, text } => {
                let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let (fence, text) =
                    ("`".repeat(longest_run.max(2) + 1), text.strip_suffix('\n').unwrap_or(text));
                self.text(&format!("{fence}{}\n{text}\n{fence}", language.unwrap_or_default()));
            }
            Block::List(List { start, is_tight, items }) => {
                for (position, item) in (0..).zip(items) {
                    if position > 0 {
                        self.text(if *is_tight { "\n" } else { "\n\n" });
                    }
                    let marker = start.map_or_else(|| "- ".into(), |start| format!("{}. ", start + position));
                    self.within(&marker, &" ".repeat(marker.len()), |page| page.item(item, *is_tight));
                }
            }
            Block::Table(content) => self.text(&table(content)),
            Block::Rule => self.text("___"),
        }
    }

    fn item(&mut self, item: &Item, is_tight: bool) {
        self.text(item.checked.map_or("", |checked| if checked { "[x] " } else { "[ ] " }));
        // Renderers differ on an empty item, and on one that starts with another block.
        self.text(match item.blocks.first() {
            Some(Block::Paragraph(_)) => "",
            Some(Block::Heading(..)) if item.checked.is_none() => "",
            Some(_) => "&#8203;\n\n",
            None => "&#8203;",
        });
        self.blocks(&item.blocks, is_tight);
    }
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
