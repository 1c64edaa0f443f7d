//! Signing in at a real OIDC provider.

use super::*;
use crate::harness::oauth::NodeServer;

const CORP: &str = "
[sign_in.corp]
issuer = 'PROVIDER'
audience = 'https://remit.example/mcp'
tenants = ['acme']
attributes = { projects = 'projects', groups = 'groups' }
approvers = { clients = ['CLIENT'], audience = 'https://remit.example/approvals', scope = 'write', roles = 'roles', role = 'approver' }
[console]
url = 'ORIGIN'
sign_in.corp.client_id = 'CLIENT'
";

async fn served() -> (Site, Server, NodeServer) {
    let ((site, server), provider) = tokio::join!(Site::served(), NodeServer::provider());
    let wish = json!({ "redirect_uris": [format!("{}/console/callback", server.url)], "token_endpoint_auth_method": "none" });
    let request = Request::post(format!("{}/reg", provider.url)).header("content-type", "application/json");
    let (_, registered) = oauth::exchange(request.body(wish.to_string().into()).unwrap()).await;
    let registered: Value = serde_json::from_str(&registered).unwrap();
    let config = CORP.replace("PROVIDER", &provider.url).replace("ORIGIN", &server.url);
    site.append("remit.toml", &config.replace("CLIENT", registered["client_id"].as_str().unwrap()));
    assert!(!server.reload().await.contains("not reloaded"), "{}", server.log());
    provider.set(json!({ "claims": { "roles": ["approver"] } })).await;
    (site, server, provider)
}

async fn leave(server: &Server) -> Page {
    fetch(&format!("{}/console/authorize?provider=corp", server.url), &[], None).await
}

async fn sign_in(server: &Server, provider: &NodeServer) -> Page {
    let left = leave(server).await;
    fetch(&provider.browse(left.header("location")).await, &[("cookie", left.cookie())], None).await
}

#[tokio::test]
async fn p1_a_code_counts_only_in_the_attempt_that_asked_for_it() {
    let (_site, server, provider) = served().await;
    let (own, other) = (leave(&server).await, leave(&server).await);
    let parameter = |page: &Page, name: &str| {
        let url = url::Url::parse(page.header("location")).unwrap();
        url.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned()
    };
    let come_back = async |url: &str| fetch(url, &[("cookie", own.cookie())], None).await;

    for (name, why) in
        [("state", "did not start"), ("code_challenge", "invalid_grant"), ("nonce", "not made for this")]
    {
        let swapped = own.header("location").replace(&parameter(&own, name), &parameter(&other, name));
        let refused = come_back(&provider.browse(&swapped).await).await;
        assert_eq!(refused.status, 403, "{name}");
        assert_has(&refused.text, why);
    }
    let callback = provider.browse(own.header("location")).await;
    assert_eq!(fetch(&callback, &[], None).await.status, 403);
    assert_has(&come_back(&callback.replace("iss=http", "iss=https")).await.text, "provider that was asked");
    assert!(Person::from(&server, &come_back(&callback).await).is_signed_in().await);
    assert_eq!(come_back(&callback).await.status, 403);
}

#[tokio::test]
async fn p1_losing_the_role_or_being_revoked_ends_the_session() {
    let (_site, server, provider) = served().await;
    let ana = Person::from(&server, &sign_in(&server, &provider).await);
    provider.set(json!({ "user": "bo" })).await;
    let bo = Person::from(&server, &sign_in(&server, &provider).await);

    provider.set(json!({ "claims": { "roles": [] } })).await;
    assert_eq!(sign_in(&server, &provider).await.status, 403);
    assert_eq!([ana.is_signed_in().await, bo.is_signed_in().await], [true, false]);

    let who = json!({ "type": "user", "name": "ana", "tenant": "acme" });
    assert_eq!(server.api(APPROVER_KEY, "/v1/revocations", Some(who)).await.0, 200);
    assert!(!ana.is_signed_in().await);
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_a_load_error_with_its_fix() {
    let site = Site::new().await;
    let sound = CORP.replace("PROVIDER", "https://login.example").replace("ORIGIN", "https://remit.example");
    for (from, to, message) in [
        ("url = 'https://remit.example'", "", "set `url` under `[console]`"),
        ("url = 'https://remit.example'", "url = 'https://remit.example/console'", "with no path"),
        ("client_id = 'CLIENT'", "client_id = 'agent'", "not a client of approvers"),
        ("sign_in.corp.client_id", "sign_in.crop.client_id", "no provider named `crop`"),
        ("[console]", "[console]\nsign_in.corp.parameters.nonce = '1'", "Remit sets `nonce` itself"),
    ] {
        site.restore();
        site.append("remit.toml", &sound.replace(from, to));
        site.remit("serve --listen 127.0.0.1:0").await.fails_with(message);
    }
}
