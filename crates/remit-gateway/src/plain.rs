//! An outcome for a host that does not speak MCP.

use remit_core::{META_PREFIX, Provenance, SourceTag, text_result};
use remit_json::{Draft, Object, Type};

use crate::Outcome;

impl Outcome {
    /// How it ended, its MCP `result`, and one `text` to hand to a model.
    pub fn into_object(self) -> Object {
        let (head, result) = match self {
            Self::Done(result) => (Object::new().with("outcome", "done"), result),
            Self::Failed(error) => {
                (Object::new().with("outcome", "failed"), text_result(error.message).with("isError", true))
            }
            Self::NotRun(stop) => {
                let result = stop.as_tool_result();
                let head = Object::new().with("outcome", stop.status.as_str()).with("code", stop.code);
                (head.with("decision", stop.id).with_some("approval", stop.approval), result)
            }
        };
        let is_error = crate::outcome::says_error(&result);
        head.with("is_error", is_error).with("text", text_of(&result)).with("result", result)
    }
}

/// The blocks' texts are joined as they are written, without being decoded.
fn text_of(result: &Object) -> Draft {
    let blocks = result.get("content").cloned().map(Draft::into_items).unwrap_or_default();
    let (mut texts, mut left_out) = (Vec::new(), 0);
    let own_text = |mut holder: Object| holder.remove("text").filter(is_string);
    for mut block in blocks.into_iter().map(Draft::into_object) {
        let resource = block.remove("resource").map(Draft::into_object);
        match own_text(block).or_else(|| own_text(resource?)) {
            Some(text) => texts.push(text),
            None => left_out += 1,
        }
    }
    if let Some(data) = result.get("structuredContent").filter(|_| texts.is_empty()) {
        texts.push(tagged(result, data.to_string()).into());
    }
    if left_out > 0 {
        texts.push(
            format!("[Parts of the result that are not text, and are left out here: {left_out}]").into(),
        );
    }
    Draft::Joined(texts.into_iter().flat_map(|text| ["\n".into(), text]).skip(1).collect())
}

fn is_string(value: &Draft) -> bool {
    match value {
        Draft::Kept(json) => json.node().is(Type::String),
        other => matches!(other, Draft::String(_) | Draft::Joined(_)),
    }
}

/// Structured content cannot carry a source tag, so it gets one when it becomes text.
fn tagged(result: &Object, text: String) -> String {
    let note = member(&member(result, "_meta"), &format!("{META_PREFIX}source"));
    match string(&note, "id").zip(string(&note, "source")) {
        Some((decision, source)) => SourceTag::new(&Provenance::new(&decision, source)).around(&text),
        None => text,
    }
}

fn member(object: &Object, key: &str) -> Object {
    object.get(key).cloned().map(Draft::into_object).unwrap_or_default()
}

fn string(object: &Object, key: &str) -> Option<String> {
    Some(object.get(key)?.as_str()?.into_owned())
}
