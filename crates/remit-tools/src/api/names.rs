//! Names for tools and arguments that every client accepts.

use std::collections::{BTreeMap, BTreeSet};

use super::route::Parameter;

/// Clients take 64, and this leaves room for a short prefix.
const LONGEST: usize = 56;

pub(super) fn is_valid(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

pub(super) fn tidy(name: &str) -> String {
    if is_valid(name) {
        return name.to_owned();
    }
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_")
}

/// Takes each operation's wished name and its method and path. A contract is filed under the name, so a
/// clash is settled by a hash and not by order: no new operation can come to inherit another's contract.
pub(super) fn of_tools(operations: &[(String, String)]) -> Vec<String> {
    const HASH: usize = 8;
    let mut uses = BTreeMap::<_, usize>::new();
    operations.iter().for_each(|(name, _)| *uses.entry(name).or_default() += 1);
    let distinct = |(name, route): &(String, String)| {
        if name.len() <= LONGEST && uses.get(name) == Some(&1) {
            return name.clone();
        }
        format!("{name:.0$}_{1:.HASH$}", LONGEST - HASH - 1, remit_core::digest(&[route.as_bytes()]))
    };
    operations.iter().map(distinct).collect()
}

/// The later of two with one name gets its place before it, as in `body_id`.
pub(super) fn name_arguments(parameters: &mut [Parameter]) {
    let mut taken = BTreeSet::new();
    for parameter in parameters {
        let (plain, place) = (format!("{:.48}", tidy(&parameter.name)), parameter.place.word());
        let wishes = [plain.clone(), format!("{place}_{plain}")].into_iter();
        let mut wishes = wishes.chain((taken.len()..).map(|number| format!("{place}_{plain}_{number}")));
        let free = wishes.find(|wish| !wish.is_empty() && taken.insert(wish.to_lowercase()));
        parameter.argument = free.unwrap_or_default();
    }
}
