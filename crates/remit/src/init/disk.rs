//! Reading and replacing whole files.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Access, access};

const LARGEST_MIB: u64 = 256;

/// `None` if it is not there.
pub fn read(path: &Path) -> Result<Option<String>> {
    let about = match fs::metadata(path) {
        Err(error) if is_absent(&error) => return Ok(None),
        about => about?,
    };
    ensure!(about.is_file(), "it is not a plain file");
    ensure!(about.len() <= LARGEST_MIB << 20, "it is over {LARGEST_MIB} MiB");
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    String::from_utf8(bytes).ok().context("it is not saved as UTF-8").map(Some)
}

pub fn read_named(path: &Path) -> Result<Option<String>> {
    read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Where a file is or would be, past every link. Writing there keeps a link into a folder of dotfiles.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Ok(real), _) => Ok(real),
        _ if path.is_symlink() => bail!("{} is a link that leads nowhere", path.display()),
        (Err(error), Some((folder, name))) if is_absent(&error) => Ok(resolve(folder)?.join(name)),
        (Err(error), _) => Err(error.into()),
    }
}

pub fn check_writable(path: &Path) -> Result<()> {
    let is_read_only = fs::metadata(path).is_ok_and(|about| about.permissions().readonly());
    let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path);
    ensure!(!is_read_only && folder.is_dir() && access(folder, Access::WRITE_OK).is_ok(), "it is read-only");
    Ok(())
}

/// The folders above a file that are not there yet.
pub fn missing_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).take_while(|folder| !folder.exists())
}

/// Leaves the old file or the new, whenever it is interrupted. A file keeps its mode and owner, and a
/// new one is for its owner alone.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let replace = || {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let staged = staged(path);
        remove_file(&staged)?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&staged)?;
        if let Ok(old) = fs::metadata(path) {
            // Only root can give a file away, and anyone else's is theirs already.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            file.set_permissions(Permissions::from_mode(old.mode()))?;
        }
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&staged, path)?;
        File::open(folder)?.sync_all()
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove(path: &Path) -> Result<()> {
    clear_up(path)?;
    remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}

/// Removes what an interrupted write has left.
pub fn clear_up(path: &Path) -> Result<()> {
    remove_file(&staged(path)).with_context(|| format!("cannot clear up beside {}", path.display()))
}

fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
}

fn staged(path: &Path) -> PathBuf {
    path.with_added_extension("remit-new")
}
