//! Each edit of the real database is found, and its place named.

use remit_store::{Break, Fault, Fault::*};

use super::*;

/// Three chains of five records, closed.
pub(in super::super) async fn history() -> Place {
    let place = Place::new().await;
    for chain in 1..=3 {
        let store = place.open().await;
        for position in 1..=5 {
            store.note(record(&format!("r{chain}{position}"), chain * 10 + position)).await.unwrap();
        }
        store.close().await.unwrap();
    }
    assert_eq!(place.verify().await, whole(3, 15));
    place
}

fn broken(chain: i64, position: i64, fault: Fault) -> remit_store::Result<Verdict> {
    Ok(Verdict::Broken(Break { chain, position, fault }))
}

pub(in super::super) async fn assert_found(sql: &str, chain: i64, position: i64, fault: Fault) {
    let place = history().await;
    place.run(sql).await;
    assert_eq!(place.verify().await, broken(chain, position, fault), "after {sql}");
}

pub(in super::super) fn edit(assignment: &str) -> String {
    format!("UPDATE audit_records SET {assignment} WHERE id = 'r23';")
}

pub(in super::super) fn copy_to(chain: &str, position: i64) -> String {
    format!(
        "INSERT INTO audit_records SELECT {chain}, {position}, id, at, tenant, link, record
         FROM audit_records WHERE id = 'r21';"
    )
}

fn cut_with_head(chain: i64) -> String {
    format!(
        "DELETE FROM audit_records WHERE chain = {chain} AND position > 3;
         UPDATE audit_chains
         SET head_position = 3, head_link = (SELECT link FROM audit_records WHERE id = 'r{chain}3')
         WHERE chain = {chain};"
    )
}

fn remove(chain: i64) -> String {
    format!(
        "DELETE FROM audit_records WHERE chain = {chain}; DELETE FROM audit_chains WHERE chain = {chain};"
    )
}

#[tokio::test]
async fn an_edited_record() {
    assert_found(&edit("record = replace(record, 'denied', 'allowed')"), 2, 3, Altered).await;
    assert_found(&edit("link = upper(link)"), 2, 3, Altered).await;
}

#[tokio::test]
async fn a_record_hidden_from_queries() {
    for assignment in ["id = 'other'", "at = 0", "tenant = 'globex'"] {
        assert_found(&edit(assignment), 2, 3, Misfiled).await;
    }
}

#[tokio::test]
async fn a_removed_record() {
    let delete = "DELETE FROM audit_records WHERE id = 'r23';";
    assert_found(delete, 2, 3, Missing).await;
    assert_found("DELETE FROM audit_records WHERE id = 'r11'", 1, 1, Missing).await;
    let close_the_gap = "UPDATE audit_records SET position = position - 1 WHERE id IN ('r24', 'r25')";
    assert_found(&format!("{delete} {close_the_gap}"), 2, 3, Altered).await;
}

#[tokio::test]
async fn reordered_records() {
    let fourth_first = "UPDATE audit_records SET position = 3 WHERE id = 'r24';";
    let swap = format!("{} {fourth_first} {}", edit("position = 99"), edit("position = 4"));
    assert_found(&swap, 2, 3, Altered).await;
}

#[tokio::test]
async fn an_inserted_record() {
    assert_found(&copy_to("2", 0), 2, 0, Inserted).await;
    assert_found(&copy_to("2", 6), 2, 6, Inserted).await;
    let make_room = "UPDATE audit_records SET position = 6 WHERE id = 'r23';";
    assert_found(&format!("{make_room} {}", copy_to("2", 3)), 2, 3, Altered).await;
}

#[tokio::test]
async fn an_inserted_chain() {
    for (chain, named) in [("0", 0), ("4", 4)] {
        assert_found(&copy_to(chain, 1), named, 1, ChainInserted).await;
    }
    assert_found("UPDATE counters SET chains = 2", 3, 1, ChainInserted).await;
}

#[tokio::test]
async fn a_cut_tail() {
    assert_found("DELETE FROM audit_records WHERE chain = 3 AND position > 3", 3, 4, Cut).await;
    assert_found("DELETE FROM audit_records", 1, 1, Cut).await;
    assert_found(&cut_with_head(2), 2, 5, Untied).await;
}

#[tokio::test]
async fn an_edited_head_or_tie() {
    assert_found("UPDATE audit_chains SET head_link = tie_link WHERE chain = 3", 3, 5, HeadAltered).await;
    assert_found("UPDATE audit_chains SET head_position = 0 WHERE chain = 3", 3, 0, HeadAltered).await;
    assert_found("UPDATE audit_chains SET tie_position = 1 WHERE chain = 1", 1, 1, Altered).await;
    let retie = "UPDATE audit_chains
                 SET tie_position = 3, tie_link = (SELECT link FROM audit_records WHERE id = 'r23')
                 WHERE chain = 3";
    assert_found(&format!("{} {retie}", cut_with_head(2)), 3, 1, Altered).await;
}

#[tokio::test]
async fn a_removed_chain() {
    for chain in 1..=3 {
        assert_found(&remove(chain), chain, 1, ChainRemoved).await;
    }
}

#[tokio::test]
async fn a_later_process_does_not_cover_up_a_removed_chain() {
    let place = history().await;
    place.run(&remove(3)).await;
    place.open().await.commit(vec![logged("later")]).await.unwrap();
    assert_eq!(place.verify().await, broken(3, 1, ChainRemoved));
}

#[tokio::test]
async fn a_running_process_does_not_cover_up_a_cut_tail() {
    let (place, store) = Place::with_store().await;
    store.commit((1..=5).map(|n| logged(&format!("r1{n}"))).collect()).await.unwrap();
    place.run(&cut_with_head(1)).await;
    store.commit(vec![logged("later")]).await.unwrap();
    assert_eq!(store.verify().await, broken(1, 4, Missing));
}

#[test]
fn a_break_names_its_place() {
    let place = Break { chain: 2, position: 3, fault: Missing };
    assert_eq!(place.to_string(), "chain 2, position 3: the record is missing");
}
