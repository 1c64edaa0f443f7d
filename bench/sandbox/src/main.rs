//! Times `true` in each sandbox. They take turns, so that a change in the machine's load hits all alike.
//!
//! In the pause after a command, Remit starts a spare sandbox for the next. So this also times the
//! commands that get none, and counts the CPU time of the pauses.

mod contest;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::Parser;

use self::contest::{Contest, Way};

const WARM_UP: usize = 5;
/// The kernel is still taking down the last sandbox's namespaces.
const PAUSE: Duration = Duration::from_millis(50);
const FIRST_COMMANDS: usize = 5;

#[derive(Parser)]
struct Options {
    /// The folder in which npm installed sandbox-runtime.
    #[arg(long)]
    rival: PathBuf,
    #[arg(long, default_value_t = 200)]
    rounds: usize,
    /// Folders in the workspace, of ten files each. It also has a Git repository and a `.env`.
    #[arg(long, default_value_t = 10)]
    folders: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let (Options { rival, rounds, folders }, base) = (Options::parse(), tempfile::tempdir()?);
    let root = base.path().join("app");
    make_project(&root, folders)?;
    let mut contest = Contest::start(base.path(), &rival).await?;
    // Remit does not keep the listing of a folder that has only just changed.
    tokio::time::sleep(Duration::from_secs(3)).await;

    let mut times = Way::ALL.map(|_| Vec::new());
    for round in 0..WARM_UP + rounds {
        for (way, all) in Way::ALL.into_iter().zip(&mut times) {
            let time = after_pause(&mut contest, way).await?;
            all.extend((round >= WARM_UP).then_some(time));
        }
    }
    let [bare, _, _, rival] = times.each_mut().map(|all| percentile(all, 50));
    println!(
        "{:24} {:>8} {:>8} {:>8} {:>8} {:>8} {:>13} {:>8}",
        "ms", "fastest", "median", "p90", "/ bare", "/ rival", "back to back", "CPU"
    );
    for (way, all) in Way::ALL.into_iter().zip(&mut times) {
        let [fastest, median, slow] = [0, 50, 90].map(|percent| percentile(all, percent));
        let (name, over_bare, over_rival) = (way.name(), median / bare, median / rival);
        let (unpaused, cpu) =
            (back_to_back(&mut contest, way, rounds).await?, cpu(&mut contest, way, rounds).await?);
        println!(
            "{name:24} {fastest:8.2} {median:8.2} {slow:8.2} {over_bare:8.2} {over_rival:8.3} {unpaused:13.2} {cpu:8.2}"
        );
    }
    println!("The sandbox's targets are 1.5 of bare bubblewrap, and 0.2 of sandbox-runtime.");
    println!("Remit's figures are with a spare sandbox, started in the pause. Back to back there is none.");
    println!(
        "CPU is the whole machine's for a command and its pause, so it holds only if nothing else runs."
    );

    let (mut changed, mut first) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        let (from, to) = if round % 2 == 0 { (".env", ".env.local") } else { (".env.local", ".env") };
        std::fs::rename(root.join(from), root.join(to))?;
        changed.push(after_pause(&mut contest, Way::Sandbox).await?);
    }
    for _ in 0..FIRST_COMMANDS {
        contest.reload()?;
        first.push(after_pause(&mut contest, Way::Sandbox).await?);
    }
    println!("Remit's sandbox, when a change rules out the spare: {:.2} ms", percentile(&mut changed, 50));
    println!("Remit's first command, which also copies Git's objects: {:.2} ms", percentile(&mut first, 50));
    contest.end().await
}

async fn after_pause(contest: &mut Contest, way: Way) -> anyhow::Result<f64> {
    tokio::time::sleep(PAUSE).await;
    contest.time(way).await
}

async fn back_to_back(contest: &mut Contest, way: Way, rounds: usize) -> anyhow::Result<f64> {
    let mut all = Vec::new();
    for _ in 0..rounds {
        all.push(contest.time(way).await?);
    }
    Ok(percentile(&mut all, 50))
}

/// The time that the cores were not idle, so the kernel's own clearing up counts too.
async fn cpu(contest: &mut Contest, way: Way, rounds: usize) -> anyhow::Result<f64> {
    after_pause(contest, way).await?;
    let (started, (_, idle_before)) = (Instant::now(), cores_and_idle_ms()?);
    for _ in 0..rounds {
        after_pause(contest, way).await?;
    }
    let (cores, idle) = cores_and_idle_ms()?;
    Ok((started.elapsed().as_secs_f64() * 1000.0 * cores - (idle - idle_before)) / rounds as f64)
}

fn cores_and_idle_ms() -> anyhow::Result<(f64, f64)> {
    const MS_PER_TICK: f64 = 10.0;
    let stat = std::fs::read_to_string("/proc/stat")?;
    let mut lines = stat.lines().filter(|line| line.starts_with("cpu"));
    // After `cpu`, and the user, nice and system times, come the idle time and the waits for a disk.
    let idle = lines.next().context("/proc/stat is empty")?.split_whitespace().skip(4).take(2);
    let ticks: f64 = idle.map(str::parse::<f64>).sum::<Result<_, _>>()?;
    Ok((lines.count() as f64, ticks * MS_PER_TICK))
}

fn percentile(all: &mut [f64], percent: usize) -> f64 {
    all.sort_by(f64::total_cmp);
    all.get(all.len() * percent / 100).copied().unwrap_or(f64::NAN)
}

fn make_project(root: &Path, folders: usize) -> anyhow::Result<()> {
    std::fs::create_dir(root)?;
    for folder in (0..folders).map(|number| root.join(format!("src/{number}"))) {
        std::fs::create_dir_all(&folder)?;
        (0..10).try_for_each(|number| std::fs::write(folder.join(format!("{number}.txt")), "text"))?;
    }
    let script = "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty; touch .env";
    let made = Command::new("sh")
        .args(["-ec", script])
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .current_dir(root)
        .status()?;
    ensure!(made.success(), "cannot make a Git repository");
    Ok(())
}
