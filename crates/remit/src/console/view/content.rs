//! A call's arguments, whole, and diffs.

use std::time::Duration;

use maud::{Markup, html};
use remit_json::{Node, Type};

use super::text;

/// The names under which editing tools take a text and its replacement.
const EDITS: [[&str; 2]; 3] = [["old", "new"], ["old_string", "new_string"], ["oldText", "newText"]];

/// Nothing is cut short or folded away, since the answer covers all of it.
pub fn value(node: Node<'_>) -> Markup {
    html! {
        @match node.json_type() {
            Type::String if node.raw() != "\"\"" => div.text { (text::block(&node.as_str().unwrap_or_default())) },
            Type::Object if node.entries().next().is_some() => dl.arguments {
                @if let Some(change) = edit(node) { dt.own { "The change" } dd { (change) } }
                @for (name, inner) in node.entries() { dt { (text::line(&name)) } dd { (value(inner)) } }
            },
            Type::Array if node.items().next().is_some() => ol.arguments {
                @for item in node.items() { li { (value(item)) } }
            },
            _ => code.literal { (node.raw()) },
        }
    }
}

pub fn misleads(node: Node<'_>) -> bool {
    node.as_str().is_some_and(|said| text::misleads(&said))
        || node.items().any(misleads)
        || node.entries().any(|(name, inner)| text::misleads(&name) || misleads(inner))
}

fn edit(node: Node<'_>) -> Option<Markup> {
    let (old, new) = EDITS.into_iter().find_map(|[old, new]| node.get_str(old).zip(node.get_str(new)))?;
    let mut differ = similar::TextDiff::configure();
    let changes = differ.timeout(Duration::from_millis(100)).diff_lines(&*old, &*new);
    Some(diff(&changes.unified_diff().missing_newline_hint(false).to_string()))
}

/// A unified diff.
pub fn diff(unified: &str) -> Markup {
    html! {
        div.diff {
            @for line in unified.split_terminator('\n') {
                @match line.chars().next() {
                    Some('+') => ins { (text::block(line)) },
                    Some('-') => del { (text::block(line)) },
                    Some('@') => div.quiet { (text::block(line)) },
                    _ => div { (text::block(line)) },
                }
            }
        }
    }
}
