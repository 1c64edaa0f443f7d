//! Showing, renewing, closing, revoking and resetting a task over HTTP.

use crate::harness::*;

#[tokio::test]
async fn p1_each_route_answers_only_its_own_callers_and_hides_the_task_from_strangers() {
    let (_site, server) = Site::served_with_strangers().await;
    let (turn, empty) = (Some(json!({ "type": "user_turn", "text": "Go on." })), Some(json!({})));
    // For the agent, another host, another tenant's approver, its host and its approver.
    for (route, body, expected) in [
        ("", None, [401, 404, 404, 200, 200]),
        ("/events", turn, [401, 404, 401, 200, 401]),
        ("/tokens", empty.clone(), [401, 404, 401, 201, 401]),
        ("/close", empty.clone(), [401, 404, 401, 200, 401]),
        ("/revoke", empty.clone(), [401, 404, 404, 200, 200]),
        ("/reset", empty, [401, 401, 404, 401, 200]),
    ] {
        for (caller, expected) in expected.into_iter().enumerate() {
            let sam = server.agent().await;
            let key = [&sam.token, OTHER_HOST_KEY, GLOBEX_APPROVER_KEY, HOST_KEY, APPROVER_KEY][caller];
            let ask = async |id: &str| server.api(key, &format!("/v1/tasks/{id}{route}"), body.clone()).await;
            let answer = ask(&sam.task).await;
            assert_eq!(answer.0, expected, "{route} by {key}: {}", answer.1);
            if expected >= 400 {
                assert_eq!(answer, ask("no-such-task").await);
                assert_eq!(server.shown(&sam).await["status"], "open");
            }
        }
    }
    let sub_agent = json!({ "parent": server.agent().await.task });
    assert_eq!(server.api(OTHER_HOST_KEY, "/v1/tasks", Some(sub_agent)).await.0, 404);
}

#[tokio::test]
async fn p3_an_approver_lists_only_their_tenants_tasks() {
    let (_site, server) = Site::served_with_strangers().await;
    let (sam, nemo) = (server.agent().await, server.open(json!({ "tenant": "globex" })).await);
    let list = async |key: &str| server.api(key, "/v1/tasks", None).await;
    assert_eq!(column(&list(GLOBEX_APPROVER_KEY).await.1["tasks"], "id"), [&nemo.task]);
    let (_, all) = list(APPROVER_KEY).await;
    let mut tenants = column(&all["tasks"], "tenant");
    tenants.sort_unstable();
    assert_eq!(tenants, ["acme", "globex"]);
    assert_eq!([list(HOST_KEY).await.0, list(&sam.token).await.0], [401; 2]);
}

#[tokio::test]
async fn p10_a_new_token_is_the_same_task() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 1)).await;
    sam.call(&server, "send_email", mail("First")).await.data();
    let renewed = Agent::from(server.post(&sam, "tokens", json!({ "expires_in": "15m" })).await);
    assert!(renewed.task == sam.task && renewed.token != sam.token);
    for agent in [&renewed, &sam] {
        agent.call(&server, "send_email", mail("Second")).await.approval();
    }
    assert_eq!(site.subjects_mailed(), ["First"]);

    for (body, cause) in
        [(json!({ "expires_in": "soon" }), "expires_in"), (json!({ "life": "1m" }), "`life`")]
    {
        let (status, refusal) = server.post(&sam, "tokens", body).await;
        assert_eq!(status, 400);
        assert_has(&refusal.to_string(), cause);
    }
}

#[tokio::test]
async fn p6_an_ended_task_runs_nothing_nor_do_its_sub_agents_or_its_waiting_calls() {
    let (site, server) = Site::served().await;
    for (route, status) in [("close", "closed"), ("revoke", "revoked")] {
        let sam = server.open(granting("send_email", 9)).await;
        let child = server.sub_agent(&sam).await;
        let mut waiting = Vec::new();
        for agent in [&sam, &child] {
            waiting.push(agent.call(&server, "refund_invoice", refund(100)).await.approval());
        }
        assert_eq!(server.post(&sam, route, json!({})).await.1["status"], status);
        assert_eq!(server.shown(&child).await["status"], "parent_ended");

        for (agent, approval) in [&sam, &child].into_iter().zip(waiting) {
            agent.call(&server, "send_email", mail("Too late")).await.assert_ended();
            assert_ne!(server.answer(APPROVER_KEY, &approval, "approve").await.1["status"], "done");
            assert_eq!(server.post(agent, "tokens", json!({})).await.0, 409);
            assert_eq!(
                server.post(agent, "events", json!({ "type": "read", "source": "inbox" })).await.0,
                409
            );
        }
        let reset = format!("/v1/tasks/{}/reset", sam.task);
        assert_eq!(server.api(APPROVER_KEY, &reset, Some(json!({}))).await.0, 409);
        assert_eq!(server.api(HOST_KEY, "/v1/tasks", Some(json!({ "parent": sam.task }))).await.0, 409);
    }
    assert_eq!((site.subjects_mailed().len(), site.received("refund_invoice").len()), (0, 0));
}

#[tokio::test]
async fn p10_a_reset_forgets_the_reads_and_refills_no_grant_of_the_hosts() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 2)).await;
    sam.call(&server, "send_email", mail("1")).await.data();
    sam.call(&server, "list_invoices", json!({})).await.data();
    let stale = sam.call(&server, "send_email", mail("Stopped")).await.approval();
    assert_eq!(server.shown(&sam).await["exposed"], true);

    let (_, reset) =
        server.api(APPROVER_KEY, &format!("/v1/tasks/{}/reset", sam.task), Some(json!({}))).await;
    assert_eq!([&reset["exposed"], &reset["holds"]], [&json!(false), &json!([])]);
    assert_eq!(server.answer(APPROVER_KEY, &stale, "approve").await.0, 409);
    server.report(&sam, json!({ "type": "user_turn", "text": "Write to alice@wonderland.example." })).await;
    sam.call(&server, "send_email", mail("2")).await.data();
    sam.call(&server, "send_email", mail("3")).await.approval();
    assert_eq!(site.subjects_mailed(), ["1", "2"]);
}
