//! The approval round trip, over HTTP and with `remit approvals`.

use futures_util::future::join_all;

use crate::harness::*;

/// A refund of 100 cents that waits for a person.
struct Waiting {
    site: Site,
    server: Server,
    sam: Agent,
    id: String,
}

impl Waiting {
    async fn new() -> Self {
        let (site, server) = Site::served().await;
        let sam = server.agent().await;
        let id = sam.call(&server, "refund_invoice", refund(100)).await.approval();
        Self { site, server, sam, id }
    }

    async fn repeat(&self) -> Reply {
        self.sam.call(&self.server, "refund_invoice", refund(100)).await
    }

    async fn answer(&self, verdict: &str) -> (u16, Value) {
        self.server.answer(APPROVER_KEY, &self.id, verdict).await
    }

    fn refunds(&self) -> usize {
        self.site.received("refund_invoice").len()
    }

    /// `remit approvals`, with the id and URL put in.
    async fn command(&self, line: &str) -> Ran {
        let line = line.replace("ID", &self.id).replace("URL", &self.server.url);
        self.site.remit(&format!("approvals {line}")).await
    }
}

#[tokio::test]
async fn p6_an_approved_call_runs_exactly_once() {
    let it = Waiting::new().await;
    assert_eq!(it.repeat().await.approval(), it.id);
    let shown = it.server.approval(&it.id).await;
    assert_eq!(
        json!(["status", "user", "tenant", "task", "tool", "resources", "arguments"].map(|key| &shown[key])),
        json!(["pending", "sam", "acme", it.sam.task, "refund_invoice", ["invoice:INV-1"], refund(100)])
    );

    let answers = join_all((0..6).map(|_| it.answer("approve"))).await;
    let mut statuses: Vec<_> = answers.iter().map(|(status, _)| *status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
    assert_eq!(it.site.received("refund_invoice"), [refund(100)]);

    assert_eq!(it.repeat().await.data()["refunded_cents"], 100);
    assert_ne!(it.repeat().await.approval(), it.id);
    assert_eq!(it.refunds(), 1);
}

#[tokio::test]
async fn p6_an_approval_covers_no_other_call_or_task() {
    let it = Waiting::new().await;
    let larger = it.sam.call(&it.server, "refund_invoice", refund(101)).await.approval();
    let wrong = json!({ "verdict": "approve", "digest": it.server.approval(&it.id).await["digest"] });
    assert_eq!(it.server.api(APPROVER_KEY, &format!("/v1/approvals/{larger}"), Some(wrong)).await.0, 409);
    assert_eq!(it.refunds(), 0);

    assert_eq!(it.answer("approve").await.1["status"], "done");
    let again = it.sam.call(&it.server, "refund_invoice", refund(101)).await.approval();
    assert!(
        again != larger && again != it.id,
        "the refund changed the invoice, so the person is asked afresh"
    );
    it.server.agent().await.call(&it.server, "refund_invoice", refund(100)).await.approval();
    assert_eq!(it.site.received("refund_invoice"), [refund(100)]);
}

#[tokio::test]
async fn p6_a_denial_is_final() {
    let it = Waiting::new().await;
    assert_eq!(it.answer("deny").await.1["status"], "denied");
    assert_eq!(it.answer("approve").await.0, 409);
    it.repeat().await.assert_denied("declined");
    assert_eq!(it.refunds(), 0);
}

#[tokio::test]
async fn p1_neither_the_agent_nor_the_host_can_approve() {
    let it = Waiting::new().await;
    for key in [&it.sam.token, HOST_KEY, "guess", ""] {
        assert_eq!(it.server.answer(key, &it.id, "approve").await.0, 401);
        assert_eq!(it.server.api(key, &format!("/v1/approvals/{}", it.id), None).await.0, 401);
        assert_eq!(it.server.api(key, "/v1/approvals", None).await.0, 401);
    }
    assert_eq!(it.refunds(), 0);
    assert_eq!((it.answer("approve").await.0, it.refunds()), (200, 1));
}

#[tokio::test]
async fn p3_an_approver_sees_and_answers_only_their_tenants() {
    const KEY: &str = "the-key-of-globex";
    let it = Waiting::new().await;
    it.site.write("globex.key", KEY);
    it.site.append("remit.toml", "[approvers.globex]\nkey.file = 'globex.key'\ntenants = ['globex']");
    it.server.reload().await;
    let theirs = it.server.open(json!({ "tenant": "globex" })).await;
    let their_refund = json!({ "invoice_id": "INV-4", "cents": 5 });
    let their_id = theirs.call(&it.server, "refund_invoice", their_refund.clone()).await.approval();

    assert_eq!(column(&it.server.api(KEY, "/v1/approvals", None).await.1["approvals"], "id"), [&their_id]);
    let missing = it.server.api(KEY, "/v1/approvals/0", None).await;
    assert_eq!(missing.0, 404);
    assert_eq!(it.server.api(KEY, &format!("/v1/approvals/{}", it.id), None).await, missing);
    assert_eq!(it.server.answer(KEY, &it.id, "approve").await, missing);
    assert_eq!(it.server.answer(KEY, &their_id, "approve").await.0, 200);
    assert_eq!(it.site.received("refund_invoice"), [their_refund]);
}

#[tokio::test]
async fn p6_policy_is_checked_again_on_approval() {
    let it = Waiting::new().await;
    it.site.edit("policy.cedar", "<= 50000", "<= 50");
    it.server.reload().await;
    assert_eq!(it.answer("approve").await.1["status"], "refused");
    it.site.restore();
    it.server.reload().await;
    assert_ne!(it.repeat().await.approval(), it.id);
    assert_eq!(it.refunds(), 0);
}

#[tokio::test]
async fn p6_an_approval_expires() {
    let (site, server) = Site::served_with("[limits]\napproval_life = '1s'").await;
    let id = server.agent().await.call(&server, "refund_invoice", refund(100)).await.approval();
    eventually("it expires", async || server.approval(&id).await["status"] == "expired").await;
    assert_eq!(server.answer(APPROVER_KEY, &id, "approve").await.0, 409);
    assert_eq!(site.received("refund_invoice").len(), 0);
}

#[tokio::test]
async fn p10_an_approval_and_its_result_outlive_crashes() {
    let mut it = Waiting::new().await;
    it.server.crash().await;
    it.server = Server::start(&it.site).await;
    assert_eq!(it.answer("approve").await.1["status"], "done");
    it.server.crash().await;
    it.server = Server::start(&it.site).await;
    assert_eq!(it.repeat().await.data()["refunded_cents"], 100);
    assert_eq!(it.refunds(), 1);
}

#[tokio::test]
async fn p6_the_command_approves_only_with_the_digest_that_it_showed() {
    let it = Waiting::new().await;
    let listed = it.command("--url URL").await.success();
    assert_has(&listed, &format!("{}  refund_invoice for sam of acme", it.id));
    let shown = it.command("show ID --url URL").await.success();
    assert_has(&shown, r#""cents": 100"#);
    let digest = shown.lines().find_map(|line| line.strip_prefix("digest")).unwrap().trim();

    it.command("approve ID --url URL --digest 00").await.fails_with("the digest is not that of this call");
    it.command("approve ID --url URL").await.fails_with("needs a person at a terminal");
    it.command("approve ID").await.fails_with("needs a person at a terminal");
    it.command(&format!("approve ID --digest {digest}")).await.fails_with("--digest needs --url");
    assert_eq!(it.refunds(), 0);

    let approve = format!("approve ID --url URL --digest {digest}");
    assert_has(&it.command(&approve).await.success(), "The call has run");
    it.command(&approve).await.fails_with("no longer pending: it is done");
    it.command("approve ID").await.fails_with("no longer pending: it is done");
    assert_eq!(it.command("list").await.success(), "Nothing is waiting.\n");
    assert_eq!(it.refunds(), 1);
}

#[tokio::test]
async fn the_command_denies_through_the_data_folder_whatever_remit_url_says() {
    let it = Waiting::new().await;
    let with_a_wrong_key = async |line: &str| {
        let environment = [("REMIT_URL", it.server.url.as_str()), ("REMIT_APPROVER_KEY", HOST_KEY)];
        Ran::to_end(it.site.command(&format!("approvals deny {}{line}", it.id)).envs(environment)).await
    };
    with_a_wrong_key("").await.fails_with("this needs an approver key");
    assert_eq!(with_a_wrong_key(" --data-dir data").await.success(), "Denied.\n");
    it.repeat().await.assert_denied("declined");
}

#[tokio::test]
async fn a_calls_text_cannot_drive_the_approvers_terminal() {
    let (site, server) = Site::served().await;
    let subject = "a\x1b[2J\u{9b}\u{202e}\ndigest       forged";
    let id = server.agent().await.call(&server, "send_email", mail(subject)).await.approval();
    let shown = site.remit(&format!("approvals show {id}")).await.success();
    assert_has(&shown, r"a\u001b[2J\u009b\u202e\ndigest");
    assert_eq!(shown.lines().filter(|line| line.starts_with("digest")).count(), 1);
}
