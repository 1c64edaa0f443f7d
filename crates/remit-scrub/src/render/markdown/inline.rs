//! The text within a block, as Markdown.
//!
//! Some renderers look for addresses after they have undone escapes, so only a code span keeps one
//! inert. Every backtick that is written opens or closes such a span, singly and on one line, which
//! leaves no two ways to pair them.

use url::Url;

use crate::render::document::{Inline, Line, Style};
use crate::render::words::{ends_word, looks_like_address};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lines {
    Many,
    One,
    /// One line, on which `|` ends the text even inside a code span.
    Cell,
}

/// Space that is written only if something follows it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    None,
    Space,
    Newline,
    Break,
}

struct Writer {
    out: String,
    lines: Lines,
    /// It is held back until it is whole, since text from several elements can join into an address.
    word: String,
    gap: Gap,
    /// Delimiters that are written only before something that they can touch.
    opening: Vec<&'static str>,
    is_label: bool,
    is_struck: bool,
}

pub(super) fn line(inlines: &Line, lines: Lines) -> String {
    let mut writer = Writer {
        out: String::new(),
        lines,
        word: String::new(),
        gap: Gap::None,
        opening: Vec::new(),
        is_label: false,
        is_struck: false,
    };
    without_empty(inlines).into_iter().for_each(|inline| writer.inline(inline));
    writer.end_word();
    writer.out
}

/// An empty element would split a word for the writer, and leave it whole for a renderer.
fn without_empty(inlines: &Line) -> Vec<&Inline<Url>> {
    let mut kept: Vec<&Inline<Url>> = Vec::new();
    for inline in inlines {
        match (inline, kept.last()) {
            (Inline::Text(text) | Inline::Code(text), _) if text.is_empty() => {}
            (Inline::Close(_), Some(Inline::Open(_))) => _ = kept.pop(),
            _ => kept.push(inline),
        }
    }
    kept
}

fn delimiter(style: Style) -> Option<&'static str> {
    match style {
        Style::Emphasis => Some("*"),
        Style::Strong => Some("**"),
        Style::Struck => Some("~~"),
        Style::Subscript | Style::Superscript | Style::Underlined | Style::Marked => None,
    }
}

impl Writer {
    fn inline(&mut self, inline: &Inline<Url>) {
        match inline {
            Inline::Text(text) => self.text(text),
            Inline::Code(text) => {
                self.end_word();
                self.code(&text.replace(['\n', '\t'], " "));
            }
            Inline::Break => self.space(Gap::Break),
            // Without it, 10<sup>2</sup> would read as 102.
            Inline::Open(Style::Superscript) => self.text("^"),
            Inline::Open(style) => delimiter(*style).into_iter().for_each(|mark| self.open(mark)),
            Inline::Close(style) => delimiter(*style).into_iter().for_each(|mark| self.close(mark)),
            Inline::Link { target, label } => {
                self.linked("[", target, |writer| label.iter().for_each(|inline| writer.inline(inline)));
            }
            Inline::Image { target, alt } => self.linked("![", target, |writer| writer.text(alt)),
        }
    }

    fn text(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '\n' => self.space(Gap::Newline),
                ' ' | '\t' => self.space(Gap::Space),
                _ if ends_word(c) => {
                    self.end_word();
                    self.escape(c.encode_utf8(&mut [0; 4]));
                }
                _ => self.word.push(c),
            }
        }
    }

    fn space(&mut self, gap: Gap) {
        self.end_word();
        self.gap = self.gap.max(if self.lines == Lines::Many && !self.is_label { gap } else { Gap::Space });
    }

    fn open(&mut self, mark: &'static str) {
        self.end_word();
        self.is_struck |= mark == "~~";
        self.opening.push(mark);
    }

    fn close(&mut self, mark: &'static str) {
        self.end_word();
        self.is_struck &= mark != "~~";
        if self.opening.pop().is_none() {
            self.out += mark;
        }
    }

    /// Writes what was waiting for something to follow it.
    fn begin(&mut self) {
        let gap = std::mem::replace(&mut self.gap, Gap::None);
        self.out += match gap {
            _ if self.out.is_empty() => "",
            Gap::None => "",
            Gap::Space => " ",
            Gap::Newline => "\n",
            Gap::Break => "  \n",
        };
        // `*a**b*` would not be two emphases, and `~~~~` could start a block of code.
        if self.opening.first().is_some_and(|mark| self.out.ends_with(|c| mark.starts_with(c))) {
            self.out += "&#8203;";
        }
        self.out.extend(self.opening.drain(..));
    }

    fn end_word(&mut self) {
        let mut word = std::mem::take(&mut self.word);
        self.whole_word(&word);
        // Its room serves the next.
        word.clear();
        self.word = word;
    }

    fn whole_word(&mut self, word: &str) {
        // A link's own text was vetted, and no renderer looks for addresses in it.
        if self.is_label || !looks_like_address(word) {
            return self.escape(word);
        }
        let rest = word.trim_start_matches(['(', '"', '\'', '“', '‘']);
        let address = rest.trim_end_matches([')', '"', '\'', '”', '’', '.', ',', ';', ':', '!', '?']);
        self.escape(word.strip_suffix(rest).unwrap_or_default());
        self.code(address);
        self.escape(rest.strip_prefix(address).unwrap_or_default());
    }

    fn escape(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.begin();
        if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return self.out += text;
        }
        let mut may_start_block = self.out.is_empty() || self.out.ends_with('\n');
        for (position, c) in text.chars().enumerate() {
            let starts_block =
                may_start_block && if position == 0 { "-+=:".contains(c) } else { ".)".contains(c) };
            may_start_block &= c.is_ascii_digit();
            match c {
                '<' => self.out += "&lt;",
                '>' => self.out += "&gt;",
                '&' => self.out += "&amp;",
                '\\' | '`' | '|' | '~' | '*' | '[' | ']' => self.out += &format!("&#{};", u32::from(c)),
                _ if starts_block || matches!(c, '_' | '#' | '$' | '{' | '}') => self.out.extend(['\\', c]),
                // A renderer may trim it, and then find the line empty.
                _ if c.is_whitespace() => self.out += &format!("&#{};", u32::from(c)),
                _ => self.out.push(c),
            }
        }
    }

    /// The characters on which renderers would end the span differently stand between spans.
    fn code(&mut self, text: &str) {
        let (in_cell, is_label, is_struck) = (self.lines == Lines::Cell, self.is_label, self.is_struck);
        let is_risky = |c: char| match c {
            '`' => true,
            '|' => in_cell,
            '[' | ']' => is_label,
            '~' => is_struck,
            _ => false,
        };
        for piece in text.split_inclusive(is_risky) {
            let inside = piece.trim_end_matches(|c| is_risky(c) || c == '\\');
            if !inside.is_empty() {
                self.begin();
                if self.out.ends_with('`') {
                    self.out.pop();
                } else {
                    self.out.push('`');
                }
                self.out.extend([inside, "`"]);
            }
            self.escape(piece.strip_prefix(inside).unwrap_or_default());
        }
    }

    fn linked(&mut self, opening: &str, target: &Url, label: impl FnOnce(&mut Self)) {
        self.end_word();
        self.begin();
        if self.out.ends_with('!') {
            self.out.insert(self.out.len() - 1, '\\');
        }
        self.out += opening;
        let was_label = std::mem::replace(&mut self.is_label, true);
        label(self);
        self.end_word();
        self.is_label = was_label;
        // In angle brackets, an address cannot run on into the text that follows it.
        self.out += "](<";
        for c in target.as_str().chars() {
            match c {
                '&' => self.out += "&amp;",
                '\\' | '`' | '|' => self.out += &format!("%{:X}", u32::from(c)),
                _ => self.out.push(c),
            }
        }
        self.out += ">)";
    }
}
