//! Who may say yes.

use remit_gateway::{Approver, Error, Verdict};
use serde_json::json;

use super::{MAIL, to_bo, with_mail};
use crate::harness::{EFFECTS, PERMIT_ALL, RAN, Rig, Site};

const POLICY: &str = r#"
permit (principal, action == Action::"approve", resource) when { resource.tier < 3 };
permit (principal, action, resource) when { principal.roles.contains("lead") };
@id("four eyes")
forbid (principal, action, resource)
when { resource.tool == Tool::"delete" && principal.id == resource.requester };
"#;

const PEOPLE: &str = r#"
[hosts.chat]
key = { file = "chat.key" }
person = true

[hosts.batch]
key = { file = "batch.key" }

[approvers.first]
key = { file = "first.key" }
user = "ada"
roles = ["lead"]

[approvers.second]
key = { file = "second.key" }
roles = ["lead"]

[approvers.junior]
key = { file = "junior.key" }
"#;

fn configure(site: &Site, people: &str, policy: &str) {
    site.configure(&format!("{EFFECTS}{MAIL}{people}"), PERMIT_ALL);
    site.write("remit.toml", format!("approval_policy = 'who.cedar'\n{}", site.read("remit.toml")));
    site.write("who.cedar", policy);
}

pub(super) async fn office() -> Rig {
    let site = Site::new("", PERMIT_ALL);
    for name in ["chat", "batch", "first", "second", "junior"] {
        site.write(&format!("{name}.key"), name);
    }
    configure(&site, PEOPLE, POLICY);
    site.start(&with_mail()).await.unwrap()
}

impl Rig {
    pub(super) async fn person(&self, key: &str) -> Approver {
        self.gateway.approver(key).await.unwrap().unwrap()
    }

    pub(super) async fn task_of(&self, host: &str) -> crate::harness::Task {
        let host = self.gateway.host(host).await.unwrap().unwrap();
        let new = json!({ "user": "ada", "tenant": "acme", "view": "complete" });
        self.resume(&self.gateway.open_task(&host, serde_json::from_value(new).unwrap()).await.unwrap().token)
            .await
    }
}

#[tokio::test]
async fn p1_policy_says_who_approves_what_and_can_require_someone_else() {
    let rig = office().await;
    let task = rig.task().await;
    let (delete, mail) = (task.call("delete", "{}").await, task.call("mail", to_bo("hi")).await);
    let own = rig.allow(&rig.person("first").await, &delete, "call").await;
    assert!(matches!(own, Err(Error::Forbidden(why)) if why.contains("four eyes")));
    let junior = rig.person("junior").await;
    assert!(matches!(rig.allow(&junior, &delete, "call").await, Err(Error::Forbidden(_))));
    assert!(matches!(rig.allow(&junior, &mail, "task").await, Err(Error::Forbidden(_))));
    assert!(rig.tools.received("delete").is_empty() && rig.tools.received("mail").is_empty());
    assert!(rig.has_recorded(&delete, "approver_not_permitted").await);

    assert_eq!(rig.allow(&junior, &mail, "call").await.unwrap(), "done");
    assert_eq!(rig.allow(&rig.person("second").await, &delete, "call").await.unwrap(), "done");
}

#[tokio::test]
async fn p6_a_yes_counts_only_while_its_giver_may_give_it() {
    let demoted = PEOPLE.replace("roles = [\"lead\"]", "");
    let removed = PEOPLE.replace("approvers.second", "approvers.successor");
    let moved = PEOPLE.replace("\"second.key\" }", "\"second.key\" }\ntenants = ['globex']");
    for (people, code) in [
        (PEOPLE, RAN),
        (&demoted, "approver_not_permitted"),
        (&removed, "approver_not_permitted"),
        (&moved, "approver_not_permitted"),
    ] {
        let rig = office().await;
        let task = rig.task().await;
        let shown = rig.approval(&task.call("delete", "{}").await).await;
        let second = rig.person("second").await;
        rig.gateway.review().answer(&second, &shown.id, Verdict::Approve, &shown.digest).await.unwrap();
        configure(&rig.site, people, POLICY);
        rig.reload().await.unwrap();
        assert_eq!(task.call("delete", "{}").await.code(), code);
        assert_eq!(rig.tools.received("delete").len(), usize::from(code == RAN));
    }
}

#[tokio::test]
async fn p1_a_verdict_given_on_the_bare_store_meets_the_policy_when_the_call_runs() {
    let rig = office().await;
    let task = rig.task().await;
    let shown = rig.approval(&task.call("delete", "{}").await).await;
    let bare = remit_gateway::Review::new(rig.gateway.store().clone());
    bare.answer(&Approver::vouched_for("local:ada"), &shown.id, Verdict::Approve, &shown.digest)
        .await
        .unwrap();
    assert_eq!(task.call("delete", "{}").await.code(), "approver_not_permitted");
    assert!(rig.tools.received("delete").is_empty());
}

#[tokio::test]
async fn p1_a_client_answers_only_where_a_person_sits_behind_it_and_only_for_its_own_task() {
    let rig = office().await;
    let (chat, batch) = (rig.task_of("chat").await, rig.task_of("batch").await);
    let unattended = rig.approval(&batch.call("mail", to_bo("unattended")).await).await;
    assert!(batch.session.question(&unattended.id).await.unwrap().is_none());
    for task in [&batch, &chat] {
        assert!(task.session.answer(&unattended.id, Verdict::Approve, &unattended.digest).await.is_err());
    }
    let grave = chat.call("delete", "{}").await;
    assert!(chat.session.question(grave.approval()).await.unwrap().is_none(), "policy wants a lead");

    let waiting = chat.call("mail", to_bo("attended")).await;
    let question = chat.session.question(waiting.approval()).await.unwrap().unwrap();
    assert!(question.to_object().to_string().contains(r#""offers":[]"#), "only a lead may allow a class");
    chat.session.answer(&question.id, Verdict::Approve, &question.digest).await.unwrap();
    chat.runs("mail", to_bo("attended")).await;
    assert_eq!(rig.tools.values("mail", "body"), ["attended"]);
}

#[tokio::test]
async fn f1_a_misspelt_name_in_the_approval_policy_is_a_load_error() {
    let site = office().await.site;
    for (right, wrong) in
        [("\"delete\"", "\"delet\""), ("requester", "requestor"), ("\"approve\"", "\"aprove\"")]
    {
        configure(&site, PEOPLE, &POLICY.replace(right, wrong));
        let error = site.mistake(&with_mail()).await.to_string();
        assert!(error.contains("who.cedar:") && error.contains(wrong.trim_matches('"')), "{error}");
    }
}

#[tokio::test]
async fn p6_a_call_that_has_become_tier_3_takes_an_approver_for_tier_3() {
    let rig = office().await;
    let waiting = rig.task().await.call("mail", to_bo("hi")).await;
    rig.site.write("remit.toml", rig.site.read("remit.toml").replace("tier = 2", "tier = 3"));
    rig.reload().await.unwrap();
    assert_eq!(rig.allow(&rig.person("junior").await, &waiting, "call").await.unwrap(), "refused");
    assert!(rig.tools.received("mail").is_empty());
}
