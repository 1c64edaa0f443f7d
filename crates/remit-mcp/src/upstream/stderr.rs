//! A child's stderr, made fit for the operator's log.

use std::collections::VecDeque;

use remit_scrub::{Masking, Scrubber};
use secrecy::{ExposeSecret, SecretString};
use tokio::io::AsyncRead;

use crate::wire::{Frame, LineReader};

const MAX_LINE_BYTES: usize = 4096;
const KEPT_LINES: usize = 10;
/// A value such as `1` is no secret, and hiding it would garble every line.
const SHORTEST_SECRET: usize = 4;

/// Logs each line, and keeps the last few in `kept`.
pub async fn drain(
    upstream: &str,
    stderr: impl AsyncRead + Unpin,
    env: &[(String, SecretString)],
    kept: &mut VecDeque<String>,
) {
    let mut lines = LineReader::new(stderr, MAX_LINE_BYTES);
    let mut log = |scrubbed: Vec<u8>| {
        for line in String::from_utf8_lossy(&scrubbed).lines().map(|line| printable(&redact(line, env))) {
            tracing::debug!(upstream, "stderr: {line}");
            if kept.len() == KEPT_LINES {
                kept.pop_front();
            }
            kept.push_back(line);
        }
    };
    // The log scrubs each line alone, which is not enough for a private key.
    let mut stream = Scrubber::of_process().stream(Masking::ALL);
    while let Ok(Some(frame)) = lines.next().await {
        log(stream.push(&match frame {
            Frame::Whole(bytes) => [&*bytes, b"\n"].concat(),
            // A cut could fall inside a secret, whose first part would then not be recognised.
            Frame::TooLong(_) => format!("[a line longer than {MAX_LINE_BYTES} bytes]\n").into_bytes(),
        }));
    }
    log(stream.finish());
}

fn redact(line: &str, env: &[(String, SecretString)]) -> String {
    // A value of several lines, such as a key file, is printed one line at a time.
    let pieces = env.iter().flat_map(|(_, value)| value.expose_secret().lines()).map(str::trim);
    let mut secrets: Vec<_> = pieces.filter(|piece| piece.len() >= SHORTEST_SECRET).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(line.trim_end().to_owned(), |line, secret| line.replace(secret, "[redacted]"))
}

pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\'' | '\\' => out.push(character),
            _ => out.extend(character.escape_debug()),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn lines_lose_secrets_and_control_characters() {
        let env =
            [("A", "hunter2"), ("B", "hunter2-and-more"), ("KEY", "first-line\nsecond-line"), ("DEBUG", "1")];
        let env = env.map(|(name, value)| (name.to_owned(), value.into()));
        let long = format!("{}hunter2", "x".repeat(MAX_LINE_BYTES - 3));
        let text = format!("{}\x1b[2J \"hunter2-and-more\" 1\r\nsecond-line\n{long}\n", "old\n".repeat(20));
        let mut kept = VecDeque::new();
        drain("test", text.as_bytes(), &env, &mut kept).await;
        assert_eq!(kept.len(), KEPT_LINES);
        assert_eq!(
            kept.split_off(7),
            [r#"\u{1b}[2J "[redacted]" 1"#, "[redacted]", "[a line longer than 4096 bytes]"]
        );
    }
}
