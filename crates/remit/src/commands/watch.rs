//! `remit approvals watch`.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::Duration;

use remit_gateway::{Cursor, Verdict};
use remit_json::Json;

use super::desk::{Desk, field, items};
use super::inbox::{describe, quoting};
use super::{show, terminal};

const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(2);

pub async fn run(desk: &Desk, task: Option<&String>) -> anyhow::Result<()> {
    terminal::require("a script can use `remit approvals list`")?;
    // A wrong address or key ends it here. Later failures are sat out, since a gateway may restart.
    let (mut page, mut cursor) = desk.pending(task, &Cursor::default(), Duration::ZERO).await?;
    let (mut seen, mut last_failure) = (HashSet::new(), None);
    show("Waiting for calls. Ctrl-C stops.")?;
    loop {
        for id in page.drain(..).map(|call| field(call.node(), "id")) {
            if seen.contains(&id) {
                continue;
            }
            match attend(desk, &id).await {
                Ok(ControlFlow::Break(())) => return Ok(()),
                Ok(ControlFlow::Continue(())) => drop(seen.insert(id)),
                Err(error) => {
                    cursor = Cursor::default();
                    sit_out(&error, &mut last_failure).await?;
                }
            }
        }
        match desk.pending(task, &cursor, PATIENCE).await {
            Ok(next) => ((page, cursor), last_failure) = (next, None),
            Err(error) => sit_out(&error, &mut last_failure).await?,
        }
    }
}

async fn sit_out(error: &anyhow::Error, last: &mut Option<String>) -> std::io::Result<()> {
    let failure = format!("{error:#}. Trying again.");
    if last.as_ref() != Some(&failure) {
        show(last.insert(failure))?;
    }
    tokio::time::sleep(RETRY_AFTER).await;
    Ok(())
}

/// Asks about one call, unless someone else has answered it. It breaks if the person leaves.
async fn attend(desk: &Desk, id: &str) -> anyhow::Result<ControlFlow<()>> {
    let call = desk.approval(id).await?;
    if field(call.node(), "status") != "pending" {
        return Ok(ControlFlow::Continue(()));
    }
    show("\n")?;
    describe(&call)?;
    let offers = items(&call, "offers");
    show("  y  Approve this call")?;
    for offer in &offers {
        show(&format!("  {}  {}", key_of(offer), field(offer.node(), "rule")))?;
    }
    show("  d  Deny it\n  s  Skip it\n  q  Quit")?;
    let (verdict, wider) = loop {
        match terminal::ask("Which?").ok().flatten().as_deref() {
            None | Some("q") => return Ok(ControlFlow::Break(())),
            Some("s") => return Ok(ControlFlow::Continue(())),
            Some("y" | "yes") => break (Verdict::Approve, None),
            Some("d") => break (Verdict::Deny, None),
            Some(other) => {
                if let Some(offer) = offers.iter().find(|offer| key_of(offer) == other) {
                    break (Verdict::Approve, Some(offer));
                }
            }
        }
    };
    // On a failure the call is shown again if it still waits, so that another answer can be given.
    desk.answer(verdict, &[quoting(&call, wider)]).await.map(ControlFlow::Continue)
}

/// `t` for the task, and `p` for the project.
fn key_of(offer: &Json) -> String {
    format!("{:.1}", field(offer.node(), "scope"))
}
