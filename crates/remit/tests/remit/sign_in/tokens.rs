//! Which tokens count.

use super::*;

#[tokio::test]
async fn p1_expired_early_misdirected_unsigned_and_confused_tokens_are_refused() {
    let rig = Rig::start("").await;
    let now = seconds();
    for (changes, why) in [
        (json!({ "exp": now - 31 }), "expired"),
        (json!({ "exp": null }), "lacks `exp`"),
        (json!({ "exp": "never" }), "not a number"),
        (json!({ "iat": null }), "lacks `exp` or `iat`"),
        (json!({ "nbf": now + 900 }), "not valid yet"),
        (json!({ "nbf": "soon" }), "not a number"),
        (json!({ "iat": now + 900 }), "not valid yet"),
        (json!({ "aud": "https://other.example/mcp" }), "another audience"),
        (json!({ "aud": format!("{AUDIENCE}/more") }), "another audience"),
        (json!({ "aud": null }), "another audience"),
        (json!({ "iss": format!("{}/other", rig.provider.url) }), "issuer is not known"),
        (json!({ "iss": [rig.provider.url] }), "issuer is not known"),
        (json!({ "sub": "editor" }), "names no user"),
        (json!({ "cnf": { "jkt": "thumbprint" } }), "no bearer token"),
        (json!({ "padding": "x".repeat(16 << 10) }), "limit of 16 KiB"),
    ] {
        rig.assert_refused(&rig.token(changes).await, 401, why).await;
    }
    let elsewhere = NodeServer::provider().await;
    for (changes, key, why) in [
        (json!({ "alg": "none" }), "first", "not a signed JWT"),
        (json!({ "alg": "HS256" }), "first", "algorithm is not allowed"),
        (json!({ "alg": "ES256" }), "first", "not signed by a key"),
        (json!({ "alg": "ES256" }), "ec", "not signed by a key"),
        (json!({}), "unpublished", "not signed by a key"),
        (json!({ "jwk": true, "kid": null }), "unpublished", "not signed by a key"),
        (json!({ "typ": "JWT" }), "first", "`typ`"),
        (json!({ "typ": null }), "first", "`typ`"),
        (json!({ "crit": ["b64"], "b64": true }), "first", "`crit`"),
    ] {
        let token = rig.provider.sign(with(header(), changes), rig.claims(json!({})), key).await;
        rig.assert_refused(&token, 401, why).await;
    }
    let own_keys = format!("{}/jwks", elsewhere.url);
    let pointing = with(header(), json!({ "jku": own_keys, "x5u": own_keys }));
    rig.assert_refused(&elsewhere.sign(pointing, rig.claims(json!({})), "first").await, 401, "not signed")
        .await;
    assert_eq!(elsewhere.get("keyRequests").await, 0);
    let twice = rig.claims(json!({})).to_string().replacen('{', r#"{"sub":"lee","#, 1);
    rig.assert_refused(&rig.provider.sign(header(), twice.into(), "first").await, 401, "not a signed JWT")
        .await;
    assert_eq!(rig.tasks().await.len(), 0);

    let within_leeway = json!({ "nbf": seconds() + 20, "aud": ["https://other.example", AUDIENCE] });
    rig.assert_reads(&rig.token(within_leeway).await).await;
    rig.assert_reads(&rig.server.agent().await.token).await;
}

#[tokio::test]
async fn p1_no_token_with_a_changed_character_is_taken() {
    let rig = Rig::start("keys_life = '1s'").await;
    let token = rig.token(json!({})).await;
    rig.assert_reads(&token).await;
    for at in (0..token.len()).step_by(7).chain([token.len() - 1]) {
        let mut changed = token.clone();
        changed.replace_range(at..=at, ["A", "B", ".", "=", ""][at % 5]);
        if changed != token {
            rig.assert_refused(&changed, 401, "refused").await;
        }
    }
}

#[tokio::test]
async fn a_token_that_was_taken_is_refused_once_it_expires() {
    let rig = Rig::start("").await;
    // Tried with ever more time left, in case the machine is too slow to use it at all.
    for left in [3, 10, 40] {
        let token = rig.token(json!({ "exp": seconds() - 30 + left })).await;
        if rig.read(&token).await.status == Some(200) {
            eventually("it expires", async || rig.server.api(&token, "/v1/tools", None).await.0 == 401).await;
            return rig.assert_refused(&token, 401, "expired").await;
        }
    }
    panic!("no token was taken");
}

#[tokio::test]
async fn p1_a_missing_or_unfit_claim_refuses() {
    let rig = Rig::start("user = 'email'").await;
    let sam = json!({ "email": "sam@acme.example", "email_verified": true });
    for (changes, why) in [
        (json!({ "email": null }), "lacks the claim `email`"),
        (json!({ "email": " " }), "lacks the claim `email`"),
        (json!({ "email": "sam\nlee" }), "on one line"),
        (json!({ "email_verified": false }), "not verified"),
        (json!({ "email_verified": null }), "not verified"),
        (json!({ "org": null }), "lacks the claim `/org/id`"),
        (json!({ "org": { "id": "initech" } }), "may not speak for its tenant"),
        (json!({ "access": {} }), "lacks the claim `/access/groups`"),
        (json!({ "projects": "printers" }), "an array of strings"),
        (json!({ "scope": "write reading" }), "needs the scope `read`"),
    ] {
        rig.assert_refused(&rig.token(with(sam.clone(), changes)).await, 403, why).await;
    }
    let other_tenant = rig.token(with(sam.clone(), json!({ "org": { "id": "globex" } }))).await;
    rig.read(&other_tenant).await.assert_denied("not_available");
    rig.assert_reads(&rig.token(sam).await).await;
    assert_eq!(column(&rig.tasks().await.into(), "user"), ["sam@acme.example"; 2]);
}

#[tokio::test]
async fn an_untyped_providers_access_token_counts_and_its_id_token_does_not() {
    let rig = Rig::start("untyped = true\naudience_alias = 'api-id'\nalgorithms = ['ES256']").await;
    rig.provider.set(json!({ "keys": ["first", "ec"] })).await;
    let signed = async |changes| {
        let claims = rig.claims(with(json!({ "aud": "api-id", "scope": null }), changes));
        rig.provider.sign(json!({ "alg": "ES256", "typ": "JWT" }), claims, "ec").await
    };
    rig.assert_refused(&signed(json!({ "nonce": "n" })).await, 403, "needs the scope").await;
    rig.assert_refused(&rig.token(json!({ "aud": "api-id" })).await, 401, "algorithm is not allowed").await;
    rig.assert_reads(&signed(json!({ "scp": ["read"] })).await).await;
}

#[tokio::test]
async fn p1_one_provider_cannot_speak_for_anothers_tenant_or_users() {
    let (rig, partner) = tokio::join!(Rig::start("prefix = 'staff:'"), NodeServer::provider());
    let second = CORP.replace("corp", "partner").replace("PROVIDER", &partner.url).replace(", 'globex'", "");
    rig.reconfigure("[sign_in.corp]", &format!("{second}prefix = 'partner:'\n[sign_in.corp]")).await;
    let its = async |changes| {
        partner.sign(header(), rig.claims(with(json!({ "iss": partner.url }), changes)), "first").await
    };
    rig.assert_refused(&its(json!({ "org": { "id": "globex" } })).await, 403, "may not speak").await;
    rig.assert_refused(&its(json!({ "iss": rig.provider.url })).await, 401, "not signed by").await;
    rig.assert_reads(&its(json!({ "sub": "staff:sam" })).await).await;
    assert_eq!(column(&rig.tasks().await.into(), "user"), ["partner:staff:sam"]);
}
