//! The benchmark's command, run briefly against its own upstream. No figure is judged.
#![cfg(test)]

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Output, Stdio},
};

const BENCH: &str = env!("CARGO_BIN_EXE_remit-bench");

struct Upstream {
    process: Child,
    address: String,
}

impl Upstream {
    fn start() -> Self {
        let mut command = Command::new(BENCH);
        let mut process =
            command.args(["--serve-upstream", "127.0.0.1:0"]).stdout(Stdio::piped()).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address }
    }

    /// Times the upstream as if it were two gateways of someone else's.
    fn time_as_gateway(&self, more: &[&str]) -> Output {
        let (url, pid) = (format!("http://{}/mcp", self.address), self.process.id().to_string());
        let only = ["--parts=reads", "--gateways-only", "--upstream", &self.address];
        bench(
            &[&only[..], &["--gateway", "one", &url, &pid, "--gateway", "other", &url, &pid], more].concat(),
        )
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn bench(arguments: &[&str]) -> Output {
    Command::new(BENCH)
        .args(["--rounds=1", "--millis=20", "--connections=2"])
        .args(arguments)
        .output()
        .unwrap()
}

/// The cells of each row whose name has `words` in it.
fn rows(output: &Output, words: &str) -> Vec<Vec<String>> {
    let table = String::from_utf8_lossy(&output.stdout);
    let rows = table.lines().filter(|line| line.starts_with('|') && line.contains(words));
    rows.map(|line| line.split('|').skip(1).map(|cell| cell.trim().to_owned()).collect()).collect()
}

#[test]
fn every_era_size_and_text_gets_a_figure() {
    let output = Upstream::start().time_as_gateway(&[]);
    assert!(output.status.success(), "{output:?}");
    for (words, count) in [("CPU", 12), ("100 KB of source", 2), ("2026-07-28", 12), ("p99", 6)] {
        let rows = rows(&output, words);
        assert_eq!(rows.len(), count, "{words}: {output:?}");
        assert!(rows.iter().all(|row| row[0].starts_with("other") && row[1].parse::<f64>().is_ok()));
    }
}

#[test]
fn a_gateway_that_refuses_gets_no_figures() {
    let output = Upstream::start().time_as_gateway(&["--gateway-prefix=wrong_"]);
    assert!(!output.status.success());
    assert!(rows(&output, "other").is_empty());
    assert!(String::from_utf8_lossy(&output.stderr).contains("no such tool"), "{output:?}");
}

#[test]
fn a_server_that_does_not_start_is_reported() {
    let output = bench(&["--parts=size", "--remit=/bin/false"]);
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("ended before it served"), "{output:?}");
}
