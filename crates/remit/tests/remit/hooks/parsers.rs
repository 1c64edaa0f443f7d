//! The two small parsers, on seeded random input.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use remit_gateway::hooks::{Hunk, hunks, plain_commands};

fn joined(random: &mut StdRng, pieces: &[&str]) -> String {
    (0..random.random_range(1..9)).map(|_| *pieces.choose(random).unwrap()).collect()
}

#[test]
fn p7_a_plain_command_has_the_words_that_a_shell_finds() {
    let pieces = [
        "a",
        "é",
        "-x",
        "=",
        " ",
        " ",
        "'",
        "\"",
        "'b c'",
        "\"d'e\"",
        "''",
        "$x",
        "\\",
        "*",
        "~",
        "\n",
        "#",
        "{a,b}",
        "`",
        "!",
        "\"$(cat <<'EOF'\n",
        "\nEOF\n)\"",
        "\"$(cat <<'EOF'\nm $x\n\nEOF\n)\"",
        "EOF",
        ";",
    ];
    let (mut random, mut script, mut expected) = (StdRng::seed_from_u64(7), String::new(), String::new());
    for _ in 0..20_000 {
        let line = format!("printf '<%s>' start {}", joined(&mut random, &pieces));
        if let Some([words]) = plain_commands(&line).as_deref() {
            script += &format!("{line}\n");
            expected.extend(words[2..].iter().map(|word| format!("<{word}>")));
        }
    }
    assert!(script.lines().count() > 1000);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("script"), script).unwrap();
    for shell in ["sh", "bash"] {
        let ran = std::process::Command::new(shell).arg("script").current_dir(&folder).output().unwrap();
        let found = String::from_utf8(ran.stdout).unwrap();
        found
            .split("<start>")
            .zip(expected.split("<start>"))
            .for_each(|(found, expected)| assert_eq!(found, expected));
        assert_eq!(found.len(), expected.len());
    }
}

#[test]
fn p7_no_text_hides_a_file_in_a_patch() {
    let pieces = ["+", "-", " ", "\n", "\r\n", "@@", "***", ":", "é", "*** End Patch\n", "*** Add File: a\n"];
    let mut random = StdRng::seed_from_u64(7);
    for _ in 0..5000 {
        let header = ["Add File", "Update File", "Delete File", "Move to"].choose(&mut random).unwrap();
        let (first, last) = (joined(&mut random, &pieces), joined(&mut random, &pieces));
        let patch =
            format!("{first}\n{}*** {header}: the: file \r\n{last}", joined(&mut random, &[" ", "\t", ""]));
        let is_it = |hunk: &Hunk<'_>| {
            let (Hunk::Add { path, .. } | Hunk::Update { path, .. } | Hunk::Delete { path }) = hunk;
            *path == "the: file"
        };
        assert!(hunks(&patch).iter().any(is_it), "{patch:?}");
    }
}
