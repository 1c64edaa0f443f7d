//! An approver's routes: following, batches, unknown outcomes, revocations and rules.

use remit_store::{Change, Operation, OperationState, Store};

use super::hosting::{check, with_unknown_operation};
use crate::harness::*;

async fn get(server: &Server, path: &str) -> Value {
    server.described(APPROVER_KEY, path, None).await
}

async fn post(server: &Server, path: &str, body: Value) -> Value {
    server.described(APPROVER_KEY, path, Some(body)).await
}

#[tokio::test]
async fn a_long_poll_hears_of_another_processs_approval_and_ends_at_shutdown() {
    let (site, first) = Site::served().await;
    let second = Server::start(&site).await;
    let (sam, other) = (first.agent().await, first.agent().await);
    let earlier = sam.call(&first, "refund_invoice", refund(1)).await.approval();
    let page = get(&second, "/v1/approvals?wait=50s").await;
    assert_eq!(column(&page["approvals"], "id"), [&earlier]);

    let after = |page: &Value| format!("/v1/approvals?wait=50s&after={}", page["next"].as_str().unwrap());
    let path = after(&page);
    let (page, later) = tokio::join!(get(&second, &path), other.call(&first, "refund_invoice", refund(2)));
    assert_eq!(column(&page["approvals"], "id"), [later.approval()]);
    let of_sam = get(&second, &format!("/v1/approvals?task={}", sam.task)).await;
    assert_eq!(column(&of_sam["approvals"], "id"), [&earlier]);
    for wrong in ["after=junk", "wait=soon", "tsak=1"] {
        assert_eq!(second.api(APPROVER_KEY, &format!("/v1/approvals?{wrong}"), None).await.0, 400);
    }

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let mut stream = tokio::net::TcpStream::connect(&second.url["http://".len()..]).await.unwrap();
    let head = format!("HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {APPROVER_KEY}\r\n\r\n");
    // Sent together, so once the first is answered the server is known to hold the second.
    stream.write_all(format!("GET /livez {head}GET {} {head}", after(&page)).as_bytes()).await.unwrap();
    stream.read_u8().await.unwrap();
    get(&second, "/v1/approvals?task=none&wait=1s").await;
    second.stop().await;
    let mut answers = String::new();
    stream.read_to_string(&mut answers).await.unwrap();
    assert_has(&answers, r#"{"approvals":[],"next":"#);
}

/// Stores copies of an operation that sort before it, each larger than half of what a list may hold.
async fn store_large_copies(site: &Site, id: &str, state: OperationState) -> [String; 3] {
    let store = Store::open_existing(&site.path("data")).await.unwrap();
    let original = store.operation(id).await.unwrap().unwrap();
    let (ids, call) = (["00a", "00b", "00c"].map(String::from), original.call.clone() + &" ".repeat(9 << 20));
    let copy = |id| Change::InsertOperation(Operation { id, state, call: call.clone(), ..original.clone() });
    store.commit(ids.clone().map(copy).into()).await.unwrap();
    store.close().await.unwrap();
    ids
}

#[tokio::test]
async fn large_calls_hide_no_other_from_the_command_line() {
    let (site, server) = Site::served().await;
    let small = server.agent().await.call(&server, "refund_invoice", refund(1)).await.approval();
    let large = store_large_copies(&site, &small, OperationState::Pending).await;
    assert_eq!(column(&get(&server, "/v1/approvals").await["approvals"], "id"), [&large[0]]);
    let listed = site.remit("approvals").await.success();
    let ids = Vec::from_iter(listed.lines().filter_map(|line| line.split(' ').next()));
    assert_eq!(ids, [&large[0], &large[1], &large[2], &small]);
}

#[tokio::test]
async fn unknown_operations_that_are_too_large_to_list_are_still_counted() {
    let (site, key) = (Site::new().await, "the-scrapers-own-key");
    site.write("metrics.key", key);
    site.append("remit.toml", "[telemetry.metrics]\nkey = { file = 'metrics.key' }");
    let server = Server::start(&site).await;
    let pending = server.agent().await.call(&server, "refund_invoice", refund(1)).await.approval();
    let large = store_large_copies(&site, &pending, OperationState::Unknown).await;
    assert_eq!(column(&get(&server, "/v1/operations").await["operations"], "id"), large[..2]);
    let (_, metrics) =
        server.exchange("/metrics", &[("authorization", &format!("Bearer {key}"))], None).await;
    assert_has(&metrics, "remit_operations_unknown 3\n");
}

#[tokio::test]
async fn p6_a_batch_is_answered_whole_or_not_at_all() {
    let (site, server) = Site::served().await;
    let (sam, mut shown) = (server.agent().await, Vec::new());
    for subject in ["one", "two", "three"] {
        let id = sam.call(&server, "send_email", mail(subject)).await.approval();
        shown.push(
            json!({ "id": id, "digest": get(&server, &format!("/v1/approvals/{id}")).await["digest"] }),
        );
    }
    let batch = |approvals: &[Value]| json!({ "verdict": "approve", "approvals": approvals });
    let swapped = with(shown[1].clone(), json!({ "digest": shown[2]["digest"] }));
    assert_eq!(
        server.api(APPROVER_KEY, "/v1/approvals", Some(batch(&[shown[0].clone(), swapped]))).await.0,
        409
    );
    assert_eq!(server.api(APPROVER_KEY, "/v1/approvals", Some(batch(&[]))).await.0, 400);
    assert_eq!(site.subjects_mailed().len(), 0);
    let answered = post(&server, "/v1/approvals", batch(&shown[..2])).await;
    assert_eq!(column(&answered["approvals"], "status"), ["done", "done"]);
    assert_eq!(site.subjects_mailed(), ["one", "two"]);
}

#[tokio::test]
async fn p6_an_unknown_operation_is_listed_and_runs_again_only_when_a_person_says_so() {
    let (_site, server, sam, id) = with_unknown_operation().await;
    assert_eq!(column(&get(&server, "/v1/operations").await["operations"], "id"), [&id]);
    assert_eq!(check(&server, &sam, "note").await["code"], "outcome_unknown");
    let path = format!("/v1/operations/{id}");
    let retry = |digest: &Value| json!({ "resolution": "retry", "digest": digest });
    assert_eq!(server.api(APPROVER_KEY, &path, Some(retry(&json!("00")))).await.0, 409);
    assert_eq!(post(&server, &path, retry(&get(&server, &path).await["digest"])).await["status"], "approved");
    assert_eq!(get(&server, "/v1/operations").await["operations"], json!([]));
    assert_eq!(check(&server, &sam, "note").await["outcome"], "cleared");
}

#[tokio::test]
async fn p1_a_revoked_key_opens_nothing_on_any_process_until_it_is_restored() {
    let (site, first) = Site::served_with_strangers().await;
    let second = Server::start(&site).await;
    let sam = first.agent().await;
    sam.call(&first, "refund_invoice", refund(1)).await.approval();
    let shown = format!("/v1/tasks/{}", sam.task);
    for (what, key, path, withdrawn) in [
        (json!({ "type": "approver", "name": "globex" }), GLOBEX_APPROVER_KEY, "/v1/approvals", 0),
        (json!({ "type": "host", "name": "app" }), HOST_KEY, &shown, 1),
    ] {
        assert_eq!(second.api(GLOBEX_APPROVER_KEY, "/v1/revocations", Some(what.clone())).await.0, 403);
        assert_eq!(post(&first, "/v1/revocations", what.clone()).await["withdrawn"], withdrawn);
        assert_eq!(second.api(key, path, None).await.0, 401);
        assert_eq!(get(&second, "/v1/revocations").await["revocations"][0]["name"], what["name"]);
        assert_eq!(post(&first, "/v1/revocations/lift", what).await["revocations"], json!([]));
        assert_eq!(second.api(key, path, None).await.0, 200);
    }
    assert_eq!(second.api(&sam.token, "/v1/tools", None).await.0, 401);
}

#[tokio::test]
async fn p6_a_project_rule_is_listed_and_holds_until_it_is_removed() {
    let (site, server) = Site::served().await;
    let send = async |subject| {
        server.open(json!({ "project": "printers" })).await.call(&server, "send_email", mail(subject)).await
    };
    let path = format!("/v1/approvals/{}", send("asked").await.approval());
    let offer = get(&server, &path).await["offers"][1].take();
    post(&server, &path, json!({ "verdict": "approve", "digest": offer["digest"] })).await;
    send("by rule").await;
    let rule = get(&server, "/v1/rules").await["rules"][0].take();
    assert_eq!(rule["rule"], offer["rule"]);
    let left = post(&server, &format!("/v1/rules/{}/remove", rule["id"].as_str().unwrap()), json!({})).await;
    assert_eq!(left["rules"], json!([]));
    send("asked again").await.approval();
    assert_eq!(site.subjects_mailed(), ["asked", "by rule"]);
}
