//! All that an answer can hold once it is safe.

use url::Url;

#[derive(Debug)]
pub(super) enum Block {
    Paragraph(Line),
    Heading(usize, Line),
    Quote(Vec<Block>),
    Code { language: Option<&'static str>, text: String },
    List(List),
    Table(Table),
    Rule,
}

#[derive(Debug)]
pub(super) struct List {
    /// The first item's number, if they have numbers.
    pub start: Option<u32>,
    /// No space stands between the items.
    pub is_tight: bool,
    pub items: Vec<Item>,
}

#[derive(Debug)]
pub(super) struct Item {
    pub checked: Option<bool>,
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub(super) struct Table {
    /// It is empty if the table has no header.
    pub head: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug, Default)]
pub(super) struct Cell {
    pub align: Option<Align>,
    pub line: Line,
}

pub(super) type Line = Vec<Inline<Url>>;

/// An address is a `String` as the model wrote it, and a `Url` once it has been vetted.
#[derive(Debug)]
pub(super) enum Inline<Address> {
    Text(String),
    Code(String),
    Break,
    Open(Style),
    Close(Style),
    Link { target: Address, label: Vec<Self> },
    Image { target: Address, alt: String },
}

impl<Address> Inline<Address> {
    /// What a person reads.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) | Self::Code(text) | Self::Image { alt: text, .. } => text.clone(),
            Self::Break => " ".into(),
            Self::Open(_) | Self::Close(_) => String::new(),
            Self::Link { label, .. } => label.iter().map(Self::text).collect(),
        }
    }

    pub fn is_blank(&self) -> bool {
        match self {
            Self::Text(text) | Self::Code(text) => text.trim_start().is_empty(),
            Self::Break | Self::Open(_) | Self::Close(_) => true,
            Self::Link { .. } | Self::Image { .. } => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Emphasis,
    Strong,
    Struck,
    Subscript,
    Superscript,
    Underlined,
    Marked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Align {
    Left,
    Center,
    Right,
}

impl Align {
    pub fn name(self) -> &'static str {
        match self {
            Self::Left => "left",
            Self::Center => "center",
            Self::Right => "right",
        }
    }

    /// From `center`, or `text-align: center`.
    pub fn named_in(attribute: &str) -> Option<Self> {
        let name = attribute.trim_start_matches("text-align:").trim_matches([' ', ';']);
        [Self::Left, Self::Center, Self::Right].into_iter().find(|align| align.name() == name)
    }
}
