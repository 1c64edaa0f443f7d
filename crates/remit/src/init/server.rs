//! A server's entry in an agent's settings, read into the terms of an upstream.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::clients::Client;
use super::document::texts;
use super::folder::Folder;
use super::secrets::{self, Setting};
use super::variables::{Dialect, Expanded};

const BEARER: &str = "Bearer ";

pub struct Server {
    pub reach: Reach,
    /// In milliseconds, for one call.
    pub timeout: Option<u64>,
}

pub enum Reach {
    Program {
        /// As the agent would run it.
        words: Vec<String>,
        command: Vec<String>,
        dir: String,
        env: BTreeMap<String, Setting>,
    },
    Address {
        /// As the agent would reach it.
        address: String,
        url: Setting,
        bearer: Option<Setting>,
        headers: BTreeMap<String, Setting>,
    },
}

impl Server {
    /// An error says why Remit cannot stand in front of it.
    pub fn read(entry: &Value, dialect: &Dialect<'_>) -> Result<Self> {
        let text = |key: &str| entry.get(key).and_then(Value::as_str);
        for key in ["envFile", "headersHelper", "http_headers_helper", "authProviderType", "oauth", "auth"] {
            ensure!(
                entry.get(key).is_none(),
                "Remit has nothing like its `{key}`; add it to remit.toml by hand"
            );
        }
        let is_sandboxed = entry.get("sandboxEnabled").and_then(Value::as_bool) == Some(true);
        ensure!(!is_sandboxed, "it would lose its sandbox; add it to remit.toml by hand, with a `sandbox`");
        let reach = match (text("command"), text("httpUrl").or(text("url")).or(text("serverUrl"))) {
            (Some(command), _) => program(entry, command, dialect)?,
            (None, Some(url)) => address(entry, dialect.expand(url)?, dialect)?,
            (None, None) => bail!("it has neither a command nor an address"),
        };
        let number = |key: &str| entry.get(key).and_then(Value::as_f64);
        let timeout = number("tool_timeout_sec").map(|seconds| seconds * 1000.0).or(number("timeout"));
        // Some agents count in seconds. A limit that short is better left at Remit's own.
        Ok(Self {
            reach,
            timeout: timeout.filter(|limit| (1e3..1e9).contains(limit)).map(|limit| limit as u64),
        })
    }

    /// The keys of its upstream that say what is reached, and as whom. `secret` writes each secret.
    pub fn table(&self, mut secret: impl FnMut(&str, &str) -> Value) -> Value {
        let mut write = |name: &str, setting: &Setting| match setting {
            Setting::Text(text) => json!(text),
            Setting::Secret(value) => secret(name, value),
        };
        let (mut table, key, settings) = match &self.reach {
            Reach::Program { command, dir, env, .. } => {
                (json!({ "command": command, "dir": dir }), "env", env)
            }
            Reach::Address { url, bearer: None, headers, .. } => {
                (json!({ "url": write("url", url) }), "headers", headers)
            }
            Reach::Address { url, bearer: Some(token), headers, .. } => {
                (json!({ "url": write("url", url), "bearer": write("bearer", token) }), "headers", headers)
            }
        };
        if let Some(table) = table.as_object_mut().filter(|_| !settings.is_empty()) {
            table.insert(
                key.into(),
                settings.iter().map(|(name, one)| (name.clone(), write(name, one))).collect(),
            );
        }
        table
    }

    /// Equal for two entries of one server. It holds the secrets themselves.
    pub fn identity(&self) -> Value {
        self.table(|_, value| json!({ "value": value }))
    }
}

fn program(entry: &Value, command: &str, dialect: &Dialect<'_>) -> Result<Reach> {
    let given = entry.get("args").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let mut words = vec![command.to_owned()];
    // Cursor takes a whole command line.
    if dialect.client == Client::Cursor && command.contains(' ') && !command.starts_with(['/', '$', '.', '~'])
    {
        words = shlex::split(command).context("its command has an open quote")?;
    }
    words.extend(given.iter().map(as_text).collect::<Result<Vec<_>>>()?);
    let words: Vec<_> = words.iter().map(|word| dialect.expand(word)).collect::<Result<_>>()?;
    let is_remit = words.first().is_some_and(|first| Path::new(&first.now).ends_with("remit"));
    ensure!(!is_remit, "it is a Remit gateway already");

    let cwd = entry.get("cwd").and_then(Value::as_str).map(|cwd| dialect.expand(cwd)).transpose()?;
    let folder = Folder::new(dialect, cwd);
    let words = folder.command(words);

    let mut env = settings(entry.get("env"), dialect, |value| folder.value(value))?;
    // Codex hands on those of these that are set.
    for name in texts(entry.get("env_vars")) {
        env.extend(dialect.variable(name).ok().map(|value| (name.to_owned(), Setting::Text(value.written))));
    }
    let command = secrets::command(&words, &mut env)?;
    Ok(Reach::Program {
        words: words.into_iter().map(|word| word.now).collect(),
        command,
        dir: folder.start(),
        env,
    })
}

fn address(entry: &Value, url: Expanded, dialect: &Dialect<'_>) -> Result<Reach> {
    let kind = entry.get("type").or(entry.get("transport")).and_then(Value::as_str);
    let parsed = url::Url::parse(&url.now).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let parsed = parsed.context("Remit reaches a server only over stdio or streamable HTTP")?;
    let is_sse = kind.map_or(parsed.path().trim_end_matches('/').ends_with("/sse"), |kind| kind == "sse");
    ensure!(
        !is_sse,
        "it speaks the older SSE transport, and Remit does not; use its streamable HTTP address"
    );
    ensure!(
        parsed.username().is_empty() && parsed.password().is_none(),
        "its address has a user name in it; use a header"
    );

    let mut headers = settings(entry.get("headers").or(entry.get("http_headers")), dialect, |value| value)?;
    for (header, name) in members(entry.get("env_http_headers")) {
        let value = dialect.variable(&as_text(name)?).ok();
        headers.extend(value.map(|value| (header.clone(), Setting::Text(value.written))));
    }
    if let Some(name) = entry.get("bearer_token_env_var").and_then(Value::as_str) {
        headers.insert(
            "Authorization".into(),
            Setting::Text([BEARER, &dialect.variable(name)?.written].concat()),
        );
    }
    let mut bearer = entry.get("bearer_token").and_then(Value::as_str).map(Setting::secret).transpose()?;
    headers.retain(|name, value| {
        let Setting::Secret(value) = value else { return true };
        let token = value.strip_prefix(BEARER).filter(|_| name.eq_ignore_ascii_case("authorization"));
        bearer = token.map(|token| Setting::Secret(token.to_owned())).or(bearer.take());
        token.is_none()
    });
    Ok(Reach::Address { address: url.now.clone(), url: Setting::new("url", url)?, bearer, headers })
}

fn settings(
    table: Option<&Value>,
    dialect: &Dialect<'_>,
    adjust: impl Fn(Expanded) -> Expanded,
) -> Result<BTreeMap<String, Setting>> {
    let setting = |(name, value): (&String, &Value)| {
        let setting = Setting::new(name, adjust(dialect.expand(&as_text(value)?)?));
        Ok((name.clone(), setting.with_context(|| format!("{name} cannot be moved"))?))
    };
    members(table).filter(|(_, value)| !value.is_null()).map(setting).collect()
}

fn members(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_object).into_iter().flatten()
}

fn as_text(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => bail!("it has a list or a table where a text belongs"),
    }
}
