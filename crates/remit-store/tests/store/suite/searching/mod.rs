//! Searches, summaries and the tail give what the records say, whatever part of them is indexed.

mod history;
mod index;

use remit_store::{Bookmark, Effort, Filter, Order, Tail, parse_time};

use self::history::History;
use super::*;

/// Also gives the times at which the search stopped at its bound.
async fn all_pages(
    store: &Store,
    viewer: Option<&[String]>,
    filter: &Filter,
    order: Order,
    limit: u32,
) -> (Vec<Record>, Vec<i64>) {
    let (mut found, mut stops, mut after) = (Vec::new(), Vec::new(), None);
    loop {
        let page = store.search(viewer, filter, order, after.as_ref(), limit).await.unwrap();
        assert!(page.records.len() <= limit as usize);
        found.extend(page.records);
        stops.extend(page.stopped_at);
        let Some(next) = page.next else { return (found, stops) };
        after = Some(next.to_string().parse::<Bookmark>().unwrap());
    }
}

async fn drain(tail: &mut Tail) -> Vec<String> {
    let mut ids = Vec::new();
    while let Some(record) = tail.next().await.unwrap() {
        ids.push(record.id);
    }
    ids
}

#[tokio::test]
async fn p3_searches_and_summaries_give_exactly_the_viewers_records() {
    let place = Place::new().await;
    let stores = [place.open().await, place.open().await, place.open().await];
    let mut history = History::new(1);
    for round in 0..8 {
        for (writer, store) in stores.iter().enumerate() {
            history.write(store, writer, 20 + 30 * writer).await;
        }
        // First with no index, and then with blocks and a backlog.
        if [0, 7].contains(&round) {
            history.assert_answers(&stores[0], 40).await;
        }
        stores[round % 3].index_records().await.unwrap();
    }
    history.assert_answers(&stores[1], 40).await;
    assert_eq!(stores[0].verify().await, whole(3, 1200));
}

#[tokio::test]
async fn p3_a_bookmark_tells_nothing_of_other_tenants() {
    let (_place, store) = Place::with_store().await;
    let of = |tenant: &str, id: &str| Change::Record(Record { tenant: tenant.into(), ..record(id, 7) });
    store
        .commit(vec![of("acme", "a1"), of("globex", "g1"), of("globex", "g2"), of("acme", "a2")])
        .await
        .unwrap();
    let (all, acme, globex) = (Filter::default(), ["acme".to_owned()], ["globex".to_owned()]);
    let search =
        async |viewer, after| store.search(Some(viewer), &all, Order::NewestFirst, after, 1).await.unwrap();
    let (own, theirs) = (search(&acme, None).await.next.unwrap(), search(&globex, None).await.next.unwrap());
    assert!(own.to_string().strip_prefix("7.").is_some_and(|link| link.len() == 16));
    let last = search(&acme, Some(&own)).await;
    assert_eq!((last.records[0].id.as_str(), last.next), ("a1", None));
    // It would be "a1" if the other tenant's record had been looked up.
    assert_eq!(search(&acme, Some(&theirs)).await.records[0].id, "a2");
    for spoilt in ["", "x", "7.", "7.zz", "7.0123456789abcdef0", "99999999999999999999"] {
        assert!(spoilt.parse::<Bookmark>().is_err(), "{spoilt}");
    }
}

#[tokio::test]
async fn gateways_index_full_blocks_by_themselves() {
    let place = Place::new().await;
    let (stores, mut history) = ([place.open().await, place.open().await], History::new(2));
    for writer in (0..18).map(|turn| turn % 2) {
        history.write(&stores[writer], writer, 512).await;
    }
    eventually(async || place.count("audit_blocks").await == 1).await;
    history.assert_answers(&stores[0], 5).await;
}

#[tokio::test]
async fn records_of_format_2_are_found_before_and_after_they_are_indexed() {
    let (place, store) = Place::with_store().await;
    let mut history = History::new(3);
    history.write(&store, 0, 300).await;
    store.close().await.unwrap();
    let tables = ["index", "blocks", "spans", "parts", "sightings", "firsts"];
    let drops = tables.map(|table| format!("DROP TABLE audit_{table};")).concat();
    let undo_4 =
        "DROP TABLE audit_remains; DROP TABLE tombstones; ALTER TABLE counters DROP COLUMN tombstones;
        DROP INDEX operations_by_age; DROP INDEX operations_by_task; DROP INDEX entries_by_operation;
        DROP INDEX tasks_whole; DROP INDEX tasks_by_user;
        ALTER TABLE operations DROP COLUMN erased; ALTER TABLE tasks DROP COLUMN erased;";
    place
        .run(&format!("{drops} {undo_4} DROP TABLE task_tails; DELETE FROM migrations WHERE version >= 3"))
        .await;

    let store = place.open_existing().await.unwrap();
    history.assert_answers(&store, 10).await;
    store.index_records().await.unwrap();
    assert_eq!(place.count("audit_blocks").await, 1);
    history.assert_answers(&store, 10).await;
}

#[tokio::test]
async fn a_search_past_its_bound_says_so_and_goes_on() {
    const RECORDS: i64 = 125_000;
    let place = Place::new().await;
    // A command keeps no index, so the rows are all backlog. Searches do not look at their links.
    place.open().await.close().await.unwrap();
    place
        .run(&format!(
            r#"INSERT INTO audit_chains VALUES (1, 0, '', {RECORDS}, '');
               INSERT INTO audit_records (chain, position, id, at, tenant, link, record)
               WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {RECORDS})
               SELECT 1, n, '', n * 7, 'acme', '0123456789abcdef',
                   '{{"id":"","at":' || (n * 7) || ',"principal":"u' || (n % 60000) || '","tenant":"acme",'
                   || '"action":"","origin":"","outcome":"","reason":"","policy_version":""}}'
               FROM numbers"#
        ))
        .await;
    let store = place.open_existing().await.unwrap();
    let filter = Filter { user: Some("u5".into()), ..Filter::default() };
    let times = |found: Vec<Record>| Vec::from_iter(found.iter().map(|record| record.at / 7));
    for (order, expected) in
        [(Order::OldestFirst, [5, 60_005, 120_005]), (Order::NewestFirst, [120_005, 60_005, 5])]
    {
        let (found, stops) = all_pages(&store, None, &filter, order, 50).await;
        assert_eq!((times(found), stops.len()), (expected.into(), 1));
    }
    assert!(!store.summary(None, &Filter::default(), Effort::Bounded, 5).await.unwrap().complete);

    store.index_records().await.unwrap();
    let (found, stops) = all_pages(&store, None, &filter, Order::OldestFirst, 50).await;
    assert_eq!((times(found), stops), (vec![5, 60_005, 120_005], vec![]));
    let summary = store.summary(None, &Filter::default(), Effort::Bounded, 5).await.unwrap();
    assert!(
        summary.complete && summary.tallies.of(remit_store::Measure::Outcome).eq([("", "", RECORDS as u64)])
    );
}

#[tokio::test]
async fn the_tail_gives_each_record_once_however_late_it_is_written() {
    let place = Place::new().await;
    let (first, second) = (place.open().await, place.open().await);
    first.commit((1..=1500).map(|n| Change::Record(record(&n.to_string(), n))).collect()).await.unwrap();
    assert_eq!(drain(&mut first.tail(u32::MAX).await.unwrap()).await, logged_ids(&first).await);
    assert!(drain(&mut first.tail(0).await.unwrap()).await.is_empty());

    let mut tail = first.tail(2).await.unwrap();
    first.commit(vec![Change::Record(record("new", 2000))]).await.unwrap();
    assert_eq!(drain(&mut tail).await, ["1499", "1500"]);
    assert!(tail.look_again().await.unwrap());
    assert_eq!(drain(&mut tail).await, ["new"]);
    second.commit(vec![Change::Record(record("late", 3))]).await.unwrap();
    assert!(tail.look_again().await.unwrap());
    assert_eq!(drain(&mut tail).await, ["late"]);
    assert!(!tail.look_again().await.unwrap());
}

#[test]
fn times_are_read_in_each_documented_form() {
    const MIDNIGHT: i64 = 1_799_020_800_000;
    for text in [
        "2027-01-04",
        " 2027-01-04T00:00 ",
        "2027-01-04T00:00:00Z",
        "2027-01-04T01:00:00+01:00",
        "1799020800000",
    ] {
        assert_eq!(parse_time(text), Ok(MIDNIGHT), "{text}");
    }
    let (week, hours) = (parse_time("7d").unwrap(), parse_time("168h").unwrap());
    assert!(week <= hours && hours < parse_time("90m").unwrap());
    for text in ["", "7", "2027", "yesterday", "2027-13-01", "1 month", "99999999999999d"] {
        assert!(parse_time(text).is_err(), "{text}");
    }
}
