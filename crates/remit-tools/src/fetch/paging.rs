//! Cutting a long text into pages, which put together give the text again.

pub(super) const MOST_PAGES: usize = 100;

/// Page `number`, counted from 1, with a last line that says how to go on. An error is for the model.
pub(super) fn page(text: &str, number: usize, bytes: usize) -> Result<String, String> {
    let pages: Vec<_> = split(text, bytes).take(MOST_PAGES + 1).collect();
    let count = pages.len().min(MOST_PAGES);
    match pages.get(number.wrapping_sub(1)) {
        _ if number == 1 && count <= 1 => Ok(text.to_owned()),
        None => Err(format!("There is no page {number}: the last is {}.", count.max(1))),
        Some(page) if number < count => {
            Ok(format!("{page}\n[Page {number} of {count}. Call again with page = {} for more.]", number + 1))
        }
        Some(page) if pages.len() > count => {
            Ok(format!("{page}\n[Page {number} of {count}. The text goes on, but this is the limit.]"))
        }
        Some(page) => Ok(format!("{page}\n[Page {number} of {count}.]")),
    }
}

/// A page ends with a line if that leaves it at least half full. `bytes` is enough for any character.
fn split(mut rest: &str, bytes: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = rest.get(..rest.floor_char_boundary(bytes)).filter(|most| !most.is_empty())?;
        let line_end = most.rfind('\n').filter(|at| *at >= bytes / 2 && most.len() < rest.len());
        let page;
        (page, rest) = rest.split_at_checked(line_end.map_or(most.len(), |at| at + 1))?;
        Some(page)
    })
}
