//! Closed-loop runs: each connection sends its next call when it has checked the last reply.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    client::{Client, Era},
    payload::Size,
    target::Target,
    usage::Usage,
};

/// Work that trails the replies, such as writing an audit record, belongs to the calls that caused it.
const SETTLE: Duration = Duration::from_millis(150);
const STALL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub struct Case {
    pub era: Era,
    pub size: Size,
}

/// The figures of one round.
pub struct Sample {
    pub calls_per_second: f64,
    pub cpu_micros: Option<f64>,
    pub resident_mib: Option<f64>,
    pub p50_micros: f64,
    pub p99_micros: f64,
}

/// One run at `connections` for cost and throughput, and one at a single connection for latency.
pub async fn sample(target: &Target, case: Case, connections: u16, length: Duration) -> Result<Sample> {
    let runs = async {
        let clients = warm_up(target, case, connections, length).await?;
        let before = settled_usage(target).await?;
        let started = Instant::now();
        // The connections stay open until the usage has been read.
        let (_clients, latencies) = drive(clients, length).await?;
        let (calls, elapsed) = (latencies.len() as f64, started.elapsed());
        let after = settled_usage(target).await?;
        let cpu = after.as_ref().zip(before).map(|(after, before)| after.cpu.saturating_sub(before.cpu));

        let (_, latencies) = drive(warm_up(target, case, 1, length).await?, length).await?;
        let mut micros: Vec<f64> = latencies.iter().map(|latency| latency.as_secs_f64() * 1e6).collect();
        Ok(Sample {
            calls_per_second: calls / elapsed.as_secs_f64(),
            cpu_micros: cpu.map(|cpu| cpu.as_secs_f64() * 1e6 / calls),
            resident_mib: after.map(|usage| usage.resident_bytes as f64 / f64::from(1 << 20)),
            p50_micros: percentile(&mut micros, 50).context("no call was made")?,
            p99_micros: percentile(&mut micros, 99).context("no call was made")?,
        })
    };
    timeout(length * 2 + STALL, runs).await.context("it stopped answering")?
}

/// Handshakes, the opening of tasks and each connection's first calls are not timed.
async fn warm_up(target: &Target, case: Case, connections: u16, length: Duration) -> Result<Vec<Client>> {
    let mut clients = Vec::new();
    for _ in 0..connections {
        clients.push(Client::connect(&target.endpoint, case.era, case.size).await?);
    }
    Ok(drive(clients, length / 10).await?.0)
}

async fn drive(clients: Vec<Client>, length: Duration) -> Result<(Vec<Client>, Vec<Duration>)> {
    let end = Instant::now() + length;
    let mut loops = JoinSet::new();
    for mut client in clients {
        loops.spawn(async move {
            let mut latencies = vec![client.call().await?];
            while Instant::now() < end {
                latencies.push(client.call().await?);
            }
            anyhow::Ok((client, latencies))
        });
    }
    let (mut clients, mut all) = (Vec::new(), Vec::new());
    while let Some(finished) = loops.join_next().await {
        let (client, latencies) = finished??;
        clients.push(client);
        all.extend(latencies);
    }
    Ok((clients, all))
}

async fn settled_usage(target: &Target) -> Result<Option<Usage>> {
    let Some(pid) = target.pid else { return Ok(None) };
    sleep(SETTLE).await;
    Usage::of_tree(pid).map(Some)
}

/// By nearest rank, so that the figure is one that was measured.
pub fn percentile(values: &mut [f64], percent: usize) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get((values.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}

#[test]
fn percentiles_are_by_nearest_rank() {
    let mut values: Vec<f64> = (1..=200).rev().map(f64::from).collect();
    assert_eq!(percentile(&mut values, 99), Some(198.0));
    assert_eq!(percentile(&mut [9.0, 1.0, 5.0], 50), Some(5.0));
    assert_eq!(percentile(&mut [], 50), None);
}
