//! Other sites, other ports, and the headers that keep a browser strict.

use super::*;

#[tokio::test]
async fn p1_a_form_counts_only_from_the_consoles_own_origin_with_its_sessions_token() {
    let (site, server) = Site::served().await;
    let id = held_mail(&server, &server.agent().await, "hello").await;
    let (lead, other) =
        tokio::join!(Person::with_key(&server, APPROVER_KEY), Person::with_key(&server, APPROVER_KEY));
    let (call, own, others) =
        (lead.quotes(&id).await.remove(0), lead.form_token().await, other.form_token().await);
    let send = async |headers: &[(&str, &str)], token: &str| {
        let form = [("verdict", "approve"), ("call", &call), ("form_token", token)];
        fetch(&lead.url("answer"), &[headers, &[("cookie", &lead.cookie)]].concat(), Some(&form)).await.status
    };
    let origin = ("origin", server.url.as_str());

    for elsewhere in ["http://127.0.0.1:1", "http://127.0.0.1", "null", "https://b.example"] {
        assert_eq!(send(&[("origin", elsewhere)], &own).await, 403, "{elsewhere}");
    }
    assert_eq!(send(&[], &own).await, 403);
    assert_eq!(send(&[origin, ("sec-fetch-site", "same-site")], &own).await, 403);
    assert_eq!([send(&[origin], "").await, send(&[origin], &others).await], [403, 403]);
    assert_eq!(lead.get(&format!("answer?verdict=approve&call={call}&form_token={own}")).await.status, 404);
    assert!(site.subjects_mailed().is_empty());

    assert_eq!(send(&[origin], &own).await, 303);
    assert_eq!(site.subjects_mailed(), ["hello"]);
}

#[tokio::test]
async fn every_response_forbids_inline_script_framing_and_caching() {
    let (_site, server) = Site::served().await;
    let lead = Person::with_key(&server, APPROVER_KEY).await;
    let mut responses = vec![offer_code(&server, "wrong").await];
    for page in ["", "pulse", "nowhere", "records?since=soon", "export?format=csv"] {
        responses.push(lead.get(page).await);
    }
    for path in ["", "/", "/sign-in", "/console.js", "/console.css", "/callback"] {
        responses.push(fetch(&format!("{}/console{path}", server.url), &[], None).await);
    }
    for response in responses {
        let policy = response.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert_has(policy, "frame-ancestors 'none'");
        assert_eq!(response.header("cache-control"), "no-store");
    }
}

#[tokio::test]
async fn p1_a_rebound_name_reaches_no_page() {
    let (_site, server) = Site::served().await;
    let url = format!("{}/console/sign-in", server.url);
    assert_eq!(fetch(&url, &[("host", "rebound.example")], None).await.status, 403);
    assert_eq!(fetch(&url, &[], None).await.status, 200);
}

#[tokio::test]
async fn behind_a_proxy_the_cookie_is_bound_to_the_configured_origin() {
    let (_site, server) = Site::served_with("[console]\nurl = 'https://remit.example'").await;
    assert_eq!(offer_code(&server, APPROVER_KEY).await.status, 403);
    let headers = [("host", "remit.example"), ("origin", "https://remit.example")];
    let entered =
        fetch(&format!("{}/console/sign-in", server.url), &headers, Some(&[("code", APPROVER_KEY)])).await;
    for part in ["__Host-remit=", "HttpOnly", "SameSite=Lax", "Secure", "Path=/;"] {
        assert_has(entered.header("set-cookie"), part);
    }
    assert_eq!(entered.header("location"), "/console/");
    assert!(Person::from(&server, &entered).is_signed_in().await);
}

#[tokio::test]
async fn it_can_be_switched_off() {
    let (_site, server) = Site::served_with("[console]\nenabled = false").await;
    assert_eq!(offer_code(&server, APPROVER_KEY).await.status, 404);
}
