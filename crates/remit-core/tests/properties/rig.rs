//! The decision, driven as a gateway drives it. The fuzz targets use this file too.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_core::{
    Call, Decision, Declared, Definition, Facts, Millis, Permit, Principal, Rules, Situation, Subject,
    Surface, TaskState, Tool, UpstreamTerms, decide,
};
use remit_json::Json;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const USER: &str = "p0@acme.example.com";

pub struct Rig {
    pub subject: Subject,
    tools: BTreeMap<String, Arc<Tool>>,
}

pub fn json(value: &Value) -> Json {
    Json::from_serialize(value).unwrap()
}

fn or_default<T: DeserializeOwned + Default>(value: &Value) -> T {
    serde_json::from_value::<Option<T>>(value.clone()).unwrap().unwrap_or_default()
}

/// The state as a restarted gateway finds it.
pub fn reloaded(task: &TaskState) -> TaskState {
    serde_json::from_str(&serde_json::to_string(task).unwrap()).unwrap()
}

impl Rig {
    /// `config` is laid out like `remit.toml`. The policy permits everything.
    pub fn new(config: &Value) -> Self {
        let upstreams: BTreeMap<String, Value> = or_default(&config["upstreams"]);
        let terms = |upstream: &Value| {
            let tools: BTreeMap<String, _> = or_default(&upstream["tools"]);
            UpstreamTerms {
                internal: or_default(&upstream["internal"]),
                trust: or_default(&upstream["trust"]),
                sensitivity: or_default(&upstream["sensitivity"]),
                audience: or_default(&upstream["audience"]),
                contracts: tools.into_iter().map(|(name, tool)| ((Surface::Tool, name), tool)).collect(),
                ..UpstreamTerms::default()
            }
        };
        let declared = Declared {
            resources: or_default(&config["resources"]),
            upstreams: upstreams.iter().map(|(name, upstream)| (name.clone(), terms(upstream))).collect(),
            readers: or_default(&config["readers"]),
            grants: or_default(&config["grants"]),
            ..Declared::default()
        };
        let rules = Arc::new(Rules::new(declared, "permit (principal, action, resource);").unwrap());
        let mut tools = BTreeMap::new();
        for (upstream, written) in &upstreams {
            for (name, contract) in or_default::<BTreeMap<String, Value>>(&written["tools"]) {
                let arguments: BTreeMap<String, Value> = or_default(&contract["args"]);
                let properties: Value = arguments.keys().map(|name| (name, json!({}))).collect();
                let listing = json!({ "name": name, "inputSchema": { "properties": properties } });
                let definition = Definition::new(Surface::Tool, json(&listing)).unwrap();
                tools.insert(name, Arc::new(rules.bind(upstream, &definition).unwrap().unwrap()));
            }
        }
        let user = Principal::authenticated(USER.into(), "acme".into(), Json::empty_object());
        Self { subject: Subject::new(rules, user).unwrap(), tools }
    }

    /// `None` if the arguments are refused.
    pub fn call(&self, tool: &str, arguments: &Value) -> Option<Call> {
        Call::new(&self.tools[tool], json(arguments), self.subject.principal()).ok()
    }

    pub fn situation<'a>(&'a self, task: &'a TaskState, facts: &'a Facts, now: Millis) -> Situation<'a> {
        let (subject, grants) = (&self.subject, &task.grants);
        Situation {
            decision: "d",
            subject,
            task_id: "t",
            task,
            grants,
            facts,
            project_grants: &[],
            cleared: None,
            now,
        }
    }

    /// The permit that a call gets once a person has approved it.
    pub fn approve(&self, call: &Call, situation: Situation<'_>) -> Permit {
        let digest = call.digest(self.subject.principal(), situation.task_id);
        let versions = remit_core::Versions::of(call, situation.subject, situation.facts);
        let cleared = remit_core::Clearance {
            basis: remit_core::Basis::Approved,
            digest: &digest,
            versions: &versions,
        };
        match decide(call, &Situation { cleared: Some(cleared), ..situation }) {
            Decision::Allow(permit) => *permit,
            Decision::Ask(_) | Decision::Deny(_) => panic!("an approved call does not run"),
        }
    }

    /// The codes of the reasons for which a person would be asked. `None` if the arguments are refused.
    pub fn asks(&self, task: &TaskState, tool: &str, arguments: &Value) -> Option<Vec<String>> {
        let (call, facts) = (self.call(tool, arguments)?, Facts::default());
        let situation = self.situation(task, &facts, 0);
        _ = remit_core::trail(&call, &situation);
        match decide(&call, &situation) {
            Decision::Allow(_) => Some(Vec::new()),
            Decision::Ask(concerns) => Some(concerns.into_iter().map(|concern| concern.code).collect()),
            Decision::Deny(denial) => panic!("{denial:?}"),
        }
    }

    pub fn allows(&self, task: &TaskState, tool: &str, arguments: &Value) -> bool {
        self.asks(task, tool, arguments).is_some_and(|codes| codes.is_empty())
    }

    /// Runs a call, with a person's approval if it needs one.
    pub fn force(&self, task: &mut TaskState, tool: &str, arguments: &Value, data: &Value) {
        let (call, facts) = (self.call(tool, arguments).unwrap(), Facts::default());
        let situation = self.situation(task, &facts, 0);
        let permit = match decide(&call, &situation) {
            Decision::Allow(permit) => *permit,
            Decision::Ask(_) | Decision::Deny(_) => self.approve(&call, situation),
        };
        self.run(task, permit, data);
    }

    /// Runs a call whose result is `data`.
    pub fn run(&self, task: &mut TaskState, permit: Permit, data: &Value) {
        permit.spend().into_iter().for_each(|spend| task.grants.spend(spend));
        task.name_approved(&permit);
        _ = task.note_sharing(&permit, 0);
        let (_, mut receipt) = permit.redeem();
        receipt.receive(json(&json!({ "structuredContent": data })));
        _ = task.absorb(&receipt.release(&self.subject, &|_| None).unwrap().reading);
    }
}
