//! All that is particular to SQLite: the file, its settings and its one write lock.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{ConnectOptions, any::AnyConnectOptions};

use crate::{
    Error, Result, Scoured,
    connection::{Connection, Mishap},
    database::Engine,
    statement::query,
};

const FILE_NAME: &str = "remit.db";

/// `temp_store` keeps stored text out of the system's temporary folder.
const READER_SETTINGS: &str = "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY";

/// The short `busy_timeout` is for [`retry_while_locked`]. `fullfsync` makes a sync real on macOS.
/// A longer log, still within its size limit, means that a busy page is copied to the file less often.
/// `secure_delete` overwrites what is replaced, such as a result that has been handed over.
const WRITER_SETTINGS: &str = "
    PRAGMA busy_timeout = 5;
    PRAGMA journal_mode = WAL;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA wal_autocheckpoint = 3500;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY";

/// A database file that exists.
#[derive(Debug)]
pub(crate) struct File {
    path: PathBuf,
    file: FileId,
    options: AnyConnectOptions,
}

#[derive(Debug, PartialEq)]
struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    fn of(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(|file| Self { device: file.dev(), inode: file.ino() })
    }
}

impl File {
    pub(crate) fn create(data_dir: &Path) -> Result<Self> {
        create_privately(data_dir).map_err(|cause| cannot_open(&data_dir.join(FILE_NAME), cause))?;
        Self::find(data_dir)
    }

    pub(crate) fn find(data_dir: &Path) -> Result<Self> {
        let given = data_dir.join(FILE_NAME);
        let refuse = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => Error::Missing(given.clone()),
            _ => cannot_open(&given, cause),
        };
        // Absolute, because SQLite reads a name that starts with `file:` as a URI.
        let path = fs::canonicalize(&given).map_err(refuse)?;
        let file = FileId::of(&path).map_err(refuse)?;
        let text = path.to_str().ok_or_else(|| cannot_open(&path, "the path is not valid UTF-8"))?;
        let url = format!("sqlite:{}?mode=rw", utf8_percent_encode(text, NON_ALPHANUMERIC));
        sqlx::any::install_default_drivers();
        let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
        Ok(Self { path, file, options })
    }

    pub(crate) fn cannot_open(&self, cause: String) -> Error {
        cannot_open(&self.path, cause)
    }

    /// SQLite goes on writing to a file that was deleted, where nobody will find the record.
    pub(crate) fn check_in_place(&self) -> Result<()> {
        match FileId::of(&self.path) {
            Ok(file) if file == self.file => Ok(()),
            Ok(_) => Err(Error::unavailable(format!("{:?} was replaced while in use", self.path))),
            Err(cause) => Err(Error::unavailable(format!("{:?}: {cause}", self.path))),
        }
    }

    /// A connection that changes no setting of the file.
    pub(crate) async fn reader(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.options, Engine::Sqlite, Duration::MAX).await?;
        connection.run(READER_SETTINGS).await?;
        Ok(connection)
    }

    pub(crate) async fn writer(&self, deadline: Instant) -> Result<Connection> {
        let mut connection = Connection::open(&self.options, Engine::Sqlite, Duration::MAX).await?;
        retry_while_locked(&mut connection, WRITER_SETTINGS, deadline).await?;
        Ok(connection)
    }
}

fn cannot_open(path: &Path, cause: impl ToString) -> Error {
    Error::CannotOpen { path: path.to_owned(), cause: cause.to_string() }
}

/// SQLite would create the file readable by everyone. It gives its other files the mode of this one.
fn create_privately(data_dir: &Path) -> io::Result<()> {
    // Closing any descriptor of a file drops all of the process's locks on it. So an existing file is
    // never opened here, and no other thread may get to a new one before it is closed.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock();
    DirBuilder::new().recursive(true).mode(0o700).create(data_dir)?;
    match fs::File::options().write(true).create_new(true).mode(0o600).open(data_dir.join(FILE_NAME)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Starts a transaction that holds the write lock from its first statement.
pub(crate) async fn begin_write(connection: &mut Connection, deadline: Instant) -> Result<()> {
    retry_while_locked(connection, "BEGIN IMMEDIATE", deadline).await
}

/// SQLite's own waiting backs off to one try in 100 ms, which a busy neighbour can starve, and it does
/// not wait at all when two processes switch a new file to WAL together.
async fn retry_while_locked(connection: &mut Connection, sql: &'static str, deadline: Instant) -> Result<()> {
    loop {
        match connection.run(sql).await {
            Err(_) if connection.mishap == Some(Mishap::Contended) && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            outcome => return outcome,
        }
    }
}

pub(crate) fn mishap(error: &sqlx::Error) -> Option<Mishap> {
    const SQLITE_BUSY: u32 = 5;
    let extended_code = error.as_database_error().and_then(|error| error.code()?.parse::<u32>().ok());
    extended_code.is_some_and(|code| code & 0xff == SQLITE_BUSY).then_some(Mishap::Contended)
}

/// Checks every page, and every index against its table.
pub(crate) async fn check_integrity(connection: &mut Connection) -> Result<()> {
    let finding: String = connection.row(query("PRAGMA integrity_check(1)")).await?.get("integrity_check")?;
    if finding == "ok" { Ok(()) } else { Err(Error::damaged(finding)) }
}

/// `secure_delete` zeroes what is freed, but not the copies that SQLite leaves when it rearranges a page.
/// Only `VACUUM` removes those. Either way, old pages stay in the files until the log is emptied.
pub(crate) async fn scour(file: &File, rewrite_up_to: u64, patience: Duration) -> Result<Scoured> {
    const MOST_IN_MEMORY: u64 = 64 << 20;
    let mut connection = file.writer(Instant::now() + patience).await?;
    let size = query("SELECT page_count * page_size AS size FROM pragma_page_count, pragma_page_size");
    let size = connection.row(size).await?.get::<i64>("size")?.unsigned_abs();
    let mut scoured = Scoured::Overwritten;
    if size <= rewrite_up_to {
        if size > MOST_IN_MEMORY {
            connection.run("PRAGMA temp_store = FILE").await?;
        }
        retry_while_locked(&mut connection, "VACUUM", Instant::now() + patience).await?;
        scoured = Scoured::Rewritten;
    }
    let deadline = Instant::now() + patience;
    while connection.row(query("PRAGMA wal_checkpoint(TRUNCATE)")).await?.get::<i64>("busy")? != 0 {
        if Instant::now() > deadline {
            scoured = Scoured::Busy;
            break;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    connection.close().await;
    Ok(scoured)
}
