//! Names that can stand in a file's or a tool's name.

const ACCENTED: [(&str, char); 8] = [
    ("àáâãäåā", 'a'),
    ("çćč", 'c'),
    ("èéêëēě", 'e'),
    ("ìíîï", 'i'),
    ("ñń", 'n'),
    ("òóôõöø", 'o'),
    ("ùúûü", 'u'),
    ("ýÿ", 'y'),
];

/// `Café Notes` becomes `cafe_notes`, however its accent is encoded.
pub fn plain(name: &str) -> String {
    const LONGEST: usize = 32;
    let unaccented =
        |letter| ACCENTED.iter().find(|(all, _)| all.contains(letter)).map_or(letter, |one| one.1);
    let letters = name.to_lowercase();
    let letters: String =
        letters.chars().filter(|one| !('\u{300}'..='\u{36f}').contains(one)).map(unaccented).collect();
    let words =
        letters.split(|one: char| !one.is_ascii_alphanumeric() && one != '-').filter(|word| !word.is_empty());
    let mut plain = words.collect::<Vec<_>>().join("_").trim_start_matches('-').to_owned();
    plain.truncate(LONGEST);
    if plain.is_empty() { "unnamed".into() } else { plain }
}

/// The name, or else the first of `name_2`, `name_3` and so on that is free.
pub fn free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2_u32..).map(|number| format!("{name}_{number}"));
    [name.to_owned()].into_iter().chain(numbered).find(|one| !is_taken(one)).unwrap_or_default()
}

/// A name that differs wherever `identity` does.
pub fn hashed(name: &str, identity: &str) -> String {
    format!("{name}-{:.8}", remit_core::digest(&[identity.as_bytes()]))
}
