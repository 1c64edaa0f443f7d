//! `remit audit verify`.

use anyhow::bail;
use clap::Args;
use remit_store::{Store, Verdict};

use crate::commands::show;

#[derive(Args)]
pub struct Verify {}

impl Verify {
    pub async fn run(self, store: &Store) -> anyhow::Result<()> {
        match store.verify().await? {
            Verdict::Whole { chains, records } => {
                Ok(show(&format!("The record is whole. Records: {records}. Chains: {chains}."))?)
            }
            Verdict::Broken(place) => bail!("the record is broken: {place}"),
        }
    }
}
