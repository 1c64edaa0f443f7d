//! What a person has to agree to.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use remit_gateway::visible;

use super::listing::Listing;
use super::report::masked_address;
use super::secrets::Setting;
use super::server::{Reach, Server};
use crate::commands::show;
use crate::commands::terminal::{ask, confirm};

pub struct Consent {
    pub yes: bool,
    pub trusts_project: bool,
    /// A person goes through the drafts, and the definitions that have changed.
    pub reviews: bool,
    /// By what was shown, so that something which is in two configurations is asked about once.
    pub answers: RefCell<BTreeMap<String, bool>>,
}

impl Consent {
    pub fn to_change(&self) -> Result<()> {
        if self.yes {
            Ok(())
        } else {
            confirm("Make these changes?", "nothing was changed, so add --yes to go ahead")
        }
    }

    pub fn to_accept(&self, shown: &str, question: &str) -> Result<bool> {
        let mut answers = self.answers.borrow_mut();
        if self.reviews && !answers.contains_key(shown) {
            show(shown)?;
            answers.insert(shown.to_owned(), is_yes(question)?);
        }
        Ok(answers.get(shown) == Some(&true))
    }

    /// For a server that only a file in the project names.
    pub fn to_start(&self, listing: &Listing, name: &str, server: &Server) -> Result<()> {
        if self.trusts_project || (self.yes && !listing.settings.is_cloned) {
            return Ok(());
        }
        if self.yes {
            bail!(
                "it came with the repository, and was not started; read its entry, then add --trust-project"
            );
        }
        let (what, settings) = match &server.reach {
            Reach::Program { command, env, .. } => (format!("runs {command:?}"), env),
            Reach::Address { address, url, headers, .. } => {
                let written = if let Setting::Text(text) = url { text } else { address };
                (format!("is at {}", masked_address(written)), headers)
            }
        };
        show(&visible(&format!("{} names the server \"{name}\", which {what}.", listing.shown)))?;
        for (key, setting) in settings {
            show(&visible(&format!("  {key} = {}", setting.shown())))?;
        }
        ensure!(is_yes("Start it, with your rights, to see its tools?")?, "you chose not to start it");
        Ok(())
    }
}

fn is_yes(question: &str) -> Result<bool> {
    Ok(matches!(ask(&format!("{question} [y/N]"))?.as_deref(), Some("y" | "yes")))
}
