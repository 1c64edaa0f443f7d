//! `[detectors.NAME]`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use http::header::{AUTHORIZATION, HeaderName};
use remit_auth::web::{Web, secure_url};
use remit_core::{Declared, Period, Pointer, Problem};
use remit_tools::egress::Credential;
use remit_tools::{Secret, Setting};
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::detector::{Detector, TEXT};

const SHORTEST_PIECE: u32 = 256;
const LONGEST_WAIT: Period = Period::seconds(10);

/// An injection classifier. It scores untrusted content, and reads all that it is sent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DetectorConfig {
    /// Where text is posted: an https address, or http on loopback.
    url: String,
    /// Sent as `Authorization: Bearer`, unless `key_header` is set.
    key: Option<Secret>,
    /// The header that holds the bare key instead.
    key_header: Option<String>,
    /// Certificate authorities to trust beside the system's, in PEM.
    ca: Option<PathBuf>,
    /// The request's JSON, in which the string `{text}` stands for the text. By default, `{ inputs = "{text}" }`.
    body: Option<Map<String, Value>>,
    /// Where the answer has a number from 0 to 1, a boolean, or labels with scores. By default, all of it.
    #[serde(default)]
    score: Pointer,
    /// For an answer of labels with scores: the label of harmless text, such as `SAFE`.
    clean_label: Option<String>,
    /// The upstreams and workspaces whose content it gets. By default, all.
    upstreams: Option<Vec<String>>,
    /// Whether it gets what hosts report in `read` events. By default, only if `upstreams` is not set.
    events: Option<bool>,
    /// The most text in one request. By default, 1500.
    piece_bytes: Option<u32>,
    /// Longer content is not sent, and counts as suspicious. By default, 131072.
    most_bytes: Option<NonZeroU32>,
    /// How long all the pieces of one result may take, up to 10s. By default, 5s.
    timeout: Option<Period>,
}

impl DetectorConfig {
    pub fn build(self, setting: &Setting<'_>, declared: &Declared) -> Result<Detector, Problem> {
        let wrong = |key: &str, message: &str, fix: &str| Problem::new(message).fix(fix).under(&[&key]);
        let url = secure_url(&self.url).map_err(|problem| problem.under(&[&"url"]))?;
        let ca =
            self.ca.as_deref().map(setting.text).transpose().map_err(|problem| problem.under(&[&"ca"]))?;
        let web = Web::new([&url], ca.as_deref()).map_err(|problem| problem.under(&[&"ca"]))?;
        let credential = self.credential(setting)?;
        let body = self.body.map_or_else(|| json!({ "inputs": TEXT }), Value::Object);
        if !body.to_string().contains(&format!("\"{TEXT}\"")) {
            return Err(wrong(
                "body",
                "this body has no place for the text",
                "make one of its strings `{text}`",
            ));
        }
        if let Some(name) =
            self.upstreams.iter().flatten().find(|name| !declared.upstreams.contains_key(*name))
        {
            let problem = wrong("upstreams", &format!("there is no upstream `{name}`"), "remove it");
            return Err(problem.nearest(name, declared.upstreams.keys()));
        }
        let piece_bytes = self.piece_bytes.unwrap_or(1500);
        if piece_bytes < SHORTEST_PIECE {
            return Err(wrong(
                "piece_bytes",
                &format!("a piece has at least {SHORTEST_PIECE} bytes"),
                "raise it",
            ));
        }
        let timeout = self.timeout.unwrap_or(Period::seconds(5)).duration();
        if timeout > LONGEST_WAIT.duration() {
            return Err(wrong("timeout", "every result waits for this, so it is at most 10s", "lower it"));
        }
        Ok(Detector {
            name: setting.name.to_owned(),
            gets_events: self.events.unwrap_or(self.upstreams.is_none()),
            upstreams: self.upstreams,
            url,
            web,
            credential,
            body,
            score: self.score,
            clean_label: self.clean_label,
            piece_bytes: piece_bytes as usize,
            most_bytes: self.most_bytes.map_or(128 << 10, |bytes| bytes.get() as usize),
            timeout,
        })
    }

    fn credential(&self, setting: &Setting<'_>) -> Result<Option<Credential>, Problem> {
        let key =
            self.key.as_ref().map(setting.secret).transpose().map_err(|problem| problem.under(&[&"key"]))?;
        let wrong = |message: &str, fix: &str| Problem::new(message).fix(fix).under(&[&"key_header"]);
        match (key, self.key_header.as_deref().map(str::parse::<HeaderName>)) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(wrong("`key_header` goes with `key`", "set `key`, or remove this")),
            (Some(_), Some(Err(_))) => Err(wrong("this is no header name", "write it like `X-Api-Key`")),
            (Some(key), Some(Ok(header))) => Ok(Some(Credential::Header(header, key))),
            (Some(key), None) => {
                Ok(Some(Credential::Header(AUTHORIZATION, format!("Bearer {}", key.expose_secret()).into())))
            }
        }
    }
}
