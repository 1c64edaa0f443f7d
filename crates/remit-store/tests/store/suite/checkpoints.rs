//! What only a checkpoint can show, and that erasure does not spoil one.

use remit_store::{BadCheckpoint, Break, Checkpoint, Fault, Tally};

use super::tampering::history;
use super::*;

impl Place {
    pub(super) async fn checkpoint(&self) -> Checkpoint {
        let store = self.open_existing().await.unwrap();
        let heads = store.heads().await.unwrap();
        store.close().await.unwrap();
        key(1).sign("2027-01-04T10:00:00Z".into(), heads)
    }

    pub(super) async fn against(&self, checkpoints: &[Checkpoint]) -> (Verdict, Tally) {
        let store = self.open_existing().await.unwrap();
        let found = store.verify_against(checkpoints, &[key(1).public()], &mut |_| {}).await.unwrap();
        store.close().await.unwrap();
        found
    }
}

pub(super) fn broken(chain: i64, position: i64, fault: Fault) -> Verdict {
    Verdict::Broken(Break { chain, position, fault })
}

#[tokio::test]
async fn p9_a_checkpoint_covers_what_came_before_it_and_bears_what_comes_after() {
    let place = history().await;
    let checkpoint = place.checkpoint().await;
    assert_eq!(checkpoint.to_string().matches("\nhead ").count(), 1, "the other chains are tied to it");
    place.open().await.commit(vec![logged("later")]).await.unwrap();
    let (verdict, tally) = place.against(&[checkpoint]).await;
    assert_eq!((Ok(verdict), tally.signed), (whole(4, 16), 15));
}

#[tokio::test]
async fn p9_a_record_that_is_cut_short_of_a_checkpoint_fails() {
    let cut_tail = "DELETE FROM audit_records WHERE chain = 3 AND position > 3;
        UPDATE audit_chains SET head_position = 3, head_link = (SELECT link FROM audit_records WHERE id = 'r33')
        WHERE chain = 3";
    let cut_chains = "DELETE FROM audit_records WHERE chain > 1; DELETE FROM audit_chains WHERE chain > 1;
        UPDATE counters SET chains = 1";
    for (cut, alone, chain, position) in [(cut_tail, whole(3, 13), 3, 4), (cut_chains, whole(1, 5), 2, 1)] {
        let place = history().await;
        let checkpoint = place.checkpoint().await;
        place.run(cut).await;
        assert_eq!(place.verify().await, alone);
        assert_eq!(
            place.against(&[checkpoint]).await.0,
            broken(chain, position, Fault::ShortOfCheckpoint(0))
        );
    }
}

#[tokio::test]
async fn p9_a_chain_that_outlives_the_next_is_signed_by_itself() {
    let (place, first) = Place::with_store().await;
    first.commit(vec![logged("a")]).await.unwrap();
    place.open().await.commit(vec![logged("b")]).await.unwrap();
    first.commit(vec![logged("c")]).await.unwrap();
    let checkpoint = place.checkpoint().await;
    let cut = "DELETE FROM audit_records WHERE id = 'c';
        UPDATE audit_chains SET head_position = 1, head_link = (SELECT link FROM audit_records WHERE id = 'a')
        WHERE chain = 1";
    place.run(cut).await;
    assert_eq!(place.against(&[checkpoint]).await.0, broken(1, 2, Fault::ShortOfCheckpoint(0)));
}

#[tokio::test]
async fn p9_a_record_that_is_written_anew_with_sound_links_fails() {
    let (original, rewritten) = (history().await.checkpoint().await, history().await);
    let both = [rewritten.checkpoint().await, original];
    assert_eq!(rewritten.against(&both).await.0, broken(3, 5, Fault::Rewritten(1)));
}

#[tokio::test]
async fn p9_a_checkpoint_bears_an_editors_habits_and_no_other_change() {
    let checkpoint = history().await.checkpoint().await;
    let text = checkpoint.to_string();
    let mailed = format!("\u{feff}\r\n{}\n{text}", text.replace('\n', " \r\n\t"));
    assert_eq!(Checkpoint::parse_all(&mailed), Ok(vec![checkpoint.clone(); 2]));
    assert_eq!(Checkpoint::parse_all(" \n"), Err(BadCheckpoint::Empty));
    assert_eq!(Checkpoint::parse_all(&text.replace("head 3 5", "head 3 4")), Err(BadCheckpoint::Forged(1)));
    for (at, was) in text.trim_end().char_indices() {
        assert!(Checkpoint::parse_all(&text[..at]).is_err(), "cut at {at}");
        let edited = format!("{}{}{}", &text[..at], if was == '7' { '3' } else { '7' }, &text[at + 1..]);
        assert!(Checkpoint::parse_all(&edited).is_err(), "{edited}");
    }
}
