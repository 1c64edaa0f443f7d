//! A request from someone who is signed in.

use std::sync::Arc;

use hyper::StatusCode;
use hyper::body::Incoming;
use maud::{Markup, html};
use remit_gateway::console::Waiting;
use remit_gateway::{Approver, Review};
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

use super::Backend;
use super::site::{SESSION, Site, derive};
use crate::http::Refusal;

const MOST_FORM_BYTES: usize = 32 << 10;

/// A query's, or a form's.
pub struct Fields(Vec<(String, String)>);

pub struct Visit {
    pub backend: Arc<Backend>,
    pub review: Review,
    pub viewer: Approver,
    pub token: String,
    pub folder: String,
    pub query: String,
    pub fields: Fields,
    pub waiting: Waiting,
    form_token: String,
}

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub async fn read(body: Incoming) -> Result<Self, Refusal> {
        let read = remit_mcp::read_request(body, MOST_FORM_BYTES).await;
        Ok(Self::parse(&read.map_err(|(status, message)| Refusal(status, message))?))
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Empty unless it comes exactly once.
    pub fn get(&self, name: &str) -> &str {
        let mut values = self.all(name);
        values.next().filter(|_| values.next().is_none()).unwrap_or_default()
    }

    /// One of an enum's words.
    pub fn choice<T: DeserializeOwned>(&self, name: &str) -> Result<T, Refusal> {
        T::deserialize(StrDeserializer::<Error>::new(self.get(name))).map_err(Refusal::invalid)
    }
}

impl Visit {
    /// `None` if nobody is signed in.
    pub async fn begin(
        backend: &Arc<Backend>,
        site: &Site<'_>,
        folder: &str,
        query: &str,
        fields: Fields,
    ) -> Result<Option<Self>, Refusal> {
        let cookie = site.cookies(SESSION).into_iter().find(|cookie| site.folder_of(cookie) == folder);
        let Some(cookie) = cookie else { return Ok(None) };
        let Some(token) = backend.token_of(&cookie).await else { return Ok(None) };
        let review = backend.review();
        let Some(viewer) = review.viewer(&token).await? else { return Ok(None) };
        Ok(Some(Self {
            backend: Arc::clone(backend),
            waiting: review.waiting(&viewer, None).await?,
            review,
            viewer,
            token,
            folder: folder.to_owned(),
            query: query.to_owned(),
            fields,
            form_token: derive("form", &cookie),
        }))
    }

    pub fn id(&self) -> &str {
        self.fields.get("id")
    }

    pub fn has_all_tenants(&self) -> bool {
        self.viewer.own_tenants().is_none()
    }

    /// A form that changes something.
    pub fn form(&self, action: &str, content: &Markup) -> Markup {
        html! {
            form method="post" action=(action) autocomplete="off" {
                input type="hidden" name="form_token" value=(self.form_token);
                // Enter in a field presses the first button. Outside a dialog, this one does nothing.
                button formmethod="dialog" hidden {}
                (content)
            }
        }
    }

    pub fn check_form(&self) -> Result<(), Refusal> {
        // Digests, so that the time taken tells nothing of the token.
        let is_own = derive("", self.fields.get("form_token")) == derive("", &self.form_token);
        let stale =
            || Refusal(StatusCode::FORBIDDEN, "this form is not from your session; load it again".into());
        is_own.then_some(()).ok_or_else(stale)
    }
}
