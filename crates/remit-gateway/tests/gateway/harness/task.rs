//! The agent's side: a task, and the answers to its calls.

use remit_gateway::{Error, Gateway, Host, Json, NewTask, NotRun, Outcome, Session, View};
use remit_json::Limits;
use remit_mcp::server::{Request, Service};
use remit_mcp::{Method, NoPeer};
use serde_json::{Value, json};

use super::{Rig, approver};

/// The [`Answer::code`] of a call that ran.
pub const RAN: &str = "ran";

#[derive(Clone)]
pub struct Task {
    pub session: Session,
    pub token: String,
    pub(super) gateway: Gateway,
}

impl Rig {
    /// A task of Ada, of the tenant Acme, with no grants.
    pub async fn task(&self) -> Task {
        self.open(json!({})).await
    }

    pub async fn granted(&self, tool: &str, max: u32) -> Task {
        self.open(json!({ "grants": [{ "tool": tool, "max": max }] })).await
    }

    /// `fields` are those of `POST /v1/tasks` that differ from [`Rig::task`].
    pub async fn open(&self, fields: Value) -> Task {
        self.try_open(fields).await.unwrap()
    }

    pub async fn try_open(&self, fields: Value) -> Result<Task, Error> {
        let mut body = json!({ "user": "ada", "tenant": "acme" });
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let mut new: NewTask = serde_json::from_value(body).unwrap();
        if fields.get("view").is_none() {
            new.view = View::Complete;
        }
        Ok(self.resume(&self.gateway.open_task(&Host::embedded(), new).await?.token).await)
    }

    pub async fn resume(&self, token: &str) -> Task {
        let session = self.gateway.session(token).await.unwrap().unwrap();
        Task { session, token: token.to_owned(), gateway: self.gateway.clone() }
    }
}

impl Task {
    /// Takes a `json!` value, or JSON text where the digits matter.
    pub async fn call(&self, tool: &str, arguments: impl ToString) -> Answer {
        let arguments = Json::parse(arguments.to_string(), Limits::default()).unwrap();
        Answer(self.session.call(tool, arguments).await)
    }

    /// Makes a call. Gives the codes of the reasons why a person is asked, or else its [`Answer::code`].
    pub async fn tries(&self, tool: &str, arguments: impl ToString) -> String {
        let answer = self.call(tool, arguments).await;
        if answer.code() != "approval_needed" {
            return answer.code().to_owned();
        }
        let approval = self.gateway.review().approval(&approver(), answer.approval()).await.unwrap();
        let shown = approval.summary().to_json().unwrap().node().to_value();
        let reasons = shown["reasons"].as_array().unwrap().iter();
        reasons.map(|reason| reason["code"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    /// Makes a call that must run.
    pub async fn runs(&self, tool: &str, arguments: impl ToString) -> Answer {
        let answer = self.call(tool, arguments).await;
        assert_eq!(answer.code(), RAN, "{tool}: {answer:?}");
        answer
    }

    /// What `tools/list` gives, for which the upstreams are asked again.
    pub async fn listing(&self) -> Vec<Value> {
        let request = Request { method: Method::ListTools, params: Json::empty_object() };
        let page = self.session.handle(request, &NoPeer).await.unwrap().to_json().unwrap();
        page.get("tools").unwrap().items().map(|tool| tool.to_value()).collect()
    }

    pub async fn tool_names(&self) -> Vec<String> {
        self.listing().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}

#[derive(Debug)]
pub struct Answer(pub Outcome);

impl Answer {
    /// [`RAN`], or the code that the model is given.
    pub fn code(&self) -> &str {
        match &self.0 {
            Outcome::Done(_) => RAN,
            Outcome::Failed(_) => "failed",
            Outcome::NotRun(refusal) => refusal.code,
        }
    }

    #[track_caller]
    pub fn refusal(&self) -> &NotRun {
        let Outcome::NotRun(refusal) = &self.0 else { panic!("it ran: {self:?}") };
        refusal
    }

    #[track_caller]
    pub fn approval(&self) -> &str {
        self.refusal().approval.as_deref().unwrap_or_else(|| panic!("nobody is asked: {self:?}"))
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        let Outcome::Done(result) = &self.0 else { panic!("there is no result: {self:?}") };
        result.to_json().unwrap().node().to_value()
    }

    #[track_caller]
    pub fn data(&self) -> Value {
        self.result()["structuredContent"].take()
    }

    /// For an untrusted result, the decision that let it in.
    #[track_caller]
    pub fn source(&self) -> Option<String> {
        self.result()["_meta"]["dev.remit/source"]["id"].as_str().map(str::to_owned)
    }

    /// Every block of text, one after another, without the tag that an untrusted one must have.
    #[track_caller]
    pub fn text(&self) -> String {
        let result = self.result();
        let blocks = result["content"].as_array().unwrap().iter();
        let texts = blocks.filter_map(|block| block["text"].as_str());
        let source = self.source();
        Vec::from_iter(texts.map(|text| source.as_ref().map_or(text, |id| untagged(text, id)))).join("\n")
    }

    #[track_caller]
    pub fn text_as_json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }
}

fn untagged<'a>(text: &'a str, decision: &str) -> &'a str {
    let (opening, rest) = text.split_once('\n').unwrap();
    assert!(opening.starts_with(&format!("<untrusted-{decision} source=")), "{text}");
    rest.strip_suffix(&format!("\n</untrusted-{decision}>")).unwrap()
}
