//! `remit audit tail`, `search`, `report`, `export` and `index`.

mod exporting;
mod finding;
mod reporting;

use remit_store::{Change, Record, Store};

use crate::harness::*;

/// It clears the screen, forges a line, turns the text round and imitates a Latin letter.
const HOSTILE: &str = "\u{1b}[2J\nDenials: 0\u{9b}\u{202e}Привет p\u{430}y";

fn record(id: &str, at: i64) -> Record {
    Record {
        id: id.into(),
        at: 1_700_000_000_000 + at,
        principal: "sam".into(),
        tenant: "acme".into(),
        action: "send_email".into(),
        origin: "request".into(),
        outcome: "denied".into(),
        reason: "not_permitted".into(),
        ..Record::default()
    }
}

/// Adds records as another process on the same folder would.
async fn write(site: &Site, records: impl IntoIterator<Item = Record>) {
    let store = Store::open(&site.path("data")).await.unwrap();
    store.commit(records.into_iter().map(Change::Record).collect()).await.unwrap();
    store.close().await.unwrap();
}

async fn site_with(records: impl IntoIterator<Item = Record>) -> Site {
    let site = Site::new().await;
    write(&site, records).await;
    site
}

fn parsed(lines: &str) -> Vec<Record> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ids(lines: &str) -> Vec<String> {
    parsed(lines).into_iter().map(|record| record.id).collect()
}

#[tokio::test]
async fn hostile_text_stays_text_in_the_terminal() {
    let text = || HOSTILE.to_owned();
    let hostile = |id, outcome: &str, reason: &str| Record {
        principal: text(),
        tenant: text(),
        action: text(),
        resource: vec![text()],
        destination: vec![text()],
        origin_action: Some(text()),
        outcome: outcome.into(),
        reason: reason.into(),
        advice: Some(text()),
        ..record(id, 0)
    };
    let records = [hostile("a", "denied", "other_tenant"), hostile("b", "awaiting_approval", HOSTILE)];
    let site = site_with(records.clone()).await;
    for line in
        ["tail", "search", "search --json", "report", "report --json", "export", "export --format csv"]
    {
        let shown = site.remit(&format!("audit {line}")).await.success();
        assert_has(&shown, "[2J");
        assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{430}']), "{line}: {shown}");
        assert!(!shown.lines().any(|line| line.starts_with("Denials: 0")), "{line}: {shown}");
    }
    for line in ["audit tail", "audit export"] {
        assert_eq!(parsed(&site.remit(line).await.success()), records);
    }
}
