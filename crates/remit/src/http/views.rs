//! What an approver is shown, the same over HTTP and on a data folder.

use remit_gateway::{Approval, Cursor, ProjectRule, Revocation, format_time, rule_text};
use remit_json::{Json, Object};

pub fn whole(approval: &Approval) -> Object {
    approval.to_object().with("text", approval.text())
}

pub fn summaries(key: &'static str, listed: &[Approval]) -> Object {
    Object::new().with(key, Vec::from_iter(listed.iter().map(Approval::summary)))
}

pub fn page((approvals, next): (Vec<Approval>, Cursor)) -> Object {
    summaries("approvals", &approvals).with("next", next.to_string())
}

pub fn revocations(all: Vec<Revocation>) -> Object {
    let shown = |Revocation { what, by, at, .. }| {
        Object::new()
            .with("type", what.noun())
            .with("name", what.name().to_owned())
            .with_some("tenant", what.tenant().map(str::to_owned))
            .with("by", by)
            .with("at", format_time(at))
    };
    Object::new().with("revocations", Vec::from_iter(all.into_iter().map(shown)))
}

pub fn rules(all: Vec<ProjectRule>) -> Object {
    let shown = |rule: ProjectRule| {
        Object::new()
            .with("id", rule.id())
            .with("rule", rule_text(&rule.grant, Some(&(rule.project.clone(), rule.expires_at))))
            .with_some("grant", Json::from_serialize(&rule.grant).ok())
            .with("user", rule.user)
            .with("tenant", rule.tenant)
            .with_some("host", rule.host)
            .with("project", rule.project)
            .with("by", rule.by)
            .with("expires_at", format_time(rule.expires_at))
    };
    Object::new().with("rules", Vec::from_iter(all.into_iter().map(shown)))
}

pub fn revoked(withdrawn: usize) -> Object {
    Object::new().with("withdrawn", i64::try_from(withdrawn).unwrap_or(i64::MAX))
}
