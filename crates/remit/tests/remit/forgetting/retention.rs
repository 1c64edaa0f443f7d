//! `[retention]`, on a gateway that runs.

use super::*;

#[tokio::test]
async fn each_purpose_takes_its_own_and_leaves_the_rest() {
    let (site, server) = served("").await;
    let agent = busy(&server, "sam", "quokka").await;
    site.remit("audit checkpoint --out before").await.success();
    let keep = async |purpose: &str, gone: &str| {
        assert!(is_stored(&site, gone), "{gone} went before {purpose}");
        site.append("remit.toml", &format!("{purpose} = '1ms'"));
        server.reload().await;
        eventually(purpose, async || !is_stored(&site, gone)).await;
    };
    site.append("remit.toml", "[limits]\nresult_life = '1ms'\n[retention]\nevery = '50ms'");

    keep("details", "ticket:quokka").await;
    assert!(is_stored(&site, "quokka@outside.example"), "an approval that waits is whole");
    assert_eq!(server.post(&agent, "close", json!({})).await.0, 200);
    keep("arguments", "quokka@outside.example").await;
    keep("tasks", "with A1, quokka").await;
    keep("records", "tasks/open").await;
    server.stop().await;
    assert_has(&verify_against_before(&site).await, "Checkpoints that it agrees with: 1.");
    assert!(site.records().await.iter().all(|record| record["action"] == "retention"));
}

#[tokio::test]
async fn a_diff_goes_with_the_arguments_and_other_records_stay_whole() {
    let (site, server) = served("[retention]\narguments = '1ms'\nrecords = '3650d'\nevery = '50ms'").await;
    busy(&server, "sam", "quokka").await;
    let is_diff_erased = |record: &Value| record["outcome"] == "changed" && record["erased"].is_string();
    eventually("the diff goes", async || site.records().await.iter().any(is_diff_erased)).await;
    server.stop().await;
    assert_has(&site.remit("audit verify").await.success(), "records erased: 1, and removed: 0");
}

#[tokio::test]
async fn a_time_that_cannot_be_read_is_a_load_error() {
    let site = Site::new().await;
    for time in ["30", "0d", "1y", "9999d"] {
        site.restore();
        site.append("remit.toml", &format!("[retention]\nrecords = '{time}'"));
        site.remit("serve --listen 127.0.0.1:0").await.fails_with("write it like `90d`, `12h` or `forever`");
    }
}
