//! The time and memory of the commands that read every record.

use std::{
    fs,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use crate::server::Site;

const COMMANDS: [&str; 5] = ["verify", "export", "export --format csv", "export --tenant tenant-0", "report"];

pub const HEADER: &str = "| Command | Records | Seconds | Peak MiB |\n|---|--:|--:|--:|";

/// Prints one table row for each.
pub fn measure(site: &Site, records: u64) -> Result<()> {
    let row = |line: &str| {
        let (start, mut peak_kib) = (Instant::now(), 0);
        let mut child = site.command(&format!("audit {line}")).stdout(Stdio::null()).spawn()?;
        let status = loop {
            peak_kib = peak_of(child.id()).unwrap_or(peak_kib);
            match child.try_wait()? {
                Some(status) => break status,
                None => thread::sleep(Duration::from_millis(5)),
            }
        };
        ensure!(status.success(), "`remit audit {line}` ended with {status}");
        let seconds = start.elapsed().as_secs_f64();
        println!("| `remit audit {line}` | {records} | {seconds:.1} | {} |", peak_kib / 1024);
        Ok(())
    };
    COMMANDS.into_iter().try_for_each(row)
}

/// The kernel's high-water mark of resident memory, in KiB.
fn peak_of(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
