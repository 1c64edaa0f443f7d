//! Measures the scrubber. `bench/scrub/run` installs what it needs.

mod corpus;
mod growth;
mod recall;
mod speed;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use remit_scrub::{Certainty, Masking, Scrubber};

use corpus::File;

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let rival = arguments.next().context("usage: remit-bench-scrub DETECT_SECRETS FOLDER...")?;
    let files = corpus::gather(&Vec::from_iter(arguments))?;
    ensure!(!files.is_empty(), "those folders hold no source, JSON or prose");
    let mut generator = recall::Generator::default();
    let scrubber = generator.holding(10)?;
    false_findings(&scrubber, &files);
    recall::report(&scrubber, &mut generator)?;
    growth::report(&scrubber);
    speed::report(&scrubber, &mut generator, &files)?;
    speed::against(&rival, &scrubber, &mut generator, &files)
}

/// Published packages hold no live secrets, so every finding counts as false. Each goes to stderr.
fn false_findings(scrubber: &Scrubber, files: &[File]) {
    println!("| Text | Files | MB | Secrets | Distinct | Would stop a call | Cards and national ids |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (sort, ..) in corpus::SORTS {
        let files = Vec::from_iter(files.iter().filter(|file| file.sort == sort));
        let (mut found, mut distinct) = (Vec::new(), BTreeSet::new());
        for file in &files {
            let mut findings = scrubber.find(&file.text, Masking::RESULTS);
            // The lines of one private key count once.
            findings.dedup_by(|line, key| {
                let goes_on =
                    [line.kind, key.kind] == ["private-key"; 2] && line.range.start < key.range.end + 16;
                key.range.end = if goes_on { line.range.end } else { key.range.end };
                goes_on
            });
            for finding in findings {
                let from = file.text.floor_char_boundary(finding.range.start.saturating_sub(30));
                let around = file.text.get(from..finding.range.end).unwrap_or_default();
                eprintln!("{}: {}: {around:?}", file.path.display(), finding.kind);
                found.push(finding.certainty);
                distinct
                    .extend(file.text.get(finding.range).filter(|_| finding.certainty > Certainty::Personal));
            }
        }
        let at_least = |least| found.iter().filter(|certainty| **certainty >= least).count();
        let (secrets, stopping) = (at_least(Certainty::Guessed), at_least(Certainty::Shaped));
        let (megabytes, personal) = (corpus::megabytes(files.iter().copied()), found.len() - secrets);
        let (count, distinct) = (files.len(), distinct.len());
        println!("| {sort} | {count} | {megabytes:.1} | {secrets} | {distinct} | {stopping} | {personal} |");
    }
}
