//! The index can neither hide a record unnoticed nor keep one that was erased.

use remit_store::{Break, Extent, Fault};

use super::*;

#[tokio::test]
async fn p9_each_edit_of_the_index_is_found_and_a_rebuild_mends_it() {
    let (place, store) = Place::with_store().await;
    let mut history = History::new(4);
    for _ in 0..3 {
        history.write(&store, 0, 20).await;
        store.index_records().await.unwrap();
    }
    let remove_block =
        ["blocks", "spans", "parts"].map(|table| format!("DELETE FROM audit_{table} WHERE block = 2;"));
    for (edit, position) in [
        ("DELETE FROM audit_parts WHERE block = 2 AND part < 10", Some(21)),
        ("UPDATE audit_parts SET body = body || '1' WHERE block = 2 AND part < 64", Some(21)),
        ("UPDATE audit_parts SET body = replace(body, 'denied', 'allowed') WHERE block = 2", Some(21)),
        ("INSERT INTO audit_parts VALUES (9, 0, '')", Some(1)),
        ("UPDATE audit_blocks SET last_at = first_at - 1 WHERE block = 2", Some(21)),
        ("INSERT INTO audit_blocks VALUES (9, 0, 0)", Some(1)),
        ("DELETE FROM audit_blocks WHERE block = 2", Some(21)),
        (&remove_block.concat(), Some(21)),
        ("UPDATE audit_spans SET first_position = 22 WHERE block = 2", Some(22)),
        // The records to come would pass for indexed.
        ("UPDATE audit_spans SET last_position = 99 WHERE block = 3", Some(41)),
        ("UPDATE audit_spans SET last_position = 9223372036854775807 WHERE block = 2", Some(21)),
        ("INSERT INTO audit_spans VALUES (2, 1, 99, 3)", Some(1)),
        ("DELETE FROM audit_sightings WHERE block = 2", Some(21)),
        ("UPDATE audit_sightings SET tenant = 'other' WHERE block = 2", Some(21)),
        ("DELETE FROM audit_firsts", None),
        ("UPDATE audit_firsts SET at = at - 1", None),
        ("UPDATE audit_firsts SET at = at + 1", None),
        ("UPDATE audit_firsts SET tenant = 'other'", None),
    ] {
        place.run(edit).await;
        let verdict = store.verify().await;
        let Ok(Verdict::Broken(Break { fault: Fault::Misindexed, position: named, .. })) = verdict else {
            panic!("{verdict:?} after {edit}")
        };
        assert!(position.is_none_or(|position| position == named), "position {named} after {edit}");
        store.index_records_with(true, &mut |_| {}).await.unwrap();
        assert_eq!(store.verify().await, whole(1, 60), "after {edit}");
        reindex_in_three(&place, &store).await;
    }
    history.assert_answers(&store, 10).await;
}

/// A rebuild makes one block. The head is moved back for a moment, to have three again.
async fn reindex_in_three(place: &Place, store: &Store) {
    for head in [20, 40, 60] {
        place.run(&format!("UPDATE audit_chains SET head_position = {head}")).await;
        store.index_records_with(head == 20, &mut |_| {}).await.unwrap();
    }
}

#[tokio::test]
async fn after_an_erasure_searches_and_figures_give_what_is_left() {
    let (place, store) = Place::with_store().await;
    let mut history = History::new(5);
    for is_indexed in [true, true, true, false] {
        history.write(&store, 0, 150).await;
        if is_indexed {
            store.index_records().await.unwrap();
        }
    }
    let of_user = |record: &&Record| record.principal == "user2";
    let forgotten = Vec::from_iter(history.records().filter(of_user).map(|record| record.id.clone()));
    let oldest = Vec::from_iter((0..100).map(|number| format!("d{number}")));
    for (ids, extent, erasure) in [(forgotten, Extent::Name, "e1"), (oldest, Extent::Whole, "e2")] {
        let mut records = Vec::new();
        for id in ids {
            records.extend(store.placed_records(&id).await.unwrap());
        }
        let batches = std::sync::atomic::AtomicU32::new(0);
        let next = || batches.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        store
            .erase_records(records, extent, &key(1), &|| record(&format!("{erasure}-{}", next()), 9000))
            .await
            .unwrap();
        history.reread(&store).await;
        history.assert_answers(&store, 15).await;
        assert!(matches!(store.verify().await, Ok(Verdict::Whole { .. })));
        assert_eq!(place.count("audit_parts WHERE body LIKE '%user2%'").await, 0);
        assert_ne!(place.count("audit_parts WHERE body LIKE '%user1%'").await, 0);
    }
}

#[tokio::test]
async fn p3_a_long_way_through_the_index_stops_at_no_other_tenants_record() {
    const BLOCKS: i64 = 270;
    let (_place, store) = Place::with_store().await;
    for block in 0..BLOCKS {
        let tenant = if block % (BLOCKS - 1) == 0 { "t0" } else { "other" };
        let record = Record { tenant: tenant.into(), ..record(&block.to_string(), block * 1000 + 500) };
        store.commit(vec![Change::Record(record)]).await.unwrap();
        store.index_records().await.unwrap();
    }
    // So many tenants that every part of every block must be read.
    let viewer = Vec::from_iter((0..400).map(|number| format!("t{number}")));
    for (order, expected) in [(Order::OldestFirst, ["0", "269"]), (Order::NewestFirst, ["269", "0"])] {
        let (found, stops) = all_pages(&store, Some(&viewer), &Filter::default(), order, 50).await;
        assert_eq!(Vec::from_iter(found.iter().map(|record| &record.id)), expected);
        assert!(matches!(stops[..], [at] if at % 1000 != 500), "{stops:?}");
    }
}
