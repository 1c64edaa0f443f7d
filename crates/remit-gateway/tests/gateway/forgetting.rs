//! Erasure beside calls that are in flight, may have run, or may be repeated.

use std::time::Duration;

use remit_gateway::forgetting::{REWRITTEN_UP_TO, Report, Requester, Storage, Subject};
use remit_gateway::{Ending, Host, Json, Resolution, Review, Shown, Store};
use serde_json::json;

use crate::harness::{Answer, EFFECTS, Rig, Task, Tools, approver};

impl Rig {
    /// As another process does.
    async fn forget(&self, subject: Subject) -> Report {
        let review = Review::new(Store::open_existing(&self.site.path().join("data")).await.unwrap());
        let by = Requester::from(&approver());
        let survey = review.survey(&by, subject, None).await.unwrap();
        review.forget(&by, &survey, &self.gateway.signer().unwrap(), REWRITTEN_UP_TO).await.unwrap()
    }

    /// Only once the gateway has stopped: closing a file drops the process's locks on it.
    async fn leaves(self, text: &str) -> bool {
        self.gateway.shutdown().await.unwrap();
        let files = std::fs::read_dir(self.site.path().join("data")).unwrap();
        let mut files = files.map(|file| std::fs::read(file.unwrap().path()).unwrap_or_default());
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

/// `wipe` runs unasked, and names a resource.
const WIPE: &str = r#"
[upstreams.app.tools.wipe]
tier = 1
args.id = { role = "target" }
result = { trust = "trusted", audience = ["everyone"] }
"#;

fn wiping() -> Tools {
    Tools::effects().with(
        "wipe",
        crate::harness::taking(&["id"]),
        |arguments| json!({ "wiped": arguments["id"] }),
    )
}

async fn wipe_once(task: &Task, operation: &str) -> Answer {
    let arguments = Json::from_serialize(&json!({ "id": "quokka" })).unwrap();
    let (outcome, handover) = task.session.call_once("wipe", arguments, Some(operation.into())).await;
    handover.into_iter().for_each(|handover| handover.done());
    Answer(outcome)
}

#[tokio::test]
async fn a_call_in_flight_writes_back_neither_its_result_nor_its_records() {
    for subject in [Subject::User("ada".into()), Subject::Resource("quokka".into())] {
        let rig = Rig::new(&format!("{EFFECTS}{WIPE}"), wiping()).await;
        let task = rig.task().await;
        rig.tools.hold("wipe");
        let forgetting = async {
            rig.tools.reached("wipe").await;
            assert_eq!(rig.forget(subject).await.copies[0].places, ["quokka"]);
            rig.tools.release();
        };
        tokio::join!(wipe_once(&task, "op"), forgetting);
        wipe_once(&task, "op").await;
        assert_eq!(rig.tools.received("wipe").len(), 1);
        let records = rig.gateway.store().latest_records(100).await.unwrap();
        assert!(records.iter().any(|record| record.outcome == "completed" && record.erased.is_some()));
        assert!(!rig.leaves("wiped").await);
    }
}

#[tokio::test]
async fn p6_an_effect_that_may_have_run_is_still_held_back_and_cannot_be_retried_blind() {
    let rig = Rig::new(&format!("timeout = '300ms'\n{EFFECTS}{WIPE}"), wiping()).await;
    let task = rig.task().await;
    rig.tools.hold("wipe");
    assert_eq!(wipe_once(&task, "op").await.code(), "outcome_unknown");
    rig.tools.release();
    assert!(rig.forget(Subject::Resource("quokka".into())).await.kept.concat().contains("digests"));

    assert_eq!(wipe_once(&task, "op").await.code(), "outcome_unknown");
    assert_eq!(task.tries("wipe", json!({ "id": "quokka" })).await, "outcome_unknown");
    let unknown = rig.gateway.review().unknown(&approver()).await.unwrap().pop().unwrap();
    let shown = Shown { id: unknown.id, digest: unknown.digest };
    let retried = rig.gateway.resolve(&approver(), shown, Resolution::Retry).await.unwrap();
    assert_eq!(retried.status(), "refused");
    assert_eq!(rig.tools.received("wipe").len(), 1);
}

#[tokio::test]
async fn p6_retention_keeps_a_hosts_operation_id_until_its_task_has_ended() {
    let toml = format!(
        "{EFFECTS}{WIPE}[limits]\nresult_life = '1ms'\n[retention]\noperations = '1ms'\nevery = '20ms'"
    );
    let rig = Rig::new(&toml, wiping()).await;
    let task = rig.task().await;
    assert_eq!(wipe_once(&task, "op").await.data()["wiped"], "quokka");
    let id = rig.allowed("wipe").await.operation.unwrap();
    let until = async |holds: fn(Option<remit_store::Operation>) -> bool| {
        let waiting = async {
            while !holds(rig.gateway.store().operation(&id).await.unwrap()) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), waiting).await.unwrap();
    };
    until(|operation| operation.unwrap().digest.is_empty()).await;
    assert_eq!(wipe_once(&task, "op").await.code(), "operation_id_reused");
    let (shown, outcome) =
        rig.gateway.operation(&Host::embedded(), task.id(), "op", Duration::ZERO).await.unwrap();
    assert!(shown.status() == "done" && outcome.is_none());
    assert_eq!(rig.tools.received("wipe").len(), 1);
    task.end(Ending::Closed).await;
    until(|operation| operation.is_none()).await;
}

#[tokio::test]
async fn p5_a_local_task_goes_on_with_its_labels() {
    let rig = Rig::new(&format!("{EFFECTS}{WIPE}[local]\nuser = 'ada'"), wiping()).await;
    let session = rig.gateway.local_session("editor", rig.site.path()).await.unwrap();
    let wipe =
        async |id| Answer(session.call("wipe", Json::from_serialize(&json!({ "id": id })).unwrap()).await);
    wipe("quokka").await.data();
    assert!(rig.forget(Subject::User("ada".into())).await.kept.concat().contains(session.task_id()));
    assert_eq!(wipe("wombat").await.data()["wiped"], "wombat");
    assert_eq!(rig.allowed("wipe").await.resource, ["wombat"], "what it does next is recorded whole");
    let shown = rig.gateway.review().task(&approver(), session.task_id()).await.unwrap().to_string();
    assert!(shown.contains(r#""exposed":true"#), "{shown}");
    assert!(!rig.leaves("quokka").await);
}

#[tokio::test]
async fn a_store_that_is_too_large_to_write_anew_is_overwritten_and_the_report_says_so() {
    let rig = Rig::new(&format!("{EFFECTS}{WIPE}"), wiping()).await;
    wipe_once(&rig.task().await, "op").await.data();
    let (review, by) = (rig.gateway.review(), Requester::from(&Host::embedded()));
    let survey = review.survey(&by, Subject::User("ada".into()), None).await.unwrap();
    assert_eq!(
        review.forget(&by, &survey, &rig.gateway.signer().unwrap(), 0).await.unwrap().storage,
        Some(Storage::Overwritten)
    );
    assert!(!rig.leaves("quokka").await);
}
