//! Laying text out for a terminal. Everything passes through [`visible`] before it gets a style, so
//! the only control sequences in the output are this file's.

use std::io::{self, IsTerminal, Write};

use remit_gateway::visible;

use crate::commands::variable;

const WIDTH: usize = 100;
const INDENT: usize = 4;
const LABEL_WIDTH: usize = 12;

/// The parameters of an ANSI "select graphic rendition" sequence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Style(&'static str);

impl Style {
    pub const PLAIN: Self = Self("");
    pub const BOLD: Self = Self("1");
    pub const FAINT: Self = Self("2");
    pub const RED: Self = Self("1;31");
    pub const GREEN: Self = Self("1;32");
    pub const YELLOW: Self = Self("1;33");
}

pub(super) struct Page {
    in_colour: bool,
}

impl Page {
    pub fn stdout() -> Self {
        let declined = variable("NO_COLOR").is_some() || variable("TERM").is_some_and(|name| name == "dumb");
        Self { in_colour: io::stdout().is_terminal() && !declined }
    }

    pub fn heading(&self, text: &str) -> io::Result<()> {
        self.write("\n", 0, text, Style::BOLD)?;
        self.write("", 0, &"─".repeat(WIDTH), Style::FAINT)
    }

    pub fn paragraph(&self, text: &str) -> io::Result<()> {
        self.write("", 0, text, Style::PLAIN)
    }

    /// Starts a group of fields.
    pub fn item(&self, text: &str) -> io::Result<()> {
        self.write("\n  ", 2, text, Style::BOLD)
    }

    pub fn field(&self, label: &str, text: &str, style: Style) -> io::Result<()> {
        self.write(&format!("{:INDENT$}{label:LABEL_WIDTH$}", ""), INDENT + LABEL_WIDTH, text, style)
    }

    /// On one line however long, so that it can be copied.
    pub fn command(&self, text: &str) -> io::Result<()> {
        writeln!(io::stdout(), "{:INDENT$}{}", "", visible(text))
    }

    fn write(&self, lead: &str, margin: usize, text: &str, style: Style) -> io::Result<()> {
        let paint = |line: String| match style {
            Style(code) if self.in_colour && style != Style::PLAIN => format!("\x1b[{code}m{line}\x1b[0m"),
            _ => line,
        };
        let lines: Vec<_> = wrap(text, WIDTH - margin).into_iter().map(paint).collect();
        writeln!(io::stdout(), "{lead}{}", lines.join(&format!("\n{:margin$}", "")))
    }
}

/// Breaks after a space or a comma where there is one, since compact JSON has few spaces.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines().map(visible) {
        let mut rest = paragraph.as_str();
        while let Some((limit, _)) = rest.char_indices().nth(width) {
            let fits = rest.split_at(limit).0;
            let (line, after) = rest.split_at(fits.rfind([' ', ',']).map_or(limit, |at| at + 1));
            lines.push(line.trim_end().to_owned());
            rest = after.trim_start();
        }
        lines.push(rest.to_owned());
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn lines_break_at_spaces_and_commas_and_else_anywhere() {
        assert_eq!(wrap("one two three", 8), ["one two", "three"]);
        assert_eq!(wrap("[111,222,333]", 10), ["[111,222,", "333]"]);
        assert_eq!(wrap("ééééé\nx", 2), ["éé", "éé", "é", "x"]);
    }

    #[test]
    fn a_ticket_cannot_drive_the_terminal() {
        assert_eq!(wrap("\x1b[2J\rallowed\u{202e}", 80), [r"\u{1b}[2J\u{d}allowed\u{202e}"]);
    }
}
