//! Telling the model where untrusted text came from.

use remit_json::{Draft, Object};

use super::META_PREFIX;
use crate::Provenance;

/// A tag whose name ends in the decision's id. That id is random and no upstream learns it before it
/// answers, so the text inside can neither close the tag nor pass for one of Remit's.
pub struct SourceTag<'a> {
    decision: &'a str,
    source: String,
}

impl<'a> SourceTag<'a> {
    pub fn new(from: &'a Provenance) -> Self {
        // An upstream chooses the names of its tools.
        let tame = |c: char| if c.is_ascii_alphanumeric() || "_-./:{}".contains(c) { c } else { '_' };
        Self { decision: &from.decision, source: from.source.chars().map(tame).collect() }
    }

    fn ends(&self) -> (String, String) {
        let Self { decision, source } = self;
        (format!("<untrusted-{decision} source=\"{source}\">\n"), format!("\n</untrusted-{decision}>"))
    }

    pub fn around(&self, text: &str) -> String {
        let (opening, closing) = self.ends();
        [&opening, text, &closing].concat()
    }

    /// Tags each block of text in a tool's, prompt's or resource's result. Structured content must go
    /// on fitting its schema, so for that there is only the note in `_meta`.
    pub fn mark(&self, result: &mut Object) {
        let each = |change: &dyn Fn(Draft) -> Draft, list: Draft| {
            Draft::Array(list.into_items().into_iter().map(change).collect())
        };
        let message = |message: Draft| {
            let mut message = message.into_object();
            message.map("content", |content| self.block(content));
            message.into()
        };
        for key in ["content", "contents"] {
            result.map(key, |blocks| each(&|block| self.block(block), blocks));
        }
        result.map("messages", |messages| each(&message, messages));
        let note = Object::new()
            .with("trust", "untrusted")
            .with("source", self.source.clone())
            .with("id", self.decision.to_owned());
        result.edit("_meta", |meta| meta.set(format!("{META_PREFIX}source"), note));
    }

    fn block(&self, block: Draft) -> Draft {
        let mut block = block.into_object();
        block.map("text", |text| {
            let (opening, closing) = self.ends();
            text.between(opening, closing)
        });
        block.map("resource", |embedded| self.block(embedded));
        block.into()
    }
}
