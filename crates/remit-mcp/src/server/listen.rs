//! `subscriptions/listen`: a modern client's stream of changes.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::SelectAll;
use remit_json::{Json, Node, Object, Type};

use super::Service;
use super::call::Outcome;
use super::caller::Caller;
use super::session::check_watch;
use crate::wire::Id;
use crate::wire::names::{self, meta};
use crate::{ListKind, RpcError};

pub async fn listen(service: impl Service, caller: Arc<Caller>, id: Id, params: Json) -> Outcome {
    let filter = params.get("notifications").filter(|filter| filter.is(Type::Object));
    let filter = filter.ok_or_else(|| RpcError::invalid_params("notifications must be an object"))?;
    let wanted = |kind: ListKind| filter.get(kind.filter()).and_then(Node::as_bool) == Some(true);
    let mut uris = Vec::new();
    for uri in filter.get("resourceSubscriptions").map(Node::items).into_iter().flatten() {
        let uri =
            uri.as_str().ok_or_else(|| RpcError::invalid_params("a resource's URI must be a string"))?;
        check_watch(&uri, uris.len())?;
        uris.push(uri.into_owned());
    }

    let mut changes = service.changes();
    let mut updates = SelectAll::new();
    let mut watched = Vec::new();
    for uri in uris {
        // The acknowledgement shows a refusal by leaving the resource out.
        if let Ok(stream) = service.watch(&uri).await {
            watched.push(uri.clone());
            updates.push(stream.map(move |()| uri.clone()));
        }
    }
    let lists = ListKind::ALL.into_iter().filter(|&kind| wanted(kind)).map(|kind| (kind.filter(), true));
    let agreed = Object::from_distinct(lists)
        .with_some("resourceSubscriptions", (!watched.is_empty()).then_some(watched));

    let tagged = || Object::new().with("_meta", Object::new().with(meta::SUBSCRIPTION, id.clone()));
    caller.send_notification(names::ACKNOWLEDGED, &tagged().with("notifications", agreed));
    loop {
        tokio::select! {
            biased;
            () = caller.closing() => break,
            change = changes.next() => match change {
                Some(kind) if wanted(kind) => caller.send_notification(kind.notification(), &tagged()),
                Some(_) => {}
                None => break,
            },
            Some(uri) = updates.next() => caller.send_notification(names::UPDATED, &tagged().with("uri", uri)),
        }
    }
    Ok(tagged())
}
