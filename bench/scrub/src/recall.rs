//! How many generated tokens of each format are masked whole.

use anyhow::{Result, anyhow};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use remit_scrub::{FORMATS, Masking, Scrubber};

const EACH: usize = 1000;

/// `§` stands for the token. None has a label that would give it away.
const PLACES: [&str; 8] = [
    "§",
    "It said § and stopped.",
    "VALUE=§\n",
    r#"{"v":"§"}"#,
    r#"{"text":"{\"v\":\"one\\n§\"}"}"#,
    "https://host/path?v=§&page=2",
    "https://host/?next=%2Fa%3Fv%3D§",
    "\x1b[31m§\x1b[0m",
];

/// Values with no format, which only a label gives away.
const LABELLED: [(&str, &str); 7] = [
    ("Authorization: Bearer §", "[A-Za-z0-9_-]{32}"),
    ("Cookie: sid=§", "[0-9a-f]{32}"),
    ("postgres://app:§@db/shop", "[A-Za-z0-9]{12}"),
    ("DB_PASSWORD=§", "[A-Za-z0-9!#*+-]{12}"),
    ("aws_secret_access_key = §", "[A-Za-z0-9+/]{40}"),
    (r#"{"client_secret": "§"}"#, "[A-Za-z0-9]{32}"),
    (r#"{"password": "§"}"#, "[A-Za-z0-9]{12}"),
];

pub struct Generator(TestRunner);

impl Default for Generator {
    fn default() -> Self {
        Self(TestRunner::deterministic())
    }
}

impl Generator {
    pub fn like(&mut self, pattern: &str, count: usize) -> Result<Vec<String>> {
        let strategy = proptest::string::string_regex(pattern)?;
        (0..count)
            .map(|_| Ok(strategy.new_tree(&mut self.0).map_err(|why| anyhow!("{why}"))?.current()))
            .collect()
    }

    pub fn holding(&mut self, count: usize) -> Result<Scrubber> {
        let scrubber = Scrubber::new(b"bench");
        self.like("[A-Za-z0-9]{12,60}", count)?.into_iter().for_each(|secret| scrubber.hold(&secret.into()));
        Ok(scrubber)
    }
}

pub fn report(scrubber: &Scrubber, generator: &mut Generator) -> Result<()> {
    let is_masked = |place: &str, token: &str| {
        let start = place.find('§').unwrap_or(0);
        let found = scrubber.find(place.replace('§', token), Masking::SECRETS);
        found.iter().any(|found| found.range.start <= start && start + token.len() <= found.range.end)
    };
    println!("\n| Format | Masked whole, of {EACH} |\n|---|--:|");
    let mut perfect = 0;
    for format in FORMATS {
        let tokens =
            generator.like(format.body, EACH)?.into_iter().map(|body| format!("{}{body}", format.prefix));
        match tokens.zip(PLACES.iter().cycle()).filter(|(token, place)| is_masked(place, token)).count() {
            EACH => perfect += 1,
            masked => println!("| {} | {masked} |", format.name),
        }
    }
    println!("| each of {perfect} formats, of {} | {EACH} |", FORMATS.len());
    for (place, pattern) in LABELLED {
        let masked = generator.like(pattern, EACH)?.iter().filter(|value| is_masked(place, value)).count();
        println!("| `{}` | {masked} |", place.replace('§', pattern));
    }
    Ok(())
}
