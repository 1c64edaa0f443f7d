//! Files with secrets in them. The tools work on the text as the model sees it, so that a search or an
//! edit tells nothing of a hidden value, and put the values back as they write.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};

use remit_scrub::{Masking, Scrubber, masks};

use super::Trouble;
use super::specs::Tool;

/// Whether this tool of a workspace puts back the values that masks stand for.
pub fn restores_masks(tool: &str) -> bool {
    [Tool::Write, Tool::Edit].map(Tool::name).contains(&tool)
}

pub(super) fn without_secrets(bytes: &[u8]) -> Cow<'_, [u8]> {
    Scrubber::of_process().bytes(bytes, Masking::SECRETS)
}

/// Masks a file before a part is cut from it, which might lack what marks a secret as one.
pub(super) fn reader(file: File, most_bytes: u32) -> io::Result<Box<dyn Read>> {
    let size = file.metadata()?.len();
    if size > most_bytes.into() {
        return Ok(Box::new(file));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    (&file).take(most_bytes.into()).read_to_end(&mut bytes)?;
    Ok(Box::new(Cursor::new(without_secrets(&bytes).into_owned()).chain(file)))
}

/// The text as it was shown to a model that then quoted `excerpt`, and the excerpt as it stands there.
pub(super) fn as_seen<'a>(text: &'a str, excerpt: &'a str) -> (Cow<'a, str>, Cow<'a, str>) {
    let scrubber = Scrubber::of_process();
    let seen = scrubber.text(text, scrubber.masking_behind(excerpt));
    // A model that wrote a fixture quotes it as it wrote it. Only a whole value has the same mask.
    let excerpt =
        if seen.contains(excerpt) { excerpt.into() } else { scrubber.text(excerpt, Masking::SECRETS) };
    (seen, excerpt)
}

/// What is left of `seen` around each `old` that cuts no mask. There is always one piece.
pub(super) fn around<'a>(seen: &'a str, old: &str) -> Vec<&'a str> {
    let masks = Vec::from_iter(masks(seen));
    let cuts = |at: usize| {
        masks.get(masks.partition_point(|mask| mask.end <= at)).is_some_and(|mask| mask.start < at)
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, _) in
        seen.match_indices(old).filter(|(at, _)| !old.is_empty() && !cuts(*at) && !cuts(at + old.len()))
    {
        pieces.extend(seen.get(done..at));
        done = at + old.len();
    }
    pieces.extend(seen.get(done..));
    pieces
}

pub(super) fn restored<'a>(edited: &'a str, original: &str) -> Result<Cow<'a, str>, Trouble> {
    let restored = Scrubber::of_process().restore(edited, original);
    restored.map_err(|why| Trouble::Failed(format!("Nothing was written: {why}")))
}

pub(super) fn has_secret_of_several_lines(text: &str) -> bool {
    let found = Scrubber::of_process().find(text, Masking::SECRETS);
    found.into_iter().any(|found| {
        found.kind == "private-key" || text.get(found.range).is_some_and(|text| text.contains('\n'))
    })
}
