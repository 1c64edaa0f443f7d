//! What a change acts on, as a text that differs whenever that does. An approval is bound to it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use rustix::fs::AtFlags;

use super::path::{Bounds, Place};
use super::read::at_most;

pub(super) const ABSENT: &str = "absent";

/// The content counts too, since two writes can fall within one tick of a file system's clock.
pub(super) fn of_file(found: &Metadata, content: &[u8]) -> String {
    let stamp = format!("{} {} {} {}", found.ino(), found.size(), found.ctime(), found.ctime_nsec());
    remit_core::digest(&[stamp.as_bytes(), content])
}

impl Bounds<'_> {
    pub fn version<'a>(&self, places: impl IntoIterator<Item = &'a Place>, most_bytes: u32) -> String {
        let of_plain_file = |place: &Place| {
            let file = self.file(place).ok()??;
            let found = file.metadata().ok()?;
            let content = (found.size() <= most_bytes.into()).then(|| at_most(&file, most_bytes).ok()?);
            Some(of_file(&found, &content.flatten().unwrap_or_default()))
        };
        let of_any_other = |place: &Place| {
            let found =
                rustix::fs::statat(self.folder_of(place).ok()?, place.last(), AtFlags::SYMLINK_NOFOLLOW)
                    .ok()?;
            let stamp = format!("{} {} {}", found.st_ino, found.st_ctime, found.st_ctime_nsec);
            Some(remit_core::digest(&[stamp.as_bytes()]))
        };
        let of =
            |place| of_plain_file(place).or_else(|| of_any_other(place)).unwrap_or_else(|| ABSENT.into());
        Vec::from_iter(places.into_iter().map(of)).join(" ")
    }
}
