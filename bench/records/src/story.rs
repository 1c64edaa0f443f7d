//! The records of a support desk's tasks.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use remit_store::Record;

pub const TENANTS: u32 = 500;
const READS: u32 = 30;
const EFFECTS: u32 = 10;

pub struct Teller(StdRng);

/// Tenant 0 has 11% of the records, tenant 20 under 1% and tenant 499 one in 3,000.
pub fn tenant(number: u32) -> String {
    format!("tenant-{number}")
}

fn tool(verb: &str, number: u32) -> String {
    const NOUNS: [&str; 10] =
        ["email", "ticket", "invoice", "order", "article", "account", "comment", "file", "event", "report"];
    let noun = NOUNS.get(number as usize % NOUNS.len()).unwrap_or(&"");
    format!("{verb}_{noun}{}", "s".repeat(number as usize / NOUNS.len()))
}

impl Teller {
    pub fn new() -> Self {
        Self(StdRng::seed_from_u64(8))
    }

    /// A number below `kinds`, with a chance in about inverse proportion to its rank.
    fn skewed(&mut self, kinds: u32) -> u32 {
        (f64::from(kinds + 1).powf(self.0.random()) as u32 - 1).min(kinds - 1)
    }

    fn id(&mut self, at: i64) -> String {
        format!("{at:012x}{:020x}", self.0.random::<u128>() >> 48)
    }

    /// One task from its opening: some 25 records, two seconds apart.
    pub fn task(&mut self, at: i64, of_tenant: Option<String>) -> Vec<Record> {
        let tenant = of_tenant.unwrap_or_else(|| tenant(self.skewed(TENANTS)));
        let opening = Record {
            id: self.id(at),
            at,
            principal: format!("user-{}@{tenant}.example", self.skewed(200)),
            tenant,
            task: Some(self.id(at)),
            action: "tasks/open".into(),
            origin: "host:app".into(),
            outcome: "allowed".into(),
            reason: "authenticated".into(),
            policy_version: "5d41402abc4b2a76".into(),
            ..Record::default()
        };
        let (mut records, mut last_read) = (vec![opening.clone()], None);
        for step in 1..=self.0.random_range(4..40) {
            let call = self.call(&opening, at + step * 2000, last_read.as_ref());
            match self.0.random_range(0..100) {
                0..88 => records.push(last_read.insert(call).clone()),
                88..91 => records.push(self.denied(call)),
                _ => records.extend(self.effect(call)),
            }
        }
        records
    }

    fn call(&mut self, opening: &Record, at: i64, last_read: Option<&Record>) -> Record {
        let (origin, origin_action) = match (self.0.random_range(0..10), last_read) {
            (0..5, Some(read)) => (format!("result:{}", read.id), Some(read.action.clone())),
            (5..7, _) => ("inference".into(), None),
            _ => ("request".into(), None),
        };
        Record {
            id: self.id(at),
            at,
            action: tool("get", self.skewed(READS)),
            resource: vec![format!("ticket:{}", self.0.random_range(0..2_000_000))],
            origin,
            origin_action,
            reason: "permitted".into(),
            rules: vec!["support-reads".into()],
            tool_version: Some("9e107d9d372bb682".into()),
            ..opening.clone()
        }
    }

    fn denied(&mut self, call: Record) -> Record {
        let (reason, detail) = match self.0.random_range(0..20) {
            0 => ("other_tenant", "it belongs to another tenant"),
            1..8 => ("missing", "the look-up found no such record"),
            _ => ("not_permitted", "no rule permits this call"),
        };
        Record { outcome: "denied".into(), reason: reason.into(), detail: Some(detail.into()), ..call }
    }

    fn effect(&mut self, call: Record) -> Vec<Record> {
        let to = format!("customer-{}@example.org", self.skewed(5000));
        let call = Record {
            action: tool("send", self.skewed(EFFECTS)),
            destination: vec![to.clone()],
            tier: Some(2),
            digest: Some(format!("{:032x}{:032x}", self.0.random::<u128>(), self.0.random::<u128>())),
            operation: Some(self.id(call.at)),
            ..call
        };
        let then = |millis, outcome: &str, reason: &str| Record {
            at: call.at + millis,
            outcome: outcome.into(),
            reason: reason.into(),
            ..call.clone()
        };
        let asked = |reason| Record {
            detail: Some(format!("{reason}: nobody named or vouched for `{to}` in `to`")),
            advice: Some(format!("have the user type `{to}`, or the host name it or list it in the grant")),
            ..then(0, "awaiting_approval", reason)
        };
        let completed = then(900, "completed", "upstream_answered");
        match self.0.random_range(0..20) {
            0 => vec![asked("no_grant"), then(600, "denied", "person")],
            1..3 => vec![
                asked("unvouched"),
                then(600, "approved", "person"),
                then(700, "allowed", "approved"),
                completed,
            ],
            _ => vec![then(0, "allowed", "granted"), completed],
        }
    }
}
