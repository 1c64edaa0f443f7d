//! Throughput on one core.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use remit_scrub::{Masking, Scrubber};

use crate::corpus::{File, SORTS, megabytes};
use crate::recall::Generator;

/// A count from a file of the kernel's, by its place among the words.
fn count_in(path: &str, nth: usize) -> f64 {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.split_whitespace().nth(nth).and_then(|word| word.parse().ok()).unwrap_or(f64::NAN)
}

/// CPU time, so that other work on the machine counts for little.
fn own_seconds() -> f64 {
    // The kernel brings the count up to date when it schedules.
    std::thread::sleep(Duration::from_micros(1));
    count_in("/proc/thread-self/schedstat", 0) / 1e9
}

fn childrens_seconds() -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    (count_in("/proc/self/stat", 15) + count_in("/proc/self/stat", 16)) / TICKS_A_SECOND
}

/// The median of several runs.
pub fn seconds<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut times = Vec::from_iter((0..runs).map(|_| {
        let start = own_seconds();
        std::hint::black_box(work());
        own_seconds() - start
    }));
    times.sort_by(f64::total_cmp);
    times.get(runs / 2).copied().unwrap_or(f64::NAN)
}

fn rate<'a>(scrubber: &Scrubber, masking: Masking, files: impl Iterator<Item = &'a File> + Clone) -> f64 {
    let scrub_all = || files.clone().map(|file| scrubber.text(&file.text, masking).len()).sum::<usize>();
    megabytes(files.clone()) / seconds(5, scrub_all)
}

pub fn report(scrubber: &Scrubber, generator: &mut Generator, files: &[File]) -> Result<()> {
    println!("\n| Text | Masking | Held secrets | MB/s |\n|---|---|--:|--:|");
    for (sort, ..) in SORTS {
        let files = files.iter().filter(|file| file.sort == sort);
        println!("| {sort} | as for results | 10 | {:.0} |", rate(scrubber, Masking::RESULTS, files));
    }
    println!("| all | as for results | 10 | {:.0} |", rate(scrubber, Masking::RESULTS, files.iter()));
    println!("| all | as for logs | 10 | {:.0} |", rate(scrubber, Masking::ALL, files.iter()));
    let (crowded, tokens) = (generator.holding(0)?, generator.like("[A-Za-z0-9]{64}", 10_000)?);
    let adding = seconds(1, || tokens.iter().for_each(|token| crowded.hold(&token.as_str().into())));
    println!("| all | as for results | 10000 | {:.0} |", rate(&crowded, Masking::RESULTS, files.iter()));
    println!("\nHolding one more secret takes {:.0} µs on average.", adding * 1e6 / tokens.len() as f64);
    Ok(())
}

/// Both read the same files from disk. The rival is too slow for more than a sample.
pub fn against(rival: &Path, scrubber: &Scrubber, generator: &mut Generator, files: &[File]) -> Result<()> {
    const PLANTED: &str = "planted.py";
    let sample = Vec::from_iter(files.iter().step_by(40).filter(|file| file.text.len() < 500_000));
    // It skips files outside its working folder without a word, so it must also find a planted token.
    let folder = std::env::temp_dir().join(format!("remit-bench-scrub-{}", std::process::id()));
    fs::create_dir(&folder)?;
    fs::write(folder.join(PLANTED), generator.like("ghp_[A-Za-z0-9]{36}", 1)?.concat())?;
    let mut names = Vec::new();
    for (nth, file) in sample.iter().enumerate() {
        let name = Path::new(&nth.to_string()).with_extension(file.path.extension().unwrap_or_default());
        fs::write(folder.join(&name), &file.text)?;
        names.push(name);
    }
    let scan = |names: &[PathBuf]| -> Result<f64> {
        let start = childrens_seconds();
        let mut command = Command::new(rival.canonicalize()?);
        // Without `--no-verify` it would ask each issuer about what it finds.
        command.args(["--cores", "1", "scan", "--no-verify", PLANTED]).args(names).current_dir(&folder);
        let report = command.output().with_context(|| format!("cannot run {}", rival.display()))?.stdout;
        ensure!(
            String::from_utf8_lossy(&report).contains(PLANTED),
            "detect-secrets missed the planted token"
        );
        Ok(childrens_seconds() - start)
    };
    let theirs = scan(&names)? - scan(&[])?;
    let scrub = |name| fs::read(folder.join(name)).map(|text| scrubber.bytes(&text, Masking::RESULTS).len());
    let ours = seconds(5, || names.iter().map(scrub).sum::<Result<usize, _>>());
    let (count, size) = (sample.len(), megabytes(sample));
    println!("\n| {count} files, {size:.1} MB | MB/s |\n|---|--:|\n| Remit | {:.0} |", size / ours);
    println!(
        "| detect-secrets, less its start-up | {:.2} |\n| Ratio | {:.0} |",
        size / theirs,
        theirs / ours
    );
    Ok(fs::remove_dir_all(folder)?)
}
