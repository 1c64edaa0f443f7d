//! A variable's name, a path or an argument, with `{tenant}` and `{user}` in it.
//!
//! A name is spelt so that it cannot leave its folder, become an option or equal another's, also
//! where case is ignored. Any byte that might is written `_` and two hex digits.

const MARKS: [(&str, Gap); 2] = [("{tenant}", Gap::Tenant), ("{user}", Gap::User)];
const LONGEST_NAME: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Tenant,
    User,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `A-Z` and `0-9`, for a name's `a-z` and `0-9`.
    Variable,
    /// `a-z` and `0-9`, and after the first byte also `-`, `.` and `@`.
    Plain,
}

#[derive(Clone, Debug)]
pub struct Template {
    head: String,
    /// Each gap, and the text after it.
    rest: Vec<(Gap, String)>,
    spelling: Spelling,
}

impl Template {
    /// `None` if two callers could fill it alike, because nothing tells where one name ends.
    pub fn parse(text: &str, spelling: Spelling) -> Option<Self> {
        let mut marks: Vec<_> = MARKS
            .iter()
            .flat_map(|(mark, gap)| text.match_indices(mark).map(|(at, _)| (at, at + mark.len(), *gap)))
            .collect();
        marks.sort_unstable_by_key(|(at, ..)| *at);
        let mut starts = marks.iter().map(|(at, ..)| *at).chain([text.len()]);
        let head = text.get(..starts.next()?)?.to_owned();
        let rest = marks
            .iter()
            .zip(starts)
            .map(|((_, end, gap), next)| Some((*gap, text.get(*end..next)?.to_owned())));
        let rest: Vec<_> = rest.collect::<Option<_>>()?;
        // No spelt name holds `__`, or ends in `_`.
        let separates = |text: &str| {
            text.contains("__")
                || text.contains(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"-.@_".contains(c))
        };
        let is_clear = rest.iter().rev().skip(1).all(|(_, between)| separates(between));
        is_clear.then_some(Self { head, rest, spelling })
    }

    pub fn has(&self, gap: Gap) -> bool {
        self.rest.iter().any(|(other, _)| *other == gap)
    }

    pub fn is_fixed(&self) -> bool {
        self.rest.is_empty()
    }

    /// The text before the first gap.
    pub fn head(&self) -> &str {
        &self.head
    }

    /// `None` if a name that it needs is empty or too long.
    pub fn fill(&self, tenant: &str, user: &str) -> Option<String> {
        self.rest.iter().try_fold(self.head.clone(), |filled, (gap, after)| {
            let name = if *gap == Gap::Tenant { tenant } else { user };
            (1..=LONGEST_NAME).contains(&name.len()).then(|| filled + &self.spell(name) + after)
        })
    }

    /// Whether some caller's names fill it to `text`.
    pub fn could_be(&self, text: &str) -> bool {
        let Some(text) = text.strip_prefix(&self.head) else { return false };
        let ends = self.rest.iter().fold(vec![text], |rests, (_, after)| {
            let names = rests.into_iter().flat_map(|rest| {
                std::iter::successors(self.after_byte(rest, true), |rest| self.after_byte(rest, false))
            });
            let mut rests: Vec<_> = names.filter_map(|rest| rest.strip_prefix(after.as_str())).collect();
            rests.sort_unstable_by_key(|rest| rest.len());
            rests.dedup_by_key(|rest| rest.len());
            rests
        });
        ends.contains(&"")
    }

    fn spell(&self, name: &str) -> String {
        name.bytes().enumerate().map(|(at, byte)| self.spell_byte(byte, at == 0)).collect()
    }

    fn spell_byte(&self, byte: u8, is_first: bool) -> String {
        let is_kept = matches!(byte, b'a'..=b'z' | b'0'..=b'9')
            || (self.spelling == Spelling::Plain && !is_first && b"-.@".contains(&byte));
        let spelt = if is_kept { char::from(byte).to_string() } else { format!("_{byte:02x}") };
        if self.spelling == Spelling::Variable { spelt.to_ascii_uppercase() } else { spelt }
    }

    /// What follows the one spelt byte that `text` starts with.
    fn after_byte<'a>(&self, text: &'a str, is_first: bool) -> Option<&'a str> {
        let byte = match text.strip_prefix('_') {
            Some(digits) => u8::from_str_radix(digits.get(..2)?, 16).ok()?,
            None => text.bytes().next()?.to_ascii_lowercase(),
        };
        text.strip_prefix(&self.spell_byte(byte, is_first))
    }
}
