//! Keeping a detector's score to advice: a higher one can only ever deny more.

use cedar_policy::{ActionConstraint, Effect, Policy};
use serde_json::Value;

use super::lint::{chain, collect_reads};
use crate::Problem;

pub(super) const SUSPICION: &str = "suspicion";

/// `tree` is the rule's JSON form, and `start` its place in the policy.
pub(super) fn check(policy: &Policy, tree: &Value, start: usize) -> Result<(), Problem> {
    let conditions = tree.get("conditions").and_then(Value::as_array).into_iter().flatten();
    let refuse = |message: &str, fix: &str| Err(Problem::in_policy(start, message).fix(fix));
    let only_denies = |condition: &Value| {
        policy.effect() == Effect::Forbid
            && condition.get("kind").is_some_and(|kind| kind == "when")
            && condition.get("body").is_some_and(rises_with_score)
    };
    let mut advised = conditions.filter(|condition| reads(condition)).peekable();
    if advised.peek().is_some() && is_about_reading(policy) {
        return refuse(
            "`context.suspicion` is always 0 for `Remit::Action::\"read\"`",
            "forbid the tools that read instead",
        );
    }
    if !advised.all(only_denies) {
        return refuse(
            "this rule could let a low `context.suspicion` permit a call",
            "use it only in the `when` of a `forbid`, as `context.suspicion >= 80`, joined by `&&` or `||`",
        );
    }
    Ok(())
}

/// A rule that passes the whole context around could take the score out of it anywhere.
fn reads(expression: &Value) -> bool {
    let mut paths = Vec::new();
    collect_reads(expression, &mut paths);
    paths.iter().any(|path| matches!(path.as_slice(), ["context"] | ["context", SUSPICION, ..]))
}

/// Whether raising the score can never turn it from true to false.
fn rises_with_score(expression: &Value) -> bool {
    let operands = |operators: [&str; 2]| {
        let both = operators.into_iter().find_map(|operator| expression.get(operator))?;
        Some((both.get("left")?, both.get("right")?))
    };
    let exceeds = |score: &Value, bound: &Value| {
        chain(score).is_some_and(|path| path == ["context", SUSPICION]) && !reads(bound)
    };
    !reads(expression)
        || operands(["&&", "||"])
            .is_some_and(|(left, right)| rises_with_score(left) && rises_with_score(right))
        || operands([">", ">="]).is_some_and(|(left, right)| exceeds(left, right))
        || operands(["<", "<="]).is_some_and(|(left, right)| exceeds(right, left))
}

fn is_about_reading(policy: &Policy) -> bool {
    let named = match policy.action_constraint() {
        ActionConstraint::Any => Vec::new(),
        ActionConstraint::Eq(action) => vec![action],
        ActionConstraint::In(actions) => actions,
    };
    named.iter().any(|action| action.to_string() == "Remit::Action::\"read\"")
}
