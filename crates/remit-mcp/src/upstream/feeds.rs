//! Following an upstream's changes for as long as a link is up.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use http::StatusCode;
use remit_json::{Json, Node, Object};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::Error;
use super::exchange::{Exchange, Received, request};
use super::handshake::Agreed;
use super::http::Events;
use super::link::{Link, declares};
use super::supervisor::Backoff;
use super::switchboard::Party;
use crate::wire::names;
use crate::{ListKind, RpcError};

const RESUBSCRIBE_PAUSE: Duration = Duration::from_secs(1);

/// `settled` is sent once list changes are being heard, or are known not to be offered.
pub async fn follow(agreed: &Agreed, settled: oneshot::Sender<()>) -> Infallible {
    let link = &agreed.link;
    let resources = async {
        if link.revision.is_modern() {
            listen_to_resources(link).await
        } else {
            subscribe_to_resources(link).await
        }
    };
    tokio::join!(follow_lists(agreed, settled), resources).1
}

enum Feed<'a> {
    Listen(Box<Exchange<'a>>),
    Get(Box<Events>),
}

async fn follow_lists(agreed: &Agreed, settled: oneshot::Sender<()>) {
    let link = &agreed.link;
    let (mut settled, mut was_open, mut backoff) = (Some(settled), false, Backoff::default());
    loop {
        let began = Instant::now();
        let opened = open_feed(agreed, was_open).await;
        let in_time = settled.take().is_some_and(|settled| settled.send(()).is_ok());
        match opened {
            Ok(None) => return,
            Ok(Some(feed)) => {
                was_open = true;
                if !in_time {
                    link.hub().begin_epoch();
                    link.hub().announce_connected();
                }
                match feed {
                    Feed::Listen(mut exchange) => hear_out(&mut exchange).await,
                    Feed::Get(mut events) => read_shared(link, &mut events).await,
                }
            }
            Err(_) => {}
        }
        sleep(backoff.after(began.elapsed())).await;
    }
}

/// `None` if the upstream offers no such stream, or needs none.
async fn open_feed(agreed: &Agreed, was_open: bool) -> Result<Option<Feed<'_>>, Error> {
    let Agreed { link, capabilities } = agreed;
    if link.revision.is_modern() {
        let kinds =
            ListKind::ALL.into_iter().filter(|kind| declares(capabilities, kind.name(), "listChanged"));
        let filter = Object::from_distinct(kinds.map(|kind| (kind.filter(), true)));
        if filter.is_empty() {
            return Ok(None);
        }
        return match listen(link, filter).await {
            Err(Error::Rpc(error)) if error.code == RpcError::METHOD_NOT_FOUND => Ok(None),
            listening => Ok(Some(Feed::Listen(Box::new(listening?.0)))),
        };
    }
    let Some(session) = link.http() else { return Ok(None) };
    match session.get(link).await? {
        Ok(events) => Ok(Some(Feed::Get(Box::new(events)))),
        // From a server that has never opened the stream, these only mean that it has no such route.
        Err(StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST) if was_open => {
            link.channel.closed.cancel();
            Err(Error::Stale)
        }
        Err(StatusCode::NOT_IMPLEMENTED) => Ok(None),
        Err(status) if was_open || status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            Err(Error::Stale)
        }
        Err(_) => Ok(None),
    }
}

async fn read_shared(link: &Link, events: &mut Events) {
    while let Ok(Some(frame)) = events.next().await {
        let size = frame.size();
        let message = frame.parse(link.hub().options.limits).ok();
        if let Some(reply) = message.and_then(|message| link.channel.receive_shared(message, size)) {
            _ = timeout(link.hub().options.connect_timeout, link.send(reply)).await;
        }
    }
}

/// Gives the open subscription and its acknowledgement.
async fn listen(link: &Link, filter: Object) -> Result<(Exchange<'_>, Json), Error> {
    within_limit(link, async {
        let params = Object::new().with("notifications", filter);
        let mut exchange = Exchange::open_own(link, names::LISTEN, params, Party::Nobody).await?;
        loop {
            match exchange.next().await? {
                Received::Notification { method, params } if method == names::ACKNOWLEDGED => {
                    return Ok((exchange, params));
                }
                Received::Outcome(Err(error)) => return Err(Error::Rpc(error)),
                Received::Outcome(Ok(_)) => {
                    return Err(Error::Lost("the upstream ended the subscription".into()));
                }
                Received::Notification { .. } | Received::Request { .. } => {}
            }
        }
    })
    .await
}

/// Returns when the upstream ends the subscription. The exchange acts on each change by itself.
async fn hear_out(exchange: &mut Exchange<'_>) {
    loop {
        match exchange.next().await {
            Ok(Received::Notification { method, params })
                if method == names::CANCELLED
                    && params.get("requestId").and_then(Node::as_i64) == Some(exchange.serial) =>
            {
                return;
            }
            Ok(Received::Notification { .. } | Received::Request { .. }) => {}
            Ok(Received::Outcome(_)) | Err(_) => return,
        }
    }
}

/// Modern: one subscription names every watched resource, and is replaced when they change.
async fn listen_to_resources(link: &Link) -> Infallible {
    let watches = &link.hub().watches;
    let mut current: Option<Exchange<'_>> = None;
    let mut interrupted = false;
    loop {
        let uris = watches.uris();
        if uris.is_empty() {
            (current, interrupted) = (None, false);
            watches.changed.notified().await;
            continue;
        }
        // The old one is heard until the new one is acknowledged, so that no update falls between.
        let overlap = async {
            if let Some(old) = &mut current {
                hear_out(old).await;
            }
            pending().await
        };
        let opened = tokio::select! {
            opened = listen(link, Object::new().with("resourceSubscriptions", Vec::from_iter(uris.clone()))) => opened,
            opened = overlap => opened,
        };
        let accepted = opened.as_ref().map(|(_, acknowledgement)| accepted_uris(acknowledgement));
        for uri in &uris {
            watches.settle(
                uri,
                match &accepted {
                    Ok(accepted) if accepted.contains(uri) => Ok(()),
                    Ok(_) => Err(Error::Rpc(RpcError::resource_not_found(
                        "the upstream declined the subscription",
                    ))),
                    Err(error) => Err((*error).clone()),
                },
            );
        }
        current = opened.ok().map(|(exchange, _)| exchange);
        if let Some(exchange) = &mut current {
            if std::mem::take(&mut interrupted) {
                watches.update_all();
            }
            tokio::select! {
                () = watches.changed.notified() => continue,
                () = hear_out(exchange) => {}
            }
        }
        (current, interrupted) = (None, true);
        sleep(RESUBSCRIBE_PAUSE).await;
    }
}

fn accepted_uris(acknowledgement: &Json) -> BTreeSet<String> {
    let uris = acknowledgement.get("notifications").and_then(|filter| filter.get("resourceSubscriptions"));
    uris.into_iter().flat_map(Node::items).filter_map(Node::as_str).map(String::from).collect()
}

/// Legacy: one request for each resource that gains its first watcher or loses its last.
async fn subscribe_to_resources(link: &Link) -> Infallible {
    let watches = &link.hub().watches;
    let send = |method, uri: &String| {
        within_limit(link, request(link, method, Object::new().with("uri", uri.clone()), Party::Several))
    };
    let mut subscribed = BTreeSet::new();
    loop {
        let wanted = watches.uris();
        for uri in subscribed.difference(&wanted) {
            _ = send(names::UNSUBSCRIBE, uri).await;
        }
        subscribed.retain(|uri| wanted.contains(uri));
        for uri in wanted {
            let outcome =
                if subscribed.contains(&uri) { Ok(()) } else { send(names::SUBSCRIBE, &uri).await.map(drop) };
            watches.settle(&uri, outcome.clone());
            subscribed.extend(outcome.ok().map(|()| uri));
        }
        watches.changed.notified().await;
    }
}

async fn within_limit<T>(link: &Link, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let limit = link.hub().options.connect_timeout;
    timeout(limit, work).await.unwrap_or_else(|_| Err(super::link::timed_out(limit)))
}
