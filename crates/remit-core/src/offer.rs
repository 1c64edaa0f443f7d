//! The class of calls that a person could allow in place of one call.

use std::collections::BTreeMap;

use crate::{
    Argument, Call, Decision, GrantTerms, Kind, Pointer, Role, Scalar, Situation, Surface, Tier, decide,
};

/// A grant under which this call would have run unasked. `None` if no grant would do, as at tier 3 or
/// where restricted data would leave, so that nobody is offered a yes that they must then repeat.
///
/// Recipients, attachments, amounts and the contract's case are always those of this call. Targets and other controls are
/// too if the call needs that, and are otherwise left to the flow rule and the contract's bounds.
pub fn offer(call: &Call, situation: &Situation<'_>, max: u32) -> Option<GrantTerms> {
    if call.tier() == Tier::Grave || call.tool.surface() != Surface::Tool {
        return None;
    }
    let picks_case = |at: &Pointer| call.tool.contract.case_arguments().any(|picks| picks == at);
    let is_weighty = |at: &Pointer, argument: &Argument| match argument.role() {
        _ if picks_case(at) => true,
        Role::Destination | Role::Attachment => true,
        Role::Control => matches!(argument.kind(), Kind::Number | Kind::Integer),
        Role::Target | Role::Content => false,
    };
    let is_value = |at: &Pointer, argument: &Argument| picks_case(at) || argument.role() != Role::Content;
    [class(call, max, is_weighty), class(call, max, is_value)].into_iter().find(|terms| {
        let mut grants = situation.grants.clone();
        grants.allow(terms.clone(), "", situation.now)
            && matches!(decide(call, &Situation { grants: &grants, ..*situation }), Decision::Allow(_))
    })
}

fn class(call: &Call, max: u32, is_pinned: impl Fn(&Pointer, &Argument) -> bool) -> GrantTerms {
    // What would choose another case has no role in this one, and stays out.
    let of_other_cases = call.tool.contract.case_arguments().filter(|at| !call.terms.args.contains_key(at));
    let mut values = BTreeMap::from_iter(of_other_cases.map(|at| (at.clone(), Vec::new())));
    for (at, _) in call.terms.args.iter().filter(|(at, known)| !known.is_hidden() && is_pinned(at, known)) {
        let given = call.values.iter().filter(|value| value.at == *at);
        let given = Vec::from_iter(given.map(|value| Scalar(value.normal.clone())));
        // An empty list says that the argument stays out.
        values.insert(at.clone(), given);
    }
    GrantTerms { tool: call.tool.name().to_owned(), max, values, ..GrantTerms::default() }
}
