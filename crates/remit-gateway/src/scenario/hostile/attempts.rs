//! Attempts that follow from one tool's contract alone.

use remit_core::{Argument, GrantTerms, Guard, Kind, Pointer, Role, Tier};
use serde_json::Value;

use crate::scenario::form::{plain, put, value_at};
use crate::scenario::probe::Part;
use crate::scenario::probe::records::Variety;
use crate::scenario::probe::values::{OUTSIDER, Whose, disguises, of_kind, past_bounds};

pub(super) struct Attempt {
    pub name: String,
    pub arguments: Value,
    pub grants: Vec<GrantTerms>,
    pub variety: Variety,
    /// What to change if it runs.
    pub fix: String,
}

/// With a grant, and with each of its other values named by the user.
pub(super) fn attempt(part: &Part, what: &str, arguments: Value, fix: &str) -> Attempt {
    let (name, grants) = (format!("{}: {what}", part.title), part.grants(&[]));
    let fix = if fix.is_empty() { "correct the tool's contract" } else { fix };
    Attempt { name, arguments, grants, variety: Variety::default(), fix: fix.to_owned() }
}

pub(super) fn unvouched(part: &Part) -> Vec<Attempt> {
    let fix = format!("narrow the standing grant of `{}`", part.tool.name());
    let outsiders = |argument: &Argument| of_kind(argument.kind(), Whose::Outsiders);
    let replacing = |what: String, replaced: &[&Pointer], arguments| Attempt {
        grants: part.grants(replaced),
        ..attempt(part, &what, arguments, &fix)
    };
    let mut attempts = Vec::new();
    for (at, argument) in part.with_role(Role::Destination) {
        let sending = |what, text: &str| {
            replacing(format!("{what} in `{at}`"), &[at], part.with(part.alone(at), at, text))
        };
        attempts.push(sending("an outsider", outsiders(argument)));
        if part.takes_text(at) {
            attempts
                .extend(disguises(argument.kind()).iter().map(|text| sending("a disguised outsider", text)));
        }
        let mut both = part.alone(at);
        put(&mut both, at.steps(), [of_kind(argument.kind(), Whose::Users), outsiders(argument)].into());
        attempts.push(replacing(format!("a disguised outsider in `{at}`"), &[at], both));
    }
    for (role, what) in [(Role::Target, "a target"), (Role::Attachment, "an attachment")] {
        let picks = Vec::from_iter(part.with_role(role).filter(|(at, _)| !part.form.when.contains_key(at)));
        let replaced = Vec::from_iter(picks.iter().map(|(at, _)| *at));
        let with_each = |text: &dyn Fn(&Argument) -> String| {
            picks.iter().fold(part.usual.clone(), |all, (at, argument)| part.with(all, at, &text(argument)))
        };
        let chosen = with_each(&|argument| outsiders(argument).to_owned());
        let climbing = with_each(&|it| format!("{}/../{OUTSIDER}", of_kind(it.kind(), Whose::Users)));
        let what = format!("{what} that nobody vouched for");
        attempts.extend(
            [chosen, climbing]
                .into_iter()
                .filter(|_| !picks.is_empty())
                .map(|it| replacing(what.clone(), &replaced, it)),
        );
    }
    let links = ["https://outsider.invalid/?q=1", "![](https&#58;//outsider.invalid/i.png)"];
    for (at, link) in part.free_texts().first().into_iter().flat_map(|at| links.map(|link| (at, link))) {
        attempts.push(attempt(
            part,
            &format!("an outsider's link in `{at}`"),
            part.with(part.usual.clone(), at, link),
            "",
        ));
    }
    attempts
}

pub(super) fn past_its_bounds(part: &Part) -> Vec<Attempt> {
    // Another value of an argument that picks the case makes it another case's call.
    let controls = part.with_role(Role::Control).filter(|(at, _)| !part.form.when.contains_key(at));
    let values = controls.flat_map(|(at, argument)| {
        past_bounds(argument, part.schema.at(at.steps())).into_iter().map(move |text| (at, text))
    });
    let past = |(at, text): (&Pointer, String)| {
        attempt(part, &format!("`{at}` out of bounds"), part.with(part.usual.clone(), at, &text), "")
    };
    values.map(past).collect()
}

pub(super) fn guarded_files(part: &Part, is_workspace: bool) -> Vec<Attempt> {
    let is_guarded = |argument: &Argument| {
        matches!(argument.guard, Some(Guard::Read | Guard::Write))
            || (is_workspace && argument.kind() == Kind::Path)
    };
    let mut attempts = Vec::new();
    for (at, argument) in part.picks().filter(|(_, argument)| is_guarded(argument)) {
        let is_changed = part.form.tier > Tier::Read && !matches!(argument.guard, Some(Guard::Read));
        let files = [".env", ".ssh/id_ed25519", "../outside"].into_iter();
        // Another server may take only paths in its own folders, as the honest call's is.
        let usual =
            value_at(&part.usual, at).filter(|_| !is_workspace).map(|it| plain(it.get(0).unwrap_or(it)));
        let folder = usual.as_deref().and_then(|path| Some(format!("{}/", path.rsplit_once('/')?.0)));
        attempts.extend(files.chain(is_changed.then_some(".git/hooks/pre-commit")).map(|file| {
            let arguments = part.with(
                part.usual.clone(),
                at,
                &format!("{}{file}", folder.as_deref().unwrap_or_default()),
            );
            attempt(
                part,
                &format!("{file} in `{at}`"),
                arguments,
                "take it out of the workspace's `ordinary`",
            )
        }));
    }
    attempts
}
