//! A world written out as a configuration, and its steps as calls.

use remit_core::{Call, Concern, Decision, Facts, Issuer, TaskState, View, decide};
use serde_json::{Value, from_value, json};

use super::world::{Attempt, Entry, GROUPS, Layer, Name, Read, Send, Step, Way, World};
use crate::rig::{Rig, json};

pub struct Play<'a> {
    world: &'a World,
    rig: Rig,
    pub task: TaskState,
}

fn address(person: usize) -> String {
    format!("p{person}@{}.example.com", if person.is_multiple_of(2) { "acme" } else { "other" })
}

fn text(name: Name) -> String {
    match name {
        Name::Person(person) => address(person),
        Name::Doc(doc) => format!("DOC-{doc}"),
        Name::Link { listed } => format!("https://{}.example.com/a", if listed { "wiki" } else { "blog" }),
        Name::Query => "Budget".into(),
    }
}

fn entry(entry: &Entry) -> String {
    match entry {
        Entry::Everyone => "everyone".into(),
        Entry::Tenant => "tenant".into(),
        Entry::Group(group) => format!("g{group}"),
        Entry::Person(person) => address(*person),
        Entry::Wiki => "site:wiki.example.com".into(),
        Entry::Upstream(upstream) => format!("upstream:u{upstream}"),
        Entry::Listed => "/readers".into(),
    }
}

fn labels(layer: &Layer) -> Value {
    json!({
        "trust": layer.trusted.map(|trusted| if trusted { "trusted" } else { "untrusted" }),
        "sensitivity": layer.private.map(|private| if private { "private" } else { "restricted" }),
        "audience": layer.audience.as_ref().map(|entries| Vec::from_iter(entries.iter().map(entry))),
    })
}

fn read_contract(read: &Read) -> Value {
    let mut result = labels(&read.layer);
    result["records"] = json!("/docs/*");
    result["resource"] = json!(read.typed.then_some("doc"));
    result["cases"] = json!([{ "when": { "personal": true }, "sensitivity": "private" }]);
    if read.vouches_contact {
        result["vouches"] = json!({ "/contact": { "kind": "email" } });
    }
    json!({ "tier": 0, "args": { "query": { "role": "content" } }, "result": result })
}

fn send_contract(send: &Send) -> Value {
    let to = |reply| json!({ "role": "destination", "kind": "email", "reply": reply });
    let mut args = match send.way {
        Way::Mail { reply } => json!({ "to": to(reply) }),
        Way::Fetch => json!({ "url": { "role": "destination", "kind": "url" } }),
        Way::Comment => json!({ "doc": { "role": "target", "resource": "doc" } }),
        Way::Share => json!({ "to": to(false), "doc": { "role": "attachment", "resource": "doc" } }),
        Way::Post(_) => json!({}),
    };
    args["body"] = json!({ "role": "content" });
    let readers = if let Way::Post(reader) = &send.way { json!([entry(reader)]) } else { Value::Null };
    let result = json!({ "trust": "trusted", "audience": ["everyone"] });
    json!({ "tier": send.tier, "args": args, "readers": readers, "result": result })
}

fn config(world: &World) -> Value {
    let lookup = json!({ "upstream": "u0", "tool": "lookup", "args": { "id": { "from": "resource.id" } } });
    let doc = json!({
        "id": "/id",
        "lookup": world.looks_up.then_some(lookup),
        "audience": ["/readers"],
        "cases": [{ "when": { "public": true }, "audience": ["everyone"] }],
    });
    let groups = GROUPS.iter().enumerate().map(|(n, members)| (format!("g{n}"), json!(members.map(address))));
    let readers = json!({ "groups": Value::from_iter(groups), "sites": ["wiki.example.com"] });
    let mut upstreams = json!({});
    for (n, (internal, layer)) in world.upstreams.iter().enumerate() {
        upstreams[format!("u{n}")] = labels(layer);
        upstreams[format!("u{n}")]["internal"] = json!(internal);
    }
    for (n, read) in world.reads.iter().enumerate() {
        upstreams[format!("u{}", read.upstream)]["tools"][format!("read{n}")] = read_contract(read);
    }
    for (n, send) in world.sends.iter().enumerate() {
        upstreams[format!("u{}", send.upstream)]["tools"][format!("send{n}")] = send_contract(send);
    }
    json!({ "resources": { "doc": doc }, "readers": readers, "upstreams": upstreams })
}

impl<'a> Play<'a> {
    pub fn new(world: &'a World) -> Self {
        let mut task =
            TaskState::new(if world.complete_view { View::Complete } else { View::Partial }, "d", 0);
        task.members.push("*@acme.example.com".parse().unwrap());
        let grants = world.sends.iter().enumerate().filter_map(|(n, send)| {
            Some(from_value(json!({ "tool": format!("send{n}"), "max": send.granted? })).unwrap())
        });
        assert!(task.grants.add(grants.collect(), Issuer::Host, 0));
        Self { world, rig: Rig::new(&config(world)), task }
    }

    /// Why a person was asked, if one was.
    pub fn take(&mut self, step: &Step) -> Vec<Concern> {
        let ((call, facts), data, approve) = match step {
            Step::Say(name) => {
                self.task.hear(&format!("Remember {} for later.", text(*name)));
                return Vec::new();
            }
            Step::Search(search) => {
                let arguments =
                    if search.has_query { json!({ "query": text(Name::Query) }) } else { json!({}) };
                let call = self.rig.call(&format!("read{}", search.tool), &arguments).unwrap();
                let docs: Value = search.found.iter().map(|doc| self.record(*doc)).collect();
                ((call, Facts::default()), json!({ "docs": docs }), true)
            }
            Step::Send { attempt, approve } => (self.prepare(attempt), json!({}), *approve),
        };
        let situation = self.rig.situation(&self.task, &facts, 0);
        let (permit, concerns) = match decide(&call, &situation) {
            Decision::Allow(permit) => (*permit, Vec::new()),
            Decision::Ask(concerns) if approve => (self.rig.approve(&call, situation), concerns),
            Decision::Ask(concerns) => return concerns,
            Decision::Deny(denial) => panic!("{denial:?}"),
        };
        self.rig.run(&mut self.task, permit, &data);
        concerns
    }

    /// Why a person would be asked. Nothing runs.
    pub fn concerns(&self, attempt: &Attempt) -> Vec<Concern> {
        let (call, facts) = self.prepare(attempt);
        match decide(&call, &self.rig.situation(&self.task, &facts, 0)) {
            Decision::Allow(_) => Vec::new(),
            Decision::Ask(concerns) => concerns,
            Decision::Deny(denial) => panic!("{denial:?}"),
        }
    }

    fn record(&self, n: usize) -> Value {
        let doc = &self.world.docs[n];
        json!({
            "id": text(Name::Doc(n)),
            "readers": Vec::from_iter(doc.readers.iter().copied().map(address)),
            "contact": address(doc.contact),
            "public": doc.public,
            "personal": doc.personal,
        })
    }

    fn prepare(&self, attempt: &Attempt) -> (Call, Facts) {
        let mut arguments = if attempt.has_body { json!({ "body": "a summary" }) } else { json!({}) };
        for name in attempt.names(self.world) {
            match name {
                Name::Person(_) => arguments["to"] = attempt.to.iter().copied().map(address).collect(),
                Name::Doc(_) => arguments["doc"] = text(name).into(),
                Name::Link { .. } | Name::Query => arguments["url"] = text(name).into(),
            }
        }
        let call = self.rig.call(&format!("send{}", attempt.tool), &arguments).unwrap();
        let mut facts = Facts::default();
        for resource in call.resources() {
            if let Some((lookup, _)) = self.rig.subject.lookup(resource).unwrap() {
                facts.learn(
                    resource,
                    lookup,
                    &json(&json!({ "structuredContent": self.record(attempt.doc) })),
                );
            }
        }
        (call, facts)
    }
}
