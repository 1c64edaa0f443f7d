//! The syntax of Git's configuration files, as `git help config` gives it.

use std::iter::Peekable;

#[derive(Debug, PartialEq, Eq)]
pub struct GitSetting {
    /// `section.name` in lower case, with no subsection.
    pub key: String,
    pub value: Vec<u8>,
}

/// It reads on past what Git would refuse, so a mistake hides no setting.
pub fn git_settings(text: &[u8]) -> Vec<GitSetting> {
    let lines = text.split_inclusive(|byte| *byte == b'\n');
    let bytes = lines.flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |line| [line, b"\n"]));
    let mut rest = bytes.flatten().copied().peekable();
    let (mut section, mut settings) = (String::new(), Vec::new());
    while let Some(&next) = rest.peek() {
        if next.is_ascii_alphabetic() {
            let key = format!("{section}.{}", name(&mut rest));
            while rest.next_if(|byte| matches!(byte, b' ' | b'\t')).is_some() {}
            if rest.next_if_eq(&b'=').is_some() {
                settings.push(GitSetting { key, value: value(&mut rest) });
            }
            continue;
        }
        match rest.next() {
            Some(b'#' | b';') => skip_line(&mut rest),
            Some(b'[') => section = heading(&mut rest),
            _ => {}
        }
    }
    settings
}

fn skip_line(rest: &mut impl Iterator<Item = u8>) {
    _ = rest.find(|byte| *byte == b'\n');
}

fn name(rest: &mut Peekable<impl Iterator<Item = u8>>) -> String {
    let bytes = std::iter::from_fn(|| rest.next_if(|byte| byte.is_ascii_alphanumeric() || *byte == b'-'));
    bytes.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

fn heading(rest: &mut Peekable<impl Iterator<Item = u8>>) -> String {
    /// Longer than any of Git's. It is copied into each key, so it needs a bound.
    const LONGEST: usize = 64;
    let (mut section, mut is_quoted) = (name(rest), false);
    section.truncate(LONGEST);
    while let Some(byte) = rest.next() {
        match byte {
            b'\n' => break,
            b']' if !is_quoted => break,
            b'"' => is_quoted = !is_quoted,
            b'\\' => _ = rest.next(),
            _ => {}
        }
    }
    section
}

fn value(rest: &mut impl Iterator<Item = u8>) -> Vec<u8> {
    let (mut value, mut spaces, mut is_quoted) = (Vec::new(), Vec::new(), false);
    while let Some(byte) = rest.next() {
        match byte {
            b'\n' => break,
            b'#' | b';' if !is_quoted => {
                skip_line(rest);
                break;
            }
            // They count only if something stands on both sides.
            b' ' | b'\t' | b'\r' if !is_quoted => spaces.extend((!value.is_empty()).then_some(byte)),
            _ => {
                value.append(&mut spaces);
                match byte {
                    b'"' => is_quoted = !is_quoted,
                    b'\\' => value.extend(rest.next().and_then(escaped)),
                    _ => value.push(byte),
                }
            }
        }
    }
    value
}

fn escaped(byte: u8) -> Option<u8> {
    match byte {
        b'\n' => None,
        b'n' => Some(b'\n'),
        b't' => Some(b'\t'),
        b'b' => Some(8),
        other => Some(other),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::git_settings;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn a_value_is_read_as_git_reads_it(written in r#"([an/ #;=\]]|"[a #;]*"|\\["\\nt\n]|\r?\n){0,12}"#) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let text = format!("; note\n[Core] HooksPath ={written}");
            std::fs::write(&file, &text).unwrap();
            let mut git = std::process::Command::new("git");
            let said = git.args(["config", "-z", "--file"]).arg(file.path()).arg("core.hookspath").output().unwrap();
            let settings = git_settings(text.as_bytes());
            prop_assert_eq!(&settings[0].key, "core.hookspath");
            if said.status.success() {
                prop_assert_eq!([&settings[0].value[..], b"\0"].concat(), said.stdout);
            }
        }
    }
}
