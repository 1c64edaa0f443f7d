//! How far a long command has come.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts records on standard error, only if that is a terminal, and clears itself when dropped.
pub fn bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {percent:>3}%, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} records"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
