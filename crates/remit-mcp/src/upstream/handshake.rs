//! Finding out which era an upstream speaks, and what it offers.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use remit_json::{Json, Node, Object};
use tokio::time::timeout;

use super::Error;
use super::exchange::request;
use super::link::{self, Channel, Link, Transport};
use super::switchboard::Party;
use crate::wire::{Revision, names, write};
use crate::{Abilities, LogLevel};

/// How long a child may leave `server/discover` unanswered before `initialize` is sent as well.
const HEAD_START: Duration = Duration::from_millis(300);

/// How to open a conversation with a child.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approach {
    Probe,
    LegacyOnly,
    ModernOnly,
}

#[derive(Clone)]
pub struct Agreed {
    pub link: Link,
    pub capabilities: Json,
}

pub struct Failure {
    pub error: Error,
    /// What may work on a fresh process.
    pub instead: Option<Approach>,
}

pub async fn shake_hands(channel: &Arc<Channel>, approach: Approach) -> Result<Agreed, Failure> {
    let or_else = |instead| move |error| Failure { error, instead };
    match (approach, &channel.transport) {
        (_, Transport::Http(_)) => probe_http(channel).await.map_err(or_else(None)),
        (Approach::Probe, Transport::Stdio(_)) => probe_child(channel).await,
        (Approach::LegacyOnly, Transport::Stdio(_)) => legacy(channel).await.map_err(or_else(None)),
        (Approach::ModernOnly, Transport::Stdio(_)) => discover(channel).await.map_err(or_else(None)),
    }
}

async fn probe_http(channel: &Arc<Channel>) -> Result<Agreed, Error> {
    match timeout(channel.hub.options.connect_timeout / 2, discover(channel)).await {
        Ok(Ok(agreed)) => Ok(agreed),
        Ok(Err(unreachable)) if channel.closed.is_cancelled() => Err(unreachable),
        Ok(Err(_)) | Err(_) => legacy(channel).await,
    }
}

/// Silence may mean a legacy server or a slow start. Rather than wait to see, this sends both openings.
async fn probe_child(channel: &Arc<Channel>) -> Result<Agreed, Failure> {
    // Some legacy servers exit on a method that they do not know.
    let failure =
        |error| Failure { error, instead: channel.closed.is_cancelled().then_some(Approach::LegacyOnly) };
    let mut discovering = pin!(discover(channel));
    match timeout(HEAD_START, &mut discovering).await {
        Ok(Ok(agreed)) => return Ok(agreed),
        Ok(Err(_)) => return legacy(channel).await.map_err(failure),
        Err(_) => {}
    }
    let mut initializing = pin!(initialize(channel));
    let (discovered, initialized) = tokio::select! {
        biased;
        discovered = &mut discovering => (discovered, initializing.await),
        initialized = &mut initializing => match initialized {
            Ok(agreed) => return confirm(agreed).await.map_err(failure),
            Err(error) => (timeout(HEAD_START, discovering).await.unwrap_or(Err(link::closed())), Err(error)),
        },
    };
    match (discovered, initialized) {
        (Ok(agreed), Err(_)) => Ok(agreed),
        // It speaks both, and `initialize` may have pinned it to the old era. Its tools can differ by
        // era, so which one is used must not depend on how fast it started.
        (Ok(_), Ok(_)) => {
            discover(channel).await.map_err(|error| Failure { error, instead: Some(Approach::ModernOnly) })
        }
        (Err(_), Ok(agreed)) => confirm(agreed).await.map_err(failure),
        (Err(_), Err(error)) => Err(failure(error)),
    }
}

async fn discover(channel: &Arc<Channel>) -> Result<Agreed, Error> {
    let link = channel.speaking(Revision::MODERN);
    let result = request(&link, names::DISCOVER, Object::new(), Party::Nobody).await?;
    let mut versions = result.get("supportedVersions").into_iter().flat_map(Node::items);
    if versions.any(|version| version.as_str().as_deref() == Some(Revision::MODERN.name())) {
        Ok(Agreed { link, capabilities: capabilities(&result) })
    } else {
        Err(no_common_revision())
    }
}

async fn legacy(channel: &Arc<Channel>) -> Result<Agreed, Error> {
    confirm(initialize(channel).await?).await
}

async fn initialize(channel: &Arc<Channel>) -> Result<Agreed, Error> {
    let params = Object::new()
        .with("protocolVersion", Revision::LAST_LEGACY.name())
        .with("capabilities", Abilities::of(&channel.hub.options.questions).to_capabilities())
        .with("clientInfo", link::identity());
    let result =
        request(&channel.speaking(Revision::LAST_LEGACY), names::INITIALIZE, params, Party::Nobody).await?;
    let revision = result.node().get_str("protocolVersion").and_then(|name| Revision::from_name(&name));
    let revision = revision.filter(|revision| !revision.is_modern()).ok_or_else(no_common_revision)?;
    Ok(Agreed { link: channel.speaking(revision), capabilities: capabilities(&result) })
}

async fn confirm(agreed: Agreed) -> Result<Agreed, Error> {
    let link = &agreed.link;
    link.send(write::notification(names::INITIALIZED, &Object::new())).await?;
    if link.hub().options.logging && agreed.capabilities.get("logging").is_some() {
        // The session is shared, so each caller's level is applied here rather than there.
        _ = request(
            link,
            names::SET_LEVEL,
            Object::new().with("level", LogLevel::Debug.name()),
            Party::Nobody,
        )
        .await;
    }
    Ok(agreed)
}

fn capabilities(result: &Json) -> Json {
    result.get("capabilities").map_or_else(Json::empty_object, Node::to_json)
}

fn no_common_revision() -> Error {
    Error::NotSent("the upstream speaks no revision of MCP that Remit knows".into())
}
