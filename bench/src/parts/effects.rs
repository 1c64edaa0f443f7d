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
        let (reads, effects) = compare(bench, &[&remit], None).await?;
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
            let (reads, effects) = compare(bench, replicas, None).await?;
            add(&mut report, &format!("PostgreSQL, {name}"), Goal::None, reads, effects);
        }
        if let Some(cluster) = &cluster {
            let (reads, effects) = compare(bench, &[&first], Some(cluster.pid())).await?;
            let name = "PostgreSQL, one replica: the database's own CPU µs an effect, over a read";
            report.add(name, Goal::None, effects.cpu_micros, reads.cpu_micros);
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

/// The cost of reads and of effects. The CPU time is that of `database`, or else of the replicas.
async fn compare(bench: &Bench<'_>, replicas: &[&Target], database: Option<u32>) -> Result<(Cost, Cost)> {
    let run = async |load| {
        let mut crowd = Crowd::gather(replicas, load).await?;
        if let Some(pid) = database {
            crowd.pids = vec![pid];
        }
        anyhow::Ok((crowd.cost(bench.length()).await?, crowd.calls()))
    };
    let (reads, _) = run(bench.small_reads(1)?).await?;
    let tasks = bench.options.millis.div_ceil(MILLIS_FOR_EACH_USER) as usize;
    let before = effects_so_far(bench).await?;
    let (effects, calls) = run(Load { tasks, ..bench.load(Work::Effect)? }).await?;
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
