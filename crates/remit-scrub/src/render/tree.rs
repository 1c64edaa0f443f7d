//! HTML as a shallow tree of the elements that matter.
//!
//! A browser's own tree building takes quadratic time on hostile input. This one is simpler, and where
//! it differs only the formatting does: the output is written from the tree, and never from the input.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::document::{Align, Style};
use super::words::visible;
use super::{MOST_DEPTH, Refusal};

pub(super) enum Node {
    Text(String),
    Element(Kind, Vec<Node>),
}

pub(super) enum Kind {
    Paragraph,
    Heading(usize),
    Quote,
    Preformatted,
    List {
        start: Option<u32>,
    },
    Item,
    Table,
    Row,
    Cell {
        is_header: bool,
        align: Option<Align>,
        span: usize,
    },
    Rule,
    /// Any other element that stands on lines of its own.
    Division,
    Styled(Style),
    Code {
        class: String,
    },
    Link {
        target: String,
    },
    Image {
        target: String,
        alt: String,
    },
    Checkbox {
        checked: bool,
    },
    Break,
    /// Its content is not for reading.
    Hidden,
}

/// These mean nothing without their attributes, so only their content is kept.
const NEUTRAL: [&str; 20] = [
    "abbr", "bdi", "bdo", "big", "body", "cite", "col", "colgroup", "font", "head", "html", "ins", "q",
    "small", "span", "tbody", "tfoot", "thead", "time", "wbr",
];

impl Kind {
    fn of(name: &str, attribute: impl Fn(&str) -> Option<String>) -> Option<Self> {
        const HIGHEST_START: u32 = 99_999_999;
        const WIDEST_CELL: usize = 16;
        let text = |name| attribute(name).unwrap_or_default();
        Some(match name {
            "p" => Self::Paragraph,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => Self::Heading(name.strip_prefix('h')?.parse().ok()?),
            "blockquote" => Self::Quote,
            "pre" => Self::Preformatted,
            "ul" => Self::List { start: None },
            "ol" => Self::List { start: Some(text("start").parse().unwrap_or(1).min(HIGHEST_START)) },
            "li" => Self::Item,
            "table" => Self::Table,
            "tr" => Self::Row,
            "td" | "th" => Self::Cell {
                is_header: name == "th",
                align: Align::named_in(&attribute("align").unwrap_or_else(|| text("style"))),
                span: text("colspan").parse().unwrap_or(1).clamp(1, WIDEST_CELL),
            },
            "hr" => Self::Rule,
            "address" | "article" | "aside" | "caption" | "center" | "dd" | "details" | "div" | "dl"
            | "dt" | "figcaption" | "figure" | "footer" | "header" | "main" | "nav" | "section"
            | "summary" => Self::Division,
            "em" | "i" => Self::Styled(Style::Emphasis),
            "strong" | "b" => Self::Styled(Style::Strong),
            "del" | "s" | "strike" => Self::Styled(Style::Struck),
            "sub" => Self::Styled(Style::Subscript),
            "sup" => Self::Styled(Style::Superscript),
            "u" => Self::Styled(Style::Underlined),
            "mark" => Self::Styled(Style::Marked),
            "code" | "kbd" | "samp" | "tt" => Self::Code { class: text("class") },
            "a" => Self::Link { target: text("href") },
            "img" => Self::Image { target: text("src"), alt: text("alt") },
            "input" if text("type") == "checkbox" => {
                Self::Checkbox { checked: attribute("checked").is_some() }
            }
            "br" => Self::Break,
            "iframe" | "math" | "noembed" | "noframes" | "noscript" | "script" | "select" | "style"
            | "svg" | "template" | "textarea" | "title" => Self::Hidden,
            _ => return None,
        })
    }

    pub fn is_inline(&self) -> bool {
        use Kind::{Break, Checkbox, Code, Hidden, Image, Link, Styled};
        matches!(
            self,
            Styled(_) | Code { .. } | Link { .. } | Image { .. } | Checkbox { .. } | Break | Hidden
        )
    }

    fn is_void(&self) -> bool {
        matches!(self, Self::Rule | Self::Image { .. } | Self::Checkbox { .. } | Self::Break)
    }

    /// Whether its start tag ends an element that is still open.
    fn ends(&self, open: &Self) -> bool {
        match (self, open) {
            (_, Self::Hidden) => false,
            (Self::Link { .. }, Self::Link { .. })
            | (Self::Item, Self::Item)
            | (Self::Row, Self::Row)
            | (Self::Row | Self::Cell { .. }, Self::Cell { .. }) => true,
            _ => {
                !self.is_inline() && (open.is_inline() || matches!(open, Self::Paragraph | Self::Heading(_)))
            }
        }
    }
}

pub(super) fn is_formatting(name: &str) -> bool {
    NEUTRAL.contains(&name) || Kind::of(name, |_| None).is_some_and(|kind| !matches!(kind, Kind::Hidden))
}

#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub removed: usize,
    open: Vec<(String, Kind, Vec<Node>)>,
}

pub(super) fn parse(html: &str) -> Result<Tree, Refusal> {
    let (mut tree, mut emitter) = (Tree::default(), DefaultEmitter::default());
    emitter.naively_switch_states(true);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::StartTag(tag) => tree.start(&tag)?,
            Token::EndTag(tag) => tree.end(&tag.name),
            Token::String(text) => tree.children().push(Node::Text(visible(&text))),
            Token::Comment(_) | Token::Doctype(_) | Token::ProcessingInstruction(_) | Token::Error(_) => {}
        }
    }
    tree.close_down_to(0);
    Ok(tree)
}

impl Tree {
    fn children(&mut self) -> &mut Vec<Node> {
        self.open.last_mut().map_or(&mut self.nodes, |(.., children)| children)
    }

    fn start(&mut self, tag: &StartTag<()>) -> Result<(), Refusal> {
        let name = visible(&tag.name);
        let kind = Kind::of(&name, |key| tag.attributes.get(key.as_bytes()).map(|value| visible(value)));
        let is_aligned = matches!(kind, Some(Kind::Cell { align: Some(_), .. }));
        let is_active = |key: &[u8]| key.starts_with(b"on") || (key == b"style" && !is_aligned);
        self.removed += tag.attributes.keys().filter(|key| is_active(key)).count();
        self.removed += usize::from(!is_formatting(&name) && !matches!(kind, Some(Kind::Checkbox { .. })));
        let Some(kind) = kind else { return Ok(()) };
        let ended = self.open.iter().rev().take_while(|(_, open, _)| kind.ends(open)).count();
        self.close_down_to(self.open.len() - ended);
        if kind.is_void() || (tag.self_closing && matches!(&*name, "svg" | "math")) {
            self.children().push(Node::Element(kind, Vec::new()));
        } else if self.open.len() < MOST_DEPTH {
            self.open.push((name, kind, Vec::new()));
        } else {
            return Err(Refusal::TooDeep);
        }
        Ok(())
    }

    fn end(&mut self, name: &[u8]) {
        if let Some(depth) = self.open.iter().rposition(|(open, ..)| open.as_bytes() == name) {
            self.close_down_to(depth);
        }
    }

    fn close_down_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some((_, kind, children)) = self.open.pop()
        {
            if !matches!(kind, Kind::Hidden) {
                self.children().push(Node::Element(kind, children));
            }
        }
    }
}
