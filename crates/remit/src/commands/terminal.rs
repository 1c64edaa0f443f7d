//! Questions for a person at a terminal.

use std::io::{IsTerminal, stdin};

use anyhow::ensure;
use rustix::termios::{QueueSelector, tcdrain, tcflush};

/// An agent's shell has no terminal, so it cannot say yes merely by running this program.
pub fn require(otherwise: &str) -> anyhow::Result<()> {
    ensure!(stdin().is_terminal(), "this needs a person at a terminal; {otherwise}");
    Ok(())
}

/// The line that is typed after the question, in lower case. `None` if the input has ended.
pub fn ask(question: &str) -> anyhow::Result<Option<String>> {
    /// A terminal holds no longer line.
    const LONGEST_LINE: usize = 4096;
    // What was typed before the call had been shown is no answer to it, be it a line or half of one.
    tcdrain(stdin())?;
    tcflush(stdin(), QueueSelector::IFlush)?;
    eprint!("{question} ");
    // Past the standard library's buffer, which would keep type-ahead out of the flush's reach.
    let mut line = [0; LONGEST_LINE];
    let length = rustix::io::retry_on_intr(|| rustix::io::read(stdin(), &mut line))?;
    let typed = line.get(..length).filter(|typed| !typed.is_empty());
    Ok(typed.map(|typed| String::from_utf8_lossy(typed).trim().to_lowercase()))
}

pub fn confirm(question: &str, otherwise: &str) -> anyhow::Result<()> {
    require(otherwise)?;
    let answer = ask(&format!("{question} [y/N]"))?;
    ensure!(matches!(answer.as_deref(), Some("y" | "yes")), "nothing was changed");
    Ok(())
}
