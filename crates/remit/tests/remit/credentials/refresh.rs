//! The provider rotates refresh tokens, and ends the whole login if one is used twice.

use std::time::Duration;

use futures_util::future::join_all;

use super::*;

async fn logged_in() -> Rig {
    let rig = Rig::new(&[MCP, LOGIN]).await;
    rig.log_in("").await;
    rig
}

#[tokio::test]
async fn f11_an_expired_token_is_refreshed_once_for_ten_calls_in_spite_of_a_503() {
    let rig =
        Rig::new(&[MCP, LOGIN, "auth.login.per = 'user'\nlist_as = { tenant = 'acme', user = 'lister' }"])
            .await;
    rig.log_in("--tenant acme --user lister").await;
    rig.provider.set(json!({ "life": 1 })).await;
    rig.log_in("--tenant acme --user ana").await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    rig.provider.set(json!({ "life": 3600, "outages": 1, "requests": [] })).await;
    let server = rig.serve().await;
    let ana = agent(&server, "acme", "ana").await;
    for reply in join_all((0..10).map(|_| call(&ana, &server, "whoami"))).await {
        assert_eq!(reply.text(), "you are ana");
    }
    assert_eq!(rig.provider.get("requests").await, json!(["/token 503", "refresh_token 200"]));
}

#[tokio::test]
async fn f11_two_processes_share_each_refresh_of_a_rotating_token() {
    let rig = logged_in().await;
    let servers = [rig.serve().await, rig.serve().await];
    let agents = join_all(servers.iter().map(|server| agent(server, "acme", "ana"))).await;
    rig.provider.set(json!({ "delay": 300 })).await;
    for _ in 0..3 {
        rig.revoke().await;
        let calls =
            agents.iter().zip(&servers).cycle().take(10).map(|(agent, server)| call(agent, server, "whoami"));
        for reply in join_all(calls).await {
            assert_eq!(reply.text(), "you are ana");
        }
        assert_eq!(rig.provider.get("requests").await, json!(["refresh_token 200"]));
        tokio::time::sleep(Duration::from_millis(1100)).await;
    }
    rig.assert_nothing_kept().await;
}

#[tokio::test]
async fn f11_a_login_outlasts_an_outage_that_outlasts_the_retries() {
    let rig = logged_in().await;
    let server = rig.serve().await;
    let ana = agent(&server, "acme", "ana").await;
    rig.provider.set(json!({ "outages": 1000 })).await;
    rig.revoke().await;
    assert_unavailable(&call(&ana, &server, "whoami").await);
    rig.provider.set(json!({ "outages": 0 })).await;
    eventually("calls run again", async || call(&ana, &server, "whoami").await.text() == "you are ana").await;
}

#[tokio::test]
async fn a_login_that_the_provider_ended_asks_for_a_new_one_and_is_not_tried_again() {
    let rig = logged_in().await;
    let refresh_token = rig.provider.get("issued").await[1].take();
    let server = rig.serve().await;
    let ana = agent(&server, "acme", "ana").await;
    rig.provider.set(json!({ "forget": refresh_token })).await;
    rig.revoke().await;
    for _ in 0..2 {
        assert_unavailable(&call(&ana, &server, "whoami").await);
        tokio::time::sleep(Duration::from_millis(1100)).await;
    }
    assert_eq!(rig.provider.get("requests").await, json!(["refresh_token 400"]));
    eventually("the log says what to do", async || server.log().contains("run `remit login up`")).await;
    rig.log_in("").await;
    eventually("calls run again", async || call(&ana, &server, "whoami").await.text() == "you are ana").await;
}
