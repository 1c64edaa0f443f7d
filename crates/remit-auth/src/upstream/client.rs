//! Tokens that Remit gets with no person at hand.

use remit_core::Millis;
use secrecy::{ExposeSecret, SecretString};

use super::flow::ClientFlow;
use crate::cache::{self, Fresh};
use crate::oauth::stored::{Renewal, Shared, Stored};
use crate::oauth::token::{Client, Failure, Line, Tokens};
use crate::sealed::Row;
use crate::{Broker, Identity, Unavailable, now};

/// Of a token whose server states none.
const USUAL_LIFE: Millis = 300_000;
/// Of an exchanged token, however long it lasts.
const LONGEST_USE: Millis = 3_600_000;

pub(super) struct Asker<'a> {
    broker: &'a Broker,
    flow: &'a ClientFlow,
    owner: Identity,
    client: Client,
}

impl<'a> Asker<'a> {
    pub async fn new(
        broker: &'a Broker,
        flow: &'a ClientFlow,
        identity: &Identity,
    ) -> Result<Self, Unavailable> {
        let (owner, to) = (flow.scope().owner(identity), &flow.token_url);
        let secret = match &flow.secret {
            Some(secret) => Some(secret.text(&owner, to).await?),
            None => None,
        };
        let client = Client { id: flow.id.text(&owner, to).await?, secret, auth: flow.config.client_auth };
        Ok(Self { broker, flow, owner, client })
    }

    /// RFC 6749, section 4.4.
    pub async fn own_token(&self, rejected: &[SecretString]) -> Result<Fresh, Unavailable> {
        let (ClientFlow { config, token_url, resource, .. }, owner) = (self.flow, &self.owner);
        let (audience, scope) = (config.audience.as_deref().unwrap_or_default(), config.scopes.join(" "));
        let name =
            cache::key(&[token_url.as_str(), &self.client.id, resource, audience, &scope, &owner.user]);
        let row = Row { kind: "client-token", tenant: owner.tenant.clone(), name };
        Shared { broker: self.broker, row }.token(rejected, self).await
    }

    /// RFC 8693. `kind` is the last part of the subject token's type.
    pub async fn exchange(&self, subject: &SecretString, kind: &str) -> Result<Fresh, Unavailable> {
        let subject = subject.expose_secret();
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("subject_token", subject),
            ("subject_token_type", &format!("urn:ietf:params:oauth:token-type:{kind}")),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ];
        match self.ask(&form).await? {
            tokens if tokens.access == subject => Err(Unavailable(
                "the exchange gave back the caller's own token, which is never passed on".into(),
            )),
            tokens => {
                Ok(Fresh { value: tokens.access.into(), until: tokens.renew_at.min(now() + LONGEST_USE) })
            }
        }
    }

    async fn ask(&self, form: &[(&str, &str)]) -> Result<Tokens, Failure> {
        let ClientFlow { config, web, token_url, resource, .. } = self.flow;
        let (audience, scope) = (config.audience.as_deref().unwrap_or_default(), config.scopes.join(" "));
        let form = [form, &[("resource", resource), ("audience", audience), ("scope", &scope)]].concat();
        Line { web, client: &self.client }.tokens(token_url, &form, USUAL_LIFE).await
    }
}

impl Renewal for Asker<'_> {
    fn obstacle(&self, _: &Stored) -> Option<Unavailable> {
        None
    }

    async fn renew(&self, _: &Stored) -> Result<Tokens, Failure> {
        self.ask(&[("grant_type", "client_credentials")]).await
    }
}
