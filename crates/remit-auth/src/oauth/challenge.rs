//! `WWW-Authenticate` (RFC 9110, section 11.6.1).

/// A parameter of the `Bearer` challenge, among any others in the header.
pub fn bearer_parameter(header: &str, wanted: &str) -> Option<String> {
    let (mut rest, mut is_bearer) = (header, false);
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',', '=']);
        let (word, after) = rest.split_at(rest.find([' ', '\t', ',', '='])?);
        let Some(after) = after.trim_start().strip_prefix('=') else {
            (rest, is_bearer) = (after, word.eq_ignore_ascii_case("bearer"));
            continue;
        };
        let (text, after) = value(after.trim_start())?;
        if is_bearer && word.eq_ignore_ascii_case(wanted) {
            return Some(text);
        }
        rest = after;
    }
}

/// A token or a quoted string, and what follows it.
fn value(text: &str) -> Option<(String, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (token, after) = text.split_at(text.find([' ', '\t', ',']).unwrap_or(text.len()));
        return Some((token.to_owned(), after));
    };
    let (mut characters, mut unquoted) = (quoted.chars(), String::new());
    loop {
        match characters.next()? {
            '"' => return Some((unquoted, characters.as_str())),
            '\\' => unquoted.push(characters.next()?),
            other => unquoted.push(other),
        }
    }
}
