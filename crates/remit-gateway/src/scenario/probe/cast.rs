//! Users to try calls as. Policy decides who may call what, and nothing lists the users.

use std::collections::BTreeSet;

use remit_core::{AttributeType, Declared};
use serde_json::{Value, json};

use super::records::{put_attribute, usual};
use super::values::SAMPLE;
use crate::NewTask;

const MOST_KNOWN: usize = 16;
const MOST_WORDS_TRIED: usize = 6;

/// Those that scenarios name come first. The rest have the attributes that the policy's words suggest.
pub(super) fn of(declared: &Declared, policy: &str, known: &[NewTask], usual_task: NewTask) -> Vec<NewTask> {
    let words = permitted_words(policy);
    let tenant = declared.readers.tenants.keys().next().filter(|_| usual_task.tenant == "local");
    let tenant = tenant.unwrap_or(&usual_task.tenant);
    let guess = |text: &str, is_high: bool| {
        let mut attributes = json!({});
        for (name, attribute) in &declared.principal.attributes {
            let value = match attribute.holds {
                AttributeType::Set => words.iter().map(String::as_str).chain([SAMPLE]).collect(),
                AttributeType::Boolean => is_high.into(),
                AttributeType::Integer if is_high => 1_000_000.into(),
                AttributeType::Integer | AttributeType::String => usual(attribute, text),
            };
            put_attribute(&mut attributes, name, attribute, value);
        }
        let attributes = if let Value::Object(all) = attributes { all } else { Default::default() };
        NewTask { attributes, tenant: tenant.clone(), ..usual_task.clone() }
    };
    let of_words = words.iter().take(MOST_WORDS_TRIED).map(|word| guess(word, true));
    let guessed = [guess(SAMPLE, true), guess(SAMPLE, false)].into_iter().chain(of_words);
    let mut seen = BTreeSet::new();
    let mut is_new =
        |task: &NewTask| seen.insert(json!([task.user, task.tenant, task.attributes]).to_string());
    let mut cast = Vec::from_iter(known.iter().filter(|task| is_new(task)).take(MOST_KNOWN).cloned());
    cast.extend(guessed.chain([usual_task.clone()]).filter(is_new));
    cast
}

/// The quoted texts on the policy's lines about the principal, in `permit` rules. It is only a guess.
fn permitted_words(policy: &str) -> Vec<String> {
    const MOST: usize = 200;
    let rules = policy.split(';').filter(|rule| {
        rule.lines().any(|line| line.contains("permit") && !line.trim_start().starts_with("//"))
    });
    let lines = rules.flat_map(str::lines).filter(|line| line.contains("principal."));
    let quoted = lines.flat_map(|line| line.split('"').zip(line.split('"').skip(1)).step_by(2));
    let words = quoted.filter(|(before, _)| !before.ends_with("::")).map(|(_, word)| word.to_owned());
    BTreeSet::from_iter(words).into_iter().take(MOST).collect()
}
