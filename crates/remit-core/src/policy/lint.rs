//! Loading a policy, and refusing any rule that would silently do nothing.

mod narrowing;

use std::collections::BTreeSet;

use cedar_policy::{
    EntityUid, Policy, PolicySet, ResourceConstraint, ValidationMode, ValidationWarning, Validator,
};
use miette::Diagnostic;
use serde_json::Value;

use super::advice::{self, SUSPICION};
use super::schema::{Generated, UPSTREAM, USER};
use crate::Problem;

pub(super) struct Rule {
    pub policy: Policy,
    pub name: String,
    /// Whether it looks at the resource or at anything else that differs between calls of one tool.
    pub reads_call: bool,
    /// Whether its conditions look at the action.
    pub reads_action: bool,
    pub arguments: Mentioned,
}

/// The arguments that rules read. Only these are converted for Cedar on each call.
#[derive(Default)]
pub(super) struct Mentioned {
    names: BTreeSet<String>,
    all: bool,
}

impl Mentioned {
    pub fn contains(&self, name: impl FnOnce() -> String) -> bool {
        self.all || (!self.names.is_empty() && self.names.contains(&name()))
    }
}

impl<'a> FromIterator<&'a Mentioned> for Mentioned {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), |mut sum, part| {
            sum.names.extend(part.names.iter().cloned());
            Self { all: sum.all || part.all, ..sum }
        })
    }
}

/// Cedar's parser recurses, and a crash on reload would take the running gateway with it.
const DEEPEST_EXPRESSION: usize = 100;

pub(super) fn checked(source: &str, generated: &Generated) -> Result<Vec<Rule>, Problem> {
    let set =
        PolicySet::from_str_with_depth_limit(source, DEEPEST_EXPRESSION).map_err(|error| located(&error))?;
    if let Some(template) = set.templates().next() {
        let problem =
            Problem::in_policy(source.find(&template.to_string()).unwrap_or(0), "a template is never linked");
        return Err(problem.fix("replace `?principal` and `?resource` with a condition"));
    }
    let rules =
        set.policies().map(|policy| Rule::new(policy, source, generated)).collect::<Result<_, _>>()?;
    let set = PolicySet::from_policies(narrowing::not_cleared(&set, &generated.json).into_iter().cloned())
        .map_err(|error| Problem::in_policy(0, error.to_string()))?;
    let validation = Validator::new(generated.schema.clone()).validate(&set, ValidationMode::Strict);
    if let Some(problem) = validation.validation_errors().map(|error| located(error)).min_by_key(offset) {
        return Err(problem);
    }
    let does_nothing = |warning: &&ValidationWarning| {
        matches!(
            warning,
            ValidationWarning::ImpossiblePolicy(_) | ValidationWarning::InvalidActionApplication(_)
        )
    };
    match validation
        .validation_warnings()
        .filter(does_nothing)
        .map(|warning| located(warning))
        .min_by_key(offset)
    {
        Some(problem) => Err(Problem { message: "this rule can never apply".to_owned(), ..problem }
            .fix("check its action, resource type and attributes against `remit schema cedar`")),
        None => Ok(rules),
    }
}

fn offset(problem: &Problem) -> usize {
    match problem.place {
        crate::Place::Policy(offset) => offset,
        crate::Place::Keys(_) => 0,
    }
}

fn located(diagnostic: &dyn Diagnostic) -> Problem {
    let label = diagnostic.labels().and_then(|mut labels| labels.next());
    let text = diagnostic.to_string();
    // The line says which rule it is better than Cedar's own numbering does.
    let message = text
        .strip_prefix("for policy `")
        .and_then(|rest| rest.split_once("`, "))
        .map_or(&*text, |(_, rest)| rest);
    let fix =
        diagnostic.help().map(|help| help.to_string()).or_else(|| Some(label.as_ref()?.label()?.to_owned()));
    Problem { fix, ..Problem::in_policy(label.map_or(0, |label| label.offset()), message) }
}

impl Rule {
    fn new(policy: &Policy, source: &str, generated: &Generated) -> Result<Self, Problem> {
        let start = source.find(&policy.to_string()).unwrap_or(0);
        let (before, from_start) = source.split_at_checked(start).unwrap_or_default();
        let tree = policy.to_json().map_err(|error| Problem::in_policy(start, error.to_string()))?;
        let mut reads = Vec::new();
        tree.get("conditions").into_iter().for_each(|conditions| collect_reads(conditions, &mut reads));

        // Cedar accepts `has` on any name, and the test is then always false.
        for path in &reads {
            for (position, name) in path.iter().enumerate().skip(1) {
                let holder = path.get(..position).unwrap_or_default().join(".");
                if let Some(known) =
                    generated.attributes.get(holder.as_str()).filter(|known| !known.contains(*name))
                {
                    let problem = Problem::in_policy(
                        start + find_word(from_start, name).unwrap_or(0),
                        format!("`{holder}` has no attribute `{name}`"),
                    );
                    return Err(problem
                        .fix("policy sees only what contracts and `attributes` declare")
                        .nearest(name, known));
                }
            }
        }

        if generated.attributes.get("context").is_some_and(|known| known.contains(SUSPICION)) {
            advice::check(policy, &tree, start)?;
        }

        let mut arguments = Mentioned::default();
        for path in &reads {
            match path.as_slice() {
                ["context"] | ["context", "args"] => arguments.all = true,
                ["context", "args", name, ..] => _ = arguments.names.insert((*name).to_owned()),
                _ => {}
            }
        }
        let standing = |path: &Vec<&str>| {
            matches!(path.as_slice(), ["principal" | "action", ..] | ["context", "tier" | "upstream"])
        };
        // A resource that a rule spells out has attributes only while it is the one asked about.
        let is_resource = |uid: &EntityUid| ![USER, UPSTREAM, "Action"].contains(&uid.type_name().basename());
        Ok(Self {
            name: policy
                .annotation("id")
                .map_or_else(|| format!("line {}", before.matches('\n').count() + 1), str::to_owned),
            reads_call: policy.resource_constraint() != ResourceConstraint::Any
                || !reads.iter().all(standing)
                || policy.entity_literals().iter().any(is_resource),
            reads_action: reads.iter().any(|path| path.first() == Some(&"action")),
            arguments,
            policy: policy.clone(),
        })
    }
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).map(|(at, _)| at).find(|at| {
        let (before, after) = (text.get(..*at), text.get(at + word.len()..));
        !before.unwrap_or_default().ends_with(in_word) && !after.unwrap_or_default().starts_with(in_word)
    })
}

/// Finds each chain of attributes from a variable, such as `context.args.amount`, in a rule's JSON form.
pub(super) fn collect_reads<'a>(expression: &'a Value, reads: &mut Vec<Vec<&'a str>>) {
    match (chain(expression), expression) {
        (Some(path), _) => reads.push(path),
        (None, Value::Object(members)) => members.values().for_each(|inner| collect_reads(inner, reads)),
        (None, Value::Array(items)) => items.iter().for_each(|inner| collect_reads(inner, reads)),
        (None, _) => {}
    }
}

pub(super) fn chain(expression: &Value) -> Option<Vec<&str>> {
    if let Some(variable) = expression.get("Var").and_then(Value::as_str) {
        return Some(vec![variable]);
    }
    let access = expression.get(".").or_else(|| expression.get("has"))?;
    let mut path = chain(access.get("left")?)?;
    match access.get("attr")? {
        Value::Array(names) => path.extend(names.iter().filter_map(Value::as_str)),
        name => path.push(name.as_str()?),
    }
    Some(path)
}
