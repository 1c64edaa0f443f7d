//! Leaving some files out of a diff.

use std::path::Path;

const LEFT_OUT: &str = "[Remit: the changes to a secret path are left out.]\n";

/// A file's part starts at `diff --`, or at `---` and `+++` after an empty line. No line of a file can
/// pass for either, since each has a sign before it.
pub(super) fn without(text: &str, is_secret: impl Fn(&Path) -> bool) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let line = |at: usize| lines.get(at).copied().unwrap_or_default();
    let starts_a_file = |at: usize| {
        let follows_a_gap = at.checked_sub(1).is_none_or(|before| line(before) == "\n");
        line(at).starts_with("diff --")
            || (follows_a_gap && line(at).starts_with("--- ") && line(at + 1).starts_with("+++ "))
    };
    let positions: Vec<_> = (0..lines.len()).collect();
    let mut shown = String::with_capacity(text.len());
    for part in positions.chunk_by(|_, next| !starts_a_file(*next)) {
        let lines = || part.iter().map(|at| line(*at));
        let mut header = lines().take_while(|line| !line.starts_with("@@"));
        if part.first().is_some_and(|at| starts_a_file(*at)) && header.any(|line| names_one(line, &is_secret))
        {
            shown.push_str(LEFT_OUT);
        } else {
            shown.extend(lines());
        }
    }
    shown
}

fn names_one(line: &str, is_secret: &impl Fn(&Path) -> bool) -> bool {
    const BEFORE_A_NAME: [&str; 6] = ["--- ", "+++ ", "rename from ", "rename to ", "copy from ", "copy to "];
    let line = line.trim_end_matches(['\n', '\r', '\t']);
    let whole = BEFORE_A_NAME.iter().find_map(|start| line.strip_prefix(start));
    // A binary file is named only on this line.
    let words = line.strip_prefix("diff --").into_iter().flat_map(|names| names.split(' ').skip(1));
    whole.into_iter().chain(words).map(unquoted).any(|name| {
        // Git's settings decide whether a name has a prefix such as `a/`.
        let bare = name.split_once('/').map(|(_, bare)| bare);
        bare.into_iter().chain([&*name]).any(|name| is_secret(Path::new(name)))
    })
}

/// Git puts an unusual name in quotes, with its bytes in octal.
fn unquoted(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"') else { return name.trim_end_matches('"').to_owned() };
    let mut pieces = quoted.trim_end_matches('"').split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let octal = piece
            .split_at_checked(3)
            .and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest)));
        bytes.extend(octal.map(|(byte, _)| byte));
        bytes.extend(octal.map_or(piece, |(_, rest)| rest).bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn is_secret(name: &Path) -> bool {
        name == Path::new(".env") || name == Path::new("clé s/k")
    }

    /// The ways in which Git, and servers that print a diff themselves, begin a file.
    fn header(style: usize, name: &str) -> String {
        let quoted = name.replace('é', "\\303\\251");
        match style {
            0 => format!("diff --git a/{name} b/{name}\nindex 1..2 100644\n--- a/{name}\t\n+++ b/{name}\t\n"),
            1 => format!("diff --git \"a/{quoted}\" \"b/{quoted}\"\n--- /dev/null\n+++ \"b/{quoted}\"\n"),
            2 => format!("diff --git a/{name} b/plain\nrename from {name}\nrename to plain\n"),
            3 => format!("\n--- {name}\n+++ None\n"),
            _ => format!("\n--- /dev/null\n+++ b/{name}\n"),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn i7_only_the_secret_files_leave_a_diff(
            style in 0..5usize,
            names in prop::collection::vec(prop::sample::select(&[".env", "clé s/k", "a.txt", "b c"][..]), 0..6),
            tricks in "([-+ ](-- a/x|\\+\\+ b/x|diff --git a/x b/x|-- a/\\.env|\r)?\n){0,6}",
        ) {
            let file = |(n, name): (usize, &&str)| format!("{}@@ -1 +1 @@\n{tricks}+line {n}.\n", header(style, name));
            let text = format!("commit 1\n{}", String::from_iter(names.iter().enumerate().map(file)));
            let shown = without(&text, is_secret);
            for (n, name) in names.iter().enumerate() {
                prop_assert_eq!(shown.contains(&format!("line {n}.")), !is_secret(Path::new(name)));
            }
            prop_assert_eq!(without(&text, |_| false), text);
        }
    }
}
