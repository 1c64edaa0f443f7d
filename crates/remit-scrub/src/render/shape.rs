//! From a tree in which anything may stand anywhere, to a document.

use super::document::{Block, Cell, Inline, Item, Line, List, Style, Table};
use super::languages;
use super::tree::{Kind, Node};
use super::vet::Vetter;

pub(super) fn blocks<'n>(nodes: impl IntoIterator<Item = &'n Node>, vetter: &mut Vetter<'_>) -> Vec<Block> {
    let (mut found, mut run) = (Vec::new(), Vec::new());
    for node in nodes {
        match node {
            Node::Element(kind, children) if !kind.is_inline() => {
                found.extend(paragraph(run.drain(..), vetter));
                found.extend(block(kind, children, vetter));
            }
            _ => run.push(node),
        }
    }
    found.extend(paragraph(run, vetter));
    found
}

fn paragraph<'n>(nodes: impl IntoIterator<Item = &'n Node>, vetter: &mut Vetter<'_>) -> Option<Block> {
    Some(line(nodes, vetter)).filter(|line| !line.iter().all(Inline::is_blank)).map(Block::Paragraph)
}

fn block(kind: &Kind, children: &[Node], vetter: &mut Vetter<'_>) -> Vec<Block> {
    vec![match kind {
        Kind::Heading(level) => Block::Heading(*level, line(children, vetter)),
        Kind::Quote => Block::Quote(blocks(children, vetter)),
        Kind::Preformatted => {
            let language = children.iter().find_map(|child| match child {
                Node::Element(Kind::Code { class }, _) => languages::of_class(class),
                _ => None,
            });
            Block::Code { language, text: text_of(children) }
        }
        Kind::List { start } => return list(*start, children, vetter).into_iter().collect(),
        Kind::Table => return table(children, vetter),
        Kind::Rule => Block::Rule,
        _ => return blocks(children, vetter),
    }]
}

fn list(start: Option<u32>, children: &[Node], vetter: &mut Vetter<'_>) -> Option<Block> {
    let mut list = List { start, is_tight: true, items: Vec::new() };
    for child in children {
        if let Node::Element(Kind::Item, content) = child {
            list.is_tight &= !content.iter().any(|node| matches!(node, Node::Element(Kind::Paragraph, _)));
            list.items.push(Item { checked: checkbox(content), blocks: blocks(content, vetter) });
            continue;
        }
        match (blocks([child], vetter), list.items.last_mut()) {
            (stray, Some(last)) => last.blocks.extend(stray),
            (stray, None) if stray.is_empty() => {}
            (stray, None) => list.items.push(Item { checked: None, blocks: stray }),
        }
    }
    (!list.items.is_empty()).then_some(Block::List(list))
}

fn checkbox(content: &[Node]) -> Option<bool> {
    match content.iter().find(|node| !matches!(node, Node::Text(text) if text.trim().is_empty()))? {
        Node::Element(Kind::Checkbox { checked }, _) => Some(*checked),
        Node::Element(Kind::Paragraph, inner) => checkbox(inner),
        _ => None,
    }
}

/// What stands outside the cells, such as a caption, comes before the table.
fn table(children: &[Node], vetter: &mut Vetter<'_>) -> Vec<Block> {
    let (mut found, mut rows) = (Vec::new(), Vec::new());
    for child in children {
        let Node::Element(Kind::Row, content) = child else {
            found.extend(blocks([child], vetter));
            continue;
        };
        let mut row = Vec::new();
        for node in content {
            match node {
                Node::Element(Kind::Cell { is_header, align, span }, inner) => {
                    row.push((*is_header, *align, *span, inner));
                }
                stray => found.extend(blocks([stray], vetter)),
            }
        }
        rows.push(row);
    }
    // Only now, so that links are counted in the order in which they are shown.
    let mut table = Table { head: Vec::new(), rows: Vec::new() };
    for row in rows {
        let (mut cells, mut is_head) = (Vec::new(), table.head.is_empty() && table.rows.is_empty());
        for (is_header, align, span, inner) in row {
            is_head &= is_header;
            cells.push(Cell { align, line: line(inner, vetter) });
            cells.extend((1..span).map(|_| Cell::default()));
        }
        match cells {
            cells if is_head => table.head = cells,
            cells if cells.is_empty() => {}
            cells => table.rows.push(cells),
        }
    }
    found.extend((!table.head.is_empty() || !table.rows.is_empty()).then_some(Block::Table(table)));
    found
}

fn line<'n>(nodes: impl IntoIterator<Item = &'n Node>, vetter: &mut Vetter<'_>) -> Line {
    let mut flat = Flat::default();
    nodes.into_iter().for_each(|node| flat.add(node));
    if let Some(Inline::Text(first)) = flat.inlines.first_mut() {
        *first = first.trim_ascii_start().to_owned();
    }
    if let Some(Inline::Text(last)) = flat.inlines.last_mut() {
        last.truncate(last.trim_ascii_end().len());
    }
    vetter.line(&flat.inlines)
}

#[derive(Default)]
struct Flat {
    inlines: Vec<Inline<String>>,
    styles: Vec<Style>,
    is_label: bool,
}

impl Flat {
    fn add(&mut self, node: &Node) {
        let (kind, children) = match (node, self.inlines.last_mut()) {
            (Node::Text(text), Some(Inline::Text(earlier))) => return earlier.push_str(text),
            (Node::Text(text), _) => return self.inlines.push(Inline::Text(text.clone())),
            (Node::Element(kind, children), _) => (kind, children),
        };
        match kind {
            Kind::Styled(style) if !self.styles.contains(style) => {
                self.styles.push(*style);
                self.inlines.push(Inline::Open(*style));
                children.iter().for_each(|child| self.add(child));
                self.inlines.extend(self.styles.pop().map(Inline::Close));
            }
            Kind::Link { target } if !self.is_label && !target.is_empty() => {
                let mut label = Self { inlines: Vec::new(), styles: self.styles.clone(), is_label: true };
                children.iter().for_each(|child| label.add(child));
                self.inlines.push(Inline::Link { target: target.clone(), label: label.inlines });
            }
            Kind::Code { .. } => self.inlines.push(Inline::Code(text_of(children))),
            Kind::Image { target, alt } => {
                self.inlines.push(Inline::Image { target: target.clone(), alt: alt.clone() });
            }
            Kind::Break => self.inlines.push(Inline::Break),
            _ => {
                if !kind.is_inline() && self.inlines.last().is_some_and(|last| !matches!(last, Inline::Break))
                {
                    self.inlines.push(Inline::Break);
                }
                children.iter().for_each(|child| self.add(child));
            }
        }
    }
}

fn text_of(nodes: &[Node]) -> String {
    let text = |node: &Node| match node {
        Node::Text(text) => text.clone(),
        Node::Element(Kind::Break, _) => "\n".to_owned(),
        Node::Element(_, children) => text_of(children),
    };
    nodes.iter().map(text).collect()
}
