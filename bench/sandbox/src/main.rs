//! Times `true` in each sandbox. They take turns, so that a change in the machine's load hits all alike.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use clap::Parser;
use remit_core::{Problem, Tier};
use remit_gateway::{Config, Gateway, Json, Object, Outcome};
use remit_tools::commands::EXEC_TOOL;
use remit_tools::{Invocation, OwnFiles, Setting, WorkspaceConfig};
use serde_json::json;

const WARM_UP: usize = 5;
const NAMES: [&str; 4] = ["bare bubblewrap", "Remit's sandbox", "with decision and audit", "sandbox-runtime"];
const BARE: &str =
    "--unshare-all --die-with-parent --new-session --ro-bind / / --dev /dev --proc /proc /bin/true";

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
    let (options, folder) = (Options::parse(), tempfile::tempdir()?);
    let (base, root) = (folder.path(), folder.path().join("app"));
    make_project(&root, options.folders)?;
    std::fs::write(base.join("policy.cedar"), "permit (principal, action, resource);")?;
    std::fs::write(
        base.join("remit.toml"),
        "policy = 'policy.cedar'\nworkspaces.app = { root = 'app', exec = {} }",
    )?;
    let gateway = Gateway::builder(Config::load(&base.join("remit.toml"))?).start(&base.join("data")).await?;
    let session = gateway.local_session("bench", &root).await?;
    let workspace: WorkspaceConfig = serde_json::from_value(json!({ "root": "app", "exec": {} }))?;
    let unused = || Problem::new("unused");
    let toolbox = workspace.build(&Setting {
        name: "app",
        base,
        secret: &|_| Err(unused()),
        text: &|_| Err(unused()),
    })?;
    let (arguments, own) =
        (Json::from_serialize(&json!({ "command": ["/bin/true"] }))?, OwnFiles::new([base.join("data")]));

    let mut rival = Command::new("node");
    rival
        .args(["--input-type=module", "-e", include_str!("rival.mjs")])
        .arg(&root)
        .current_dir(&options.rival);
    rival.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", base);
    let mut rival =
        rival.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot start node")?;
    let (mut ask, answers) = rival.stdin.take().zip(rival.stdout.take()).context("node has no pipes")?;
    let mut answers = BufReader::new(answers).lines();
    // Remit does not keep the listing of a folder that has only just changed.
    tokio::time::sleep(Duration::from_secs(3)).await;

    let mut times = NAMES.map(|_| Vec::new());
    for round in 0..WARM_UP + options.rounds {
        let bare =
            timed(async { Ok(Command::new("bwrap").args(BARE.split(' ')).output()?.status.success()) })
                .await?;
        let (arguments, principal) = (|| arguments.clone(), session.principal());
        let call = Invocation {
            is_look_up: false,
            tool: EXEC_TOOL,
            arguments: arguments(),
            tier: Tier::Local,
            principal,
            operation: None,
            version: None,
            own: &own,
        };
        let alone = timed(async {
            Ok(succeeded(&toolbox.run(call).await.map_err(|fault| anyhow!("{fault:?}"))?.result))
        })
        .await?;
        let whole = timed(async {
            Ok(
                matches!(session.call(EXEC_TOOL, arguments()).await, Outcome::Done(result) if succeeded(&result)),
            )
        });
        let whole = whole.await?;
        writeln!(ask)?;
        let theirs = answers.next().context("sandbox-runtime stopped")??.parse()?;
        if round >= WARM_UP {
            times.iter_mut().zip([bare, alone, whole, theirs]).for_each(|(all, time)| all.push(time));
        }
    }
    drop(ask);
    rival.wait()?;
    print(times);
    Ok(gateway.shutdown().await?)
}

fn succeeded(result: &Object) -> bool {
    result.get("isError").is_none()
}

/// In milliseconds.
async fn timed(run: impl Future<Output = anyhow::Result<bool>>) -> anyhow::Result<f64> {
    // The kernel is still taking down the last sandbox's namespaces.
    tokio::time::sleep(Duration::from_millis(50)).await;
    let started = Instant::now();
    ensure!(run.await?, "`true` failed");
    Ok(started.elapsed().as_secs_f64() * 1000.0)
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

fn print(mut times: [Vec<f64>; 4]) {
    times.iter_mut().for_each(|all| all.sort_by(f64::total_cmp));
    let at = |all: &Vec<f64>, percent: usize| all.get(all.len() * percent / 100).copied().unwrap_or(f64::NAN);
    let [bare, _, _, rival] = times.each_ref().map(|all| at(all, 50));
    println!("{:24} {:>10} {:>10} {:>8} {:>8} {:>8}", "ms", "fastest", "median", "p90", "/ bare", "/ rival");
    for (name, all) in NAMES.iter().zip(&times) {
        let [fastest, median, slow] = [0, 50, 90].map(|percent| at(all, percent));
        println!(
            "{name:24} {fastest:10.2} {median:10.2} {slow:8.2} {:8.2} {:8.3}",
            median / bare,
            median / rival
        );
    }
    println!("The sandbox's targets are 1.5 of bare bubblewrap, and 0.2 of sandbox-runtime.");
}
