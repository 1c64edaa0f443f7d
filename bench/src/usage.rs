//! What a process and its descendants have used, from Linux's `/proc`.

use std::{fs, time::Duration};

use anyhow::{Result, ensure};

pub struct Usage {
    /// User and system time, of children that have ended too.
    pub cpu: Duration,
    /// Pages that processes share count once for each.
    pub resident_bytes: u64,
}

#[derive(Debug, PartialEq)]
struct Process {
    pid: u64,
    parent: u64,
    ticks: u64,
    pages: u64,
}

impl Usage {
    pub fn of_trees(roots: &[u32]) -> Result<Self> {
        let all: Vec<Process> = fs::read_dir("/proc")?
            .flatten()
            .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
            .filter_map(|entry| Process::parse(&fs::read_to_string(entry.path().join("stat")).ok()?))
            .collect();
        let mut waiting: Vec<&Process> =
            all.iter().filter(|process| roots.iter().any(|&root| process.pid == u64::from(root))).collect();
        ensure!(waiting.len() == roots.len(), "one of the processes {roots:?} is not there");
        let (mut ticks, mut pages) = (0, 0);
        while let Some(process) = waiting.pop() {
            ticks += process.ticks;
            pages += process.pages;
            waiting.extend(all.iter().filter(|child| child.parent == process.pid));
        }
        Ok(Self {
            cpu: Duration::from_secs(ticks).div_f64(rustix::param::clock_ticks_per_second() as f64),
            resident_bytes: pages * rustix::param::page_size() as u64,
        })
    }
}

impl Process {
    fn parse(stat: &str) -> Option<Self> {
        // Fields are numbered as in proc(5). The second is a name, which may hold spaces and brackets.
        let from_third: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let field = |number: usize| from_third.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            pid: stat.split_once(' ')?.0.parse().ok()?,
            parent: field(4)?,
            ticks: (14..=17).map(field).sum::<Option<u64>>()?,
            pages: field(24)?,
        })
    }
}

#[test]
fn a_stat_line_is_read_past_an_odd_name() {
    let stat = "42 (a) b) S 7 42 42 0 -1 4194304 5 6 0 0 1 20 300 4000 20 0 1 0 99 123456 55 0\n";
    assert_eq!(Process::parse(stat), Some(Process { pid: 42, parent: 7, ticks: 4321, pages: 55 }));
}
