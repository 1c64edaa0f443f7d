//! A folder with a configuration, and `remit serve` on it.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use http::{Request, Response, request::Builder};
use http_body_util::{BodyExt, Full};
use remit_mcp::HttpClient;
use remit_store::Store;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{fill::RARE_TENANT, story::tenant};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Site {
    remit: PathBuf,
    folder: PathBuf,
    postgres: Option<String>,
    /// Each key is this and its holder's name.
    secret: String,
}

pub struct Viewer {
    pub name: &'static str,
    pub tenants: Option<Vec<String>>,
}

pub fn viewers() -> [Viewer; 5] {
    let viewer = |name, tenants| Viewer { name, tenants };
    [
        viewer("all", None),
        viewer("largest", Some(vec![tenant(0)])),
        viewer("small", Some(vec![tenant(499)])),
        viewer("rare", Some(vec![RARE_TENANT.into()])),
        viewer("twenty", Some((0..20).map(|number| tenant(number * 25)).collect())),
    ]
}

impl Site {
    pub fn new(remit: PathBuf, folder: PathBuf, postgres: Option<String>) -> Result<Self> {
        let site = Self { remit, folder, postgres, secret: format!("{:032x}", rand::random::<u128>()) };
        let mut config = String::from("policy = 'policy.cedar'\n");
        config.extend(site.postgres.as_ref().map(|_| "store = { env = 'STORE' }\n"));
        config += "[hosts.app]\nkey = { env = 'KEY_app' }\n[workspaces.project]\nroot = 'project'\n";
        for Viewer { name, tenants } in viewers() {
            config += &format!("[approvers.{name}]\nkey = {{ env = 'KEY_{name}' }}\n");
            config.extend(tenants.map(|tenants| format!("tenants = {tenants:?}\n")));
        }
        fs::create_dir_all(site.folder.join("project"))?;
        fs::write(site.folder.join("project/note"), "")?;
        fs::write(site.folder.join("remit.toml"), config)?;
        fs::write(site.folder.join("policy.cedar"), "permit (principal, action, resource);")?;
        Ok(site)
    }

    pub async fn store(&self) -> Result<Store> {
        Ok(match &self.postgres {
            Some(url) => Store::connect(&url.as_str().into()).await?,
            None => Store::open(&self.folder.join("data")).await?,
        })
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.remit);
        command.args(line.split(' ')).current_dir(&self.folder).stdin(Stdio::null());
        command.env_clear().env("HOME", &self.folder).env("REMIT_DATA_DIR", "data");
        command.envs(self.postgres.as_ref().map(|url| ("STORE", url)));
        let holders = viewers().map(|viewer| viewer.name).into_iter().chain(["app"]);
        command.envs(holders.map(|name| (format!("KEY_{name}"), self.key(name))));
        command
    }

    fn key(&self, holder: &str) -> String {
        format!("{}-{holder}", self.secret)
    }

    pub async fn serve(&self) -> Result<Server<'_>> {
        let (log, deadline) = (self.folder.join("serve.log"), Instant::now() + PATIENCE);
        let mut process =
            Process(self.command("serve --listen 127.0.0.1:0").stderr(File::create(&log)?).spawn()?);
        loop {
            let said = fs::read_to_string(&log)?;
            if let Some((url, _)) =
                said.split_once("listening on ").and_then(|(_, rest)| rest.split_once('\n'))
            {
                let client =
                    remit_mcp::http_client(&url.parse()?, None, PATIENCE).map_err(anyhow::Error::msg)?;
                return Ok(Server { site: self, url: url.into(), client, _process: process });
            }
            if process.0.try_wait()?.is_some() || Instant::now() > deadline {
                bail!("`remit serve` did not start:\n{said}");
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            kill_process(Pid::from_child(&self.0), Signal::TERM).ok();
            self.0.wait().ok();
        }
    }
}

pub struct Server<'a> {
    site: &'a Site,
    url: String,
    client: HttpClient,
    _process: Process,
}

pub struct OpenTask {
    pub id: String,
    token: String,
}

/// Someone who has signed in to the console.
pub struct Session {
    folder: String,
    cookie: String,
}

fn text_at(value: &Value, pointer: &str) -> Result<String> {
    Ok(value
        .pointer(pointer)
        .and_then(Value::as_str)
        .with_context(|| format!("no {pointer} in {value}"))?
        .into())
}

impl Server<'_> {
    async fn send(&self, request: Builder, body: String) -> Result<Response<String>> {
        let (head, body) = self.client.clone().request(request.body(Full::from(body))?).await?.into_parts();
        Ok(Response::from_parts(head, String::from_utf8(body.collect().await?.to_bytes().into())?))
    }

    async fn post(&self, path: &str, key: &str, body: Value) -> Result<Value> {
        let request = Request::post(format!("{}{path}", self.url))
            .header("authorization", format!("Bearer {key}"))
            .header("content-type", "application/json");
        Ok(serde_json::from_str(self.send(request, body.to_string()).await?.body())?)
    }

    pub async fn open_task(&self) -> Result<OpenTask> {
        let body = json!({ "user": "sam", "tenant": tenant(0), "request": "Tidy up.", "view": "complete" });
        let opened = self.post("/v1/tasks", &self.site.key("app"), body).await?;
        Ok(OpenTask { id: text_at(&opened, "/id")?, token: text_at(&opened, "/token")? })
    }

    /// Makes a call that waits for a person, and gives the approval's id.
    pub async fn ask(&self, task: &OpenTask) -> Result<String> {
        let call = json!({ "tool": "delete_file", "arguments": { "path": "note" } });
        text_at(&self.post("/v1/calls", &task.token, call).await?, "/approval")
    }

    pub async fn sign_in(&self, viewer: &Viewer) -> Result<Session> {
        let request = Request::post(format!("{}/console/sign-in", self.url))
            .header("origin", &self.url)
            .header("content-type", "application/x-www-form-urlencoded");
        let answer = self.send(request, format!("code={}", self.site.key(viewer.name))).await?;
        let header = |name| answer.headers().get(name).and_then(|value| value.to_str().ok());
        let (cookie, folder) = header("set-cookie")
            .zip(header("location"))
            .with_context(|| format!("signing in gave {}", answer.status()))?;
        let cookie = cookie.split(';').next().unwrap_or_default().into();
        Ok(Session { folder: format!("{}{folder}", self.url), cookie })
    }

    pub async fn page(&self, session: &Session, page: &str) -> Result<String> {
        let request = Request::get(format!("{}{page}", session.folder)).header("cookie", &session.cookie);
        let answer = self.send(request, String::new()).await?;
        ensure!(answer.status() == 200, "`{page}` gave {}", answer.status());
        Ok(answer.into_body())
    }
}
