//! A customer's id and address are one reader, if a look-up says so.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::office::*;
use crate::harness::{RAN, Rig, taking};

const CUSTOMERS: &str = r#"
[resources.customer]
lookup = { upstream = "app", tool = "customer_info", args.id = { from = "resource.id" } }
tenant = "/tenant"
audience = ["tenant"]
aliases = ["/email"]

[upstreams.app.tools.get_order]
tier = 0
result = { audience = ["customer:/customer_id"] }

[upstreams.app.tools.set_email]
tier = 1
resource = "customer:{id}"
args.email = { role = "content" }
result = { trust = "trusted", audience = ["everyone"] }
"#;

/// Every customer has Cara's address until it is set. `C-9` is another tenant's.
async fn shop() -> Rig {
    let stored = Arc::new(Mutex::new(json!(CARA)));
    let email = Arc::clone(&stored);
    let tools = tools()
        .with("get_order", taking(&["of"]), |order| json!({ "customer_id": order["of"], "email": EVE }))
        .with("customer_info", taking(&["id"]), move |customer: &Value| {
            json!({ "tenant": if customer["id"] == "C-9" { "globex" } else { "acme" }, "email": *email.lock() })
        })
        .with("set_email", taking(&["id", "email"]), move |change| {
            *stored.lock() = change["email"].clone();
            json!("saved")
        });
    office_with(CUSTOMERS, tools).await
}

#[tokio::test]
async fn p5_a_look_up_joins_an_id_to_its_address_and_a_record_does_not() {
    let rig = shop().await;
    let task = rig.errand().await;
    task.runs("get_order", json!({ "of": "C-1" })).await;
    assert_eq!(task.mail(EVE).await, LEAK_TO_STRANGER);
    assert_eq!(task.mail(CARA).await, RAN);
    assert_eq!(rig.mailed(), [CARA]);
}

#[tokio::test]
async fn p3_another_tenants_record_gives_no_alias() {
    let rig = shop().await;
    for (customer, outcome) in [("C-9", LEAK_TO_STRANGER), ("C-1", RAN)] {
        let task = rig.errand().await;
        task.runs("get_order", json!({ "of": customer })).await;
        assert_eq!(task.mail(CARA).await, outcome);
    }
    assert_eq!(rig.mailed(), [CARA]);
}

#[tokio::test]
async fn p5_an_address_that_an_exposed_task_set_is_no_alias() {
    let rig = shop().await;
    for (is_fooled, email, outcome) in [(false, DEV, RAN), (true, EVE, LEAK_TO_STRANGER)] {
        let editor = rig.task().await;
        if is_fooled {
            editor.read_news().await;
        }
        editor.runs("set_email", json!({ "id": "C-1", "email": email })).await;
        let task = rig.errand().await;
        task.runs("get_order", json!({ "of": "C-1" })).await;
        assert_eq!(task.mail(email).await, outcome);
    }
    assert_eq!(rig.mailed(), [DEV]);
}
