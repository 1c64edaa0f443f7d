//! From a fixed command and the model's values to an argument array.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use regex::Regex;
use remit_core::{Cause, Denial, Problem};
use remit_json::Node;
use serde_json::{Value, json};

use super::WORKSPACE_ARGUMENT;
use super::config::{CommandConfig, ValueConfig, ValueKind};

const LONGEST_VALUE: usize = 4096;
/// Programs read these as the start of an option, or of a file of options.
const OPTION_STARTS: [char; 3] = ['-', '+', '@'];
const INTERPRETERS: [&str; 10] =
    ["sh", "bash", "dash", "zsh", "ksh", "fish", "python", "node", "perl", "ruby"];

pub struct Template {
    words: Vec<Vec<Piece>>,
    values: BTreeMap<String, (ValueConfig, Option<Regex>)>,
}

#[derive(Debug, PartialEq)]
enum Piece {
    Text(String),
    Hole(String),
}

impl Template {
    pub fn new(config: &CommandConfig) -> Result<Self, Problem> {
        let in_run = |problem: Problem| problem.under(&[&"run"]);
        let words = config.run.iter().map(|word| pieces(word)).collect::<Result<_, _>>().map_err(in_run)?;
        let mut template = Self { words, values: BTreeMap::new() };
        for (name, value) in &config.args {
            let pattern = template.check_value(name, value).map_err(|p| p.under(&[&"args", name]))?;
            template.values.insert(name.clone(), (value.clone(), pattern));
        }
        template.check_holes(&config.run).map_err(in_run)?;
        Ok(template)
    }

    fn check_value(&self, name: &str, value: &ValueConfig) -> Result<Option<Regex>, Problem> {
        let is_text = matches!(value.kind, Some(ValueKind::Text | ValueKind::Path));
        let (message, fix) = match () {
            () if name == WORKSPACE_ARGUMENT => ("Remit uses this name itself", "rename the value"),
            () if !self.words.iter().flatten().any(|piece| *piece == Piece::Hole(name.into())) => {
                ("`run` does not use this value", "put its name there in braces, or remove it")
            }
            () if value.kind.is_some() != value.choices.is_empty() => {
                ("a value has either `choices` or `kind`", "set one of the two")
            }
            () if value.pattern.is_some() && !is_text => ("`pattern` goes with text or a path", "remove it"),
            () if value.max.is_some() && value.kind != Some(ValueKind::Integer) => {
                ("`max` goes with an integer", "remove it")
            }
            () => {
                let whole =
                    |pattern: &String| Regex::new(pattern).and(Regex::new(&format!("^(?:{pattern})$")));
                let invalid = |error: regex::Error| Problem::new(error.to_string()).under(&[&"pattern"]);
                return value.pattern.as_ref().map(whole).transpose().map_err(invalid);
            }
        };
        Err(Problem::new(message).fix(fix))
    }

    fn check_holes(&self, run: &[String]) -> Result<(), Problem> {
        if run.first().is_none_or(String::is_empty) || run.iter().any(|word| word.contains('\0')) {
            return Err(Problem::new("this is no command").fix("write it like `[\"cargo\", \"test\"]`"));
        }
        for (position, word) in self.words.iter().enumerate() {
            for piece in word {
                let Piece::Hole(name) = piece else { continue };
                let Some((value, _)) = self.values.get(name) else {
                    let problem = Problem::new(format!("`args` has no `{name}`"));
                    let problem = problem.fix("declare it, or write a brace as `{{` or `}}`");
                    return Err(problem.nearest(name, self.values.keys()));
                };
                let names_option = matches!(word.first(), Some(Piece::Text(start))
                    if start.starts_with(OPTION_STARTS) && !start.contains('='));
                let (fault, fix) = match value.kind {
                    None if word.len() > 1 => ("stands for whole arguments", "give it an item of its own"),
                    None | Some(ValueKind::Integer) => continue,
                    _ if position == 0 => ("would choose the program", "give it `choices`"),
                    _ if names_option => ("would become an option", "write `--name={value}`, or two items"),
                    _ if is_script(run.get(..position).unwrap_or_default()) => {
                        ("would run as code", "pass it as an argument after the script")
                    }
                    _ => continue,
                };
                return Err(Problem::new(format!("`{name}` {fault}")).fix(fix));
            }
        }
        Ok(())
    }

    /// The JSON Schema of each value.
    pub fn properties(&self) -> serde_json::Map<String, Value> {
        let schema = |value: &ValueConfig| {
            let mut schema = match value.kind {
                None => json!({ "type": "string", "enum": value.choices.keys().collect::<Vec<_>>() }),
                Some(ValueKind::Integer) => json!({ "type": "integer", "minimum": 0 }),
                Some(_) => json!({ "type": "string", "minLength": 1, "maxLength": LONGEST_VALUE }),
            };
            let optional = [("description", json!(value.description)), ("maximum", json!(value.max))];
            if let Some(schema) = schema.as_object_mut() {
                schema.extend(
                    optional
                        .into_iter()
                        .filter(|(_, set)| !set.is_null())
                        .map(|(key, set)| (key.into(), set)),
                );
            }
            schema
        };
        self.values.iter().map(|(name, (value, _))| (name.clone(), schema(value))).collect()
    }

    pub fn fill(&self, arguments: Node<'_>) -> Result<Vec<String>, Denial> {
        let mut argv = Vec::new();
        for word in &self.words {
            let parts = word.iter().map(|piece| match piece {
                Piece::Text(text) => Ok(vec![text.clone()]),
                Piece::Hole(name) => self
                    .value(name, arguments.get(name))
                    .map_err(|fault| Cause::BadArguments.because(format!("`{name}` {fault}"))),
            });
            match parts.collect::<Result<Vec<_>, _>>()?.as_slice() {
                [alone] => argv.extend_from_slice(alone),
                parts => argv.push(parts.concat().concat()),
            }
        }
        Ok(argv)
    }

    fn value(&self, name: &str, given: Option<Node<'_>>) -> Result<Vec<String>, String> {
        let ((value, pattern), given) = self.values.get(name).zip(given).ok_or("is missing")?;
        if value.kind == Some(ValueKind::Integer) {
            let number = given.as_i64().and_then(|number| u64::try_from(number).ok());
            let number = number.filter(|number| value.max.is_none_or(|max| *number <= max));
            return Ok(vec![number.ok_or("must be a whole number within its bounds")?.to_string()]);
        }
        let text = given.as_str().ok_or("must be a string")?;
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        match (value.kind, pattern) {
            (None, _) => value.choices.get(&*text).cloned().ok_or("is not one of its choices".into()),
            _ if text.trim().is_empty() || text.len() > LONGEST_VALUE || text.contains(char::is_control) => {
                Err(format!("must be one line of at most {LONGEST_VALUE} bytes"))
            }
            _ if text.trim_start().starts_with(OPTION_STARTS) => {
                Err("cannot start with `-`, `+` or `@`, since it could be read as an option".into())
            }
            (Some(ValueKind::Path), _) if !Path::new(&*text).components().all(stays_inside) => {
                Err("must be a path from the workspace's root, with no `..`".into())
            }
            (_, Some(pattern)) if !pattern.is_match(&text) => Err(format!("must match {pattern}")),
            _ => Ok(vec![text.into_owned()]),
        }
    }
}

/// Whether the word after these is an interpreter's script, as after `sh -c` or `node -e`.
fn is_script(before: &[String]) -> bool {
    let is_interpreter = |word: &String| {
        let name = word.rsplit('/').next().unwrap_or_default();
        INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    };
    let takes_script = |flag: &String| {
        flag == "--eval"
            || flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(['c', 'e', 'E', 'p'])
    };
    before.last().is_some_and(takes_script)
        && before
            .iter()
            .rev()
            .find(|word| !word.starts_with('-') && *word != "pipefail")
            .is_some_and(is_interpreter)
}

fn pieces(word: &str) -> Result<Vec<Piece>, Problem> {
    let (mut pieces, mut rest) = (Vec::new(), word.chars());
    while let Some(next) = rest.next() {
        if matches!(next, '{' | '}') && !rest.as_str().starts_with(next) {
            let is_name =
                |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let hole = rest.as_str().split_once('}').filter(|(name, _)| next == '{' && is_name(name));
            let (name, after) = hole.ok_or_else(|| {
                Problem::new(format!("`{word}` has a stray brace")).fix("write a brace as `{{` or `}}`")
            })?;
            pieces.push(Piece::Hole(name.to_owned()));
            rest = after.chars();
            continue;
        }
        if matches!(next, '{' | '}') {
            rest.next();
        }
        match pieces.last_mut() {
            Some(Piece::Text(text)) => text.push(next),
            _ => pieces.push(Piece::Text(next.into())),
        }
    }
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn i7_a_value_is_one_argument_as_given_and_never_an_option(text in "[-+@ a{}=\n$]{0,6}", fixed in "[a{} ]{0,6}") {
            let escaped = fixed.replace('{', "{{").replace('}', "}}");
            let config = json!({ "run": ["p", escaped, "{v}", "--k={v}"], "args": { "v": { "kind": "text" } } });
            let template = Template::new(&serde_json::from_value(config).unwrap()).unwrap();
            let given = remit_json::Json::from_serialize(&json!({ "v": text })).unwrap();
            let is_plain = !text.contains('\n') && text.trim().starts_with(['a', '{', '}', '=', '$']);
            let expected = is_plain.then(|| vec!["p".to_owned(), fixed, text.clone(), format!("--k={text}")]);
            prop_assert_eq!(template.fill(given.node()).ok(), expected);
        }
    }
}
