//! What a record keeps of the attributes that policy saw, for `remit test --recorded`.

use remit_core::{Call, Facts, Subject};
use remit_json::Object;
use remit_scrub::{Masking, Scrubber};

use super::Run;

/// More is not kept at all, and the call then cannot be decided again.
const MOST_BYTES: usize = 4096;

impl Run<'_> {
    pub(super) fn note_weighed(&mut self, call: &Call, subject: &Subject, facts: &Facts) {
        let has_attributes = !subject.rules().declared().principal.attributes.is_empty();
        let user =
            self.session.claimed.as_ref().filter(|_| has_attributes).map(|it| it.attributes().to_json());
        let resources = Some(subject.attributes_weighed(call, facts)).filter(|all| !all.is_empty());
        let weighed = Object::new().with_some("user", user).with_some("resources", resources);
        // With a mask in it, it would be decided as what it never was.
        let is_fit = |text: &String| {
            text.len() <= MOST_BYTES && Scrubber::of_process().text(text, Masking::RESULTS) == **text
        };
        self.record.weighed = (!weighed.is_empty()).then(|| weighed.to_string()).filter(is_fit);
    }
}
