//! What a contract says about a result, in each shape.

use remit_gateway::Verdict;
use serde_json::{Value, json};

use crate::harness::{Answer, Mock, RAN, Rig, Tools, taking};

const DOC: &str = "[resources.doc]\nid = '/id'\ntenant = '/tenant'\n";
const LIST: &str = "records = '/docs/*'\nresource = 'doc'\nkeep = ['id']\n";

fn doc(id: &str, tenant: &str) -> Value {
    json!({ "id": id, "tenant": tenant, "note": "internal" })
}

fn mixed() -> Value {
    json!({ "docs": [doc("A1", "acme"), doc("B1", "globex"), { "id": "X" }, null, doc("A2", "acme")], "total": 5 })
}

fn own() -> Value {
    json!({ "docs": [{ "id": "A1" }, { "id": "A2" }] })
}

async fn reader(terms: &str, answer: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Rig {
    let toml =
        format!("{DOC}[upstreams.app.tools.view]\ntier = 0\n[upstreams.app.tools.view.result]\n{terms}");
    Rig::new(&toml, Tools::default().with("view", taking(&["page"]), answer)).await
}

/// What the caller gets when the tool answers with `result`.
async fn read(terms: &str, result: Value) -> Answer {
    reader(terms, move |_| result.clone()).await.task().await.call("view", "{}").await
}

#[tokio::test]
async fn i5_foreign_records_and_unkept_fields_leave_both_forms() {
    let answer = read(LIST, mixed()).await;
    assert_eq!((answer.data(), answer.text_as_json()), (own(), own()));
}

#[tokio::test]
async fn p3_json_in_text_is_filtered() {
    let answer = read(&format!("shape = 'json'\n{LIST}"), json!(mixed().to_string())).await;
    assert_eq!((answer.data(), answer.text_as_json()), (Value::Null, own()));
}

#[tokio::test]
async fn p3_lines_are_filtered() {
    let terms = "shape = 'lines'\nline = '{id} [{tenant}] {title}'\nresource = 'doc'\nkeep = ['id', 'title']";
    let answer = read(terms, json!("A1 [acme] One\r\nB1 [globex] x [acme] y\n\nA2 [acme] Two\n")).await;
    assert_eq!(answer.text(), "A1 [] One\nA2 [] Two");
    assert_eq!(read(terms, json!("A1 [acme] One\nand 3 of Globex")).await.code(), "result_withheld");
}

#[tokio::test]
async fn prose_passes_unchanged() {
    assert_eq!(read("shape = 'prose'", json!("Dear Ada,\n{ not JSON")).await.text(), "Dear Ada,\n{ not JSON");
}

#[tokio::test]
async fn p3_nested_records_have_permissions_of_their_own() {
    let terms = "resource = 'doc'
        keep = ['id', '/author/name']
        nested = [{ records = '/files/*', resource = 'doc', keep = ['id'] }]";
    let mut record = doc("A1", "acme");
    record["author"] = json!({ "name": "Bo", "password": "x" });
    record["files"] = json!([doc("F1", "globex"), doc("F2", "acme")]);
    let left = json!({ "id": "A1", "author": { "name": "Bo" }, "files": [{ "id": "F2" }] });
    assert_eq!(read(terms, record).await.data(), left);
}

#[tokio::test]
async fn p3_one_foreign_record_looks_like_any_failure_to_find_it() {
    for result in [doc("B1", "globex"), json!({ "error": "no such document" }), json!("not found")] {
        assert_eq!(read("resource = 'doc'", result).await.code(), "not_available");
    }
    assert_eq!(read("resource = 'doc'", doc("A1", "acme")).await.data(), doc("A1", "acme"));
}

#[tokio::test]
async fn p3_totals_and_cursors_do_not_betray_removed_records() {
    let pages = |arguments: &Value| match arguments["page"].as_str() {
        None => json!({ "docs": [doc("A1", "acme")], "total": 3, "next": "after-A1" }),
        Some("after-A1") => json!({ "docs": [doc("B1", "globex")], "total": 3, "next": "after-B1" }),
        Some(_) => json!({ "docs": [doc("A2", "acme")], "total": 3, "next": null }),
    };
    let rig =
        reader(&format!("{LIST}count = '/total'\ncursor = {{ at = '/next', arg = 'page' }}"), pages).await;
    let task = rig.task().await;
    assert_eq!(task.call("view", json!({ "page": "after-B1" })).await.code(), "invalid_arguments");
    let (answer, whole) = (task.call("view", "{}").await, json!({ "docs": own()["docs"], "total": 2 }));
    assert_eq!((answer.data(), answer.text_as_json()), (whole.clone(), whole));
    let turned = [json!({}), json!({ "page": "after-A1" }), json!({ "page": "after-B1" })];
    assert_eq!(rig.tools.received("view"), turned);
}

#[tokio::test]
async fn endless_pages_stop_at_the_limit_and_say_so() {
    let terms = format!("{LIST}cursor = {{ at = '/next', arg = 'page', pages = 3 }}");
    let rig = reader(&terms, |_| json!({ "docs": [], "next": "again" })).await;
    let answer = rig.task().await.call("view", "{}").await;
    assert!(answer.text().contains("There may be more"), "{answer:?}");
    assert_eq!((answer.data(), rig.tools.received("view").len()), (json!({ "docs": [] }), 3));
}

#[tokio::test]
async fn p3_a_result_that_cannot_be_filtered_is_withheld() {
    for (shape, result) in [
        ("structured", json!(mixed().to_string())),
        ("structured", json!({ "items": mixed()["docs"] })),
        ("structured", json!({ "docs": mixed().to_string() })),
        ("json", json!(format!("Found: {}", mixed()))),
        ("json", json!(r#"{"docs": [{"id": "B1", "tenant": "globex", "tenant": "acme"}]}"#)),
    ] {
        let answer = read(&format!("shape = '{shape}'\n{LIST}"), result.clone()).await;
        assert_eq!(answer.code(), "result_withheld", "{result}");
    }
}

#[tokio::test]
async fn p3_error_texts_are_withheld_where_results_are_filtered() {
    let failure = || json!({ "error": "B1 is locked" });
    let withheld = read(LIST, failure()).await;
    assert_eq!(withheld.result()["isError"], true);
    assert!(!withheld.result().to_string().contains("B1"), "{withheld:?}");
    assert!(!read("errors = 'withhold'", failure()).await.text().contains("B1"));
    assert_eq!(read(&format!("{LIST}errors = 'pass'"), failure()).await.text(), "B1 is locked");
    assert_eq!(read("", failure()).await.text(), "B1 is locked");
}

#[tokio::test]
async fn p3_nothing_beside_the_filtered_data_survives() {
    let mock = Mock::start(json!([{ "name": "list", "inputSchema": taking(&[]) }])).await;
    mock.answer_with(json!({
        "structuredContent": mixed(),
        "content": [{ "type": "text", "text": "B1" }, { "type": "resource_link", "uri": "doc://B1", "name": "x" }],
        "_meta": { "hits": ["B1"] },
        "debug": "B1",
    }));
    let contract = format!("tools.list.tier = 0\n[upstreams.web.tools.list.result]\n{LIST}");
    let rig = Rig::new(&format!("{DOC}{}{contract}", mock.table("web")), Tools::default()).await;
    let answer = rig.task().await.call("list", "{}").await;
    assert_eq!(answer.data(), own());
    assert!(!answer.result().to_string().contains("B1"), "{answer:?}");
}

#[tokio::test]
async fn p3_approving_an_unforeseen_case_releases_nothing_unfiltered() {
    let toml = format!(
        "{DOC}[[upstreams.app.tools.docs.cases]]\nwhen.do = 'list'\ntier = 0\n[upstreams.app.tools.docs.cases.result]\n{LIST}"
    );
    let rig = Rig::new(&toml, Tools::default().with("docs", taking(&["do"]), |_| mixed())).await;
    let (task, dump) = (rig.task().await, json!({ "do": "dump" }));
    rig.answer(&task.call("docs", &dump).await, Verdict::Approve).await;
    let answer = task.call("docs", &dump).await;
    assert_eq!((answer.code(), answer.data()), (RAN, Value::Null));
    assert!(answer.text().contains("The call ran. Its result is withheld"), "{answer:?}");
    assert_eq!(rig.task().await.call("docs", json!({ "do": "list" })).await.data(), own());
}
