//! The links in a workspace that could give a guarded name to an ordinary file.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::{Dir, FileType};

use super::beneath::{self, FOLDER};
use super::disk::{Stamp, is_settled, stamp};

/// A search of every folder would cost too much for each call, and these are where such links are.
const FOLDERS: [&str; 3] = ["", ".git", ".git/hooks"];

/// A folder is read again only once it has changed.
#[derive(Default)]
pub(super) struct Links([Mutex<Listing>; FOLDERS.len()]);

#[derive(Default)]
struct Listing {
    stamp: Option<Stamp>,
    links: Vec<PathBuf>,
}

impl Links {
    /// As paths from the root.
    pub fn find(&self, root: &OwnedFd) -> Vec<PathBuf> {
        let each = FOLDERS.iter().zip(&self.0);
        each.filter_map(|(folder, known)| links_in(root, Path::new(folder), known)).flatten().collect()
    }
}

fn links_in(root: &OwnedFd, folder: &Path, known: &Mutex<Listing>) -> Option<Vec<PathBuf>> {
    let opened = File::from(beneath::open(root, folder, FOLDER).ok()?);
    let stamp = Some(stamp(&opened.metadata().ok()?)).filter(|stamp| is_settled(*stamp));
    if let Some(known) = Some(known.lock()).filter(|known| stamp.is_some() && known.stamp == stamp) {
        return Some(known.links.clone());
    }
    let mut listing = Listing { stamp, links: Vec::new() };
    for entry in Dir::new(opened).ok()? {
        match entry {
            Ok(entry) if matches!(entry.file_type(), FileType::Symlink | FileType::Unknown) => {
                listing.links.push(folder.join(OsStr::from_bytes(entry.file_name().to_bytes())));
            }
            Ok(_) => {}
            Err(_) => listing.stamp = None,
        }
    }
    let links = listing.links.clone();
    *known.lock() = listing;
    Some(links)
}
