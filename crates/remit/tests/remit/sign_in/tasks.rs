//! The task of a signed-in user.

use super::*;

#[tokio::test]
async fn p10_no_new_token_client_replica_or_restart_sheds_a_users_task() {
    let mut rig = Rig::start("").await;
    let approval =
        rig.agent(json!({})).await.call(&rig.server, "refund_invoice", refund(100)).await.approval();
    rig.assert_reads(&rig.token(json!({})).await).await;
    let shown = async |rig: &Rig| {
        let tasks = rig.tasks().await;
        assert_eq!(tasks.len(), 1);
        let path = format!("/v1/tasks/{}", tasks[0]["id"].as_str().unwrap());
        (rig.server.api(APPROVER_KEY, &path, None).await.1, path)
    };
    let (before, path) = shown(&rig).await;
    assert_eq!((&before["view"], &before["exposed"]), (&json!("partial"), &json!(true)));

    let replica = Server::start(&rig.site).await;
    let anew = rig.agent(json!({ "client_id": "just-registered", "sid": "another", "iat": seconds() })).await;
    assert_eq!(anew.call(&replica, "refund_invoice", refund(100)).await.approval(), approval);
    rig.site.edit("remit.toml", "[sign_in.corp]", "[sign_in.renamed]");
    rig.server = Server::start(&rig.site).await;
    assert_eq!(anew.call(&rig.server, "refund_invoice", refund(100)).await.approval(), approval);
    assert_eq!(shown(&rig).await.0["holds"], before["holds"]);

    assert_eq!(replica.api(APPROVER_KEY, &format!("{path}/reset"), Some(json!({}))).await.0, 200);
    assert_ne!(shown(&rig).await.0["holds"], before["holds"]);
}

#[tokio::test]
async fn each_listed_client_and_project_has_a_task_and_no_other_client_gets_in() {
    let rig = Rig::start("clients = ['editor', 'chat']\nproject = 'workspace'").await;
    for (client, project) in [("editor", "a"), ("chat", "a"), ("chat", "b"), ("chat", "b")] {
        rig.assert_reads(&rig.token(json!({ "client_id": client, "workspace": project })).await).await;
    }
    let unlisted = rig.token(json!({ "client_id": "just-registered", "workspace": "a" })).await;
    rig.assert_refused(&unlisted, 403, "client is not listed").await;
    rig.assert_refused(&rig.token(json!({})).await, 403, "lacks the claim `workspace`").await;
    assert_eq!(rig.tasks().await.len(), 3);
}

#[tokio::test]
async fn p1_each_call_is_decided_on_its_own_tokens_claims() {
    let rig = Rig::start("").await;
    let (member, moved) = (rig.token(json!({})).await, rig.token(json!({ "projects": ["scanners"] })).await);
    for _ in 0..2 {
        rig.assert_reads(&member).await;
        rig.read(&moved).await.assert_denied("not_available");
    }
    let call = json!({ "tool": "get_ticket", "arguments": ticket("A1") });
    assert_eq!(rig.server.described(&member, "/v1/calls", Some(call.clone())).await["outcome"], "done");
    assert_eq!(rig.server.described(&moved, "/v1/calls", Some(call)).await["outcome"], "denied");
    assert_eq!(rig.server.api(&member, "/v1/tasks", Some(task(json!({})))).await.0, 401);
}

#[tokio::test]
async fn p6_an_approved_call_is_decided_on_the_newest_claims_that_any_replica_saw() {
    let rig = Rig::start("").await;
    let (replica, now) = (Server::start(&rig.site).await, seconds());
    for (round, (access, refunds)) in
        (0..).zip([(json!({ "groups": [] }), 0), (json!({}), 0), (json!({ "groups": ["support"] }), 1)])
    {
        let at = now - 90 + 10 * round;
        let sam = rig.agent(json!({ "iat": at })).await;
        let approval = sam.call(&rig.server, "refund_invoice", refund(100)).await.approval();
        replica.api(&rig.token(json!({ "iat": at + 5, "access": access })).await, "/v1/tools", None).await;
        // An older token that comes later brings nothing back.
        assert_eq!(replica.api(&sam.token, "/v1/tools", None).await.0, 200);
        assert_eq!(rig.server.answer(APPROVER_KEY, &approval, "approve").await.0, 200);
        assert_eq!(rig.refunds(), refunds);
    }
}

#[tokio::test]
async fn p6_an_approved_call_does_not_run_once_its_provider_is_gone() {
    let rig = Rig::start("").await;
    let sam = rig.agent(json!({})).await;
    let approval = sam.call(&rig.server, "refund_invoice", refund(100)).await.approval();
    rig.reconfigure("tenants = ['acme', 'globex']", "tenants = ['globex']").await;
    rig.server.answer(APPROVER_KEY, &approval, "approve").await;
    assert_eq!(rig.refunds(), 0);
    rig.assert_refused(&sam.token, 403, "may not speak").await;
}

#[tokio::test]
async fn a_revoked_user_or_task_stops_and_can_go_on_afterwards() {
    let rig = Rig::start("").await;
    let (sam, lee) = (rig.token(json!({})).await, rig.token(json!({ "sub": "lee" })).await);
    rig.assert_reads(&sam).await;
    let path = format!("/v1/tasks/{}", rig.tasks().await[0]["id"].as_str().unwrap());
    let user = json!({ "type": "user", "name": "sam", "tenant": "acme" });
    rig.rule("", user.clone()).await;
    for token in [&sam, &rig.token(json!({ "iat": seconds() })).await] {
        rig.assert_refused(token, 403, "revoked").await;
    }
    rig.assert_reads(&lee).await;
    rig.rule("/lift", user).await;
    rig.assert_reads(&sam).await;

    let replica = Server::start(&rig.site).await;
    replica.api(APPROVER_KEY, &format!("{path}/revoke"), Some(json!({}))).await;
    rig.read(&sam).await.assert_ended();
    rig.assert_refused(&sam, 403, "an approver can reset it").await;
    replica.api(APPROVER_KEY, &format!("{path}/reset"), Some(json!({}))).await;
    rig.assert_reads(&sam).await;
}

#[tokio::test]
async fn p1_the_clients_own_prompt_approves_only_with_person() {
    let rig = Rig::start("person = false").await;
    let sam = rig.agent(json!({})).await;
    let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    let call = json!({ "name": "refund_invoice", "arguments": refund(100), "_meta": meta });
    sam.request(&rig.server, "tools/call", call.clone()).await.approval();

    rig.reconfigure("person = false", "person = true").await;
    let asked = sam.request(&rig.server, "tools/call", call.clone()).await;
    assert_eq!(rig.refunds(), 0);
    let yes = json!({ "dev.remit/form": { "action": "accept", "content": { "allow": "once" } } });
    let answer = json!({ "requestState": asked.result()["requestState"], "inputResponses": yes });
    sam.request(&rig.server, "tools/call", with(call, answer)).await;
    assert_eq!(rig.refunds(), 1);
}

#[tokio::test]
async fn a_call_is_decided_again_with_the_attributes_of_its_own_token() {
    let Rig { site, server, .. } = {
        let rig = Rig::start("").await;
        rig.assert_reads(&rig.token(json!({})).await).await;
        rig.assert_reads(&rig.token(json!({ "access": { "groups": ["interns"] } })).await).await;
        rig
    };
    server.stop().await;
    site.append(
        "policy.cedar",
        "forbid (principal, action, resource) when { principal.groups.contains(\"interns\") };",
    );
    let said = site.remit("test --recorded").await.stdout;
    assert_has(&said, "FAIL  get_ticket: 1 call decided otherwise");
    assert_has(&said, "ok    get_ticket: 1 call decided as before");
}
