//! Secrets on their way out to an upstream, which stop the call, and on their way in, which are masked.

use std::borrow::Cow;
use std::sync::Arc;

use remit_core::{Call, Cause, Denial, PersonalData, Role, Tier, Tool, text_block, text_result};
use remit_json::{Draft, Json, Limits, Object};
use remit_mcp::{Note, Question, RpcError};
use remit_scrub::{Certainty, Masking, Personal, Scrubber, masks};

use super::{Errand, Proposal, Run};

fn scrubber() -> &'static Scrubber {
    Scrubber::of_process()
}

/// The model's words are never edited, so a call with a secret in them cannot go.
pub(crate) fn refuse_secrets(words: &str, least: Certainty) -> Result<(), Denial> {
    match scrubber().find(words, Masking::SECRETS).iter().find(|found| found.certainty >= least) {
        Some(found) => {
            Err(Cause::SecretInArguments.because(format!("The call holds a secret ({})", found.kind)))
        }
        None => Ok(()),
    }
}

/// What a person typed is stored with the task. Each mask is made one word, so that its parts name nothing.
pub(crate) fn without_secrets(typed: &str) -> String {
    let masked = scrubber().text(typed, Masking::SECRETS);
    let (mut out, mut done) = (String::new(), 0);
    for mask in masks(&masked) {
        out.extend(masked.get(done..mask.start));
        done = mask.end;
        out.extend(masked.get(mask).unwrap_or_default().chars().filter(char::is_ascii_alphanumeric));
    }
    out + masked.get(done..).unwrap_or_default()
}

impl Run<'_> {
    pub(super) fn check_outgoing(&self, proposal: &Proposal, call: &Call) -> Result<(), Denial> {
        if matches!(self.errand, Errand::Report { .. } | Errand::Outcome(_)) {
            return Ok(());
        }
        let (tool, arguments) = (call.tool(), proposal.arguments.raw());
        let is_workspace = self.world.config.workspaces.iter().any(|name| name == tool.upstream());
        // An agent's own fixtures look like tokens, and do no harm while they stay on this machine.
        let stays_here = call.tier() == Tier::Local || is_workspace && call.tier() == Tier::Read;
        let least = if stays_here { Certainty::Checked } else { Certainty::Shaped };
        [&proposal.name, arguments].into_iter().try_for_each(|words| refuse_secrets(words, least))?;

        let has = |role| call.values_of(role).next().is_some();
        let overwrites_nothing = call.tier() == Tier::Read || has(Role::Destination) && !has(Role::Target);
        let restores = is_workspace && remit_tools::files::restores_masks(tool.definition().name());
        if overwrites_nothing || restores && !self.session.is_hooked {
            return Ok(());
        }
        match masks(arguments).find_map(|range| arguments.get(range)) {
            Some(mask) => Err(Cause::MaskInArguments.because(format!("{mask} stands for a hidden value"))),
            None => Ok(()),
        }
    }
}

pub(super) fn masking_of(call: &Call) -> Masking {
    let kind = |kind: &PersonalData| match kind {
        PersonalData::Card => Personal::Card,
        PersonalData::NationalId => Personal::NationalId,
        PersonalData::Iban => Personal::Iban,
        PersonalData::Phone => Personal::Phone,
        PersonalData::Email => Personal::Email,
        PersonalData::Address => Personal::Address,
    };
    call.masked_data().map_or(Masking::RESULTS, |kinds| kinds.iter().map(kind).collect())
}

/// How one call's result is masked.
pub(super) struct ResultScrub {
    masking: Masking,
    tool: Arc<Tool>,
}

impl ResultScrub {
    pub fn of(call: &Call) -> Self {
        Self { masking: masking_of(call), tool: Arc::clone(call.tool()) }
    }

    /// Masks the result, and gives it as it is then written.
    pub fn apply(&self, result: &mut Object) -> Vec<u8> {
        let written = result.to_bytes();
        let Cow::Owned(masked) = scrubber().bytes(&written, self.masking) else { return written };
        *result = match (result.to_json(), Json::parse(masked, Limits::OWN)) {
            (Ok(original), Ok(masked)) => mended(&original, &masked, &self.tool),
            _ => text_result(withheld("result")).with("isError", true),
        };
        result.to_bytes()
    }
}

fn withheld(what: &str) -> String {
    format!(
        "Remit: the call ran. Its {what} is withheld, because it holds a value that must be masked and cannot be."
    )
}

/// Takes out what a mask has made invalid.
fn mended(original: &Json, masked: &Json, tool: &Tool) -> Object {
    const STRUCTURED: &str = "structuredContent";
    let mut result = Object::copy_of(masked.node());
    for key in ["content", "contents", "messages"] {
        result.map(key, |blocks| blocks.into_items().into_iter().map(whole_block).collect::<Vec<_>>().into());
    }
    let changed =
        original.get(STRUCTURED).zip(masked.get(STRUCTURED)).filter(|(one, other)| one.raw() != other.raw());
    match changed.map(|(original, masked)| tool.fitting_output(original, masked)) {
        None => {}
        Some(Some(fitting)) => result.set(STRUCTURED, fitting),
        // Only a failed result is free of the output schema.
        Some(None) => {
            let mut blocks = result.remove("content").map(Draft::into_items).unwrap_or_default();
            blocks.push(text_block(withheld("structured form")).into());
            result.remove(STRUCTURED);
            result = result.with("content", blocks).with("isError", true);
        }
    }
    result
}

/// Base64 with a mask in it is no longer base64.
fn whole_block(block: Draft) -> Draft {
    let mut block = block.into_object();
    let is_broken =
        |key| block.get(key).and_then(Draft::as_str).is_some_and(|data| masks(&data).next().is_some());
    if is_broken("data") {
        return text_block(withheld("binary content")).into();
    }
    if is_broken("blob") {
        block.remove("blob");
        return block.with("mimeType", "text/plain").with("text", withheld("binary content")).into();
    }
    block.map("resource", whole_block);
    block.map("content", whole_block);
    block.into()
}

/// `None` if it cannot be masked.
pub(crate) fn json(json: Json, masking: Masking) -> Option<Json> {
    scrubber().json(&json, masking).ok().map(|masked| masked.unwrap_or(json))
}

pub(super) fn error(error: &mut RpcError, masking: Masking) {
    scrubber().mask(&mut error.message, masking);
    error.data = error.data.take().and_then(|data| json(data.to_json().ok()?, masking)).map(Draft::from);
}

pub(super) fn note(note: Note, masking: Masking) -> Option<Note> {
    let text = |text: Option<String>| text.map(|text| scrubber().text(&text, masking).into_owned());
    Some(match note {
        Note::Progress { progress, total, message } => {
            Note::Progress { progress, total, message: text(message) }
        }
        Note::Log { level, logger, data } => {
            Note::Log { level, logger: text(logger), data: json(data, masking)? }
        }
    })
}

pub(super) fn question(question: Question, masking: Masking) -> Option<Question> {
    let params = question.params.map_or(Some(None), |params| json(params, masking).map(Some))?;
    Some(Question { params, ..question })
}

/// An entry that cannot be masked is left out.
pub(crate) fn entries(list: impl Iterator<Item = Json>, masking: Masking) -> Vec<Json> {
    list.filter_map(|entry| json(entry, masking)).collect()
}
