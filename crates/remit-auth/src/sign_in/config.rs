//! `[sign_in.NAME]` as it is written, and the mistakes that it can hold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jsonwebtoken::Algorithm;
use remit_core::{Attribute, Period, Pointer, PrincipalType, Problem};
use schemars::JsonSchema;
use serde::Deserialize;

/// An OIDC provider whose access tokens sign users in. A claim is named by its key or by a JSON pointer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderConfig {
    /// Exactly as the provider writes it in `iss`.
    pub issuer: String,
    /// The address at which clients reach Remit, such as `https://remit.example.com/mcp`.
    pub audience: String,
    /// What the provider writes in `aud`, if it cannot write that address.
    pub audience_alias: Option<String>,
    /// The address of its keys. By default, discovery finds it.
    pub jwks: Option<String>,
    /// Certificate authorities to trust beside the system's, in PEM.
    pub ca: Option<PathBuf>,
    /// How long its keys are used before they must be fetched again. By default, 10m.
    pub keys_life: Option<Period>,
    /// What its tokens may be signed with. By default, any of them.
    pub algorithms: Option<Vec<Signing>>,
    /// It does not mark its access tokens `at+jwt`, so only their scopes tell them from ID tokens.
    #[serde(default)]
    pub untyped: bool,
    /// The scopes that a user's token must have.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The claim that names the user. By default, `sub`. An email counts only if it is verified.
    pub user: Option<Pointer>,
    /// Put before the names of its users. Providers that share a tenant each need one.
    #[serde(default)]
    pub prefix: String,
    /// The tenants that it may speak for.
    pub tenants: Vec<String>,
    /// The claim that names the user's tenant. With one tenant, it may be left out.
    pub tenant: Option<Pointer>,
    /// The claim that gives each of the principal's attributes.
    #[serde(default)]
    pub attributes: BTreeMap<String, Pointer>,
    /// The only OAuth clients that users may come through, each with a task of its own. By default any
    /// may be used, and they share one task.
    pub clients: Option<Vec<String>>,
    /// The claim that names the project, which has a task of its own. No client may be able to choose it.
    pub project: Option<Pointer>,
    /// The user, and no model, answers the prompts of these clients. They then count as approvals.
    #[serde(default)]
    pub person: bool,
    /// If it is set, approvers can sign in too.
    pub approvers: Option<ApproversConfig>,
}

/// What sets an approver's token apart from an agent's. It has `audience`, `scope` or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApproversConfig {
    /// The OAuth clients in which people approve. No agent may use one.
    pub clients: Vec<String>,
    /// The token's `aud`, in place of Remit's address.
    pub audience: Option<String>,
    /// A scope that the token must have.
    pub scope: Option<String>,
    /// The claim that lists the person's roles.
    pub roles: Pointer,
    /// The role that makes them an approver.
    pub role: String,
    /// The claim that lists the tenants that they answer for. By default, they answer for their own.
    pub tenants: Option<Pointer>,
}

/// None has a shared secret, so a public key can never be taken for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Signing {
    Rs256,
    Rs384,
    Rs512,
    Ps256,
    Ps384,
    Ps512,
    Es256,
    Es384,
    #[serde(rename = "EdDSA")]
    EdDsa,
}

impl Signing {
    pub(super) fn of(algorithm: Algorithm) -> Option<Self> {
        Some(match algorithm {
            Algorithm::RS256 => Self::Rs256,
            Algorithm::RS384 => Self::Rs384,
            Algorithm::RS512 => Self::Rs512,
            Algorithm::PS256 => Self::Ps256,
            Algorithm::PS384 => Self::Ps384,
            Algorithm::PS512 => Self::Ps512,
            Algorithm::ES256 => Self::Es256,
            Algorithm::ES384 => Self::Es384,
            Algorithm::EdDSA => Self::EdDsa,
            _ => return None,
        })
    }
}

fn require(holds: bool, key: &str, message: &str, fix: &str) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem::new(message).fix(fix).under(&[&key])) }
}

/// RFC 6749, section 3.3. Such a scope can stand between quotes in a header.
fn check_scope(key: &str, scope: &str) -> Result<(), Problem> {
    let is_fit = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let message = "a scope is one word, with no quote or backslash";
    require(!scope.is_empty() && scope.bytes().all(is_fit), key, message, "write it like `remit:use`")
}

const LIKE_ID_TOKENS: &str = "with `untyped`, only a scope tells an access token from an ID token";

impl ProviderConfig {
    /// What a user's token has in `aud`.
    pub(super) fn aud(&self) -> &str {
        self.audience_alias.as_deref().unwrap_or(&self.audience)
    }

    pub(super) fn check(&self, principal: &PrincipalType) -> Result<(), Problem> {
        let lists = [
            ("tenants", self.tenants.is_empty()),
            ("algorithms", self.algorithms.as_ref().is_some_and(Vec::is_empty)),
            ("clients", self.clients.as_ref().is_some_and(Vec::is_empty)),
        ];
        for (key, is_empty) in lists {
            require(!is_empty, key, "with this list empty, nobody could sign in", "list at least one")?;
        }
        require(
            self.tenant.is_some() || self.tenants.len() == 1,
            "tenants",
            "nothing says which of these tenants a user belongs to",
            "set `tenant` to the claim that does",
        )?;
        for (key, claim) in [("user", &self.user), ("tenant", &self.tenant), ("project", &self.project)] {
            let is_one = claim.as_ref().is_none_or(|claim| !claim.fans_out() && !claim.steps().is_empty());
            require(is_one, key, "this must point at one claim", "write it like `sub` or `/org/id`")?;
        }
        let is_sane = |life: Period| (Period::seconds(1)..=Period::seconds(24 * 3600)).contains(&life);
        require(self.keys_life.is_none_or(is_sane), "keys_life", "this is from 1s to 24h", "try `10m`")?;
        self.scopes.iter().try_for_each(|scope| check_scope("scopes", scope))?;
        require(!self.untyped || !self.scopes.is_empty(), "untyped", LIKE_ID_TOKENS, "list one in `scopes`")?;
        self.check_attributes(principal)?;
        let approvers = self.approvers.as_ref().map_or(Ok(()), |approvers| approvers.check(self));
        approvers.map_err(|problem| problem.under(&[&"approvers"]))
    }

    fn check_attributes(&self, principal: &PrincipalType) -> Result<(), Problem> {
        let declared = &principal.attributes;
        if let Some(unknown) = self.attributes.keys().find(|key| !declared.iter().any(|it| gives(key, it))) {
            let problem = Problem::new(format!("`{unknown}` is not an attribute of the principal"))
                .fix("declare it under `[principal.attributes]`")
                .nearest(unknown, declared.keys());
            return Err(problem.under(&[&"attributes", unknown]));
        }
        match declared.iter().find(|it| !it.1.optional && !self.attributes.keys().any(|key| gives(key, *it)))
        {
            Some((name, _)) => Err(Problem::new(format!("no claim gives the attribute `{name}`"))
                .fix(format!("add `attributes.{name} = \"CLAIM\"`"))),
            None => Ok(()),
        }
    }

    /// Those of `attributes` that policy counts on.
    pub(super) fn required(&self, principal: &PrincipalType) -> Vec<String> {
        let is_required =
            |key: &&String| principal.attributes.iter().any(|it| !it.1.optional && gives(key, it));
        self.attributes.keys().filter(is_required).cloned().collect()
    }

    /// No two providers may be able to name the same user.
    pub(super) fn check_beside(&self, name: &str, other: &Self) -> Result<(), Problem> {
        let message = format!("`{name}` has this issuer too");
        require(self.issuer != other.issuer, "issuer", &message, "make the two into one")?;
        let message = format!("Remit has one address, and `{name}` gives another");
        let fix = "write the same in both, and set `audience_alias` if their tokens differ";
        require(self.audience == other.audience, "audience", &message, fix)?;
        let shares_tenant = self.tenants.iter().any(|tenant| other.tenants.contains(tenant));
        let shares_names = self.prefix.starts_with(&other.prefix) || other.prefix.starts_with(&self.prefix);
        let message =
            format!("`{name}` has one of these tenants too, so each could speak for the other's users");
        let fix = "give each a `prefix` of its own, such as `staff:` and `partner:`";
        require(!(shares_tenant && shares_names), "tenants", &message, fix)
    }
}

/// Whether the attribute is read from this key of a user's `attributes`.
fn gives(key: &str, (name, attribute): (&String, &Attribute)) -> bool {
    attribute.at.as_ref().map_or(name == key, |at| at.steps().starts_with(Pointer::key(key).steps()))
}

impl ApproversConfig {
    fn check(&self, provider: &ProviderConfig) -> Result<(), Problem> {
        const ALIKE: &str = "an agent's token could then approve its own calls";
        let is_agents = |client| provider.clients.as_ref().is_some_and(|agents| agents.contains(client));
        let has_own_clients = !self.clients.is_empty() && !self.clients.iter().any(is_agents);
        require(has_own_clients, "clients", ALIKE, "list only clients that no agent uses")?;
        let has_mark = self.audience.is_some() || self.scope.is_some();
        require(has_mark, "clients", ALIKE, "set an `audience` or a `scope` for approvers")?;
        let is_own = self.audience.as_deref() != Some(provider.aud());
        require(is_own, "audience", ALIKE, "choose one that is not Remit's own")?;
        match &self.scope {
            Some(scope) => check_scope("scope", scope).and_then(|()| {
                require(
                    !provider.scopes.contains(scope),
                    "scope",
                    ALIKE,
                    "choose one that is not in `scopes`",
                )
            }),
            None => require(!provider.untyped, "audience", LIKE_ID_TOKENS, "set `scope` too"),
        }
    }
}
