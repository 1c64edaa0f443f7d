use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

#[tokio::test]
async fn each_condition_finds_its_record() {
    let site = site_with([
        record("plain", 1000),
        Record { tenant: "globex".into(), ..record("tenant", 2000) },
        Record { principal: "zoë".into(), ..record("user", 3000) },
        Record { task: Some("t1".into()), ..record("task", 4000) },
        Record { action: "refund".into(), ..record("action", 5000) },
        Record { outcome: "awaiting_approval".into(), ..record("outcome", 6000) },
        Record { reason: "missing".into(), ..record("reason", 7000) },
        Record { resource: vec!["ticket:1".into(), "ticket:12".into()], ..record("resource", 8000) },
        Record { destination: vec!["eve@evil.example".into()], ..record("destination", 9000) },
        Record {
            origin: "result:plain".into(),
            origin_action: Some("fetch".into()),
            ..record("source", 9500)
        },
    ])
    .await;
    let cases = [
        ("--until 2023-11-14T22:13:22Z", "plain"),
        ("--since 2023-11-14T23:13:22+01:00 --until 1700000003000", "tenant"),
        ("--tenant globex", "tenant"),
        ("--user zoë", "user"),
        ("--task t1", "task"),
        ("--action refund", "action"),
        ("--outcome awaiting_approval", "outcome"),
        ("--only prompts", "outcome"),
        ("--reason missing --user sam", "reason"),
        ("--resource ticket:12", "resource"),
        ("--destination eve@evil.example", "destination"),
        ("--source fetch", "source"),
        ("--id task", "task"),
    ];
    for added in [10, 0] {
        for (conditions, id) in cases {
            let found = site.remit(&format!("audit search --json {conditions}")).await.success();
            assert_eq!(ids(&found), [id], "{conditions}");
        }
        let none = site.remit("audit search --resource ticket:").await;
        assert_eq!((none.code, &*none.stdout, &*none.stderr), (Some(0), "", "No record matches.\n"));
        assert_has(&site.remit("audit index").await.success(), &format!("Records added: {added}."));
    }
    assert_eq!(
        site.remit("audit search --id destination").await.success(),
        "2023-11-14T22:13:29Z      destination  denied (not_permitted)    sam of acme: send_email to eve@evil.example\n"
    );
}

#[tokio::test]
async fn a_search_that_is_cut_short_says_how_to_go_on() {
    let site = site_with(["a", "b", "c"].map(|id| record(id, 0))).await;
    let first = site.remit("audit search --json -n 2").await;
    assert_eq!(ids(&first.stdout), ["c", "b"]);
    let after = first.stderr.strip_prefix("There are more: raise -n, or add ").unwrap().trim();
    let rest = site.remit(&format!("audit search --json -n 2 {after}")).await;
    assert_eq!((ids(&rest.stdout), &*rest.stderr), (vec!["a".to_owned()], ""));
}

#[tokio::test]
async fn a_mistaken_option_says_what_to_write() {
    let site = site_with([record("a", 0)]).await;
    for (line, advice) in [
        ("search --since yesterday", "write a time like"),
        ("search --since 1h --until 2h", "give --since the earlier time"),
        ("search --after nowhere", "start the search again"),
        ("search --only denials", "write `prompts` or `unrequested`"),
        ("export --format xlsx", "write `jsonl` or `csv`"),
    ] {
        let ran = site.remit(&format!("audit {line}")).await;
        assert!(ran.code != Some(0) && ran.stdout.is_empty(), "{ran:?}");
        assert_has(&ran.stderr, advice);
    }
}

#[tokio::test]
async fn tail_follows_what_other_processes_write() {
    let site = site_with([record("older", 1), record("old", 2)]).await;
    let mut tail = site.command("audit tail -n 1 --follow").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    let mut next = async || {
        let line = tokio::time::timeout(std::time::Duration::from_secs(60), lines.next_line());
        ids(&line.await.unwrap().unwrap().unwrap())
    };
    assert_eq!(next().await, ["old"]);
    for (id, at) in [("new", 3), ("from a slow clock", 0)] {
        write(&site, [record(id, at)]).await;
        assert_eq!(next().await, [id]);
    }
}
