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

    /// Times the upstream directly, and again as if it were someone else's gateway.
    fn time_as_gateway(&self, more: &[&str]) -> Output {
        let (url, pid) = (format!("http://{}/mcp", self.address), self.process.id().to_string());
        bench(
            &[&["--targets=direct", "--upstream", &self.address, "--gateway", "other", &url, &pid], more]
                .concat(),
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

/// One column of the rows for one target.
fn column(output: &Output, target: &str, heading: &str) -> Vec<String> {
    let table = String::from_utf8_lossy(&output.stdout);
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split('|').map(str::trim).collect()).collect();
    let index = rows[0].iter().position(|&cell| cell == heading).unwrap();
    rows.iter().filter(|row| row.contains(&target)).map(|row| row[index].to_owned()).collect()
}

#[test]
fn every_era_and_size_gets_a_row_for_each_target() {
    let output = Upstream::start().time_as_gateway(&[]);
    assert!(output.status.success(), "{output:?}");
    assert_eq!(column(&output, "other", "MCP"), ["2025-11-25", "2025-11-25", "2026-07-28", "2026-07-28"]);
    assert_eq!(column(&output, "direct", "Result"), ["200 B", "100 KB", "200 B", "100 KB"]);
    assert_eq!(column(&output, "direct", "CPU µs a call"), [""; 4]);
    for heading in ["CPU µs a call", "Calls/s", "p50 µs", "p99 µs", "RSS MiB"] {
        assert!(
            column(&output, "other", heading).iter().all(|cell| cell.parse::<f64>().is_ok()),
            "{output:?}"
        );
    }
}

#[test]
fn a_gateway_that_refuses_gets_no_figures() {
    let output =
        Upstream::start().time_as_gateway(&["--gateway-prefix=wrong_", "--eras=modern", "--sizes=small"]);
    assert!(!output.status.success());
    assert_eq!(column(&output, "other", "Calls/s"), ["failed"]);
    assert_ne!(column(&output, "direct", "Calls/s"), ["failed"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("no such tool"), "{output:?}");
}

#[test]
fn a_server_that_does_not_start_is_reported() {
    let output = bench(&["--targets=remit", "--remit=/bin/false"]);
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("ended before it served"), "{output:?}");
}
