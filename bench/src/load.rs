//! Closed-loop runs: each connection sends its next call when it has checked the last reply.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    client::{Client, Era},
    target::Target,
    usage::Usage,
    work::Work,
};

/// Work that trails the replies, such as writing an audit record, belongs to the calls that caused it.
const SETTLE: Duration = Duration::from_millis(150);
const STALL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct Load {
    pub era: Era,
    pub work: Work,
    pub connections: usize,
    /// At least one for each connection.
    pub tasks: usize,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub calls_per_second: f64,
    pub cpu_micros: f64,
}

/// Clients whose tasks are open, and have each made a call.
pub struct Crowd {
    clients: Vec<Client>,
    /// The roots of the process trees whose CPU time counts.
    pub pids: Vec<u32>,
}

impl Crowd {
    /// The connections are dealt out among the replicas.
    pub async fn gather(replicas: &[&Target], load: Load) -> Result<Self> {
        let tasks = load.tasks.div_ceil(load.connections).max(1);
        let endpoints = replicas.iter().map(|target| target.endpoint.clone()).cycle().take(load.connections);
        let opening: JoinSet<_> =
            endpoints.map(|endpoint| Client::open(endpoint, load.era, load.work, tasks)).collect();
        let opened = timeout(STALL * 10, opening.join_all()).await.context("it stopped answering")?;
        let mut crowd = Self {
            clients: opened.into_iter().collect::<Result<_>>()?,
            pids: replicas.iter().filter_map(|target| target.pid).collect(),
        };
        crowd.call_until(tasks).await?;
        Ok(crowd)
    }

    /// All its calls, timed or not.
    pub fn calls(&self) -> usize {
        self.clients.iter().map(|client| client.calls).sum()
    }

    /// Goes on until each connection has made this many calls.
    pub async fn call_until(&mut self, calls: usize) -> Result<()> {
        self.drive(move |client| client.calls < calls).await.map(drop)
    }

    pub async fn cost(&mut self, length: Duration) -> Result<Cost> {
        self.warm_up(length).await?;
        let before = settled_usage(&self.pids).await?;
        let started = Instant::now();
        let (calls, elapsed) = (self.call_for(length).await?.len() as f64, started.elapsed());
        let cpu = settled_usage(&self.pids).await?.cpu.saturating_sub(before.cpu);
        Ok(Cost {
            calls_per_second: calls / elapsed.as_secs_f64(),
            cpu_micros: cpu.as_secs_f64() * 1e6 / calls,
        })
    }

    /// The median and the 99th percentile, in microseconds.
    pub async fn latency(&mut self, length: Duration) -> Result<[f64; 2]> {
        self.warm_up(length).await?;
        let mut micros: Vec<f64> =
            self.call_for(length).await?.iter().map(|latency| latency.as_secs_f64() * 1e6).collect();
        let [median, tail] = [50, 99].map(|percent| percentile(&mut micros, percent));
        median.zip(tail).map(Into::into).context("no call was made")
    }

    async fn warm_up(&mut self, length: Duration) -> Result<()> {
        for client in &mut self.clients {
            client.reconnect().await?;
        }
        self.call_for(length / 10).await.map(drop)
    }

    async fn call_for(&mut self, length: Duration) -> Result<Vec<Duration>> {
        let end = Instant::now() + length;
        self.drive(move |_| Instant::now() < end).await
    }

    /// Each connection makes a call, and more while `goes_on` holds. Gives their latencies.
    async fn drive(
        &mut self,
        goes_on: impl Fn(&Client) -> bool + Copy + Send + 'static,
    ) -> Result<Vec<Duration>> {
        let mut loops = JoinSet::new();
        for mut client in self.clients.drain(..) {
            loops.spawn(async move {
                let mut latencies = Vec::new();
                while latencies.is_empty() || goes_on(&client) {
                    latencies.push(timeout(STALL, client.call()).await.context("it stopped answering")??);
                }
                anyhow::Ok((client, latencies))
            });
        }
        let mut all = Vec::new();
        while let Some(finished) = loops.join_next().await {
            let (client, latencies) = finished??;
            self.clients.push(client);
            all.extend(latencies);
        }
        Ok(all)
    }
}

pub async fn settled_usage(pids: &[u32]) -> Result<Usage> {
    sleep(SETTLE).await;
    Usage::of_trees(pids)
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
