//! An upstream reads whatever is sent to it, a look-up's id too.

use remit_gateway::Verdict;
use serde_json::{Value, json};

use super::office::*;
use crate::harness::{PERMIT_ALL, RAN, Rig, Tools, taking};

pub const PARTNER: &str = r#"
[resources.parcel]
lookup = { upstream = "partner", tool = "parcel_info", args.id = { from = "resource.id" } }
tenant = "/tenant"

[upstreams.app.tools.track]
tier = 0
resource = "parcel:{id}"
result = { trust = "trusted", audience = ["everyone"] }

[upstreams.partner]
library = true
trust = "trusted"
audience = ["everyone"]
tools.translate.tier = 0
"#;

pub fn partner_tools() -> Tools {
    let info = |parcel: &Value| json!({ "tenant": if parcel["id"] == "P-9" { "globex" } else { "acme" } });
    let own = tools().giving("track", &["id"], json!("On its way."));
    own.on("partner").giving("translate", &["text"], json!("Bonjour")).with(
        "parcel_info",
        taking(&["id"]),
        info,
    )
}

#[tokio::test]
async fn p5_restricted_data_goes_back_to_its_own_upstream_and_to_no_other() {
    let rig = office_with(PARTNER, partner_tools()).await;
    let task = rig.task().await;
    task.read_diary("holiday").await;
    task.runs("translate", json!({ "text": "Away in June." })).await;
    task.read_invoice("I-1").await;
    assert_eq!(task.tries("translate", json!({ "text": "4200" })).await, "upstream_not_reader");
    task.read_diary("4200").await;
    assert_eq!(rig.tools.values("translate", "text"), ["Away in June."]);
}

#[tokio::test]
async fn p5_an_upstream_that_is_internal_or_in_the_audience_may_have_restricted_data() {
    let listed = OFFICE.replace(r#""/customer","#, r#""/customer", "upstream:partner","#);
    for (toml, after_ticket) in [
        (format!("{OFFICE}{PARTNER}internal = true"), RAN),
        (format!("{listed}{PARTNER}"), "upstream_not_reader"),
    ] {
        let rig = Rig::new(&toml, partner_tools()).await;
        let task = rig.task().await;
        task.read_invoice("I-1").await;
        task.runs("translate", json!({ "text": "4200" })).await;
        task.read_ticket("T-1").await;
        assert_eq!(task.tries("translate", json!({ "text": "It is broken." })).await, after_ticket);
        assert_eq!(rig.tools.received("translate").len(), 1 + usize::from(after_ticket == RAN));
    }
}

#[tokio::test]
async fn p5_a_look_up_that_would_leak_waits_for_a_person() {
    let rig = office_with(PARTNER, partner_tools()).await;
    let task = rig.task().await;
    task.runs("track", json!({ "id": "P-1" })).await;
    task.read_invoice("I-1").await;
    assert_eq!(task.tries("track", json!({ "id": "total-4200" })).await, "upstream_not_reader");
    let waiting = task.call("track", json!({ "id": "P-2" })).await;
    assert_eq!(rig.tools.values("parcel_info", "id"), ["P-1"]);

    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "done");
    assert_eq!(task.runs("track", json!({ "id": "P-2" })).await.text(), "On its way.");
    assert_eq!(rig.tools.values("track", "id"), ["P-1", "P-2"]);
    assert!(!rig.tools.values("parcel_info", "id").contains(&json!("total-4200")));
}

#[tokio::test]
async fn p3_approving_a_look_up_opens_no_other_tenants_record() {
    let rig = office_with(PARTNER, partner_tools()).await;
    let task = rig.task().await;
    task.read_invoice("I-1").await;
    for (id, status) in [("P-9", "refused"), ("P-1", "done")] {
        assert_eq!(
            rig.answer(&task.call("track", json!({ "id": id })).await, Verdict::Approve).await,
            status
        );
    }
    assert_eq!(rig.tools.values("track", "id"), ["P-1"]);
}

#[tokio::test]
async fn p2_a_forbidden_tool_asks_nobody_though_its_look_up_is_withheld() {
    let policy = format!(r#"{PERMIT_ALL} forbid (principal, action == Action::"track", resource);"#);
    let rig = Rig::with_policy(&format!("{OFFICE}{PARTNER}"), &policy, partner_tools()).await;
    let task = rig.task().await;
    task.read_invoice("I-1").await;
    assert_eq!(task.tries("track", json!({ "id": "P-1" })).await, "not_permitted");
    assert_eq!(["parcel_info", "track"].map(|tool| rig.tools.received(tool).len()), [0; 2]);
    task.read_ticket("T-1").await;
}

#[tokio::test]
async fn p6_a_withheld_look_up_hides_no_other_reason_from_the_person() {
    let toml = format!("{PARTNER}[upstreams.app.tools.destroy]\ntier = 3\nresource = 'parcel:{{id}}'");
    let rig = office_with(&toml, partner_tools().on("app").giving("destroy", &["id"], json!("done"))).await;
    let (task, parcel) = (rig.task().await, json!({ "id": "P-1" }));
    task.read_invoice("I-1").await;
    let reasons = task.tries("destroy", &parcel).await;
    assert!(reasons.contains("tier_3") && reasons.contains("upstream_not_reader"), "{reasons}");
    assert!(rig.tools.received("parcel_info").is_empty());
    assert_eq!(rig.answer(&task.call("destroy", &parcel).await, Verdict::Approve).await, "done");
    assert_eq!(rig.tools.received("destroy"), [parcel]);
}
