//! Telling other processes that a task, a mark or an entry has changed, for the price of one small read.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock, RwLockWriteGuard},
    time::Instant,
};

const FILE_NAME: &str = "remit.bell";

/// Counters in a file. A writer announces each commit before it makes it, and rings before it answers.
#[derive(Debug)]
pub(crate) struct Bell {
    /// `None` for replicas, which share no file.
    path: Option<PathBuf>,
    heard: RwLock<Heard>,
    started: Instant,
}

#[derive(Debug, Default)]
struct Heard {
    /// With its inode. Without one, nothing counts as fresh.
    file: Option<(Arc<File>, u64)>,
    counts: Counts,
    /// The number of the last commit that this handle announced.
    own: Option<u64>,
    generation: u64,
    second: u64,
}

/// As the file holds them, in 8 little-endian bytes each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    rings: u64,
    /// The number of the last commit that was announced, and of the last of those that was rung for.
    announced: u64,
    rung: u64,
}

impl Bell {
    pub(crate) fn open(data_dir: &Path, create: bool) -> Self {
        let bell = Self { path: Some(data_dir.join(FILE_NAME)), ..Self::absent() };
        bell.keep_in_place(&mut bell.heard(), create).ok();
        bell
    }

    /// Its generation never repeats.
    pub(crate) fn absent() -> Self {
        Self { path: None, heard: RwLock::default(), started: Instant::now() }
    }

    /// It also rises each second while another's commit is announced and not rung for, since that writer
    /// may have died between the two.
    pub(crate) fn generation(&self) -> u64 {
        let second = self.started.elapsed().as_secs();
        // Every call asks, so callers must not take turns while there is no news.
        let heard = self.heard.read().unwrap_or_else(PoisonError::into_inner);
        if heard.second == second && heard.read() == Some(heard.counts) {
            return heard.generation;
        }
        drop(heard);
        let mut heard = self.heard();
        heard.listen();
        if std::mem::replace(&mut heard.second, second) != second {
            let is_lost = self.keep_in_place(&mut heard, false).is_err();
            heard.generation += u64::from(is_lost || heard.awaits_another());
        }
        heard.generation
    }

    /// Call it under the database's write lock, by which every commit that was announced earlier has ended.
    pub(crate) fn announce(&self) -> io::Result<()> {
        self.keep_in_place(&mut self.heard(), true)?;
        self.change(|heard| {
            heard.generation += u64::from(heard.awaits_another());
            heard.counts.announced = heard.counts.announced.wrapping_add(1);
            heard.own = Some(heard.counts.announced);
        })
    }

    pub(crate) fn ring(&self) -> io::Result<()> {
        self.change(|heard| {
            heard.counts.rings = heard.counts.rings.wrapping_add(1);
            if heard.own == Some(heard.counts.announced) {
                heard.counts.rung = heard.counts.announced;
            }
        })
    }

    /// Raises this handle's own generation.
    pub(crate) fn doubt(&self) {
        self.heard().generation += 1;
    }

    fn change(&self, change: impl FnOnce(&mut Heard)) -> io::Result<()> {
        let Some((file, _)) = self.heard().file.clone() else { return Ok(()) };
        // Without the lock, this could write over a ring that it has not heard.
        file.lock()?;
        let mut heard = self.heard();
        heard.listen();
        change(&mut heard);
        let Counts { rings, announced, rung } = heard.counts;
        file.write_all_at([rings, announced, rung].map(u64::to_le_bytes).as_flattened(), 0).and(file.unlock())
    }

    /// A file that was deleted or replaced is not the one that other processes use.
    fn keep_in_place(&self, heard: &mut Heard, create: bool) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let is_open =
            |found: fs::Metadata| heard.file.as_ref().is_some_and(|(_, inode)| *inode == found.ino());
        if !fs::metadata(path).is_ok_and(is_open) {
            let file = File::options().read(true).write(true).create(create).mode(0o600).open(path)?;
            let inode = file.metadata()?.ino();
            (heard.file, heard.own) = (Some((Arc::new(file), inode)), None);
            heard.generation += 1;
            heard.listen();
        }
        Ok(())
    }

    fn heard(&self) -> RwLockWriteGuard<'_, Heard> {
        self.heard.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Heard {
    fn read(&self) -> Option<Counts> {
        let mut bytes = [[0; 8]; 3];
        self.file.as_ref()?.0.read_at(bytes.as_flattened_mut(), 0).ok()?;
        let [rings, announced, rung] = bytes.map(u64::from_le_bytes);
        Some(Counts { rings, announced, rung })
    }

    fn listen(&mut self) {
        let counts = self.read();
        self.generation += u64::from(counts.is_none_or(|counts| counts.rings != self.counts.rings));
        self.counts = counts.unwrap_or_default();
    }

    fn awaits_another(&self) -> bool {
        self.counts.announced != self.counts.rung && self.own != Some(self.counts.announced)
    }
}
