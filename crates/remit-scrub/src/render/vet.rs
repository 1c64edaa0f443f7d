//! Deciding which links and images are live. No other code makes a `Url` of what the model wrote.

use linkify::{LinkFinder, LinkKind};
use url::Url;

use super::document::{Inline, Line};
use super::place::web_address;
use super::words::{ends_word, is_own_address, looks_like_address, reads_as_address};
use super::{Inert, Reason, Report, Settings, Use};

pub(super) struct Vetter<'a> {
    pub settings: &'a Settings,
    pub vouches: &'a mut dyn FnMut(Use, &Url) -> bool,
    pub report: Report,
}

impl Vetter<'_> {
    pub fn line(&mut self, written: &[Inline<String>]) -> Line {
        let mut line = Line::new();
        for (position, inline) in written.iter().enumerate() {
            match inline {
                Inline::Text(text) => self.prose(text, &mut line),
                Inline::Link { target, label } => {
                    self.link(target, label, || word_around(written, position), &mut line)
                }
                _ => self.plain(inline, &mut line),
            }
        }
        line
    }

    /// Anything but a link, since this also serves inside one.
    fn plain(&mut self, inline: &Inline<String>, line: &mut Line) {
        match inline {
            Inline::Text(_) | Inline::Link { .. } => line.push(Inline::Text(inline.text())),
            Inline::Code(text) => line.push(Inline::Code(text.clone())),
            Inline::Break => line.push(Inline::Break),
            Inline::Open(style) => line.push(Inline::Open(*style)),
            Inline::Close(style) => line.push(Inline::Close(*style)),
            Inline::Image { target, alt } => match self.admit(Use::Image, target) {
                Some(target) => line.push(Inline::Image { target, alt: alt.clone() }),
                None => {
                    line.push(Inline::Text(if alt.trim().is_empty() { "image".into() } else { alt.clone() }));
                    line.extend(shown(target).into_iter().flat_map(in_brackets));
                }
            },
        }
    }

    fn prose(&mut self, text: &str, line: &mut Line) {
        if !text.contains("://") {
            return line.push(Inline::Text(text.to_owned()));
        }
        let mut finder = LinkFinder::new();
        finder.kinds(&[LinkKind::Url]);
        let mut plain = String::new();
        for word in text.split_inclusive(ends_word) {
            let found = word.contains("://").then(|| finder.links(word.trim_end_matches(ends_word)).next());
            let Some((link, url)) = found.flatten().and_then(|link| {
                let url = self.admit(Use::Link, link.as_str())?;
                Some((link, url))
            }) else {
                plain += word;
                continue;
            };
            plain += word.get(..link.start()).unwrap_or_default();
            line.extend([Inline::Text(std::mem::take(&mut plain)), bare(url)]);
            plain += word.get(link.end()..).unwrap_or_default();
        }
        line.push(Inline::Text(plain));
    }

    fn link(
        &mut self,
        target: &str,
        written: &[Inline<String>],
        around: impl Fn() -> [String; 2],
        line: &mut Line,
    ) {
        let mut label = Line::new();
        written.iter().for_each(|inline| self.plain(inline, &mut label));
        let text: String = label.iter().map(Inline::text).collect();
        let has_image = label.iter().any(|inline| matches!(inline, Inline::Image { .. }));
        let is_bare = !has_image && ["", target.trim_start_matches("mailto:")].contains(&text.trim());
        let poses = || {
            let [before, after] = around();
            reads_as_address(&text)
                || format!("{before}{text}{after}").split(ends_word).any(looks_like_address)
        };
        match self.admit(Use::Link, target) {
            Some(url) if is_bare => line.push(bare(url)),
            Some(url) if is_own_address(&text, &url) || !poses() => {
                line.push(Inline::Link { target: url, label })
            }
            Some(url) => line.extend(label.into_iter().chain(in_brackets(bare(url)))),
            None if is_bare => line.extend(shown(target).map_or(label, |address| vec![address])),
            None => line.extend(label.into_iter().chain(shown(target).into_iter().flat_map(in_brackets))),
        }
    }

    fn admit(&mut self, used_as: Use, target: &str) -> Option<Url> {
        let url = web_address(target);
        let reason = match &url {
            Some(url) => self.objection(used_as, url),
            None => Some(Reason::NotWeb),
        };
        if let Some(reason) = reason {
            let host = url.and_then(|url| url.host_str().map(str::to_owned));
            self.report.inert.push(Inert { used_as, reason, host });
            return None;
        }
        match used_as {
            Use::Link => self.report.links.extend(url.clone()),
            Use::Image => self.report.images.extend(url.clone()),
        }
        url
    }

    fn objection(&mut self, used_as: Use, url: &Url) -> Option<Reason> {
        let Settings { images, most_links, most_images } = self.settings;
        match used_as {
            Use::Link if self.report.links.len() >= *most_links => Some(Reason::TooMany),
            Use::Image if !images.iter().any(|place| place.holds(url)) => Some(Reason::Unlisted),
            Use::Image if self.report.images.len() >= *most_images => Some(Reason::TooMany),
            Use::Image if images.iter().any(|place| place.is(url)) => None,
            Use::Link | Use::Image => (!(self.vouches)(used_as, url)).then_some(Reason::Unvouched),
        }
    }
}

/// In its normal form, where a look-alike host shows as `xn--`.
fn bare(url: Url) -> Inline<Url> {
    Inline::Link { label: vec![Inline::Text(url.to_string())], target: url }
}

/// An address that is not live, for a person to read. Nobody should be handed a script to paste.
fn shown(target: &str) -> Option<Inline<Url>> {
    let address = web_address(target).map(String::from);
    address.or_else(|| target.strip_prefix("mailto:").map(str::to_owned)).map(Inline::Code)
}

fn in_brackets(inline: Inline<Url>) -> [Inline<Url>; 3] {
    [Inline::Text(" (".into()), inline, Inline::Text(")".into())]
}

/// The text that touches a link on each side, since `[bank](…).com` reads as one word.
fn word_around(line: &[Inline<String>], position: usize) -> [String; 2] {
    const NEIGHBOURS: usize = 16;
    let (before, after) = line.split_at_checked(position).unwrap_or_default();
    let before: String = before.iter().skip(position.saturating_sub(NEIGHBOURS)).map(Inline::text).collect();
    let after: String = after.iter().skip(1).take(NEIGHBOURS).map(Inline::text).collect();
    [before.rsplit(ends_word).next(), after.split(ends_word).next()]
        .map(|word| word.unwrap_or_default().into())
}
