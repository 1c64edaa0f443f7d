//! An operation as a person sees it.

use std::fmt::Write;

use remit_core::{Concern, GrantTerms, Millis, digest};
use remit_json::{Draft, Json, Limits, Object};
use remit_store::{Operation, Record};

use crate::operation::{Intent, Offer, Phase, Scope, Source};
use crate::{Error, format_time, now, visible, visible_json};

/// One exact call: one that a person was asked about, or any other operation.
pub struct Approval {
    pub id: String,
    pub task: String,
    /// Covers everything that is shown. A verdict must quote it, or the digest of one of the offers.
    pub digest: String,
    pub(crate) operation: Operation,
    pub(crate) intent: Intent,
}

/// A wider way to say yes.
pub struct Offered<'a> {
    /// `task` or `project`.
    pub scope: &'static str,
    pub rule: String,
    pub terms: &'a GrantTerms,
    pub digest: String,
}

impl Approval {
    pub(crate) fn new(operation: Operation) -> Result<Self, Error> {
        let lease = operation.expires_at.to_be_bytes();
        let mut shown = vec![operation.id.as_bytes(), operation.digest.as_bytes(), operation.call.as_bytes()];
        // What a person found is true of one try. Sent again, it must not settle the next, which may have happened.
        shown.extend((Phase::of(&operation, now()) == Phase::Unknown).then_some(lease.as_slice()));
        Ok(Self {
            digest: digest(&shown),
            intent: Intent::of(&operation)?,
            id: operation.id.clone(),
            task: operation.task.clone(),
            operation,
        })
    }

    pub(crate) fn phase(&self) -> Phase {
        Phase::of(&self.operation, now())
    }

    /// `pending`, `approved`, `denied`, `running`, `done`, `unknown`, `repeated`, `expired`, `refused` or `not_run`.
    pub fn status(&self) -> &'static str {
        self.phase().name()
    }

    /// How far a yes reaches that quotes this digest.
    pub(crate) fn scope_of(&self, quoted: &str) -> Option<Scope> {
        let wider = self.intent.offers.iter().find(|offer| self.digest_of(offer) == quoted);
        wider.map(Offer::scope).or((quoted == self.digest).then_some(Scope::Call))
    }

    fn digest_of(&self, offer: &Offer) -> String {
        digest(&[self.digest.as_bytes(), scope_name(offer).as_bytes()])
    }

    /// The whole call, as the HTTP API gives it. Arguments keep their digits.
    pub fn to_object(&self) -> Object {
        let offer = |Offered { scope, rule, terms, digest }: Offered<'_>| {
            Object::new()
                .with("scope", scope)
                .with("rule", rule)
                .with_some("grant", Json::from_serialize(terms).ok())
                .with("digest", digest)
        };
        self.summary()
            .with("arguments", self.arguments().map_or(Draft::Null, Draft::from))
            .with("consequence", self.consequence())
            .with("digest", self.digest.clone())
            .with("offers", self.offers().map(offer).collect::<Vec<_>>())
    }

    /// For a list. It has no digest, so nobody can approve what they have not fetched whole.
    pub fn summary(&self) -> Object {
        let Intent { record, concerns, .. } = &self.intent;
        let concern = |concern: &Concern| {
            Object::new().with("code", concern.code.clone()).with("detail", concern.explanation.clone())
        };
        Object::new()
            .with("id", self.id.clone())
            .with("status", self.status())
            .with("user", record.principal.clone())
            .with("tenant", record.tenant.clone())
            .with("task", self.task.clone())
            .with("tool", record.action.clone())
            .with("upstream", self.intent.upstream.clone())
            .with("tier", i64::from(self.intent.tier))
            .with("resources", record.resource.clone())
            .with("destinations", record.destination.clone())
            .with("reasons", concerns.iter().map(concern).collect::<Vec<_>>())
            .with("origin", record.origin.clone())
            .with("decision", record.id.clone())
            .with_some("tool_version", record.tool_version.clone())
            .with_some("operation_id", self.intent.key.clone())
            .with("created_at", format_time(record.at))
            .with("expires_at", format_time(self.operation.expires_at))
            .with_some("note", self.operation.note.clone())
    }

    /// The whole call in plain text. No value in it can hide a character or start a line of its own.
    pub fn text(&self) -> String {
        let Intent { record, upstream, concerns, .. } = &self.intent;
        let mut text = String::new();
        let mut line = |name: &str, value: &str| _ = writeln!(text, "{name}: {}", visible(value));
        line("Tool", &format!("{} on {upstream}", record.action));
        line("For", &format!("{} of {}", record.principal, record.tenant));
        record.destination.iter().for_each(|destination| line("To", destination));
        record.resource.iter().for_each(|resource| line("On", resource));
        line("Consequence", self.consequence());
        concerns.iter().for_each(|concern| line("Asked because", &concern.explanation));
        line("Origin", &origin_text(&record.origin));
        let arguments = self.arguments().map(|arguments| arguments.node().pretty()).unwrap_or_default();
        text + "Arguments: " + &visible_json(&arguments)
    }

    /// Whose call it is, and on what.
    pub fn record(&self) -> &Record {
        &self.intent.record
    }

    pub fn upstream(&self) -> &str {
        &self.intent.upstream
    }

    pub fn tier(&self) -> u8 {
        self.intent.tier
    }

    /// Why a person is asked.
    pub fn concerns(&self) -> &[Concern] {
        &self.intent.concerns
    }

    pub fn sources(&self) -> &[Source] {
        &self.intent.sources
    }

    pub fn offers(&self) -> impl Iterator<Item = Offered<'_>> {
        self.intent.offers.iter().map(|offer| Offered {
            scope: scope_name(offer),
            rule: rule_text(&offer.terms, offer.project.as_ref()),
            terms: &offer.terms,
            digest: self.digest_of(offer),
        })
    }

    pub fn expires_at(&self) -> Millis {
        self.operation.expires_at
    }

    /// What became of it.
    pub fn note(&self) -> Option<&str> {
        self.operation.note.as_deref()
    }

    /// Exactly what would be sent.
    pub fn arguments(&self) -> Option<Json> {
        Json::parse(self.intent.arguments.as_str(), Limits::OWN).ok()
    }

    pub fn consequence(&self) -> &'static str {
        match self.intent.tier {
            0 => "it changes nothing, but its arguments leave Remit",
            1 => "it makes a local change that can be taken back",
            2 => "others will see or receive this",
            _ => "it may be impossible to undo",
        }
    }
}

/// A record's `origin`, in words.
pub fn origin_text(recorded: &str) -> String {
    match (recorded, recorded.strip_prefix("result:")) {
        (_, Some(decision)) => format!("a value first seen in the result of decision {decision}"),
        ("request", _) => "values that a person named".into(),
        ("inference", _) => "the model's own inference".into(),
        ("untraced", _) => "a value that is in none of the results that Remit still held".into(),
        ("person", _) => "a person's command".into(),
        (other, _) => {
            other.strip_prefix("host:").map_or_else(|| other.into(), |host| format!("the host {host}"))
        }
    }
}

fn scope_name(offer: &Offer) -> &'static str {
    if offer.project.is_some() { "project" } else { "task" }
}

/// A grant that a person gives, as one sentence.
pub fn rule_text(terms: &GrantTerms, project: Option<&(String, Millis)>) -> String {
    let mut text = format!("Allow up to {} calls of {}", terms.max, terms.tool);
    text.extend(terms.per.map(|per| format!(" per task and {per}")));
    for (position, (at, values)) in terms.values.iter().enumerate() {
        let values = Vec::from_iter(values.iter().map(|value| format!("{:?}", value.0)));
        let values =
            if values.is_empty() { "left out".into() } else { format!("only {}", values.join(" or ")) };
        _ = write!(text, "{} `{at}` is {values}", if position == 0 { " where" } else { " and" });
    }
    text += ", with any text";
    match project {
        Some((project, until)) => {
            _ = write!(text, ", in the project {project:?} until {}", format_time(*until))
        }
        None => text += ", in this task",
    }
    text.extend(terms.expires_in.map(|life| format!(" for {life}")));
    visible(&text)
}
