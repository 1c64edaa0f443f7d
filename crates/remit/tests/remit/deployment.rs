//! The store in PostgreSQL, a store that fails, and stopping.

use std::fs;

use futures_util::future::join_all;
use remit_test_postgres::Cluster;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::watch;

use crate::harness::*;

pub async fn site_on_postgres() -> (Cluster, Site) {
    let (cluster, site) = (Cluster::start().await, Site::new().await);
    site.write("store.url", &cluster.url("admin"));
    site.edit("remit.toml", "[hosts.app]", "store = { file = 'store.url' }\n[hosts.app]");
    (cluster, site)
}

async fn until_health(server: &Server, status: u16) {
    eventually("/healthz changes", async || server.send("/healthz", &[], None).await.0 == status).await;
}

/// The door may fail to look the token up, or the decision may refuse the call.
#[track_caller]
fn assert_unavailable(reply: &Reply) {
    assert!(reply.status == Some(503) || reply.decision("outcome") == Some("unavailable"), "{reply:?}");
}

/// While the store is out, neither an effect nor a read reaches the desk.
async fn assert_refuses(site: &Site, server: &Server, sam: &Agent) {
    let before = site.calls_received();
    assert_unavailable(&sam.call(server, "send_email", mail("Refused")).await);
    until_health(server, 503).await;
    assert_unavailable(&sam.call(server, "get_ticket", ticket("A1")).await);
    assert_eq!(server.send("/livez", &[], None).await.0, 200);
    assert_eq!(site.calls_received(), before);
}

async fn assert_resumes(server: &Server, sam: &Agent, subject: &str) {
    until_health(server, 200).await;
    assert_eq!(sam.call(server, "send_email", mail(subject)).await.data()["status"], "sent");
}

#[tokio::test]
async fn p2_calls_are_refused_while_postgres_is_stopped_or_frozen_and_then_resume() {
    let (mut cluster, site) = site_on_postgres().await;
    let server = Server::start(&site).await;
    let sam = server.open(granting("send_email", 3)).await;
    assert_resumes(&server, &sam, "1").await;
    cluster.crash();
    assert_refuses(&site, &server, &sam).await;
    cluster.start_again().await;
    assert_resumes(&server, &sam, "2").await;
    cluster.freeze();
    assert_refuses(&site, &server, &sam).await;
    cluster.thaw();
    assert_resumes(&server, &sam, "3").await;
    sam.call(&server, "send_email", mail("One too many")).await.approval();
    server.stop().await;
    assert_eq!(site.subjects_mailed(), ["1", "2", "3"]);
    assert_has(&site.remit("audit verify").await.success(), "whole");
}

#[tokio::test]
async fn p2_calls_are_refused_while_the_disk_is_full_and_then_resume() {
    let site = Site::new().await;
    let serve = site.command("serve --listen 127.0.0.1:0");
    let (serve, mut unshare) = (serve.as_std(), Command::new("unshare"));
    let mount = r#"mkdir data && mount -t tmpfs -o size=4m small data && exec "$0" "$@""#;
    unshare
        .args(["--map-root-user", "--mount", "sh", "-c", mount])
        .arg(serve.get_program())
        .args(serve.get_args());
    unshare.env_clear().envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    unshare.env("PATH", "/usr/bin:/bin").current_dir(site.path("")).kill_on_drop(true);
    let server = Server::start_as(&site, unshare).await;
    let sam = server.open(granting("send_email", 2)).await;
    assert_resumes(&server, &sam, "1").await;

    // Only the server's own view of the folder has the small disk.
    let filler = format!("/proc/{}/cwd/data/filler", server.pid());
    assert_eq!(fs::write(&filler, vec![1; 4 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    assert_refuses(&site, &server, &sam).await;
    fs::remove_file(filler).unwrap();
    assert_resumes(&server, &sam, "2").await;
    assert_eq!(site.subjects_mailed(), ["1", "2"]);
    server.stop().await;
}

#[tokio::test]
async fn p10_replicas_on_postgres_share_grants_approvals_and_revocations() {
    let (_cluster, site) = site_on_postgres().await;
    let servers = [Server::start(&site).await, Server::start(&site).await];
    let sam = servers[0].open(granting("send_email", 3)).await;
    let replies =
        join_all((0..8).map(|n| sam.call(&servers[n % 2], "send_email", mail(&n.to_string())))).await;
    let waiting: Vec<_> = replies.iter().filter_map(|reply| reply.decision("approval")).collect();
    assert_eq!((site.subjects_mailed().len(), waiting.len()), (3, 5), "{replies:?}");
    join_all(servers.iter().map(|server| server.answer(APPROVER_KEY, waiting[0], "approve"))).await;
    assert_eq!(site.subjects_mailed().len(), 4);

    sam.call(&servers[1], "get_ticket", ticket("A1")).await.data();
    assert_eq!(servers[0].post(&sam, "revoke", json!({})).await.0, 200);
    sam.call(&servers[1], "get_ticket", ticket("A1")).await.assert_ended();
    assert!(!site.path("data/remit.db").exists());
}

#[tokio::test]
async fn commands_use_the_configured_store_and_never_a_folder_in_its_place() {
    let (mut cluster, site) = site_on_postgres().await;
    remit_store::Store::open(&site.path("data")).await.unwrap().close().await.unwrap();
    site.remit("audit verify").await.fails_with("cannot open the store in PostgreSQL");
    let server = Server::start(&site).await;
    let sam = server.agent().await;
    let waits = sam.call(&server, "refund_invoice", refund(100)).await;
    let (approval, decision) = (waits.approval(), waits.decision("id").unwrap());

    assert_has(&site.remit("approvals").await.success(), &approval);
    assert_has(&site.remit("tasks list --config remit.toml --data-dir data").await.success(), &sam.task);
    assert_has(&site.remit(&format!("explain {decision}")).await.success(), "refund_invoice");
    assert_has(&site.remit("pins export").await.success(), "refund_invoice");
    let mut without_secrets = site.command("audit tail");
    assert_has(&Ran::to_end(without_secrets.env_clear()).await.success(), decision);
    site.remit("audit verify --data-dir data").await.fails_with("keeps the store in PostgreSQL");
    site.remit("audit verify --config absent.toml").await.fails_with("absent.toml");
    cluster.stop();
    for command in ["audit tail", "pins", "approvals", "explain x", "tasks", "labels", "undo x"] {
        site.remit(command).await.fails_with("cannot open the store in PostgreSQL");
    }
}

#[tokio::test]
async fn a_change_of_store_needs_a_restart() {
    let (cluster, site) = site_on_postgres().await;
    let server = Server::start(&site).await;
    assert_has(&server.reload().await, "reloaded; the policy version");
    site.write("store.url", &cluster.url_of("admin", "other"));
    assert_has(&server.reload().await, "a change to `store` needs a restart");
}

#[tokio::test]
async fn p8_a_mistake_in_the_stores_url_does_not_show_it() {
    let site = Site::new().await;
    site.write("store.url", "postgres://remit:hunter2/x@localhost/remit");
    for (written, message) in [
        ("{ file = 'store.url' }", "percent-encode"),
        ("'postgres://remit:hunter2@localhost/remit'", "a secret cannot be written here"),
    ] {
        site.restore();
        site.edit("remit.toml", "[hosts.app]", &format!("store = {written}\n[hosts.app]"));
        for command in ["check", "audit verify"] {
            let ran = site.remit(command).await;
            ran.fails_with(message);
            assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
        }
    }
}

#[tokio::test]
async fn the_examples_load() {
    let site = Site::new().await;
    let manual = include_str!("../../../../docs/deployment.md").split("```toml").nth(1).unwrap();
    site.write("policy.cedar", include_str!("../../../../deploy/config/policy.cedar"));
    for toml in [include_str!("../../../../deploy/config/remit.toml"), manual.split("```").next().unwrap()] {
        site.write("remit.toml", toml);
        let mut check = site.command("check --offline");
        check.env("REMIT_KEY", "k".repeat(32));
        Ran::to_end(check.env("DATABASE_URL", "postgres://remit:pw@localhost/remit")).await.success();
    }
}

/// Puts a relay before the desk, which holds the desk's answers back while the flag is set.
async fn with_answers_held(site: &Site) -> watch::Sender<bool> {
    let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (front, back, held) = (bind().await, bind().await, watch::Sender::new(false));
    site.edit("remit.toml", "${DESK_URL}", &format!("http://{}/mcp", front.local_addr().unwrap()));
    let (desk, flag) = (back.local_addr().unwrap(), held.subscribe());
    tokio::spawn(site.desk.clone().serve_http(back));
    tokio::spawn(async move {
        loop {
            let (mut from_remit, mut to_remit) = front.accept().await.unwrap().0.into_split();
            let (mut from_desk, mut to_desk) = TcpStream::connect(desk).await.unwrap().into_split();
            tokio::spawn(async move { tokio::io::copy(&mut from_remit, &mut to_desk).await });
            let (mut flag, mut bytes) = (flag.clone(), vec![0; 4096]);
            tokio::spawn(async move {
                while let Ok(size @ 1..) = from_desk.read(&mut bytes).await {
                    flag.wait_for(|held| !held).await.ok();
                    to_remit.write_all(&bytes[..size]).await.ok();
                }
            });
        }
    });
    held
}

#[tokio::test]
async fn on_sigterm_health_fails_new_calls_are_refused_and_calls_in_flight_finish() {
    let site = Site::new().await;
    site.append("remit.toml", "[limits]\nshutdown_grace = '10m'");
    let held = with_answers_held(&site).await;
    let server = Server::start(&site).await;
    let sam = server.open(granting("send_email", 1)).await;
    held.send_replace(true);
    let stopping = async {
        eventually("the mail is sent", async || site.subjects_mailed().len() == 1).await;
        server.terminate();
        until_health(&server, 503).await;
        let refused = sam.call(&server, "get_ticket", ticket("A1")).await;
        assert_eq!(
            (refused.decision("outcome"), refused.decision("code")),
            (Some("unavailable"), Some("shutting_down"))
        );
        held.send_replace(false);
    };
    let (sent, ()) = tokio::join!(sam.call(&server, "send_email", mail("In flight")), stopping);
    assert_eq!(sent.data()["status"], "sent");
    server.stop().await;

    assert_eq!(site.calls_received(), 1);
    let store = remit_store::Store::open_existing(&site.path("data")).await.unwrap();
    let recorded = store.latest_records(99).await.unwrap();
    assert!(recorded.iter().any(|record| record.action == "send_email" && record.operation.is_some()));
    assert_eq!(store.unknown_operations(None, i64::MAX, 9).await, Ok(vec![]));
}

#[tokio::test]
async fn a_call_that_outlasts_the_grace_does_not_keep_remit_running() {
    let site = Site::new().await;
    site.append("remit.toml", "[limits]\nshutdown_grace = '50ms'");
    site.edit("remit.toml", "[upstreams.desk]", "[upstreams.desk]\ntimeout = '10m'");
    let held = with_answers_held(&site).await;
    let server = Server::start(&site).await;
    let sam = server.open(granting("send_email", 1)).await;
    held.send_replace(true);
    tokio::select! {
        reply = sam.call(&server, "send_email", mail("Never answered")) => panic!("{reply:?}"),
        () = eventually("the mail is sent", async || site.subjects_mailed().len() == 1) => {}
    }
    server.stop().await;
    let store = remit_store::Store::open_existing(&site.path("data")).await.unwrap();
    assert_eq!(store.unknown_operations(None, i64::MAX, 9).await.unwrap().len(), 1);
}
