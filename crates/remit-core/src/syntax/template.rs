use std::fmt;
use std::str::FromStr;

/// Text with named holes, such as `{owner}/{repo}#{number}`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Template {
    text: String,
    lead: String,
    holes: Vec<Hole>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hole {
    pub name: String,
    /// Written `{+name}`: in a URI, it may span several segments.
    pub wide: bool,
    /// The literal text up to the next hole.
    pub then: String,
}

super::written_as_string!(Template, "Text with named holes, such as {owner}/{repo}");

impl Template {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn holes(&self) -> &[Hole] {
        &self.holes
    }

    /// How much of it is fixed.
    pub fn literal_len(&self) -> usize {
        self.lead.len() + self.holes.iter().map(|hole| hole.then.len()).sum::<usize>()
    }

    /// What stands in each hole. A hole ends at the first separator, so there is no backtracking.
    pub fn split<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        let mut rest = text.strip_prefix(&self.lead)?;
        let Some((last, leading)) = self.holes.split_last() else {
            return rest.is_empty().then(Vec::new);
        };
        let mut parts = Vec::with_capacity(self.holes.len());
        for hole in leading {
            let (part, after) = rest.split_once(&hole.then)?;
            parts.push(part);
            rest = after;
        }
        parts.push(rest.strip_suffix(&last.then)?);
        Some(parts)
    }

    pub fn fill(&self, parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let mut text = self.lead.clone();
        for (hole, part) in self.holes.iter().zip(parts) {
            text.extend([part.as_ref(), &hole.then]);
        }
        text
    }

    /// Fills the holes so that different parts never give the same text: `a/b` with `c` is not `a`
    /// with `b/c`. A separator inside a part is percent-encoded, except in the last.
    pub fn fill_distinctly(&self, parts: &[&str]) -> String {
        self.fill(self.holes.iter().zip(parts).enumerate().map(|(position, (hole, part))| {
            match hole.then.chars().next().filter(|_| position + 1 < self.holes.len()) {
                Some(separator) => escaped(part, separator),
                None => (*part).to_owned(),
            }
        }))
    }
}

fn escaped(part: &str, separator: char) -> String {
    // An escape that began with the separator could be read as the end of the part.
    let mark = if separator == '%' { '~' } else { '%' };
    let escape = |c: char| c.to_string().bytes().map(|byte| format!("{mark}{byte:02X}")).collect::<String>();
    part.chars().map(|c| if c == mark || c == separator { escape(c) } else { c.into() }).collect()
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let lead = pieces.next().unwrap_or_default().to_owned();
        let mut holes: Vec<Hole> = Vec::new();
        for piece in pieces {
            let (inside, then) =
                piece.split_once('}').ok_or_else(|| format!("a `{{` in `{text}` is never closed"))?;
            let name = inside.strip_prefix('+').unwrap_or(inside);
            if name.is_empty() || holes.iter().any(|hole| hole.name == name) {
                return Err(format!("each hole in `{text}` needs a name of its own"));
            }
            if holes.last().is_some_and(|hole| hole.then.is_empty()) {
                return Err(format!("two holes in `{text}` touch; put a separator between them"));
            }
            holes.push(Hole { name: name.to_owned(), wide: name != inside, then: then.to_owned() });
        }
        Ok(Self { text: text.to_owned(), lead, holes })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}
