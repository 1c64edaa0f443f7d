//! A task as a picture. Time runs down a band, which narrows as the labels tighten. What was read comes
//! in from the left, and what tried to leave goes out to the right.
//!
//! Widths are in percent and heights in pixels, so text keeps its size on a phone.

use maud::{Markup, html};
use remit_gateway::Record;

use super::story::Step;
use super::{parts, text, words};
use crate::console::reply::page_of;

const ROW: usize = 76;
const MIDDLE: usize = ROW / 2;
/// Half the band's width, by the number of reads that have tightened it.
const HALF_WIDTHS: [i32; 4] = [13, 9, 6, 3];

/// A label that the task has now.
pub struct Label<'a> {
    /// Its source in words, which end in the decision that let it in.
    pub from: &'a str,
    pub audience: &'a [String],
    pub says: Markup,
}

impl Label<'_> {
    fn is_from(&self, step: &Step<'_>) -> bool {
        self.from.contains(&step.decision.id)
    }

    /// Ids rise with time.
    fn is_before(&self, step: &Step<'_>) -> bool {
        self.from.rsplit_once("(decision ").is_some_and(|(_, id)| id < step.decision.id.as_str())
    }
}

fn leaves(record: &Record) -> bool {
    !record.destination.is_empty() || record.tier.is_some()
}

pub fn draw(steps: &[Step<'_>], labels: &[Label<'_>]) -> Markup {
    let is_labelled = |step: &Step<'_>| labels.iter().any(|label| label.is_from(step));
    // Opening a task or giving it a grant moves no data.
    let moves_data = |record: &Record| !record.action.starts_with("tasks/") || !record.resource.is_empty();
    // An approved call runs under a decision of its own, and must not seem to have left twice.
    let has_run = |step: &Step<'_>| {
        let is_its_run = |other: &Step<'_>| {
            other.decision.operation == step.decision.operation && other.decision.outcome == "allowed"
        };
        step.outcome() == "approved" && step.decision.operation.is_some() && steps.iter().any(is_its_run)
    };
    let is_drawn = |step: &&Step<'_>| moves_data(step.decision) && !step.decision.repeat && !has_run(step);
    let shown = Vec::from_iter(steps.iter().filter(|step| is_drawn(step) || is_labelled(step)));
    let Some(first) = shown.first() else { return html! { p.quiet { "Nothing has been read or sent." } } };
    let is_earlier = |label: &&Label<'_>| label.is_before(first) && !shown.iter().any(|it| label.is_from(it));
    let mut level = labels.iter().filter(is_earlier).count();
    let mut rows = Vec::new();
    for step in &shown {
        let before = level;
        level += usize::from(is_labelled(step));
        rows.push(row(step, labels, steps, [before, level]));
    }
    html! {
        small.legend { "Reads come in from the left, and effects leave to the right. The band narrows as labels tighten." }
        svg.flow width="100%" height=(rows.len() * ROW) role="group" aria-label="What the task read, and where data tried to go" {
            @for (place, row) in rows.iter().enumerate() { g transform={ "translate(0 " (place * ROW) ")" } { (row) } }
        }
    }
}

fn row(step: &Step<'_>, labels: &[Label<'_>], all: &[Step<'_>], levels: [usize; 2]) -> Markup {
    let (record, (tone, outcome)) = (step.decision, words::outcome(step.outcome()));
    let (is_out, got_through) = (leaves(record), matches!(step.outcome(), "allowed" | "completed"));
    let [before, after] = levels.map(|level| level.min(HALF_WIDTHS.len() - 1));
    let [top, bottom] = [before, after].map(|level| HALF_WIDTHS.get(level).copied().unwrap_or_default());
    let (own_side, other_side) = if is_out { ("61%", "0") } else { ("0", "57%") };
    let source = all.iter().find(|it| record.origin.strip_prefix("result:") == Some(&it.decision.id));
    let values = if record.destination.is_empty() { &record.resource } else { &record.destination };
    html! {
        g class={ (tone) @if !got_through { " stopped" } } {
            line.wire x1=(if is_out { "50%" } else { "39%" }) x2=(if is_out { "61%" } else { "50%" }) y1=(MIDDLE) y2=(MIDDLE) {}
            svg x="50%" {
                path class={ "band level" (before) } d={ "M" (-top) " 0H" (top) "V" (MIDDLE) "H" (-top) "Z" } {}
                path class={ "band level" (after) } d={
                    "M" (-top) " " (MIDDLE) "H" (top) "L" (bottom) " " (MIDDLE + 12) "V" (ROW)
                    "H" (-bottom) "V" (MIDDLE + 12) "Z"
                } {}
            }
            @match (got_through, is_out) {
                (true, true) => svg x="61%" y=(MIDDLE) { path.arrow d="M0 0l-8-5v10z" {} },
                (true, false) => svg x="50%" y=(MIDDLE) { path.arrow d={ "M" (-top) " 0l-8-5v10z" } {} },
                (false, _) => svg x=(if is_out { "57%" } else { "43%" }) y=(MIDDLE) {
                    circle.stop r="8" {}
                    path.sign d=(if tone == "bad" { "M-3-3l6 6M3-3l-6 6" } else { "M-2-3v6M2-3v6" }) {}
                },
            }
            foreignObject x=(own_side) y="10" width="39%" height=(ROW - 20) {
                a.node href=(page_of("decision", &record.id)) {
                    (parts::action(&record.action))
                    span { (parts::first_of(values)) }
                }
            }
            foreignObject x=(other_side) y="2" width="43%" height=(ROW - 4) {
                div.note.left[is_out] {
                    @if is_out || !got_through {
                        b.outcome { (text::line(&outcome)) }
                        @if let Some(Step { decision: read, .. }) = source {
                            span { "value from " (text::line(read.resource.first().unwrap_or(&read.action))) }
                        }
                    }
                    @for label in labels.iter().filter(|label| label.is_from(step)).take(3) { span { (label.says) } }
                }
            }
        }
    }
}
