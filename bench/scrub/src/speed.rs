//! Throughput on one core.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use remit_scrub::{Masking, Scrubber};

use crate::corpus::{File, SORTS, megabytes};
use crate::recall::Generator;

/// A count from a file of the kernel's, by its place among the words.
fn count_in(path: &str, nth: usize) -> f64 {
    let text = std::fs::read_to_string(path).unwrap_or_default();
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
pub fn against(rival: &Path, scrubber: &Scrubber, files: &[File]) -> Result<()> {
    let sample = Vec::from_iter(files.iter().step_by(40).filter(|file| file.text.len() < 500_000));
    let scan = |files: &[&File]| -> Result<f64> {
        let start = childrens_seconds();
        // It skips files outside its working folder, and would ask each issuer about what it finds.
        let status = Command::new(rival)
            .args(["--cores", "1", "scan", "--no-verify"])
            .args(files.iter().map(|file| file.path.canonicalize()).collect::<Result<Vec<_>, _>>()?)
            .current_dir("/")
            .stdout(Stdio::null())
            .status()
            .with_context(|| format!("cannot run {}", rival.display()))?;
        ensure!(status.success(), "detect-secrets failed");
        Ok(childrens_seconds() - start)
    };
    let smallest = sample.iter().min_by_key(|file| file.text.len()).context("there are too few files")?;
    let theirs = scan(&sample)? - scan(&[smallest])?;
    let scrub =
        |file: &&File| std::fs::read(&file.path).map(|text| scrubber.bytes(&text, Masking::RESULTS).len());
    let ours = seconds(5, || sample.iter().map(scrub).sum::<Result<usize, _>>());
    let size = megabytes(sample.iter().copied());
    println!(
        "\nOn {} files of {size:.1} MB: Remit {:.0} MB/s, detect-secrets {:.2} MB/s without its start-up; {:.0} times as fast.",
        sample.len(),
        size / ours,
        size / theirs,
        theirs / ours
    );
    Ok(())
}
