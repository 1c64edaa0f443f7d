//! Approvers who sign in.

use super::*;

const INBOX: &str = "https://remit.example/approvals";
const APPROVERS: &str = "
[sign_in.corp.approvers]
clients = ['inbox']
roles = 'roles'
role = 'approver'
";

fn lee(changes: Value) -> Value {
    with(json!({ "sub": "lee", "client_id": "inbox", "aud": INBOX, "roles": ["approver", "lead"] }), changes)
}

impl Rig {
    async fn with_approvers(more: &str) -> Self {
        Self::start(&format!("{APPROVERS}audience = '{INBOX}'\n{more}")).await
    }

    async fn pending(&self, cents: u64) -> String {
        self.agent(json!({})).await.call(&self.server, "refund_invoice", refund(cents)).await.approval()
    }

    async fn approve(&self, claims: Value, approval: &str) -> u16 {
        self.server.answer(&self.token(claims).await, approval, "approve").await.0
    }
}

#[tokio::test]
async fn p1_an_agents_token_never_approves_and_an_approvers_never_calls() {
    let by_audience = (format!("audience = '{INBOX}'"), json!({}));
    let by_scope = ("scope = 'approve'".to_owned(), json!({ "aud": AUDIENCE, "scope": "read approve" }));
    for (setting, mark) in [by_audience, by_scope] {
        let rig = Rig::start(&format!("{APPROVERS}{setting}")).await;
        let (approval, proper) = (rig.pending(100).await, lee(mark));
        let agents = lee(json!({ "aud": AUDIENCE, "client_id": "editor" }));
        rig.assert_reads(&rig.token(agents.clone()).await).await;
        assert!(matches!(rig.approve(agents, &approval).await, 401 | 403));
        for changes in [
            json!({ "client_id": "editor" }),
            json!({ "aud": [AUDIENCE, INBOX], "scope": "read" }),
            json!({ "aud": AUDIENCE, "scope": "read" }),
            json!({ "roles": ["lead"] }),
            json!({ "roles": null }),
        ] {
            let claims = with(proper.clone(), changes);
            assert!(matches!(rig.approve(claims.clone(), &approval).await, 401 | 403), "{claims}");
            rig.assert_refused(&rig.token(claims).await, 401, "refused").await;
        }
        assert_eq!(
            rig.approve(with(proper.clone(), json!({ "org": { "id": "globex" } })), &approval).await,
            404
        );
        let token = rig.token(proper.clone()).await;
        rig.assert_refused(&token, 401, "refused").await;
        assert_eq!(rig.server.api(&token, "/v1/tools", None).await.0, 401);
        assert_eq!(rig.refunds(), 0);

        assert_eq!((rig.approve(proper, &approval).await, rig.refunds()), (200, 1));
    }
}

#[tokio::test]
async fn p6_the_approval_policy_sees_the_name_the_roles_and_the_way_in() {
    let rig = Rig::with_approvers("").await;
    let policy = r#"permit (principal, action, resource)
        when { principal.via == "sign_in" && principal.roles.contains("lead") && principal.id != resource.requester };"#;
    rig.site.write("approvers.cedar", policy);
    rig.reconfigure("policy = ", "approval_policy = 'approvers.cedar'\npolicy = ").await;
    let approval = rig.pending(100).await;
    assert_eq!(rig.approve(lee(json!({ "sub": "sam" })), &approval).await, 403);
    assert_eq!(rig.approve(lee(json!({ "sub": "kim", "roles": "approver" })), &approval).await, 403);
    assert_eq!(rig.server.answer(APPROVER_KEY, &approval, "approve").await.0, 403);
    assert_eq!((rig.approve(lee(json!({})), &approval).await, rig.refunds()), (200, 1));
}

#[tokio::test]
async fn p3_an_approver_answers_only_for_tenants_that_both_claim_and_provider_have() {
    let rig = Rig::with_approvers("tenants = 'answers_for'").await;
    let approval = rig.pending(100).await;
    let from_globex = |tenants: Value| lee(json!({ "org": { "id": "globex" }, "answers_for": tenants }));
    assert_eq!(rig.approve(from_globex(json!(["initech"])), &approval).await, 403);
    assert_eq!(rig.approve(from_globex(json!(["globex"])), &approval).await, 404);
    let both = from_globex(json!(["globex", "acme", "initech"]));
    for what in [
        json!({ "type": "user", "name": "sam", "tenant": "initech" }),
        json!({ "type": "host", "name": "app" }),
    ] {
        assert_eq!(
            rig.server.api(&rig.token(both.clone()).await, "/v1/revocations", Some(what)).await.0,
            403
        );
    }
    assert_eq!((rig.approve(both, &approval).await, rig.refunds()), (200, 1));
}

#[tokio::test]
async fn p6_an_approver_who_lost_the_role_or_was_revoked_runs_nothing() {
    let rig = Rig::with_approvers("").await;
    let replica = Server::start(&rig.site).await;
    let demoted = rig.token(lee(json!({ "roles": [], "iat": seconds() - 50 }))).await;
    assert_eq!(rig.approve(lee(json!({})), &rig.pending(100).await).await, 200);
    assert_eq!(replica.api(&demoted, "/v1/approvals", None).await.0, 403);
    rig.approve(lee(json!({ "iat": seconds() - 99, "jti": "older" })), &rig.pending(200).await).await;
    assert_eq!(rig.refunds(), 1);

    let (approval, again) = (rig.pending(300).await, lee(json!({ "iat": seconds() })));
    for what in [
        json!({ "type": "approver", "name": "lee" }),
        json!({ "type": "user", "name": "lee", "tenant": "acme" }),
    ] {
        rig.rule("", what.clone()).await;
        assert!(matches!(rig.approve(again.clone(), &approval).await, 401 | 403));
        rig.rule("/lift", what).await;
    }
    assert_eq!((rig.approve(again, &approval).await, rig.refunds()), (200, 2));
}
