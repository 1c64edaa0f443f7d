//! From a signed token's claims to a user or an approver. No token is both.

use std::borrow::Cow;

use remit_core::{Pointer, Principal};
use remit_json::{Draft, Json, Node, Object};

use super::Refusal::{self, Invalid};
use super::config::{ApproversConfig, ProviderConfig};

const OTHER_AUDIENCE: Refusal = Invalid("it is for another audience");
const OTHER_CLIENT: Refusal = Refusal::Unfit(Cow::Borrowed("its client is not listed"));

/// Someone whose agent may call tools.
pub struct User {
    pub principal: Principal,
    /// Set if an attribute's claim is missing. The token then only tells that the user has lost it.
    pub lack: Option<Refusal>,
    /// `None` unless the configuration lists clients, since any other id can be minted anew.
    pub client: Option<String>,
    pub project: Option<String>,
}

/// Someone in an approvers' client. Whether they have the role, and their provider those tenants, is for the caller to check.
pub struct Reviewer {
    pub user: String,
    /// Their own.
    pub tenant: String,
    pub roles: Vec<String>,
    /// Those that they answer for.
    pub tenants: Vec<String>,
}

pub(super) struct Claims<'a> {
    pub config: &'a ProviderConfig,
    pub all: Node<'a>,
}

fn lacks(claim: &Pointer) -> Refusal {
    Refusal::Unfit(format!("it lacks the claim `{claim}`").into())
}

impl<'a> Claims<'a> {
    pub fn user(&self, required: &[String]) -> Result<User, Refusal> {
        let config = self.config;
        if !self.is_for(config.aud()) {
            return Err(OTHER_AUDIENCE);
        }
        if config.approvers.as_ref().is_some_and(|approvers| self.bears_a_mark_of(approvers)) {
            return Err(Invalid("it is an approver's, which no agent may hold"));
        }
        if !config.scopes.iter().all(|scope| self.has_scope(scope)) {
            return Err(Refusal::Scope(config.scopes.join(" ")));
        }
        let client = config.clients.as_ref().map(|listed| self.client_among(listed).ok_or(OTHER_CLIENT));
        let (client, [user, tenant]) = (client.transpose()?, self.names()?);
        let project = config.project.as_ref().map(|claim| self.text(claim)).transpose()?;
        let attributes = self.attributes()?;
        let missing = required.iter().find(|key| attributes.get(key).is_none());
        let lack = missing.and_then(|key| config.attributes.get(key)).map(lacks);
        Ok(User { principal: Principal::authenticated(user, tenant, attributes), lack, client, project })
    }

    pub fn reviewer(&self) -> Result<Reviewer, Refusal> {
        let config = self.config;
        let approvers = config.approvers.as_ref().ok_or(Invalid("its issuer has no approvers"))?;
        let is_meant = match &approvers.audience {
            Some(audience) => self.is_for(audience) && !self.is_for(config.aud()),
            None => self.is_for(config.aud()),
        };
        if !is_meant {
            return Err(OTHER_AUDIENCE);
        }
        if let Some(scope) = approvers.scope.as_ref().filter(|scope| !self.has_scope(scope)) {
            return Err(Refusal::Scope(scope.clone()));
        }
        // An agent's client can ask the provider for any audience and scope.
        self.client_among(&approvers.clients).ok_or(OTHER_CLIENT)?;
        let [user, tenant] = self.names()?;
        let tenants = approvers.tenants.as_ref().map_or_else(|| vec![tenant.clone()], |at| self.list(at));
        Ok(Reviewer { user, tenant, roles: self.list(&approvers.roles), tenants })
    }

    fn bears_a_mark_of(&self, approvers: &ApproversConfig) -> bool {
        approvers.audience.as_ref().is_some_and(|audience| self.is_for(audience))
            || approvers.scope.as_ref().is_some_and(|scope| self.has_scope(scope))
            || self.client_among(&approvers.clients).is_some()
    }

    /// The user and the tenant.
    fn names(&self) -> Result<[String; 2], Refusal> {
        let config = self.config;
        if self.all.get("cnf").is_some() {
            return Err(Invalid("it is bound to a key, so it is no bearer token"));
        }
        // RFC 9068, section 2.2. Whoever can register a client could otherwise make users.
        if self.client().is_some_and(|client| self.all.get_str("sub") == Some(client)) {
            return Err(Invalid("it is a client's own, and names no user"));
        }
        let user = self.text(config.user.as_ref().unwrap_or(&Pointer::key("sub")))?;
        let tenant = match &config.tenant {
            Some(claim) => Some(self.text(claim)?).filter(|tenant| config.tenants.contains(tenant)),
            None => config.tenants.first().cloned(),
        };
        let tenant = tenant.ok_or(Refusal::Unfit("its issuer may not speak for its tenant".into()))?;
        Ok([format!("{}{user}", config.prefix), tenant])
    }

    fn attributes(&self) -> Result<Json, Refusal> {
        let mut record = Object::new();
        for (key, claim) in self.config.attributes.iter().filter(|(_, claim)| self.is_verified(claim)) {
            let copy = |node: Node<'_>| Draft::from(node.to_json());
            let value = if claim.fans_out() {
                let found = || Vec::from_iter(claim.select(self.all).into_iter().map(copy)).into();
                claim.is_whole_in(self.all).then(found)
            } else {
                claim.get(self.all).map(copy)
            };
            record = record.with_some(key.clone(), value);
        }
        record.to_json().map_err(|_| Invalid("its claims are too large"))
    }

    /// At many providers anyone can enter any address. `email_verified`, beside it, says that it is theirs.
    fn is_verified(&self, claim: &Pointer) -> bool {
        let name = claim.to_string();
        let flag = || format!("{name}_verified").parse::<Pointer>().ok()?.get(self.all)?.as_bool();
        !name.ends_with("email") || flag() == Some(true)
    }

    fn text(&self, claim: &Pointer) -> Result<String, Refusal> {
        let text = claim.get(self.all).and_then(Node::scalar).filter(|text| !text.trim().is_empty());
        let text = text.ok_or_else(|| lacks(claim))?;
        let unverified = || Refusal::Unfit(format!("its `{claim}` is not verified").into());
        self.is_verified(claim).then(|| text.into_owned()).ok_or_else(unverified)
    }

    /// A string, or an array of them.
    fn list(&self, claim: &Pointer) -> Vec<String> {
        claim.select_flat(self.all).into_iter().filter_map(Node::as_str).map(Cow::into_owned).collect()
    }

    fn is_for(&self, audience: &str) -> bool {
        self.list(&Pointer::key("aud")).iter().any(|named| named == audience)
    }

    fn has_scope(&self, scope: &str) -> bool {
        let stated = ["scope", "scp"].map(|key| self.list(&Pointer::key(key))).concat();
        stated.iter().flat_map(|words| words.split(' ')).any(|word| word == scope)
    }

    fn client(&self) -> Option<Cow<'a, str>> {
        ["client_id", "azp", "cid"].into_iter().find_map(|key| self.all.get_str(key))
    }

    fn client_among(&self, listed: &[String]) -> Option<String> {
        self.client().map(Cow::into_owned).filter(|client| listed.contains(client))
    }
}
