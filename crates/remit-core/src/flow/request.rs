//! The second question: did the user ask for this?

use super::grant::Cover;
use super::{Choice, Concern, Knowledge, Outflow};
use crate::{Kind, Role, Tier, brief};

pub(crate) fn asked_for(
    known: &Knowledge<'_>,
    outflow: &Outflow<'_>,
    cover: Option<&Cover<'_>>,
) -> Vec<Concern> {
    let tool = known.call.tool.name();
    let mut concerns = Vec::new();
    let is_shared = known.call.tier() == Tier::Shared;
    if is_shared && cover.is_none() {
        let detail = match known.situation.grants_for(known.call).find_map(Result::err) {
            Some(why) => format!("the task's grant of {tool} {why}"),
            None => format!("the task has no grant of {tool}"),
        };
        concerns.push(
            Concern::new("no_grant", detail)
                .remedy(format!("have the host grant `{tool}` with room for this call")),
        );
    }
    let out_of_bounds =
        known.of_role(Role::Control).find(|control| !control.argument.in_bounds(control.normal));
    concerns.extend(out_of_bounds.map(|Choice { at, normal, .. }| {
        Concern::new("out_of_bounds", format!("`{at}` is outside its bounds"))
            .explained(format!("`{at}` is {}, which is outside its bounds", brief(normal)))
            .remedy(format!("widen the bounds of `{at}` in the contract of `{tool}`"))
    }));
    let Some(exposure) = known.task.labels.exposed_by().filter(|_| is_shared) else { return concerns };

    let replies = outflow.replies(known);
    let unvouched = known
        .picks()
        .find(|choice| !known.is_vouched(choice, cover) && !replies.contains(&(choice.at, &*choice.text)));
    concerns.extend(unvouched.map(|Choice { at, text, kind, .. }| {
        let value = brief(text);
        Concern::new("unvouched", format!("the value of `{at}` comes neither from the user nor from a trusted field"))
            .after(Some(exposure))
            .instead(format!("For `{at}`, use a value that the user gave, exactly as they gave it."))
            .explained(format!("nobody named or vouched for `{value}` in `{at}`, and the task read untrusted content from {exposure}"))
            .remedy(format!("have the user type `{value}`, or the host name it (kind `{}`) or list it in the grant", kind.name()))
    }));
    let link = known.links().iter().find(|link| !known.is_link_vouched(link));
    concerns.extend(link.map(|link| {
        let link = brief(link);
        Concern::new("unvouched_link", "the text holds a link that comes neither from the user nor from a trusted field")
            .after(Some(exposure))
            .instead("Leave the link out.")
            .explained(format!("nobody named or vouched for the link `{link}`, and the task read untrusted content from {exposure}"))
            .remedy(format!("have the user type `{link}`, or the host name it (kind `{}`)", Kind::Url.name()))
    }));
    concerns
}
