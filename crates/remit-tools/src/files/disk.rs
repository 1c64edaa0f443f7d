//! Facts about paths, which the file tools and the sandbox both go by.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// As many as the kernel follows in one path.
const MOST_LINKS: usize = 40;
/// File systems' clocks are coarse, so a change this recent could be followed by one with the same time.
pub const SETTLING_SECONDS: i64 = 2;

/// An inode and its change time, which no program can set back.
pub type Stamp = (u64, i64, i64);

pub fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

/// Whether any change from now on will give another stamp. Ask before reading what the stamp stands for.
pub fn is_settled(stamp: Stamp) -> bool {
    stamp.1 + SETTLING_SECONDS < seconds(SystemTime::now())
}

pub fn seconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

/// Like `canonicalize`, but the path need not exist.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    resolve_within(path, MOST_LINKS)
}

fn resolve_within(path: &Path, links_left: usize) -> Option<PathBuf> {
    let (mut real, mut rest) = (PathBuf::new(), path.components());
    while let Some(part) = rest.next() {
        if part == Component::ParentDir {
            real.pop();
        } else if let Ok(target) = real.join(part).read_link() {
            return resolve_within(&real.join(target).join(rest), links_left.checked_sub(1)?);
        } else {
            real.push(part);
        }
    }
    Some(real)
}

/// Takes out `.` and `..` without looking at the disk.
pub fn lexical(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut whole, part| {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = whole.pop(),
            name => whole.push(name),
        }
        whole
    })
}
