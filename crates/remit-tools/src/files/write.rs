//! Changing files, and taking a change back.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use base64::Engine;
use parking_lot::MutexGuard;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::change::{Change, Recorded, digest, hunks, reverted};
use super::path::{DOWNLOADS, Place};
use super::quota::Budget;
use super::read::{at_most, text_of};
use super::{Class, Trouble, Visit, beneath, masked, version};
use crate::Output;

/// A file that is about to be replaced.
struct Old {
    text: String,
    found: std::fs::Metadata,
}

/// How a new file takes its place.
#[derive(Clone, Copy)]
enum Arrival<'a> {
    /// It fails if anything is there.
    New {
        mode: Option<u32>,
    },
    Replacing(&'a std::fs::Metadata),
}

impl Visit<'_> {
    /// Every change starts here. A link can appear between the decision and now, so this looks again.
    fn begin(&self, places: &[&Place]) -> Result<MutexGuard<'_, Budget>, Trouble> {
        match places.iter().find(|place| place.class != Class::Ordinary && !self.is_approved) {
            Some(place) => Err(Trouble::Refused(format!(
                "`{place}` has become a file that later runs; propose the call again"
            ))),
            None => Ok(self.folder.budget.lock()),
        }
    }

    fn check_version(&self, place: &Place, now: impl FnOnce() -> String) -> Result<(), Trouble> {
        if self.version.is_some_and(|approved| approved != now()) {
            return Err(Trouble::Refused(format!(
                "`{place}` is not as it was when the call was approved; propose the call again"
            )));
        }
        Ok(())
    }

    /// Judges the very text that will be replaced.
    fn old_as_approved(&self, place: &Place) -> Result<Option<Old>, Trouble> {
        let old = self.old(place)?;
        self.check_version(place, || match &old {
            Some(old) => version::of_file(&old.found, old.text.as_bytes()),
            None => version::ABSENT.into(),
        })?;
        Ok(old)
    }

    fn done(&self, said: String, change: Change) -> Output {
        let recorded = Recorded { workspace: self.folder.name.clone(), change };
        Output { change: serde_json::to_string(&recorded).ok(), ..Output::text(said) }
    }

    fn too_large(&self, place: &Place) -> Trouble {
        place.failed(&format!(
            "is, or would be, larger than the limit of {} bytes",
            self.folder.quotas.file_bytes
        ))
    }

    fn contents(&self, place: &Place) -> Result<Option<(Vec<u8>, std::fs::Metadata)>, Trouble> {
        let Some(file) = self.bounds.file(place)? else { return Ok(None) };
        let bytes = at_most(&file, self.folder.quotas.file_bytes).map_err(|error| place.trouble(error))?;
        Ok(Some((
            bytes.ok_or_else(|| self.too_large(place))?,
            file.metadata().map_err(|error| place.trouble(error))?,
        )))
    }

    /// Only text is replaced, since the record could not bring back anything else.
    fn old(&self, place: &Place) -> Result<Option<Old>, Trouble> {
        self.contents(place)?
            .map(|(bytes, found)| Ok(Old { text: text_of(place, bytes)?, found }))
            .transpose()
    }

    pub fn write(&self, place: &Place, text: &str) -> Result<Output, Trouble> {
        let mut budget = self.begin(&[place])?;
        let old = self.old_as_approved(place)?;
        let whole = masked::restored(text, old.as_ref().map_or("", |old| &old.text))?;
        let change = self.replace(&mut budget, place, old, &whole)?;
        Ok(self.done(format!("Wrote {} bytes.", text.len()), change))
    }

    pub fn edit(&self, place: &Place, old: &str, new: &str, all: bool) -> Result<Output, Trouble> {
        let mut budget = self.begin(&[place])?;
        let file = self.old_as_approved(place)?.ok_or_else(|| place.trouble(Errno::NOENT))?;
        let (seen, old) = masked::as_seen(&file.text, old);
        let old = &*old;
        // Models write bare line feeds, whatever the file has.
        let is_crlf = file.text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let as_in_file = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
        let (old, new) = match as_in_file(old) {
            crlf if is_crlf && seen.contains(&crlf) => (crlf, as_in_file(new)),
            _ => (old.to_owned(), new.to_owned()),
        };
        let kept = masked::around(&seen, &old);
        let count = kept.len() - 1;
        match count {
            0 => return Err(place.failed("does not hold the text in `old`")),
            2.. if !all => {
                return Err(place.failed(&format!(
                    "holds the text in `old` {count} times; give more of it, or set `all`"
                )));
            }
            _ if count.saturating_mul(new.len()) > self.folder.quotas.file_bytes as usize => {
                return Err(self.too_large(place));
            }
            _ => {}
        }
        let text = masked::restored(&kept.join(&new), &file.text)?.into_owned();
        Ok(self.done("Edited.".into(), self.replace(&mut budget, place, Some(file), &text)?))
    }

    fn replace(
        &self,
        budget: &mut Budget,
        place: &Place,
        old: Option<Old>,
        text: &str,
    ) -> Result<Change, Trouble> {
        if old.as_ref().is_some_and(|old| old.found.permissions().readonly()) {
            return Err(place.failed("is read-only"));
        }
        if text.contains('\0') {
            return Err(place.failed("would not be text, as it would hold a null character"));
        }
        self.charge(budget, place, text.len(), old.as_ref().map_or(0, |old| old.text.len()))?;
        self.put(
            place,
            text.as_bytes(),
            old.as_ref().map_or(Arrival::New { mode: None }, |old| Arrival::Replacing(&old.found)),
        )?;
        let (path, digest) = (place.name.clone(), digest(text.as_bytes()));
        Ok(match old {
            Some(old) => Change::Edited { path, digest, hunks: hunks(&old.text, text) },
            None => Change::Created { path, digest, text: Some(text.to_owned()) },
        })
    }

    fn charge(
        &self,
        budget: &mut Budget,
        place: &Place,
        written: usize,
        replaced: usize,
    ) -> Result<(), Trouble> {
        if written > self.folder.quotas.file_bytes as usize {
            return Err(self.too_large(place));
        }
        budget.spend(&self.folder.quotas, written + replaced)
    }

    /// A reader sees the old file or the new one, whole, and so does a restart after a crash.
    fn put(&self, place: &Place, bytes: &[u8], arrival: Arrival<'_>) -> Result<(), Trouble> {
        let folder =
            beneath::make_folders(&self.bounds.root, place.parent()).map_err(|error| place.trouble(error))?;
        let draft = format!(".remit-{:016x}", rand::random::<u64>());
        let (mode, flags) = match arrival {
            Arrival::New { mode } => (mode, RenameFlags::NOREPLACE),
            Arrival::Replacing(old) => (Some(old.mode()), RenameFlags::empty()),
        };
        let write = || {
            let create = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let at_first = Mode::from_raw_mode(if mode.is_some() { 0o600 } else { 0o666 });
            let mut file = File::from(rustix::fs::openat(&folder, &draft, create, at_first)?);
            file.write_all(bytes)?;
            if let Arrival::Replacing(old) = arrival {
                // Only root can give a file away, and only root needs to.
                _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            mode.into_iter()
                .try_for_each(|mode| file.set_permissions(Permissions::from_mode(mode & 0o777)))?;
            file.sync_all()?;
            std::io::Result::Ok(rustix::fs::renameat_with(&folder, &draft, &folder, place.last(), flags)?)
        };
        write().map_err(|error| {
            _ = rustix::fs::unlinkat(&folder, &draft, AtFlags::empty());
            place.trouble(error)
        })
    }

    pub fn rename(&self, from: &Place, to: &Place) -> Result<Output, Trouble> {
        let mut budget = self.begin(&[from, to])?;
        self.check_version(from, || self.bounds.version([from, to], self.folder.quotas.file_bytes))?;
        budget.spend(&self.folder.quotas, 0)?;
        self.shift(from, to)?;
        Ok(self.done("Moved.".into(), Change::Moved { from: from.name.clone(), to: to.name.clone() }))
    }

    /// Never a folder, which could hold a secret, or become one whose files later run.
    fn shift(&self, from: &Place, to: &Place) -> Result<(), Trouble> {
        self.bounds.file(from)?.ok_or_else(|| from.trouble(Errno::NOENT))?;
        let target =
            beneath::make_folders(&self.bounds.root, to.parent()).map_err(|error| to.trouble(error))?;
        let moved = rustix::fs::renameat_with(
            self.bounds.folder_of(from)?,
            from.last(),
            target,
            to.last(),
            RenameFlags::NOREPLACE,
        );
        moved.map_err(|error| to.trouble(error))
    }

    pub fn delete(&self, place: &Place) -> Result<Output, Trouble> {
        let mut budget = self.begin(&[place])?;
        let old = self.old(place).ok().flatten();
        self.check_version(place, || self.bounds.version([place], self.folder.quotas.file_bytes))?;
        budget.spend(&self.folder.quotas, old.as_ref().map_or(0, |old| old.text.len()))?;
        self.remove(place)?;
        let mode = old.as_ref().map_or(0, |old| old.found.mode() & 0o777);
        Ok(self.done(
            "Deleted.".into(),
            Change::Deleted { path: place.name.clone(), mode, text: old.map(|old| old.text) },
        ))
    }

    fn remove(&self, place: &Place) -> Result<(), Trouble> {
        let folder = self.bounds.folder_of(place)?;
        let remove = || {
            let found = rustix::fs::statat(&folder, place.last(), AtFlags::SYMLINK_NOFOLLOW)?;
            let is_folder = FileType::from_raw_mode(found.st_mode) == FileType::Directory;
            rustix::fs::unlinkat(
                &folder,
                place.last(),
                if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() },
            )
        };
        remove().map_err(|error| place.trouble(error))
    }

    pub fn save(&self, suggested: &str, content: &str, is_base64: bool) -> Result<Output, Trouble> {
        const LONGEST_NAME: usize = 64;
        let decoded = is_base64
            .then(|| base64::prelude::BASE64_STANDARD.decode(content.split_whitespace().collect::<String>()));
        let decoded = decoded
            .transpose()
            .map_err(|error| Trouble::Failed(format!("`content` is not base64: {error}")))?;
        let bytes = decoded.as_deref().unwrap_or(content.as_bytes());
        let tame = |c: char| if c.is_ascii_alphanumeric() || matches!(c, '.' | '-') { c } else { '_' };
        let suggested =
            Vec::from_iter(suggested.rsplit(['/', '\\']).next().unwrap_or_default().chars().map(tame));
        let suggested =
            String::from_iter(suggested.iter().skip(suggested.len().saturating_sub(LONGEST_NAME)));
        let name = format!("{DOWNLOADS}/{:08x}-{suggested}", rand::random::<u32>());
        let place = self.bounds.place(&name).ok().filter(|place| place.class == Class::Ordinary);
        let place = place.map_or_else(|| self.bounds.place(&format!("{name}.download")), Ok)?;
        self.charge(&mut *self.begin(&[&place])?, &place, bytes.len(), 0)?;
        self.put(&place, bytes, Arrival::New { mode: None })?;
        Ok(self.done(
            place.name.clone(),
            Change::Created { path: place.name, digest: digest(bytes), text: None },
        ))
    }

    /// It refuses if the file has changed since, so that no later work is lost.
    pub fn undo(&self, change: Change) -> Result<String, Trouble> {
        let _one_at_a_time = self.begin(&[])?;
        let as_left = |path: &str, left: &str| {
            let place = self.bounds.place(path)?;
            let found = self.contents(&place)?.filter(|(bytes, _)| digest(bytes) == left);
            found
                .ok_or_else(|| place.failed("has changed since; undo the later changes first"))
                .map(|found| (place, found))
        };
        match change {
            Change::Created { path, digest, .. } => {
                self.remove(&as_left(&path, &digest)?.0).map(|()| format!("Removed {path}."))
            }
            Change::Edited { path, digest, hunks } => {
                let (place, (bytes, found)) = as_left(&path, &digest)?;
                let before = reverted(&text_of(&place, bytes)?, &hunks)
                    .ok_or_else(|| place.failed("does not fit the record"))?;
                self.put(&place, before.as_bytes(), Arrival::Replacing(&found))
                    .map(|()| format!("Restored {path}."))
            }
            Change::Moved { from, to } => self
                .shift(&self.bounds.place(&to)?, &self.bounds.place(&from)?)
                .map(|()| format!("Moved {to} back to {from}.")),
            Change::Deleted { path, mode, text } => {
                let place = self.bounds.place(&path)?;
                let text = text.ok_or_else(|| {
                    place.failed("was no text file within the size limit, so no copy was kept")
                })?;
                self.put(&place, text.as_bytes(), Arrival::New { mode: Some(mode) })
                    .map(|()| format!("Restored {path}."))
            }
        }
    }
}
