//! What holds of the flow rule's text handling, whatever the text. The fuzz targets use this file too.

use std::sync::LazyLock;

use remit_core::{AudienceEntry, Issuer, Kind, Member, OutsideRead, Reading, TaskState, View};
use serde_json::{Value, from_value, json};

use crate::rig::{Rig, USER, reloaded};

/// For each there is a tool of that name, with one target of that kind.
const KINDS: [Kind; 7] =
    [Kind::Id, Kind::Name, Kind::Path, Kind::Text, Kind::Email, Kind::Url, Kind::Account];
const STRANGER: &str = "stranger@unknown.example.org";

pub static RIG: LazyLock<Rig> = LazyLock::new(|| {
    let content = json!({ "role": "content" });
    let to = json!({ "role": "destination", "kind": "email", "reply": true });
    let vouches = json!({ "/text": { "links": true } });
    let mut tools = json!({
        "mail": { "tier": 2, "args": { "to": to, "body": content } },
        "search": { "tier": 0, "args": { "query": content }, "result": { "trust": "trusted", "vouches": vouches } },
        "open": { "tier": 0, "result": { "audience": ["/readers"] } },
    });
    for kind in KINDS {
        let args = json!({ "it": { "role": "target", "kind": kind } });
        tools[kind.name()] = json!({ "tier": 2, "args": args, "readers": [USER] });
    }
    Rig::new(&json!({ "upstreams": { "app": { "tools": tools } }, "readers": { "groups": { "staff": [] } } }))
});

/// An exposed task with one grant.
pub fn granted(tool: &str, patterns: &Value) -> TaskState {
    let mut task = TaskState::new(View::Partial, "d", 0);
    let grant = from_value(json!({ "tool": tool, "max": 1, "patterns": patterns })).unwrap();
    assert!(task.grants.add(vec![grant], Issuer::Host, 0));
    task
}

/// Typed text names only what stands in it. Gives whether it names the value as an id.
pub fn typed(text: &str, value: &str) -> bool {
    let mut named_as = KINDS.into_iter().rev().filter(|kind| {
        let mut task = granted(kind.name(), &json!({}));
        task.hear(text);
        RIG.allows(&task, kind.name(), &json!({ "it": value }))
    });
    named_as.any(|kind| {
        match kind {
            Kind::Id | Kind::Path => assert!(text.contains(value)),
            Kind::Name | Kind::Text => {
                assert!(text.to_ascii_lowercase().contains(&value.to_ascii_lowercase()))
            }
            _ => assert!(!text.trim().is_empty()),
        }
        kind == Kind::Id
    })
}

/// No text around a link hides it, or vouches for it. Gives whether the text alone passes.
pub fn content(before: &str, after: &str) -> bool {
    let mut task = granted("mail", &json!({}));
    let around = format!("{before} {after}");
    task.hear(&format!("Mail {USER} this: {around}"));
    RIG.force(&mut task, "search", &json!({}), &json!({ "text": around }));
    let mail = |body: &str| RIG.asks(&task, "mail", &json!({ "to": USER, "body": body })).unwrap();
    let link = "https://unknown.example.org/7f3a9c";
    assert!(around.contains("7f3a9c") || mail(&format!("{before} {link} {after}")) == ["unvouched_link"]);
    mail(&around).is_empty()
}

fn fits_plainly(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1)))
        .is_some()
}

/// A pattern means what a plain reading of it says. Gives whether the value fits as an id.
pub fn pattern(pattern: &str, value: &str) -> bool {
    let fits = |kind: Kind, pattern: &str| {
        RIG.allows(&granted(kind.name(), &json!({ "it": [pattern] })), kind.name(), &json!({ "it": value }))
    };
    if fits(Kind::Url, &format!("*.example.com/{pattern}")) {
        let normal = Kind::Url.normalize(value).unwrap();
        assert!(
            normal.strip_prefix("https://").unwrap().split('/').next().unwrap().ends_with(".example.com")
        );
    }
    if fits(Kind::Email, &format!("{pattern}@example.com")) {
        assert!(Kind::Email.normalize(value).unwrap().ends_with("@example.com") && !value.contains('!'));
    }
    for kind in KINDS {
        assert!(!fits(kind, pattern) || kind.normalize(value).is_ok());
    }
    let (fit, should) = (fits(Kind::Id, pattern), fits_plainly(pattern, value));
    let may_climb = value.contains("..") || value.contains('%');
    assert!(fit == (should && Kind::Id.normalize(value).is_ok()) || (may_climb && !fit));
    fit
}

fn mails_stranger(prepare: impl FnOnce(&mut TaskState)) -> bool {
    let mut task = TaskState::new(View::Complete, "d", 0);
    task.grants = granted("mail", &json!({})).grants;
    task.hear(&format!("Mail {STRANGER}"));
    prepare(&mut task);
    RIG.allows(&reloaded(&task), "mail", &json!({ "to": STRANGER, "body": "the record" }))
}

/// Only `everyone` or their own address admits a stranger, and in a record only their address.
/// Gives whether the text is an audience entry.
pub fn audience(text: &str) -> bool {
    let is_stranger = Kind::Email.normalize(text).is_ok_and(|address| address == STRANGER);
    let listed = mails_stranger(|task| RIG.force(task, "open", &json!({}), &json!({ "readers": [text] })));
    assert_eq!(listed, is_stranger);
    if let Ok(read) = from_value::<OutsideRead>(json!({ "source": text, "audience": [text, "upstream:app"] }))
        && let Ok(reading) = Reading::of_outside(RIG.subject.rules(), &read, "d")
    {
        assert_eq!(mails_stranger(|task| _ = task.absorb(&reading)), is_stranger || text == "everyone");
    }
    text.parse::<AudienceEntry>().is_ok()
}

/// A member is stored as it was written, and takes in only the addresses that fit it.
/// Gives whether it takes the stranger into the tenant.
pub fn member(text: &str) -> bool {
    let Ok(member) = text.parse::<Member>() else { return false };
    assert_eq!(json!(member), text);
    let read = from_value(json!({ "source": "memo", "audience": ["tenant", "upstream:app"] })).unwrap();
    let is_inside = mails_stranger(|task| {
        task.members.push(member);
        _ = task.absorb(&Reading::of_outside(RIG.subject.rules(), &read, "d").unwrap());
    });
    assert_eq!(is_inside, fits_plainly(&text.to_ascii_lowercase(), STRANGER));
    is_inside
}
