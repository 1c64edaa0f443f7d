//! What a task learns from the words of a result: the links in it, and what detectors make of it.

use std::borrow::Cow;

use remit_core::Reading;
use remit_json::{Json, Limits, Node, Object};

use super::Run;
use crate::detectors::{Panel, Whence};

/// A result or an error as the model will get it.
#[derive(Clone, Copy)]
pub(super) struct Content<'a> {
    pub upstream: &'a str,
    pub json: &'a [u8],
    /// For the result of a tier 0 call that did not fail, its arguments.
    pub read_with: Option<&'a Json>,
}

impl<'a> Content<'a> {
    pub fn of_result(
        upstream: &'a str,
        result: &Object,
        json: &'a [u8],
        read_with: Option<&'a Json>,
    ) -> Self {
        let has_failed = result.get("isError").is_some_and(|flag| flag.to_bytes() != b"false");
        Self { upstream, json, read_with: read_with.filter(|_| !has_failed) }
    }

    fn parsed(&self) -> Option<Json> {
        Json::parse(self.json, Limits::OWN).ok()
    }
}

impl Run<'_> {
    /// Errors and the results of effects are left out, since they so often repeat what the model wrote.
    pub(super) fn quote(&self, content: Content<'_>, reading: &mut Reading) {
        let Some(arguments) = content.read_with else { return };
        // No host renders the answers of a local task.
        if reading.labels().is_exposed() && !self.session.task.is_local() {
            reading.quote(content.json, Some(arguments.node()));
        }
    }

    pub(super) async fn consult_detectors(&self, content: Content<'_>, reading: &mut Reading) {
        let Some(panel) = Panel::of(&self.world.config, Whence::Upstream(content.upstream), reading) else {
            return;
        };
        let text = content.parsed().map(|result| texts(result.node()).join("\n"));
        for record in Box::pin(panel.score(text.as_deref(), reading, &self.record)).await {
            // The score itself is stored with the task, before the content is released.
            let _ = self.session.shared.store.note(record).await;
        }
    }
}

/// What a model reads of a result. Structured content that a block of text repeats is given once.
fn texts(result: Node<'_>) -> Vec<Cow<'_, str>> {
    let mut found = Vec::new();
    for (key, value) in result.entries() {
        collect(value, matches!(&*key, "content" | "contents" | "messages"), &mut found);
    }
    let repeated = result.get("structuredContent").map(Node::raw);
    found.retain(|text| Some(&**text) != repeated);
    found
}

/// Within MCP's own blocks the keys are the protocol's, and `data` and `blob` are not text.
fn collect<'a>(node: Node<'a>, is_block: bool, found: &mut Vec<Cow<'a, str>>) {
    found.extend(node.as_str());
    node.items().for_each(|item| collect(item, is_block, found));
    for (key, value) in node.entries() {
        match &*key {
            "data" | "blob" if is_block && node.get("mimeType").is_some() => {}
            "type" | "role" if is_block => {}
            _ => {
                let is_block = is_block && key != "_meta";
                found.extend((!is_block).then_some(key));
                collect(value, is_block, found);
            }
        }
    }
}
