//! Throughput on one core.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use remit_scrub::{Masking, Scrubber};

use crate::corpus::{File, SORTS, megabytes};
use crate::recall::Generator;

/// The median of several runs.
pub fn seconds<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut times = Vec::from_iter((0..runs).map(|_| {
        let start = Instant::now();
        std::hint::black_box(work());
        start.elapsed()
    }));
    times.sort();
    times.get(runs / 2).map_or(0.0, |time| time.as_secs_f64())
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
        let start = Instant::now();
        // It skips files outside its working folder, and would ask each issuer about what it finds.
        let status = Command::new(rival)
            .args(["--cores", "1", "scan", "--no-verify"])
            .args(files.iter().map(|file| file.path.canonicalize()).collect::<Result<Vec<_>, _>>()?)
            .current_dir("/")
            .stdout(Stdio::null())
            .status()
            .with_context(|| format!("cannot run {}", rival.display()))?;
        ensure!(status.success(), "detect-secrets failed");
        Ok(start.elapsed().as_secs_f64())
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
