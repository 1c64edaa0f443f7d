//! Other programs' settings files, edited so that their comments and layout stay.

mod json;
mod lines;
mod revert;
mod toml;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::toml::to_toml;

const BOM: &str = "\u{feff}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// With comments and trailing commas.
    Json,
    Toml,
    /// A list, of one item a line.
    Lines,
}

/// The keys that lead to a value.
pub type Keys = Vec<String>;

pub fn keys(above: &[String], more: &[&str]) -> Keys {
    above.iter().cloned().chain(more.iter().map(|key| (*key).to_owned())).collect()
}

pub fn value_at<'a>(root: &'a Value, at: &[String]) -> Option<&'a Value> {
    at.iter().try_fold(root, |value, key| value.get(key))
}

/// The texts in a list. Anything else has none.
pub fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// It has no `Debug`, since a value that is taken out may hold a secret.
pub enum Edit {
    Put(Keys, Value),
    /// Takes out a member, which must still have this value. Its comments move to the member at `heir`.
    Take {
        at: Keys,
        value: Value,
        heir: Keys,
    },
    Push(Keys, Value),
    Pull(Keys, Value),
}

/// Each method makes the tables and lists that are missing on its way.
trait Tree: std::fmt::Display {
    fn value(&self) -> Value;
    fn put(&mut self, at: &[String], value: &Value) -> Result<()>;
    /// Gives the comments that went with it.
    fn remove(&mut self, at: &[String]) -> Vec<String>;
    fn push(&mut self, at: &[String], item: &Value) -> Result<()>;
    fn pull(&mut self, at: &[String], item: &Value);
    fn annotate(&mut self, at: &[String], comments: &[String]);
    /// Puts a member as it is written in `source`.
    fn copy(&mut self, at: &[String], source: &str) -> Result<()>;

    fn apply(&mut self, edits: &[Edit], may_stay: &dyn Fn(&str) -> bool) -> Result<()> {
        let before = self.value();
        for edit in edits {
            match edit {
                Edit::Put(at, value) => self.put(at, value)?,
                Edit::Push(at, item) => self.push(at, item)?,
                Edit::Pull(at, item) => self.pull(at, item),
                Edit::Take { at, value, heir } => {
                    ensure!(value_at(&before, at) == Some(value), "its servers have changed meanwhile");
                    let mut comments = self.remove(at);
                    comments.retain(|comment| may_stay(comment));
                    self.annotate(heir, &comments);
                }
            }
        }
        Ok(())
    }
}

pub struct Document {
    tree: Box<dyn Tree>,
    style: Style,
}

/// How a file was saved.
#[derive(Clone, Copy)]
pub struct Style {
    has_bom: bool,
    has_crlf: bool,
}

impl Style {
    /// Also gives the text with no byte order mark and, if all its lines end in CRLF, with LF.
    pub fn of(text: &str) -> (Self, String) {
        let has_crlf = text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let bare = text.strip_prefix(BOM).unwrap_or(text);
        let style = Self { has_bom: text.starts_with(BOM), has_crlf };
        (style, if has_crlf { bare.replace("\r\n", "\n") } else { bare.to_owned() })
    }

    pub fn apply(self, text: &str) -> String {
        let text = if self.has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        if self.has_bom { [BOM, &text].concat() } else { text }
    }
}

impl Document {
    /// No error quotes the text, which may hold a secret.
    pub fn parse(format: Format, text: &str) -> Result<Self> {
        let (style, text) = Style::of(text);
        let tree: Box<dyn Tree> = match format {
            Format::Json => Box::new(json::Json::parse(&text)?),
            Format::Toml => Box::new(toml::Toml::parse(&text)?),
            Format::Lines => Box::new(lines::Lines::parse(&text)),
        };
        Ok(Self { tree, style })
    }

    pub fn value(&self) -> Value {
        self.tree.value()
    }

    pub fn text(&self) -> String {
        self.style.apply(&self.tree.to_string())
    }

    /// A comment for which `may_stay` does not hold goes with its member.
    pub fn apply(&mut self, edits: &[Edit], may_stay: impl Fn(&str) -> bool) -> Result<()> {
        self.tree.apply(edits, &may_stay)
    }
}

pub fn parse_toml(text: &str) -> Result<toml_edit::DocumentMut> {
    toml::Toml::parse(text).map(|toml| toml.0)
}
