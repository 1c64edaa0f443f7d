//! Reads just enough of a statement to find its arguments, and to know that it is one query.
//!
//! The text is the operator's. This catches mistakes at load; the database enforces read-only.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Postgres,
    Sqlite,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Text(String),
    Argument(String),
}

#[derive(Debug, Default)]
pub(super) struct Statement {
    /// A leading `WITH`, up to the main verb, if it holds a write. PostgreSQL wants that outermost.
    pub writing_prelude: Vec<Piece>,
    pub body: Vec<Piece>,
    /// False for a write with no `RETURNING`.
    pub gives_rows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Blank,
    Word,
    Argument,
    Other,
}

const READS: [&str; 2] = ["select", "values"];
const WRITES: [&str; 5] = ["insert", "update", "delete", "merge", "replace"];

impl Statement {
    pub fn parse(sql: &str, dialect: Dialect) -> Result<Self, &'static str> {
        let mut statement = Self::default();
        let (mut rest, mut depth) = (sql, 0_usize);
        let (mut has_with, mut has_verb, mut writes_within, mut ended) = (false, false, false, false);
        while !rest.is_empty() {
            let (token, length) = token(rest, dialect)?;
            let (text, after) = rest.split_at_checked(length).ok_or(UNCLOSED)?;
            rest = after;
            let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
            match (token, text) {
                (Token::Blank, _) => {}
                _ if ended => return Err("a query is one statement"),
                (Token::Other, ";") => {
                    ended = true;
                    continue;
                }
                (Token::Other, "(") => depth += 1,
                (Token::Other, ")") => depth = depth.checked_sub(1).ok_or(UNBALANCED)?,
                (Token::Word, _) if has_verb => statement.gives_rows |= depth == 0 && is(&["returning"]),
                (Token::Word, _) if has_with && depth > 0 => writes_within |= is(&WRITES),
                (Token::Word, _) if is(&READS) || is(&WRITES) => {
                    (has_verb, statement.gives_rows) = (true, is(&READS));
                    if writes_within {
                        statement.writing_prelude = std::mem::take(&mut statement.body);
                    }
                }
                (Token::Word, _) if is(&["with"]) => has_with = true,
                _ if !has_verb && !has_with => return Err(NO_QUERY),
                _ => {}
            }
            match text.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
                // SQLite would read a misspelt name in double quotes as a string, and give a wrong answer.
                Some(name) if dialect == Dialect::Sqlite => {
                    statement.push(token, &format!("`{}`", name.replace("\"\"", "\"").replace('`', "``")));
                }
                _ => statement.push(token, text),
            }
        }
        match () {
            () if !has_verb => Err(NO_QUERY),
            () if depth > 0 => Err(UNBALANCED),
            () => Ok(statement),
        }
    }

    fn push(&mut self, token: Token, text: &str) {
        // A last comment would swallow whatever is put after the statement.
        let text = if token == Token::Blank && text.starts_with(['-', '/']) { " " } else { text };
        match (token, self.body.last_mut()) {
            (Token::Argument, _) => self.body.push(Piece::Argument(text.trim_start_matches(':').to_owned())),
            (_, Some(Piece::Text(before))) => before.push_str(text),
            _ => self.body.push(Piece::Text(text.to_owned())),
        }
    }

    pub fn arguments(&self) -> impl Iterator<Item = &String> {
        self.writing_prelude.iter().chain(&self.body).filter_map(|piece| match piece {
            Piece::Argument(name) => Some(name),
            Piece::Text(_) => None,
        })
    }
}

const NO_QUERY: &str = "a query is a SELECT, VALUES, INSERT, UPDATE, DELETE, MERGE or REPLACE";
const UNBALANCED: &str = "its parentheses do not match";
const UNCLOSED: &str = "a quotation or comment is not closed";

fn starts_word(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_' || !c.is_ascii()
}

/// The kind and length of the first token. A doubled `'` reads as two quotations, to the same effect.
fn token(text: &str, dialect: Dialect) -> Result<(Token, usize), &'static str> {
    let is_postgres = dialect == Dialect::Postgres;
    let tail = |from: usize| text.get(from..).unwrap_or_default();
    let through =
        |from: usize, end: &str| tail(from).find(end).map(|at| from + at + end.len()).ok_or(UNCLOSED);
    let run = |from: usize, also: char| {
        let ends = |c: char| !(starts_word(c) || c.is_ascii_digit() || c == also);
        tail(from).find(ends).map_or(text.len(), |at| from + at)
    };
    let mut characters = text.chars();
    let (first, second) = (characters.next().unwrap_or(' '), characters.next().unwrap_or(' '));
    Ok(match (first, second) {
        ('\0', _) => return Err("it holds a NUL"),
        ('-', '-') => {
            (Token::Blank, text.find(|c| c == '\n' || (is_postgres && c == '\r')).unwrap_or(text.len()))
        }
        ('/', '*') if is_postgres => (Token::Blank, nested_comment(text).ok_or(UNCLOSED)?),
        ('/', '*') => (Token::Blank, through(2, "*/")?),
        ('e' | 'E', '\'') if is_postgres => (Token::Other, escaped_string(text).ok_or(UNCLOSED)?),
        ('\'', _) => (Token::Other, through(1, "'")?),
        ('"', _) => {
            let mut end = through(1, "\"")?;
            while tail(end).starts_with('"') {
                end = through(end + 1, "\"")?;
            }
            (Token::Other, end)
        }
        ('`', _) if !is_postgres => (Token::Other, through(1, "`")?),
        ('[', _) if !is_postgres => (Token::Other, through(1, "]")?),
        (':', ':') => (Token::Other, 2),
        (':', next) if starts_word(next) => (Token::Argument, run(1, '_')),
        ('$', next) if is_postgres && !next.is_ascii_digit() && tail(run(1, '_')).starts_with('$') => {
            let length = run(1, '_') + 1;
            (Token::Other, through(length, text.get(..length).ok_or(UNCLOSED)?)?)
        }
        ('$', _) => return Err(BY_NAME),
        ('?' | '@' | ':' | '#', _) if !is_postgres => return Err(BY_NAME),
        _ if first.is_ascii_whitespace() => (Token::Blank, 1),
        _ if starts_word(first) => (Token::Word, run(0, '$')),
        _ => (Token::Other, first.len_utf8()),
    })
}

const BY_NAME: &str = "an argument is written `:name`";

fn nested_comment(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

fn escaped_string(text: &str) -> Option<usize> {
    let mut at = 2;
    loop {
        at += match text.as_bytes().get(at..)? {
            [b'\\', ..] | [b'\'', b'\'', ..] => 2,
            [b'\'', ..] => return Some(at + 1),
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Dialect::{Postgres, Sqlite};
    use super::*;

    fn arguments(sql: &str, dialect: Dialect) -> Result<Vec<String>, &'static str> {
        Ok(Statement::parse(sql, dialect)?.arguments().cloned().collect())
    }

    #[test]
    fn each_dialect_has_its_own_quotations() {
        let postgres =
            r"select :a::text, E'\';:x', $t$;$$:x$t$, j ? 'k', v[1:2], a$b /* /* ; */ :x */, :b; -- :x";
        assert_eq!(arguments(postgres, Postgres).unwrap(), ["a", "b"]);
        assert_eq!(arguments(r"select '\', :a, [;:x], `;:x` /* /* */, :b;", Sqlite).unwrap(), ["a", "b"]);
    }

    #[test]
    fn only_one_query_is_a_query() {
        for sql in [
            "",
            "select 1; select 2",
            "select 1;;",
            "commit",
            "set role admin",
            "attach 'remit.db' as own",
            "explain select 1",
            "with a as (select 1)",
            "select 1) x (",
            "select (1",
            "select $1",
            "select 'open",
            "select 1 /* open",
        ] {
            assert!(arguments(sql, Postgres).is_err() && arguments(sql, Sqlite).is_err(), "{sql}");
        }
    }

    #[test]
    fn a_write_gives_rows_only_if_it_returns_them() {
        let gives_rows = |sql| Statement::parse(sql, Postgres).unwrap().gives_rows;
        assert!(gives_rows("(select 1) union (select 2)") && gives_rows("delete from t returning id"));
        assert!(!gives_rows("with a as (delete from t returning id) insert into u select * from a"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn nothing_in_a_quotation_counts(inside in r#"[a-z:;'"$?()\\/*é\n -]{0,24}"#, dialect in prop_oneof![Just(Postgres), Just(Sqlite)]) {
            let (text, name) = (inside.replace('\'', "''"), inside.replace('"', "\"\""));
            let sql = format!("select '{text}' as \"{name}\", :real");
            prop_assert_eq!(arguments(&sql, dialect), Ok(vec!["real".to_owned()]));
            prop_assert_eq!(arguments(&(sql + "; select 2"), dialect), Err("a query is one statement"));
        }

        #[test]
        fn what_is_kept_reads_the_same_again(rest in r#"[aeE1:;'"$`()\[\]\\/*é\n -]{0,12}"#, dialect in prop_oneof![Just(Postgres), Just(Sqlite)]) {
            let Ok(first) = Statement::parse(&format!("select {rest}"), dialect) else { return Ok(()) };
            let written = first.body.iter().map(|piece| match piece {
                Piece::Text(text) => text.clone(),
                Piece::Argument(name) => format!(":{name}"),
            });
            prop_assert_eq!(Statement::parse(&written.collect::<String>(), dialect).unwrap().body, first.body);
        }
    }
}
