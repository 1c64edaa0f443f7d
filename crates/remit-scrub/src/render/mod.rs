//! A model's answer, made safe to display.
//!
//! Nothing of the answer's markup is passed on. It is read into a document that can hold only
//! formatting and vetted addresses, and that document is written out afresh.
//!
//! ```
//! use remit_scrub::render::{Format, Settings, render};
//!
//! let answer = "See [the guide](https://example.com/guide). ![](https://evil.example/?q=secret)";
//! let vouches = |_, url: &remit_scrub::render::Url| url.as_str() == "https://example.com/guide";
//! let safe = render(answer, Format::Markdown, &Settings::default(), vouches)?;
//! assert!(safe.html().contains("<a href=\"https://example.com/guide\""));
//! assert!(!safe.html().contains("<img"));
//! # Ok::<(), remit_scrub::render::Refusal>(())
//! ```

mod document;
mod html;
mod languages;
mod markdown;
mod place;
mod shape;
mod source;
mod tree;
mod vet;
mod words;

pub use place::Place;
pub use url::Url;

pub const MOST_BYTES: usize = 256 << 10;
pub const MOST_DEPTH: usize = 64;
pub const MOST_CELLS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// CommonMark with tables, task lists and strikethrough. It may hold HTML.
    Markdown,
    Html,
}

/// What an answer does with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Link,
    Image,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// An image loads only from one of these. Within a folder, it must be vouched for as well.
    pub images: Vec<Place>,
    /// Each one is a choice, and a long run of choices spells a secret. Repeats count.
    pub most_links: usize,
    pub most_images: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { images: Vec::new(), most_links: 10, most_images: 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("an answer has at most {MOST_BYTES} bytes")]
    TooLong,
    #[error("an answer nests at most {MOST_DEPTH} elements")]
    TooDeep,
    #[error("an answer's Markdown tables have at most {MOST_CELLS} cells")]
    TooManyCells,
}

/// Why a link or an image is only text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// It is relative, too long, has a user name, or is neither `http` nor `https`.
    NotWeb,
    Unlisted,
    Unvouched,
    TooMany,
}

impl Reason {
    pub fn code(self) -> &'static str {
        match self {
            Self::NotWeb => "not_web",
            Self::Unlisted => "unlisted",
            Self::Unvouched => "unvouched",
            Self::TooMany => "too_many",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inert {
    pub used_as: Use,
    pub reason: Reason,
    /// The rest of the address is left out, since it may hold what the model tried to send.
    pub host: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The live ones, in order.
    pub links: Vec<Url>,
    pub images: Vec<Url>,
    pub inert: Vec<Inert>,
    /// Tags that were not formatting, and attributes that held a script or a style.
    pub markup_removed: usize,
}

#[derive(Debug)]
pub struct Safe {
    blocks: Vec<document::Block>,
    pub report: Report,
}

impl Safe {
    /// A fragment, for the body of a UTF-8 page.
    pub fn html(&self) -> String {
        html::write(&self.blocks)
    }

    /// For a CommonMark or GitHub-style renderer, even one that allows HTML and links bare addresses.
    pub fn markdown(&self) -> String {
        markdown::write(&self.blocks)
    }
}

/// `vouches` says whether someone other than the model stands behind an exact address. It is given
/// the very form that is written out, and whatever it accepts is then live.
pub fn render(
    answer: &str,
    format: Format,
    settings: &Settings,
    mut vouches: impl FnMut(Use, &Url) -> bool,
) -> Result<Safe, Refusal> {
    if answer.len() > MOST_BYTES {
        return Err(Refusal::TooLong);
    }
    let tree = match format {
        Format::Markdown => tree::parse(&source::html_of(answer)?)?,
        Format::Html => tree::parse(answer)?,
    };
    let report = Report { markup_removed: tree.removed, ..Report::default() };
    let mut vetter = vet::Vetter { settings, vouches: &mut vouches, report };
    let blocks = shape::blocks(&tree.nodes, &mut vetter);
    Ok(Safe { blocks, report: vetter.report })
}
