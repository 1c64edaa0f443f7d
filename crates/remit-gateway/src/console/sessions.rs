//! One-time links and sessions. They are in the store, so that every replica knows them, and under
//! their hashes, so that a copy of the store signs nobody in.

use remit_auth::sign_in::{Attempt, BrowserClient, Callback};
use remit_core::{Millis, Period, digest};
use remit_store::{Change, Entry, Record};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::Url;

use super::config::SESSION_LIFE;
use crate::identity::{Person, Via, hash, new_token};
use crate::review::person_record;
use crate::tasks::{from_text, to_text};
use crate::{Approver, Config, Error, Gateway, Review, now};

pub const LINK_LIFE: Period = Period::seconds(300);
const LINK: &str = "console_link";
const SESSION: &str = "console_session";

/// A session that has just begun. It has no `Debug`.
pub struct SignedIn {
    pub token: String,
    pub life: Period,
}

#[derive(Serialize, Deserialize)]
struct Pass {
    name: String,
    person: Person,
    since: Millis,
    /// Ties it to the approver's key, if they have one, so that a new key ends it.
    key: Option<String>,
}

impl Approver {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` if they answer for all.
    pub fn own_tenants(&self) -> Option<&[String]> {
        self.tenants.listed()
    }
}

impl Review {
    /// A code that signs the approver in, once and soon.
    pub async fn console_link(&self, approver: &Approver) -> Result<String, Error> {
        self.issue(LINK, approver, LINK_LIFE, Vec::new()).await
    }

    /// Spends a link's code. `None` if it is unknown, used or too old.
    pub async fn sign_in_by_link(&self, code: &str) -> Result<Option<SignedIn>, Error> {
        let Some((entry, approver)) = self.holder(LINK, code).await? else { return Ok(None) };
        match self.begin_session(&approver, vec![removal(entry)]).await {
            Err(Error::Store(remit_store::Error::Conflict)) => Ok(None),
            begun => begun.map(Some),
        }
    }

    pub async fn sign_in(&self, approver: &Approver) -> Result<SignedIn, Error> {
        self.begin_session(approver, Vec::new()).await
    }

    /// Whose session it is, with the standing that they have now.
    pub async fn viewer(&self, token: &str) -> Result<Option<Approver>, Error> {
        Ok(self.holder(SESSION, token).await?.map(|(_, approver)| approver))
    }

    pub async fn sign_out(&self, token: &str) -> Result<(), Error> {
        let Some(entry) = self.store.entry(SESSION, "", &hash(token)).await? else { return Ok(()) };
        match self.store.commit(vec![removal(entry)]).await {
            Ok(()) | Err(remit_store::Error::Conflict) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    async fn begin_session(&self, approver: &Approver, mut changes: Vec<Change>) -> Result<SignedIn, Error> {
        let life = self.config().map_or(SESSION_LIFE, |config| config.console.session_life);
        let record = Record {
            tenant: approver.person.home.clone().unwrap_or_default(),
            outcome: "allowed".into(),
            reason: "authenticated".into(),
            ..person_record(approver, "console/sign_in")
        };
        changes.push(Change::Record(record));
        Ok(SignedIn { token: self.issue(SESSION, approver, life, changes).await?, life })
    }

    async fn issue(
        &self,
        kind: &str,
        Approver { name, person, .. }: &Approver,
        life: Period,
        mut changes: Vec<Change>,
    ) -> Result<String, Error> {
        // Each new one clears many that have lapsed, so they cannot pile up.
        const SWEPT: u32 = 100;
        let lapsed = self.store.entries(kind, Some(now()), SWEPT).await?;
        if !lapsed.is_empty() {
            // A conflict means that another replica is doing the same.
            let _ = self.store.commit(lapsed.into_iter().map(removal).collect()).await;
        }
        let (token, since) = (new_token(), now());
        let key = self.tie_to_key(name, person, &token);
        let entry = Entry {
            kind: kind.into(),
            tenant: String::new(),
            name: hash(&token),
            version: 0,
            due_at: since + life.millis(),
            value: to_text(&Pass { name: name.clone(), person: person.clone(), since, key })?,
        };
        changes.push(Change::PutEntry { from_version: None, entry });
        self.store.commit(changes).await?;
        Ok(token)
    }

    async fn holder(&self, kind: &str, token: &str) -> Result<Option<(Entry, Approver)>, Error> {
        let entry = self.store.entry(kind, "", &hash(token)).await?;
        let Some(entry) = entry.filter(|entry| now() < entry.due_at) else { return Ok(None) };
        let Pass { name, person, since, key } = from_text(&entry.value)?;
        let ruled = self.rulings.current(&self.store).await?;
        let today = person.standing(&name, self.config(), &ruled, None, since);
        Ok(today.filter(|_| key == self.tie_to_key(&name, &person, token)).map(|today| (entry, today)))
    }

    /// Salted with the token, so that the store is no help in guessing the key.
    fn tie_to_key(&self, name: &str, person: &Person, token: &str) -> Option<String> {
        let keys = self.config().filter(|_| person.via == Via::Key)?.keys().ok()?;
        Some(digest(&[token.as_bytes(), keys.hash_of_approver(name)?.as_bytes()]))
    }
}

fn removal(Entry { kind, tenant, name, version, .. }: Entry) -> Change {
    Change::DeleteEntry { kind, tenant, name, version }
}

impl Gateway {
    /// The provider's page at which a person signs in to the console.
    pub async fn sign_in_url(&self, provider: &str, attempt: Attempt<'_>) -> Result<Url, Error> {
        let config = self.config();
        config.sign_in.authorization_url(client(&config, provider)?, attempt).await.map_err(failed)
    }

    pub async fn sign_in_by_provider(
        &self,
        provider: &str,
        attempt: Attempt<'_>,
        callback: &Callback,
    ) -> Result<SignedIn, Error> {
        let config = self.config();
        let token =
            config.sign_in.redeem(client(&config, provider)?, attempt, callback).await.map_err(failed)?;
        // Whatever the provider sends must be checked as a token, and never pass for a key.
        let approver = self.signed_in_approver(&config, token.expose_secret()).await?;
        let review = self.review();
        let ruled = review.rulings.current(&review.store).await?;
        let today = approver.person.standing(&approver.name, Some(&config), &ruled, None, now());
        review.sign_in(&today.ok_or_else(|| Error::Forbidden("you may no longer approve".into()))?).await
    }
}

fn client<'a>(config: &'a Config, provider: &str) -> Result<&'a BrowserClient, Error> {
    config.console.clients.get(provider).ok_or(Error::NotFound("provider"))
}

fn failed(why: remit_auth::Unavailable) -> Error {
    Error::Forbidden(why.0)
}
