//! Upstreams that are child processes: how they start, misbehave and end.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use futures_util::StreamExt;
use remit_mcp::upstream::{Endpoint, Error, INHERITED_ENV, Upstream};
use serde_json::json;
use tempfile::TempDir;

use crate::fake::Fake;
use crate::{LIMITS, Side, call_tool, eventually, quiet_options, soon};

pub fn shell(script: &str, dir: &Path) -> Endpoint {
    let env = vec![("TOKEN".into(), "hunter2".into())];
    Endpoint::Command {
        program: "/bin/sh".into(),
        args: vec!["-c".into(), script.into()],
        env,
        dir: dir.into(),
    }
}

/// A server in shell. `cases` come before its own, and `received` gets every line.
fn server(before: &str, cases: &str, after: &str, dir: &Path) -> Upstream {
    let script = format!(
        r#"{before}
        reply() {{ printf '{{"jsonrpc":"2.0","id":%s,%s}}\n' "$id" "$1"; }}
        refuse() {{ reply '"error":{{"code":-32601,"message":"no"}}'; }}
        discovered() {{ reply '"result":{{"supportedVersions":["2026-07-28"],"capabilities":{{}}}}'; }}
        while read -r line; do
            printf '%s\n' "$line" >>received
            id=${{line#*'"id":'}}; id=${{id%%,*}}
            case $line in
                {cases}
                *server/discover*) refuse;;
                *'"initialize"'*) pinned=1; reply '"result":{{"protocolVersion":"2024-11-05","capabilities":{{"resources":{{"subscribe":true}}}}}}';;
                *crash*) exit 3;;
                *'"id":'*) reply '"result":{{}}';;
            esac
        done
        {after}"#
    );
    Upstream::start(shell(&script, dir), quiet_options()).unwrap()
}

fn read(dir: &TempDir, name: &str) -> String {
    fs::read_to_string(dir.path().join(name)).unwrap_or_default()
}

#[tokio::test]
async fn f9_the_era_is_found_however_the_child_starts() {
    let noise = r#"echo Starting; echo '{"level":"info"}'; echo '{ port: 1 }'; echo '[INFO] {"jsonrpc"}'; printf '\377\n'"#;
    let cases = [
        ("refuses the probe", noise, "", false),
        ("ignores the probe", "", "*server/discover*) ;;", false),
        ("exits on the probe", "", "*server/discover*) exit 1;;", false),
        (
            "answers notifications",
            "",
            r#"*notifications/*) id=null; sleep 0.1; reply '"result":{}';;"#,
            false,
        ),
        ("slow legacy", "sleep 1", "", false),
        ("slow modern", "sleep 1", r#"*server/discover*) discovered;; *'"initialize"'*) refuse;;"#, true),
        ("slow, and speaks both", "sleep 1", "*server/discover*) discovered;;", true),
        (
            "slow, and pinned by a handshake",
            "sleep 1",
            r#"*server/discover*) [ "$pinned" ] && refuse || discovered;;"#,
            true,
        ),
    ];
    futures_util::future::join_all(cases.map(async |(name, before, cases, modern)| {
        let dir = tempfile::tempdir().unwrap();
        let upstream = server(before, cases, "", dir.path());
        call_tool(&upstream, "t", None).await.expect(name);
        assert_eq!(read(&dir, "received").lines().last().unwrap().contains("2026-07-28"), modern, "{name}");
        upstream.shutdown().await;
    }))
    .await;
}

#[tokio::test]
async fn a_child_gets_a_clean_environment() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some(), "there is something to leak");
    let dir = tempfile::tempdir().unwrap();
    soon(server("env >env", "", "", dir.path()).ready()).await.unwrap();
    let env = read(&dir, "env");
    let mut extra = env.lines().filter(|line| {
        let name = line.split('=').next().unwrap();
        !INHERITED_ENV.contains(&name) && !["PWD", "OLDPWD", "SHLVL", "_"].contains(&name)
    });
    assert_eq!((extra.next(), extra.next()), (Some("TOKEN=hunter2"), None));
}

#[tokio::test]
async fn f9_a_child_that_dies_is_restarted_and_subscribed_again() {
    let dir = tempfile::tempdir().unwrap();
    let upstream = server("", "", "", dir.path());
    let (mut first, second) =
        (upstream.watch("doc://a").await.unwrap(), upstream.watch("doc://a").await.unwrap());
    let epoch = upstream.offer().map(|offer| offer.epoch);
    assert!(matches!(call_tool(&upstream, "crash", epoch).await, Err(Error::Lost(_))));
    assert!(matches!(call_tool(&upstream, "t", epoch).await, Err(Error::Stale)));
    call_tool(&upstream, "t", None).await.unwrap();
    assert_eq!(soon(first.next()).await, Some(()), "it may have changed meanwhile");

    let count = |text| read(&dir, "received").matches(text).count();
    eventually(|| count("resources/subscribe") == 2).await;
    drop((first, second));
    eventually(|| count("resources/unsubscribe") == 1).await;
    assert_eq!((count("crash"), count("resources/subscribe")), (1, 2));
}

#[tokio::test]
async fn a_child_that_cannot_start_fails_calls_without_quoting_it() {
    let dir = tempfile::tempdir().unwrap();
    let missing =
        Endpoint::Command { program: "./absent".into(), args: vec![], env: vec![], dir: dir.path().into() };
    for endpoint in [missing, shell("echo $TOKEN >&2; exit 1", dir.path())] {
        let outcome = call_tool(&Upstream::start(endpoint, quiet_options()).unwrap(), "t", None).await;
        assert!(matches!(&outcome, Err(Error::NotSent(text)) if !text.contains("hunter2")), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_broken_reply_fails_its_own_call_and_no_other() {
    let mut fake = Fake::start(Side::LegacyStdio, quiet_options()).await;
    let upstream = fake.relay.upstream.clone();
    let huge = format!(r#"{{"id":1,"text":"{}"}}"#, "x".repeat(LIMITS.bytes));
    for (result, cause) in [
        (huge.as_str(), "65536 bytes"),
        (r#"{"a":1,"a":2}"#, "repeats a key"),
        (r#"{"a":NaN}"#, "invalid JSON"),
    ] {
        for form in [
            r#"{"jsonrpc": "2.0", "id": ID, "result": RESULT}"#,
            r#"{"result":RESULT,"jsonrpc":"2.0","id":ID}"#,
        ] {
            let (bystander, broken, ()) = tokio::join!(biased; call_tool(&upstream, "t", None), call_tool(&upstream, "t", None), async {
                let (bystander, broken) = (fake.expect("tools/call").await, fake.expect("tools/call").await);
                broken.out.send(form.replace("ID", &broken.message["id"].to_string()).replace("RESULT", result)).unwrap();
                fake.expect("notifications/cancelled").await;
                bystander.reply(json!({}));
            });
            assert!(matches!(&broken, Err(Error::Lost(text)) if text.contains(cause)), "{broken:?}");
            bystander.unwrap();
        }
    }
}

/// A server that has a child of its own, and ignores both SIGTERM and the end of its input.
fn stubborn(dir: &Path) -> Upstream {
    server("trap '' TERM; sleep 600 & echo $$ $! $(ps -o pgid= -p $$) >pids", "", "sleep 600", dir)
}

/// The states of the server, its child and its watchdog, as far as they still exist.
fn states(dir: &TempDir) -> Vec<char> {
    let pids = read(dir, "pids").split_whitespace().collect::<Vec<_>>().join(",");
    let listing = Command::new("ps").args(["-o", "stat=", "-p", &pids]).output().unwrap().stdout;
    String::from_utf8(listing).unwrap().lines().filter_map(|line| line.trim().chars().next()).collect()
}

#[tokio::test]
async fn f10_stopping_leaves_no_process() {
    for by_dropping in [false, true] {
        let dir = tempfile::tempdir().unwrap();
        let upstream = stubborn(dir.path());
        soon(upstream.ready()).await.unwrap();
        assert_eq!(states(&dir).len(), 3);
        if by_dropping {
            drop(upstream)
        } else {
            upstream.shutdown().await
        }
        // The grandchild is for init to reap. The other two are ours.
        eventually(|| matches!(states(&dir)[..], [] | ['Z'])).await;
    }
}

#[tokio::test]
async fn f10_killing_the_gateway_leaves_no_process() {
    const ROLE: &str = "REMIT_TEST_GATEWAY_DIR";
    if let Some(dir) = std::env::var_os(ROLE) {
        let upstream = stubborn(dir.as_ref());
        call_tool(&upstream, "started", None).await.unwrap();
        return soon(std::future::pending()).await;
    }
    let dir = tempfile::tempdir().unwrap();
    let mut gateway = Command::new(std::env::current_exe().unwrap())
        .arg("f10_killing_the_gateway_leaves_no_process")
        .env(ROLE, dir.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| read(&dir, "received").contains("started")).await;
    assert_eq!(states(&dir).len(), 3);
    gateway.kill().unwrap();
    gateway.wait().unwrap();
    eventually(|| states(&dir).iter().all(|&state| state == 'Z')).await;
}
