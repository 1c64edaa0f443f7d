//! Reading, listing and searching.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use globset::Glob;
use regex::bytes::{Regex, RegexBuilder};
use remit_core::brief;
use remit_json::Object;
use rustix::fs::FileType;
use rustix::io::Errno;

use super::beneath::{self, FILE, FOLDER};
use super::path::Place;
use super::walk::Entry;
use super::{Trouble, Visit, masked};
use crate::Output;

/// The most that one call looks through.
const MOST_SCANNED: u64 = 512 << 20;
const MOST_LISTED: usize = 2000;
const MOST_MATCHES: usize = 500;

pub(super) fn text_of(place: &Place, bytes: Vec<u8>) -> Result<String, Trouble> {
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| place.failed("is not UTF-8 text: it is binary, or in another encoding"))
}

/// `None` if it is larger.
pub(super) fn at_most(file: &File, bytes: u32) -> std::io::Result<Option<Vec<u8>>> {
    let size = file.metadata()?.len();
    if size > bytes.into() {
        return Ok(None);
    }
    let mut all = Vec::with_capacity(size as usize + 1);
    Ok((file.take(u64::from(bytes) + 1).read_to_end(&mut all)? <= bytes as usize).then_some(all))
}

impl Visit<'_> {
    pub fn read(&self, place: &Place, first: usize, most_lines: Option<usize>) -> Result<Output, Trouble> {
        let file = self.bounds.shown(place)?.ok_or_else(|| place.trouble(Errno::NOENT))?;
        let failed = |error| place.trouble(error);
        let source = masked::reader(file, self.folder.quotas.file_bytes).map_err(failed)?;
        let mut reader = BufReader::new(source.take(MOST_SCANNED));
        for line in 1..first {
            if reader.skip_until(b'\n').map_err(failed)? == 0 {
                return Err(place.failed(&format!("ends after line {}", line - 1)));
            }
        }
        let most = self.folder.quotas.read_bytes;
        let (mut bytes, mut lines) = (Vec::new(), 0);
        let mut window = reader.by_ref().take(most.into());
        while most_lines.is_none_or(|most| lines < most)
            && window.read_until(b'\n', &mut bytes).map_err(failed)? > 0
        {
            lines += 1;
        }
        let has_more = !reader.fill_buf().map_err(failed)?.is_empty();
        if has_more && bytes.last() != Some(&b'\n') {
            let too_long = || {
                place.failed(&format!("has a line, {first}, that is longer than the limit of {most} bytes"))
            };
            bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').ok_or_else(too_long)? + 1);
            lines -= 1;
        }
        let mut blocks = vec![remit_core::text_block(text_of(place, bytes)?)];
        blocks.extend(
            has_more.then(|| remit_core::text_block(format!("The file goes on at line {}.", first + lines))),
        );
        Ok(Output { result: Object::new().with("content", blocks), change: None })
    }

    pub fn list(&self, place: &Place, depth: usize) -> Result<Output, Trouble> {
        let folder =
            beneath::open(&self.bounds.root, place.path(), FOLDER).map_err(|error| place.trouble(error))?;
        let mut entries = Vec::new();
        let walked = self.walk(&folder, place.path(), depth, &mut |entry| {
            if entries.len() == MOST_LISTED {
                return ControlFlow::Break(());
            }
            entries.push(described(entry));
            ControlFlow::Continue(())
        });
        Ok(Output::data(Object::new().with("entries", entries).with("complete", walked.is_continue())))
    }

    pub fn search(&self, place: &Place, pattern: &str, glob: Option<&str>) -> Result<Output, Trouble> {
        let unusable =
            |what: &str, cause: String| Trouble::Failed(format!("The {what} is unusable: {}", brief(&cause)));
        let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).size_limit(1 << 20).build();
        let regex = regex.map_err(|error| unusable("pattern", error.to_string()))?;
        let glob = glob.map(|glob| Glob::new(&format!("**/{}", glob.trim_start_matches("**/")))).transpose();
        let glob =
            glob.map_err(|error| unusable("glob", error.to_string()))?.map(|glob| glob.compile_matcher());
        let mut search = Search {
            regex,
            file_bytes: self.folder.quotas.file_bytes,
            scanned: 0,
            matches: Vec::new(),
            skipped: 0,
        };
        let walked = match beneath::open(&self.bounds.root, place.path(), FOLDER) {
            Ok(folder) => self.walk(&folder, place.path(), usize::MAX, &mut |entry| {
                if entry.kind() != FileType::RegularFile
                    || glob.as_ref().is_some_and(|glob| !glob.is_match(&entry.path))
                {
                    return ControlFlow::Continue(());
                }
                let opened = beneath::open(entry.folder, Path::new(entry.name), FILE)
                    .ok()
                    .filter(|_| self.bounds.may_show(&entry.path));
                search.file(&entry.path, opened.and_then(|opened| place.plain_file(opened).ok()))
            }),
            Err(Errno::NOTDIR) => search.file(place.path(), self.bounds.shown(place)?),
            Err(error) => return Err(place.trouble(error)),
        };
        let found = Object::new().with("matches", search.matches).with("files_skipped", search.skipped);
        Ok(Output::data(found.with("complete", walked.is_continue())))
    }
}

fn described(entry: &Entry<'_>) -> Object {
    let named = Object::new().with("path", entry.path.to_string_lossy().into_owned());
    match entry.kind() {
        FileType::Directory => named.with("type", "folder"),
        FileType::RegularFile => named.with("type", "file").with("bytes", entry.stat.st_size),
        FileType::Symlink => {
            let target = rustix::fs::readlinkat(entry.folder, entry.name, Vec::new()).ok();
            named
                .with("type", "link")
                .with_some("to", target.map(|target| target.to_string_lossy().into_owned()))
        }
        _ => named.with("type", "other"),
    }
}

struct Search {
    regex: Regex,
    file_bytes: u32,
    scanned: u64,
    matches: Vec<Object>,
    /// Files that are binary, too large or out of reach.
    skipped: i64,
}

impl Search {
    fn file(&mut self, path: &Path, file: Option<File>) -> ControlFlow<()> {
        let bytes = file.and_then(|file| at_most(&file, self.file_bytes).ok().flatten());
        self.scanned += bytes.as_ref().map_or(0, Vec::len) as u64;
        match bytes.filter(|bytes| !bytes.contains(&0)) {
            Some(bytes) => self.lines(path, bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))?,
            None => self.skipped += 1,
        }
        if self.scanned > MOST_SCANNED { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn lines(&mut self, path: &Path, bytes: &[u8]) -> ControlFlow<()> {
        // Before any matching, or whether a file is found would tell of a hidden value.
        let bytes = &*masked::without_secrets(bytes);
        // Most files have no match, and one pass over the whole shows that fastest.
        if !self.regex.is_match(bytes) {
            return ControlFlow::Continue(());
        }
        let lines = bytes
            .strip_suffix(b"\n")
            .unwrap_or(bytes)
            .split(|byte| *byte == b'\n')
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        for (number, line) in (1_i64..).zip(lines).filter(|(_, line)| self.regex.is_match(line)) {
            if self.matches.len() == MOST_MATCHES {
                return ControlFlow::Break(());
            }
            let found = Object::new().with("path", path.to_string_lossy().into_owned()).with("line", number);
            self.matches.push(found.with("text", brief(&String::from_utf8_lossy(line))));
        }
        ControlFlow::Continue(())
    }
}
