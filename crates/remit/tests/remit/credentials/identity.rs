//! The caller's narrower identity, as the upstream gets it.

use std::path::Path;

use remit_auth::Identity;
use remit_gateway::{Config, Gateway, Json, Outcome};

use super::*;

const LISTER: &str = "list_as = { tenant = 'remit', user = 'lister' }\n";

#[tokio::test]
async fn p1_a_signed_jwt_names_user_tenant_task_and_action_and_any_replica_has_its_key() {
    for parts in [[MCP, LISTER, "auth.jwt = {}\n", ISSUER], [API, "", "auth.jwt = {}\n", ISSUER]] {
        let rig = Rig::new(&parts).await;
        let (server, replica) = (rig.serve().await, rig.serve().await);
        rig.upstream
            .set(json!({ "issuer": "https://remit.example", "jwks": format!("{}{JWKS}", replica.url) }))
            .await;
        let (ana, bo) = (agent(&server, "acme", "ana").await, agent(&server, "globex", "bo").await);
        for (agent, user, tenant) in [(&ana, "ana", "acme"), (&bo, "bo", "globex")] {
            for tool in ["whoami", "pay"] {
                call(agent, &server, tool).await;
                let claims = rig.received(tool).await.pop().unwrap()["claims"].take();
                let named = ["sub", "tenant", "task", "action"].map(|claim| claims[claim].as_str().unwrap());
                assert_eq!(named, [user, tenant, &agent.task, tool]);
                assert_eq!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(), 120);
            }
        }
        assert!(!rig.upstream.get("tokens").await.to_string().contains(&ana.token));
        let (_, keys) = server.send(JWKS, &[], None).await;
        assert!(keys["keys"][0]["x"].is_string() && keys["keys"][0]["d"].is_null());
        rig.assert_nothing_kept().await;
    }
}

#[tokio::test]
async fn p1_an_exchange_turns_remits_jwt_into_the_providers_token_for_that_user() {
    let rig = Rig::new(&[MCP, LISTER, "[upstreams.up.auth.exchange]", CLIENT, ISSUER]).await;
    let server = rig.serve().await;
    rig.provider.set(json!({ "trustedKeys": format!("{}{JWKS}", server.url) })).await;
    for user in ["ana", "bo"] {
        let agent = agent(&server, "acme", user).await;
        assert_eq!(call(&agent, &server, "whoami").await.text(), format!("you are {user}"));
        let asked = rig.provider.get("requests").await;
        assert_eq!(call(&agent, &server, "whoami").await.text(), format!("you are {user}"));
        assert_eq!(rig.provider.get("requests").await, asked);
    }
    let issued = rig.provider.get("issued").await;
    assert!(
        rig.upstream
            .get("tokens")
            .await
            .as_array()
            .unwrap()
            .iter()
            .all(|token| issued.as_array().unwrap().contains(token))
    );
    rig.assert_nothing_kept().await;
}

#[tokio::test]
async fn p8_a_users_own_token_goes_to_the_token_endpoint_and_never_upstream() {
    let rig = Rig::new(&[MCP, LOGIN]).await;
    rig.log_in("").await;
    let own = rig.provider.get("issued").await[0].as_str().unwrap().to_owned();
    rig.configure(&[
        MCP,
        "[upstreams.up.auth.exchange]",
        CLIENT,
        "subject = 'user'\n[local]\nuser = 'ana'\n[limits]\nstartup_wait = '60s'",
    ]);
    let config = Config::load_with(&rig.site.path("remit.toml"), &|_| None).unwrap();
    let gateway = Gateway::builder(config).start(&rig.site.path("data")).await.unwrap();
    let session = gateway.local_session("test", Path::new("/")).await.unwrap();
    let whoami = async || match session.call("whoami", Json::empty_object()).await {
        Outcome::Done(result) => Some(result.to_string()),
        _ => None,
    };
    let sign_in = |user: &str, until| {
        gateway.broker().signed_in(
            Identity { tenant: "local".into(), user: user.into() },
            session.task_id(),
            own.as_str().into(),
            until,
        );
    };
    sign_in("bo", i64::MAX);
    assert_eq!(whoami().await, None);
    sign_in("ana", i64::MAX);
    assert!(whoami().await.unwrap().contains("you are ana"));
    sign_in("ana", 0);
    assert_eq!(whoami().await, None);
    assert!(!rig.upstream.get("tokens").await.to_string().contains(&own));
    gateway.shutdown().await.unwrap();
}

#[tokio::test]
async fn f11_replicas_share_one_token_from_client_credentials() {
    for upstream in [MCP, API] {
        let rig =
            Rig::new(&[upstream, "[upstreams.up.auth.client_credentials]", CLIENT, "scopes = ['read']"])
                .await;
        for server in [rig.serve().await, rig.serve().await] {
            let ana = agent(&server, "acme", "ana").await;
            assert_eq!(call(&ana, &server, "whoami").await.text(), "you are machine");
        }
        assert_eq!(rig.provider.get("requests").await, json!(["client_credentials 200"]));
        assert_eq!(rig.received("whoami").await[0]["claims"]["scope"], "read");
        rig.assert_nothing_kept().await;
    }
}

#[tokio::test]
async fn p10_a_401_renews_the_token_and_repeats_a_read_but_never_an_effect() {
    for upstream in [MCP, API] {
        let rig = Rig::new(&[upstream, "[upstreams.up.auth.client_credentials]", CLIENT]).await;
        let server = rig.serve().await;
        let ana = agent(&server, "acme", "ana").await;
        call(&ana, &server, "whoami").await;
        rig.upstream.set(json!({ "deniesPayments": true })).await;
        assert_eq!(call(&ana, &server, "pay").await.result()["isError"], true);
        assert_eq!(rig.received("pay").await.len(), 1);
        assert_eq!(rig.provider.get("issued").await.as_array().unwrap().len(), 2);

        // A token that replaced a rejected one is not itself replaced within a second.
        tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
        rig.revoke().await;
        assert_eq!(call(&ana, &server, "whoami").await.text(), "you are machine");
        assert_eq!(rig.provider.get("requests").await, json!(["client_credentials 200"]));
    }
}
