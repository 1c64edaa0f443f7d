//! Hosts with public addresses. Each test runs again in a network namespace of its own, which has only
//! a loopback interface, and gives those addresses to that.
#![cfg(target_os = "linux")]

use std::process::Command;

use remit_tools::egress::{Client, Failure, Limits, Request};
use serde_json::json;

use super::client::{body, error, get};
use super::fetch::{carry, fetch, naming, rig};
use super::site::{Answers, Certificate, Site, guard, redirector, response};

const INSIDE: &str = "REMIT_TEST_IN_OWN_NETWORK";

/// Outside the namespace, it runs the calling test inside one and checks that it passed.
fn is_in_own_network() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let script =
        r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip address add 11.0.0.1/24 dev lo && exec "$@""#;
    let ran = Command::new("unshare")
        .args(["--map-root-user", "--net", "sh", "-c", script, "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(INSIDE, "1")
        .output()
        .expect("these tests need the programs unshare and ip");
    let printed = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success() && printed.contains("1 passed"), "{printed}");
    false
}

#[tokio::test]
async fn p4_an_unlisted_host_takes_an_approval_which_no_redirect_can_stretch() {
    if !is_in_own_network() {
        return;
    }
    let (site, other) =
        (Site::at("11.0.0.1:81", None, redirector).await, Site::at("11.0.0.2:81", None, redirector).await);
    let inside = Site::start(redirector).await;
    let rig = rig(&[inside.url("")], "other_hosts = true\nredirect_between_hosts = true").await;
    let task = naming(&rig, &[site.url("/302//a")]).await;
    assert_eq!(fetch(&task, &site.url("/302//a")).await.code(), "approval_needed");
    assert_eq!(site.connections(), 0);
    assert!(
        rig.approved(&task, "fetch", json!({ "url": site.url("/302//a") })).await.ok().ends_with("hello")
    );
    assert_eq!(fetch(&task, &site.url("/a")).await.code(), "approval_needed");
    // Even a connection that is already open to the listed private host is out of its reach.
    fetch(&naming(&rig, &[inside.url("/a")]).await, &inside.url("/a")).await.ok();
    for to in [other.url("/"), inside.url("/")] {
        let reply = rig.approved(&task, "fetch", json!({ "url": site.url(&format!("/302/{to}")) })).await;
        assert!(reply.text().contains("was not fetched"), "{reply:?}");
    }
    assert_eq!((other.connections(), inside.requests().len()), (0, 1));
}

#[tokio::test]
async fn p5_a_public_page_is_for_everyone_unless_the_upstream_says_otherwise() {
    if !is_in_own_network() {
        return;
    }
    let (first, second) =
        (Site::at("11.0.0.1:81", None, redirector).await, Site::at("11.0.0.2:81", None, redirector).await);
    assert_eq!(carry(&first, &second, "audience = ['tenant']").await.code(), "approval_needed");
    assert_eq!(second.connections(), 0);
    carry(&first, &second, "").await.ok();
}

#[tokio::test]
async fn p7_an_approved_name_may_move_to_https_but_not_to_loopback() {
    if !is_in_own_network() {
        return;
    }
    let certificate = Certificate::new();
    let _plain =
        Site::at("11.0.0.1:80", None, |_| response(301, "location: https://docs.test/\r\n", "")).await;
    let _secure = Site::at("11.0.0.1:443", Some(&certificate), redirector).await;
    let inside = Site::at("127.0.0.1:443", Some(&certificate), redirector).await;
    let guard = guard("", "").with_resolver(Answers::new(&["11.0.0.1", "127.0.0.1", "11.0.0.1"]));
    let client = Client::new(guard, Limits::default()).with_extra_ca(&certificate.pem).unwrap();
    let approved = || Request {
        is_approved: true,
        ..Request::new(http::Method::GET, "http://docs.test".parse().unwrap())
    };
    assert_eq!(error(&client, approved()).await.failure, Failure::SpecialAddress);
    assert_eq!(body(&client, approved()).await, "hello");
    assert_eq!(
        error(&client, get("https://docs.test/")).await.failure,
        Failure::UnlistedHost,
        "though it is open"
    );
    assert_eq!(inside.connections(), 0);
}
