//! The little of the shell's language that Remit reads. Whatever else a command holds makes it not plain.

/// How agents write a commit message of several lines.
const MESSAGE_START: &str = "\"$(cat <<'EOF'\n";
const MESSAGE_END: &str = "\nEOF\n";

/// The words of commands that are joined by `&&`, if every shell would find just these and expand none.
pub fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let (mut commands, mut words) = (Vec::new(), Vec::new());
    let mut rest = line.trim_matches([' ', '\n']);
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("&&") {
            commands.push(std::mem::take(&mut words));
            rest = after;
        } else {
            let (found, after) = word(rest)?;
            words.push(found);
            rest = after;
        }
        rest = rest.trim_start_matches(' ');
    }
    commands.push(words);
    commands.iter().all(|words| !words.is_empty()).then_some(commands)
}

fn word(mut rest: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    while !(rest.is_empty() || rest.starts_with(' ') || rest.starts_with("&&")) {
        let (part, after) = part(rest)?;
        word += part;
        rest = after;
    }
    Some((word, rest))
}

fn part(text: &str) -> Option<(&str, &str)> {
    if let Some(rest) = text.strip_prefix(MESSAGE_START) {
        let (message, after) = rest.split_once(MESSAGE_END)?;
        let after = after.trim_start_matches(' ').strip_prefix(")\"")?;
        return Some((message.trim_end_matches('\n'), after)).filter(|_| !message.starts_with("EOF"));
    }
    if let Some(rest) = text.strip_prefix('\'') {
        return rest.split_once('\'').filter(|(inside, _)| !inside.contains('\\'));
    }
    if let Some(rest) = text.strip_prefix('"') {
        return rest.split_once('"').filter(|(inside, _)| !inside.contains(['$', '`', '\\']));
    }
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=,+@".contains(c);
    let (plain, after) = text.split_at(text.find(|c| !is_plain(c)).unwrap_or(text.len()));
    // Zsh expands `=name`.
    Some((plain, after)).filter(|_| !plain.is_empty() && !plain.starts_with('='))
}

/// Roughly, the first words of each command in a line. It only picks a route, and each route is guarded.
pub(super) fn rough_commands(line: &str) -> Vec<Vec<String>> {
    let (mut bare, mut quote) = (String::new(), None);
    for c in line.chars() {
        match quote {
            Some(open) => quote = (c != open).then_some(open),
            None if c == '\'' || c == '"' => quote = Some(c),
            None => bare.push(c),
        }
    }
    // The lines after `<<` are a document.
    let (head, tail) = bare.split_once("<<").unwrap_or((&bare, ""));
    let parts = [head, tail.lines().next().unwrap_or_default()];
    let words = |command: &str| {
        command.split_whitespace().skip_while(|word| word.contains('=')).take(8).map(str::to_owned).collect()
    };
    parts.into_iter().flat_map(|part| part.split(['\n', ';', '&', '|', '('])).map(words).collect()
}

/// One line that gives a shell exactly these words.
pub(super) fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let quote = |word: &str| match word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
        true if !word.is_empty() => word.to_owned(),
        _ => format!("'{}'", String::from_iter(word.chars().map(inside_quotes))),
    };
    Vec::from_iter(words.into_iter().map(quote)).join(" ")
}

/// PowerShell, which Codex lets a model pick, ends a quotation at a curly quote too.
fn inside_quotes(c: char) -> String {
    if matches!(c, '\'' | '\u{2018}'..='\u{201b}') { format!(r#"'"{c}"'"#) } else { c.into() }
}
