//! The task of a user who signed in with a provider's token.

use std::sync::Arc;

use remit_core::{Principal, digest};

use super::open::ensure;
use super::{Identity, SIGNED_IN, Task};
use crate::{Error, Shared};

/// Its id rests on nothing that a new token, another replica or a restart changes.
pub(crate) async fn signed_in(
    shared: &Shared,
    principal: &Principal,
    client: Option<&str>,
    project: Option<&str>,
) -> Result<Arc<Task>, Error> {
    let names = [principal.user(), principal.tenant()];
    let parts = [principal.user(), principal.tenant(), client.unwrap_or(""), project.unwrap_or("")];
    let id = format!("{SIGNED_IN}{:.32}", digest(&parts.map(str::as_bytes)));
    if let Some(task) = shared.tasks.by_id(&shared.store, &id).await? {
        return Ok(task);
    }
    // The prefix keeps a person's "always" apart from that of a local project with the same name.
    let project = project.map(|project| format!("sign_in:{project}"));
    // Each session brings the attributes in its own token.
    let identity = Identity { host: None, parent: None, project, attributes: serde_json::Map::new() };
    Box::pin(ensure(shared, &id, names.map(str::to_owned), &identity, "sign_in".into())).await?;
    shared.tasks.by_id(&shared.store, &id).await?.ok_or(Error::NotFound("task"))
}
