//! Durable tier 2 effects under a grant, against reads on the same store.

use anyhow::{Result, ensure};
use remit_test_postgres::Cluster;

use super::Bench;
use crate::{
    client::Http,
    load::{Cost, Crowd, Load},
    report::{Goal, Report},
    setup::Setup,
    target::Target,
    upstream::Effects,
    work::Work,
};

/// The default rate lets each user make 600 calls at once, so this is enough for 50,000 a second.
const MILLIS_FOR_EACH_USER: u64 = 10;

pub async fn on_sqlite(bench: &Bench<'_>) -> Result<Report> {
    let remit = bench.remit("effects", Setup::PLAIN).await?;
    let mut report = Report::default();
    for _ in 0..bench.options.rounds {
        let (reads, effects) = compare(bench, &[&remit]).await?;
        add(&mut report, "SQLite", Goal::AtLeast(0.25), reads, effects);
    }
    Ok(report)
}

pub async fn on_postgres(bench: &Bench<'_>) -> Result<Report> {
    let (url, cluster) = match &bench.options.postgres {
        Some(url) => (url.clone(), None),
        None => {
            let cluster = Cluster::start().await;
            // Tests turn it off.
            cluster.execute("ALTER SYSTEM SET fsync = on").await;
            cluster.execute("SELECT pg_reload_conf()").await;
            (cluster.url("admin"), Some(cluster))
        }
    };
    let setup = Setup { postgres: Some(&url), ..Setup::PLAIN };
    let (first, second) = (bench.remit("postgres", setup).await?, bench.remit("postgres", setup).await?);
    let mut report = Report::default();
    for _ in 0..bench.options.rounds {
        for (name, replicas) in [("one replica", &[&first][..]), ("two replicas", &[&first, &second])] {
            let (reads, effects) = compare(bench, replicas).await?;
            add(&mut report, &format!("PostgreSQL, {name}"), Goal::None, reads, effects);
        }
        if let Some(cluster) = &cluster {
            let replicas = [&first, &second];
            let read = toll(bench, cluster, &replicas, bench.small_reads(1)?).await?;
            let effect = toll(bench, cluster, &replicas, effects(bench)?).await?;
            for ((what, effect), read) in TOLLS.into_iter().zip(effect).zip(read) {
                let name = format!("PostgreSQL, two replicas: {what} an effect, over a read");
                report.add(&name, Goal::None, effect, read);
            }
        }
    }
    Ok(report)
}

fn add(report: &mut Report, store: &str, goal: Goal, reads: Cost, effects: Cost) {
    let name = format!("{store}: effects a second, over reads");
    report.add(&name, goal, effects.calls_per_second, reads.calls_per_second);
    report.add(
        &format!("{store}: CPU µs an effect, over a read"),
        Goal::None,
        effects.cpu_micros,
        reads.cpu_micros,
    );
}

const TOLLS: [&str; 3] = ["the database's CPU µs", "bytes of WAL", "bytes on disk, before vacuuming,"];

/// What one call costs the database.
async fn toll(bench: &Bench<'_>, cluster: &Cluster, replicas: &[&Target], load: Load) -> Result<[f64; 3]> {
    let written = async || {
        let log = cluster.number("SELECT (pg_current_wal_insert_lsn() - '0/0')::BIGINT").await;
        (log, cluster.number("SELECT pg_database_size(current_database())").await)
    };
    let mut crowd = Crowd::gather(replicas, load).await?;
    crowd.pids = vec![cluster.pid()];
    let (calls, before) = (crowd.calls(), written().await);
    let cpu = crowd.cost(bench.length()).await?.cpu_micros;
    let (calls, after) = ((crowd.calls() - calls) as f64, written().await);
    Ok([cpu, (after.0 - before.0) as f64 / calls, (after.1 - before.1) as f64 / calls])
}

fn effects(bench: &Bench<'_>) -> Result<Load> {
    let tasks = bench.options.millis.div_ceil(MILLIS_FOR_EACH_USER) as usize;
    Ok(Load { tasks, ..bench.load(Work::Effect)? })
}

/// The cost of reads and of effects.
async fn compare(bench: &Bench<'_>, replicas: &[&Target]) -> Result<(Cost, Cost)> {
    let run = async |load| {
        let mut crowd = Crowd::gather(replicas, load).await?;
        anyhow::Ok((crowd.cost(bench.length()).await?, crowd.calls()))
    };
    let (reads, _) = run(bench.small_reads(1)?).await?;
    let before = effects_so_far(bench).await?;
    let (effects, calls) = run(effects(bench)?).await?;
    let after = effects_so_far(bench).await?;
    let (runs, distinct) = (after.runs - before.runs, after.distinct - before.distinct);
    ensure!(
        runs == calls && distinct == calls,
        "{calls} effects were answered, but {distinct} ran, {runs} times in all"
    );
    Ok((reads, effects))
}

async fn effects_so_far(bench: &Bench<'_>) -> Result<Effects> {
    let mut upstream = Http::connect(bench.upstream).await?;
    Ok(serde_json::from_slice(upstream.get("/effects").await?.expect_status("200")?.body)?)
}
