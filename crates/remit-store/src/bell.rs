//! Telling other processes that a task, a mark or an entry has changed, for the price of one small read.

use std::{
    fs::File,
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
    sync::{Mutex, PoisonError},
    time::Instant,
};

const FILE_NAME: &str = "remit.bell";

/// A counter in a file. Each writer raises it after its commit and before it answers.
#[derive(Debug)]
pub(crate) struct Bell {
    /// `None` if it could not be opened. Then nothing counts as fresh.
    file: Option<File>,
    heard: Mutex<Heard>,
    started: Instant,
}

#[derive(Debug, Default)]
struct Heard {
    count: u64,
    /// How often the count was not the one that this handle left.
    rings: u64,
}

impl Bell {
    pub(crate) fn open(data_dir: &Path, create: bool) -> Self {
        let mut options = File::options();
        let file = options.read(true).write(true).create(create).mode(0o600).open(data_dir.join(FILE_NAME));
        Self { file: file.ok(), ..Self::absent() }
    }

    /// For replicas, which share no file. Its generation never repeats.
    pub(crate) fn absent() -> Self {
        Self { file: None, heard: Mutex::default(), started: Instant::now() }
    }

    /// It also rises each second, for a writer that died between its commit and the bell.
    pub(crate) fn generation(&self) -> u64 {
        let mut heard = self.heard.lock().unwrap_or_else(PoisonError::into_inner);
        self.listen(&mut heard);
        heard.rings + self.started.elapsed().as_secs()
    }

    fn listen(&self, heard: &mut Heard) {
        let mut bytes = [0; 8];
        let was_read = self.file.as_ref().is_some_and(|file| file.read_at(&mut bytes, 0).is_ok());
        let count = u64::from_le_bytes(bytes);
        heard.rings += u64::from(!was_read || count != heard.count);
        heard.count = count;
    }

    pub(crate) fn ring(&self) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        // Without the lock, this could write over a ring that it has not heard.
        file.lock()?;
        let mut heard = self.heard.lock().unwrap_or_else(PoisonError::into_inner);
        self.listen(&mut heard);
        heard.count = heard.count.wrapping_add(1);
        file.write_all_at(&heard.count.to_le_bytes(), 0).and(file.unlock())
    }
}
