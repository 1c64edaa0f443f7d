//! Running the program that prints a secret.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::source::LONGEST;

/// Blocks. What the program writes to standard error is dropped, since it may quote a secret.
pub(super) fn output(
    program: &Path,
    arguments: &[String],
    dir: &Path,
    limit: Duration,
) -> io::Result<Vec<u8>> {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(dir).process_group(0);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let finished = finish(&mut child, limit);
    if finished.is_err() {
        // It has not been reaped, so the group's id is still its own.
        _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    }
    let (status, printed) = (child.wait()?, finished?);
    if status.success() { Ok(printed) } else { Err(io::Error::other(format!("it ended with {status}"))) }
}

fn finish(child: &mut Child, limit: Duration) -> io::Result<Vec<u8>> {
    let (began, (sender, receiver)) = (Instant::now(), mpsc::channel());
    let too_slow = || io::Error::other(format!("it took longer than {limit:?}"));
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    thread::Builder::new().spawn(move || _ = sender.send(read_bounded(stdout)))?;
    let printed = receiver.recv_timeout(limit).map_err(|_| too_slow())??;
    while child.try_wait()?.is_none() {
        if began.elapsed() > limit {
            return Err(too_slow());
        }
        thread::sleep(Duration::from_millis(2));
    }
    Ok(printed)
}

pub(super) fn read_bounded(from: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if from.take(LONGEST as u64 + 1).read_to_end(&mut bytes)? > LONGEST {
        return Err(io::Error::other(format!("it is longer than {LONGEST} bytes")));
    }
    Ok(bytes)
}
