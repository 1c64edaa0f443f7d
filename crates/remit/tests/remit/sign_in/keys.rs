//! Rotation, withdrawal and outages.

use futures_util::future::join_all;

use super::*;

impl Rig {
    async fn token_by(&self, key: &str) -> String {
        self.provider.sign(with(header(), json!({ "kid": key })), self.claims(json!({})), key).await
    }

    async fn status(&self, token: &str) -> u16 {
        self.server.api(token, "/v1/tools", None).await.0
    }
}

#[tokio::test]
async fn a_new_key_works_at_once_and_callers_share_each_fetch() {
    let rig = Rig::start("").await;
    let (old, new) = (rig.token_by("first").await, rig.token_by("second").await);
    assert_eq!(join_all([&old; 20].map(|token| rig.status(token))).await, [200; 20]);
    assert_eq!(rig.provider.get("keyRequests").await, 1);

    rig.provider.set(json!({ "keys": ["second"] })).await;
    assert_eq!(join_all([&new; 20].map(|token| rig.status(token))).await, [200; 20]);
    assert_eq!(rig.provider.get("keyRequests").await, 2);
    rig.assert_reads(&new).await;
    rig.assert_refused(&old, 401, "not signed by a key").await;
}

#[tokio::test]
async fn unknown_keys_cause_one_fetch_in_five_seconds_at_most() {
    let rig = Rig::start("").await;
    let mut tokens = Vec::new();
    for kid in 0..30 {
        let header = with(header(), json!({ "kid": kid.to_string() }));
        tokens.push(rig.provider.sign(header, rig.claims(json!({})), "first").await);
    }
    let began = seconds();
    assert_eq!(join_all(tokens.iter().map(|token| rig.status(token))).await, [401; 30]);
    assert!(rig.provider.get("keyRequests").await.as_i64().unwrap() <= 1 + (seconds() - began) / 5);
    rig.assert_reads(&rig.token_by("first").await).await;
}

#[tokio::test]
async fn a_withdrawn_key_stops_a_token_that_was_taken() {
    let rig = Rig::start("keys_life = '1s'\njwks = 'PROVIDER/jwks'").await;
    let token = rig.token_by("first").await;
    rig.assert_reads(&token).await;
    rig.provider.set(json!({ "keys": ["second"] })).await;
    eventually("the key lapses", async || rig.status(&token).await != 200).await;
    rig.assert_refused(&token, 401, "not signed by a key").await;
    rig.assert_reads(&rig.token_by("second").await).await;
}

#[tokio::test]
async fn p2_an_outage_is_503_and_stops_neither_start_up_nor_task_tokens() {
    let mut rig = Rig::start("keys_life = '1s'").await;
    let token = rig.token_by("first").await;
    rig.assert_reads(&token).await;
    rig.provider.set(json!({ "isDown": true })).await;
    eventually("the keys lapse", async || rig.status(&token).await != 200).await;
    rig.assert_refused(&token, 503, "keys cannot be fetched").await;

    rig.server = Server::start(&rig.site).await;
    rig.assert_refused(&token, 503, "keys cannot be fetched").await;
    rig.assert_reads(&rig.server.agent().await.token).await;
    rig.provider.set(json!({ "isDown": false })).await;
    eventually("the provider is asked again", async || rig.status(&token).await != 503).await;
    rig.assert_reads(&token).await;
}

#[tokio::test]
async fn keys_in_hand_outlast_a_short_outage() {
    let rig = Rig::start("").await;
    rig.assert_reads(&rig.token_by("first").await).await;
    rig.provider.set(json!({ "isDown": true })).await;
    rig.assert_refused(&rig.token_by("second").await, 503, "keys cannot be fetched").await;
    rig.assert_reads(&rig.token(json!({ "jti": "another" })).await).await;
}
