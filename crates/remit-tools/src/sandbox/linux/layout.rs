//! A sandbox's options as plain data, so that two can be compared before either is started.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

use super::bubblewrap::{Options, in_memory};
use crate::files::disk::{Stamp, stamp};

/// Where bubblewrap writes what comes through the gate.
pub const GATE_FILE: &str = "/.command";

/// A device and an inode. No other file has them while a descriptor holds this one.
pub type Identity = (u64, u64);

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Layout {
    words: Vec<Word>,
    /// Of what is mounted by name.
    shown: Vec<Stamp>,
}

/// All but text become the number of a descriptor.
#[derive(Clone, PartialEq, Eq)]
enum Word {
    Text(OsString),
    Source(PathBuf),
    Content(String),
    Gate,
}

impl Layout {
    pub fn add(&mut self, words: &[&dyn AsRef<OsStr>]) {
        self.words.extend(words.iter().map(|word| Word::Text(word.as_ref().to_owned())));
    }

    /// Mounts the very file that Remit opens, so that a link swapped in cannot lead elsewhere.
    pub fn bind(&mut self, source: &Path, at: &Path, writable: bool) {
        let option = if writable { "--bind-fd" } else { "--ro-bind-fd" };
        self.add_descriptor(option, Word::Source(source.to_owned()), at);
    }

    /// For a path of the system's, in which no program can swap a link.
    pub fn show(&mut self, path: &Path, found: &Metadata) {
        self.add(&[&"--ro-bind", &path, &path]);
        self.shown.push(stamp(found));
    }

    pub fn file(&mut self, path: &str, content: String) {
        self.add_descriptor("--file", Word::Content(content), Path::new(path));
    }

    /// Bubblewrap works in order, so nothing that is added later is mounted until the gate opens.
    pub fn gate(&mut self) {
        self.add_descriptor("--file", Word::Gate, Path::new(GATE_FILE));
    }

    /// Bubblewrap does not die with Remit until it has made its mounts, which can take seconds. Reading
    /// the gate again makes it give up if Remit has died meanwhile.
    pub fn check_gate(&mut self) {
        self.add_descriptor("--file", Word::Gate, Path::new("/.mounted"));
    }

    fn add_descriptor(&mut self, option: &str, descriptor: Word, at: &Path) {
        self.words.extend([Word::Text(option.into()), descriptor, Word::Text(at.into())]);
    }

    /// Also gives what each source turned out to be.
    pub fn open(&self, gate: Option<OwnedFd>) -> io::Result<(Options, Vec<Identity>)> {
        let (mut options, mut sources) = (Options::default(), Vec::new());
        for word in &self.words {
            let descriptor = match word {
                Word::Text(text) => {
                    options.add(&[text]);
                    continue;
                }
                Word::Source(path) => {
                    let (source, identity) = open_source(path)?;
                    sources.push(identity);
                    source.into()
                }
                Word::Content(content) => in_memory(content.as_bytes())?.into(),
                Word::Gate => gate.as_ref().ok_or(io::ErrorKind::InvalidInput)?.try_clone()?,
            };
            let number = options.pass(descriptor);
            options.add(&[&number]);
        }
        Ok((options, sources))
    }

    /// What each source is now.
    pub fn sources(&self) -> io::Result<Vec<Identity>> {
        let paths = self
            .words
            .iter()
            .filter_map(|word| if let Word::Source(path) = word { Some(path) } else { None });
        paths.map(|path| Ok(open_source(path)?.1)).collect()
    }
}

fn open_source(path: &Path) -> io::Result<(File, Identity)> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let source = File::from(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?);
    let found = source.metadata()?;
    Ok((source, (found.dev(), found.ino())))
}
