//! Finding bubblewrap, and starting it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use command_fds::{CommandFdExt, FdMapping};
use rustix::fs::{Gid, MemfdFlags, OFlags, Uid};

use super::seccomp;
use crate::sandbox::{Failure, Plan};

/// The user and group, as a program sees them.
pub const ID: &str = "1000";

pub struct Bubblewrap {
    program: PathBuf,
    /// Under root, the workspace's user and group, which programs then run as.
    owner: Option<(u32, u32)>,
    filter: Vec<u8>,
    /// Descriptors that Remit inherited and would hand on.
    strays: Vec<RawFd>,
}

/// Bubblewrap's options. They go through a descriptor, so no list of processes shows an environment.
#[derive(Default)]
pub struct Options {
    words: Vec<u8>,
    descriptors: Vec<OwnedFd>,
}

impl Options {
    /// No word may hold a NUL. Paths cannot, and the environment is checked at load.
    pub fn add(&mut self, words: &[&dyn AsRef<OsStr>]) {
        for word in words {
            self.words.extend(word.as_ref().as_bytes());
            self.words.push(0);
        }
    }

    /// Hands a descriptor to bubblewrap, and gives its number there.
    pub fn pass(&mut self, descriptor: impl Into<OwnedFd>) -> String {
        let descriptor = descriptor.into();
        let number = descriptor.as_raw_fd().to_string();
        self.descriptors.push(descriptor);
        number
    }
}

impl Bubblewrap {
    pub fn find(plan: &Plan) -> Result<Self, Failure> {
        // One that a command could have written would run outside the sandbox.
        let is_sound = |program: &PathBuf| {
            program.is_file() && !plan.folders.iter().any(|folder| program.starts_with(folder.root()))
        };
        let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin".into());
        let on_path =
            || std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join("bwrap"));
        let candidates: Vec<_> = plan.bubblewrap.clone().map_or_else(|| on_path().collect(), |one| vec![one]);
        let program = candidates.iter().filter_map(|program| program.canonicalize().ok()).find(is_sound);
        let missing = "there is no `bwrap` outside the workspace. Install the package `bubblewrap`, or set \
            `sandbox.bubblewrap` to the program";
        let program = program.ok_or_else(|| Failure::NotStarted(missing.into()))?;
        let folder = plan.folders.first().map(|folder| folder.root().metadata()).transpose()?;
        let owner = folder.filter(|folder| rustix::process::geteuid().is_root() && folder.uid() != 0);
        let owner = owner.map(|folder| (folder.uid(), folder.gid()));
        Ok(Self { program, owner, filter: seccomp::filter().map_err(io::Error::other)?, strays: strays()? })
    }

    /// Gives a file that Remit made to the user whom programs run as.
    pub fn hand_over(&self, path: &Path) -> io::Result<()> {
        self.owner.map_or(Ok(()), |(user, group)| std::os::unix::fs::lchown(path, Some(user), Some(group)))
    }

    /// In a container, root may set the limits only of processes that have its own real ids. A thread
    /// has ids of its own, so this one takes the owner's and then ends.
    pub fn as_owner(&self, work: impl FnOnce() -> io::Result<()> + Send) -> io::Result<()> {
        let Some((user, group)) = self.owner else { return work() };
        let work = || {
            rustix::thread::set_thread_res_gid(Gid::from_raw(group), None, None)?;
            rustix::thread::set_thread_res_uid(Uid::from_raw(user), None, None)?;
            work()
        };
        let done = std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, work).map(|thread| thread.join())
        });
        done?.map_err(|_| io::Error::other("its limits could not be set"))?
    }

    pub fn command(&self, mut options: Options, argv: &[impl AsRef<OsStr>]) -> io::Result<Command> {
        options.add(&[&"--unshare-all", &"--unshare-user", &"--die-with-parent", &"--new-session"]);
        options.add(&[&"--uid", &ID, &"--gid", &ID, &"--cap-drop", &"ALL", &"--hostname", &"sandbox"]);
        let filter = options.pass(in_memory(&self.filter)?);
        options.add(&[&"--seccomp", &filter]);
        let words = in_memory(&options.words)?;
        let mut command = Command::new(&self.program);
        command.args(["--args", &options.pass(words), "--"]).args(argv).env_clear().current_dir("/");
        // Out of the terminal's reach, so that it ends only when its supervisor says.
        command.process_group(0);
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        let kept = |parent_fd: OwnedFd| FdMapping { child_fd: parent_fd.as_raw_fd(), parent_fd };
        let mut mappings: Vec<_> = options.descriptors.into_iter().map(kept).collect();
        for &child_fd in &self.strays {
            if mappings.iter().all(|mapping| mapping.child_fd != child_fd) {
                mappings.push(FdMapping { parent_fd: File::open("/dev/null")?.into(), child_fd });
            }
        }
        command.fd_mappings(mappings).map_err(io::Error::other)?;
        Ok(command)
    }
}

fn strays() -> io::Result<Vec<RawFd>> {
    let stray = |entry: std::fs::DirEntry| {
        let number = entry.file_name().to_str()?.parse().ok().filter(|number| *number > 2)?;
        let info = std::fs::read_to_string(entry.path()).ok()?;
        let flags = u32::from_str_radix(info.lines().find_map(|line| line.strip_prefix("flags:"))?.trim(), 8);
        (flags.ok()? & OFlags::CLOEXEC.bits() == 0).then_some(number)
    };
    Ok(std::fs::read_dir("/proc/self/fdinfo")?.flatten().filter_map(stray).collect())
}

pub fn in_memory(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create("remit", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}
