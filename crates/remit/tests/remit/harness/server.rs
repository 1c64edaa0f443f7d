//! A running `remit serve`, as its operator, host and approvers use it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use http_body_util::{BodyExt, Full};
use hyper::Request;
use remit_mcp::HttpClient;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use super::{APPROVER_KEY, Agent, HOST_KEY, PATIENCE, Site, Value, column, eventually, json, task};

pub struct Server {
    child: Child,
    log: PathBuf,
    pub url: String,
    client: HttpClient,
}

impl Server {
    pub async fn start(site: &Site) -> Self {
        Self::start_with(site, "--log info").await
    }

    pub async fn start_with(site: &Site, options: &str) -> Self {
        Self::start_as(site, site.command(&format!("serve --listen 127.0.0.1:0 {options}"))).await
    }

    pub async fn start_as(site: &Site, mut command: Command) -> Self {
        let log = site.path("serve.log");
        let mut child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let url = || {
            Some(finished_lines(&log).split_once("listening on ")?.1.split(['\n', '"']).next()?.to_owned())
        };
        eventually("the server listens", async || {
            assert!(child.try_wait().unwrap().is_none(), "{}", finished_lines(&log));
            url().is_some()
        })
        .await;
        let url = url().unwrap();
        let client = client(&url, fs::read(site.path("server.pem")).ok());
        Self { child, log, url, client }
    }

    pub fn log(&self) -> String {
        finished_lines(&self.log)
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// Sends SIGTERM, and does not wait.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.pid().try_into().unwrap()).unwrap();
        kill_process(pid, signal).unwrap();
    }

    /// Sends SIGHUP, and gives what the server logged of the outcome.
    pub async fn reload(&self) -> String {
        let before = self.log().len();
        self.signal(Signal::HUP);
        eventually("the reload ends", async || self.log()[before..].contains("reloaded")).await;
        self.log().split_off(before)
    }

    pub async fn stop(mut self) {
        self.signal(Signal::TERM);
        let status = tokio::time::timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap();
        assert!(status.success(), "{}", self.log());
    }

    pub async fn crash(mut self) {
        self.child.kill().await.unwrap();
    }

    /// A POST if there is a body, and else a GET. Gives the status and the JSON that came back.
    pub async fn send(&self, path: &str, headers: &[(&str, &str)], body: Option<String>) -> (u16, Value) {
        let (status, text) = self.exchange(path, headers, body).await;
        // A slow call's answer comes as the last event of a stream.
        let json = text.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(&text);
        (status, serde_json::from_str(json).unwrap_or_else(|_| panic!("{status}: {text}")))
    }

    /// The same, with the whole body as it came.
    pub async fn exchange(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<String>,
    ) -> (u16, String) {
        let request = Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("{}{path}", self.url))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let exchange = async {
            let request = request.body(Full::from(body.unwrap_or_default())).unwrap();
            let (head, body) = self.client.clone().request(request).await.unwrap().into_parts();
            (head.status.as_u16(), body.collect().await.unwrap().to_bytes())
        };
        let (status, bytes) = tokio::time::timeout(PATIENCE, exchange).await.unwrap();
        (status, String::from_utf8(bytes.into()).unwrap())
    }

    pub async fn api(&self, key: &str, path: &str, body: Option<Value>) -> (u16, Value) {
        let bearer = format!("Bearer {key}");
        self.send(path, &[("authorization", &bearer)], body.map(|body| body.to_string())).await
    }

    pub async fn open(&self, changes: Value) -> Agent {
        Agent::from(self.api(HOST_KEY, "/v1/tasks", Some(task(changes))).await)
    }

    /// Sam's agent, with no grant.
    pub async fn agent(&self) -> Agent {
        self.open(json!({})).await
    }

    pub async fn approval(&self, id: &str) -> Value {
        let (status, approval) = self.api(APPROVER_KEY, &format!("/v1/approvals/{id}"), None).await;
        assert_eq!(status, 200, "{approval}");
        approval
    }

    /// The codes of the reasons for which a person is asked.
    pub async fn reasons(&self, approval: &str) -> Vec<String> {
        column(&self.approval(approval).await["reasons"], "code").into_iter().map(str::to_owned).collect()
    }

    /// A POST to one of a task's routes, as its host.
    pub async fn post(&self, agent: &Agent, route: &str, body: Value) -> (u16, Value) {
        self.api(HOST_KEY, &format!("/v1/tasks/{}/{route}", agent.task), Some(body)).await
    }

    /// An event that must be accepted.
    pub async fn report(&self, agent: &Agent, event: Value) -> Value {
        let (status, accepted) = self.post(agent, "events", event).await;
        assert_eq!(status, 200, "{accepted}");
        accepted
    }

    pub async fn shown(&self, agent: &Agent) -> Value {
        let (status, shown) = self.api(HOST_KEY, &format!("/v1/tasks/{}", agent.task), None).await;
        assert_eq!(status, 200, "{shown}");
        shown
    }

    /// A record of a read or a refusal may trail its answer.
    pub async fn await_record(&self, decision: &str) {
        let path = format!("/v1/decisions/{decision}");
        eventually("the decision is stored", async || self.api(APPROVER_KEY, &path, None).await.0 == 200)
            .await;
    }

    pub async fn sub_agent(&self, parent: &Agent) -> Agent {
        let body = json!({ "parent": parent.task, "view": "complete" });
        Agent::from(self.api(HOST_KEY, "/v1/tasks", Some(body)).await)
    }

    /// Both ways in which a command can reach this gateway's state.
    pub fn whereabouts(&self) -> [String; 2] {
        ["--data-dir data".into(), format!("--url {}", self.url)]
    }

    /// Answers with the right digest, whoever `key` belongs to.
    pub async fn answer(&self, key: &str, id: &str, verdict: &str) -> (u16, Value) {
        let body = json!({ "verdict": verdict, "digest": self.approval(id).await["digest"] });
        self.api(key, &format!("/v1/approvals/{id}"), Some(body)).await
    }
}

fn client(url: &str, ca: Option<Vec<u8>>) -> HttpClient {
    remit_mcp::http_client(&url.parse().unwrap(), ca.as_deref(), PATIENCE).unwrap()
}

fn finished_lines(log: &Path) -> String {
    let mut text = fs::read_to_string(log).unwrap();
    text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
    text
}
