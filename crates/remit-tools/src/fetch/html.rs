//! HTML as text, with headings, lists, links and code marked as in Markdown.
//!
//! It reads tokens and builds no tree. Building one takes quadratic time on deep or misnested markup,
//! and a page's author chooses the markup.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, State, Tokenizer};
use url::Url;

/// Each relative link costs a copy of the base.
const MOST_BASE_BYTES: usize = 2048;
const MOST_INDENTS: usize = 8;

pub(super) fn to_text(html: &str, url: &Url, enough: usize) -> String {
    let mut page = Page { base: usable_base(url.clone()), enough, ..Page::default() };
    page.read(html);
    page.end_link();
    page.text
}

fn usable_base(url: Url) -> Option<Url> {
    (url.as_str().len() <= MOST_BASE_BYTES).then_some(url)
}

#[derive(Default)]
struct Tag {
    name: Vec<u8>,
    /// The one whose value comes next.
    attribute: Vec<u8>,
    href: Option<String>,
    alt: Option<String>,
    start: Option<u64>,
}

#[derive(Default)]
struct Page {
    text: String,
    enough: usize,
    base: Option<Url>,
    has_own_base: bool,
    /// Line ends, a space and a mark that are written only if more text follows.
    breaks: usize,
    space: bool,
    mark: String,
    /// The element that is being left out, and how many of its kind are open.
    skipped: Option<(Vec<u8>, usize)>,
    /// For each open list, its next number if it is ordered.
    lists: Vec<Option<u64>>,
    link: Option<Link>,
    open_pres: usize,
    is_in_cell: bool,
}

struct Link {
    to: Url,
    has_text: bool,
}

impl Page {
    fn read(&mut self, html: &str) {
        let mut tag = Tag::default();
        let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
            let opens_element = matches!(event, CallbackEvent::CloseStartTag { self_closing: false });
            if self.text.len() <= self.enough {
                self.take(event, &mut tag);
            }
            state_inside(&tag.name).filter(|_| opens_element)
        });
        let mut tokenizer = Tokenizer::new_with_emitter(html, emitter);
        while let Some(Ok(state)) = tokenizer.next() {
            tokenizer.set_state(state);
        }
    }

    fn take(&mut self, event: CallbackEvent<'_>, tag: &mut Tag) {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match event {
            CallbackEvent::OpenStartTag { name } => *tag = Tag { name: name.to_vec(), ..Tag::default() },
            CallbackEvent::AttributeName { name } => name.clone_into(&mut tag.attribute),
            CallbackEvent::AttributeValue { value } => match tag.attribute.as_slice() {
                b"href" if tag.href.is_none() => tag.href = Some(text(value)),
                b"alt" if tag.alt.is_none() => tag.alt = Some(text(value)),
                b"start" => tag.start = text(value).parse().ok(),
                _ => {}
            },
            CallbackEvent::CloseStartTag { self_closing } => match &mut self.skipped {
                Some((name, open)) => *open += usize::from(*name == tag.name && !self_closing),
                None => self.open(tag, self_closing),
            },
            CallbackEvent::EndTag { name } => match &mut self.skipped {
                Some((skipped, 1)) if skipped == name => self.skipped = None,
                Some((skipped, open)) => *open -= usize::from(skipped == name),
                None => self.close(name),
            },
            CallbackEvent::String { value } if self.skipped.is_none() => self.characters(&text(value)),
            _ => {}
        }
    }

    fn open(&mut self, tag: &Tag, self_closing: bool) {
        let target = |page: &Self| {
            let href = tag.href.as_deref().filter(|href| !href.starts_with('#'))?;
            let url = Url::options().base_url(page.base.as_ref()).parse(href).ok()?;
            matches!(url.scheme(), "http" | "https" | "mailto").then_some(url)
        };
        if matches!(tag.name.as_slice(), b"tr" | b"table") {
            self.is_in_cell = false;
        }
        self.part(breaks_around(&tag.name));
        match tag.name.as_slice() {
            b"script" | b"style" | b"template" | b"svg" | b"iframe" | b"noembed" if !self_closing => {
                self.skipped = Some((tag.name.clone(), 1));
            }
            b"base" if !self.has_own_base && tag.href.is_some() => {
                (self.base, self.has_own_base) =
                    (target(self).and_then(usable_base).or(self.base.take()), true);
            }
            b"a" => {
                self.end_link();
                self.link = target(self).map(|to| Link { to, has_text: false });
            }
            b"img" => self.words(&format!(" {} ", tag.alt.as_deref().unwrap_or_default())),
            b"br" if self.open_pres > 0 => self.write("\n"),
            b"br" => self.part((self.breaks + 1).min(2)),
            [b'h', level @ b'1'..=b'6'] => self.mark = "#".repeat(usize::from(level - b'0')) + " ",
            b"ul" | b"ol" => self.lists.push((tag.name == b"ol").then(|| tag.start.unwrap_or(1))),
            b"li" => self.item(),
            b"td" | b"th" => self.cell(),
            b"code" if self.open_pres == 0 => self.write("`"),
            b"sup" if self.open_pres == 0 => self.write("^"),
            b"del" | b"s" if self.open_pres == 0 => self.write("~~"),
            b"pre" => {
                if self.open_pres == 0 {
                    self.write("```\n");
                }
                self.open_pres += 1;
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &[u8]) {
        match name {
            b"a" => self.end_link(),
            b"li" | [b'h', b'1'..=b'6'] => self.mark.clear(),
            b"ul" | b"ol" => drop(self.lists.pop()),
            b"tr" | b"table" => self.is_in_cell = false,
            b"code" if self.open_pres == 0 => self.text.push('`'),
            b"del" | b"s" if self.open_pres == 0 => self.text.push_str("~~"),
            b"pre" if self.open_pres == 1 => {
                self.open_pres = 0;
                self.text.push_str(if self.text.ends_with('\n') { "```" } else { "\n```" });
            }
            b"pre" => self.open_pres = self.open_pres.saturating_sub(1),
            _ => {}
        }
        self.part(breaks_around(name));
    }

    fn item(&mut self) {
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(MOST_INDENTS));
        self.mark = match self.lists.last_mut() {
            Some(Some(next)) => format!("{indent}{}. ", std::mem::replace(next, next.saturating_add(1))),
            _ => format!("{indent}- "),
        };
    }

    /// Even an empty cell gets its bar, so that the columns stay in step.
    fn cell(&mut self) {
        self.end_link();
        self.space = true;
        self.write("|");
        (self.is_in_cell, self.space) = (true, true);
    }

    /// Ends the line, or the paragraph. A table's row stays on one line, and code keeps its own lines.
    fn part(&mut self, breaks: usize) {
        if self.open_pres > 0 {
            self.breaks = usize::from(self.breaks + breaks > 0 && !self.text.ends_with('\n'));
        } else if self.is_in_cell {
            self.space |= breaks > 0;
        } else {
            self.breaks = self.breaks.max(breaks);
        }
    }

    fn characters(&mut self, text: &str) {
        if self.open_pres > 0 {
            let is_first = self.text.ends_with("```\n");
            self.write(text.strip_prefix('\n').filter(|_| is_first).unwrap_or(text));
        } else {
            self.words(text);
        }
    }

    fn words(&mut self, text: &str) {
        for (index, word) in text.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            self.space |= index > 0;
            if !word.is_empty() {
                self.write(word);
            }
        }
    }

    fn write(&mut self, text: &str) {
        let (breaks, space) = (std::mem::take(&mut self.breaks), std::mem::take(&mut self.space));
        if !self.text.is_empty() {
            self.text.extend(std::iter::repeat_n('\n', breaks));
            self.text.extend((space && breaks == 0).then_some(' '));
        }
        self.text.extend(self.mark.drain(..));
        // Brackets would change the code in a listing whose names are links.
        if let Some(link) = self.link.as_mut().filter(|link| !link.has_text && self.open_pres == 0) {
            link.has_text = true;
            self.text.push('[');
        }
        self.text.push_str(text);
    }

    fn end_link(&mut self) {
        if let Some(link) = self.link.take().filter(|link| link.has_text) {
            self.text.extend(["](", link.to.as_str(), ")"]);
        }
    }
}

/// For the elements whose content is not markup.
fn state_inside(name: &[u8]) -> Option<State> {
    match name {
        b"script" => Some(State::ScriptData),
        b"style" | b"iframe" | b"noembed" | b"xmp" => Some(State::RawText),
        b"title" | b"textarea" => Some(State::RcData),
        _ => None,
    }
}

fn breaks_around(name: &[u8]) -> usize {
    match name {
        b"p" | b"pre" | b"table" | b"blockquote" | b"hr" | b"title" | [b'h', b'1'..=b'6'] => 2,
        b"div" | b"ul" | b"ol" | b"li" | b"dl" | b"dt" | b"dd" | b"tr" | b"caption" | b"section"
        | b"article" => 1,
        b"header" | b"footer" | b"main" | b"nav" | b"aside" | b"address" | b"figure" | b"figcaption" => 1,
        b"form" | b"fieldset" | b"legend" | b"details" | b"summary" | b"option" | b"textarea" | b"center" => {
            1
        }
        _ => 0,
    }
}
