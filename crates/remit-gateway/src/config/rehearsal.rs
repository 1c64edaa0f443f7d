//! Loading a configuration for calls that are decided and never sent.
//!
//! All that takes part in a decision stays as it was written. What only connects, signs in or reports
//! is replaced, so that nothing needs a secret, a database or a network.

use std::path::Path;

use remit_auth::AuthConfig;
use remit_core::Problem;
use remit_tools::Secret;
use remit_tools::api::{ApiConfig, Constant};
use remit_tools::mail::SmtpTls;

use super::file::{File, Upstream};
use super::{Config, ConfigError, Environment, Source};
use crate::scenario::Written;

const NOWHERE: &str = "https://stand-in.invalid";
/// A variable whose name starts so has its own name as its value.
const STAND_IN: &str = "stand-in:";

impl Written {
    fn of(file: &File, base: &Path) -> Self {
        let upstreams = || file.upstreams.iter().map(|(name, upstream)| (name.clone(), upstream));
        let logins = upstreams().filter(|(_, upstream)| matches!(upstream.auth, Some(AuthConfig::Login(_))));
        Self {
            policy: super::read_text(&base.join(&file.policy)).unwrap_or_default(),
            commands: upstreams()
                .filter_map(|(name, upstream)| Some((name, upstream.command.clone()?)))
                .collect(),
            logins: logins.map(|(name, _)| name).collect(),
        }
    }
}

impl Config {
    /// `scratch` is an empty folder, for the databases and workspaces that this machine lacks.
    pub(crate) fn load_for_rehearsal(
        path: &Path,
        variables: Environment<'_>,
        scratch: &Path,
    ) -> Result<(Self, Written), ConfigError> {
        let source = Source::read(path)?;
        let mut file = source.parse(variables)?;
        let base = super::folder_of(path);
        let written = Written::of(&file, &base);
        disconnect(&mut file, &base, scratch).map_err(|error| {
            source.locate(Problem::new(format!("cannot prepare {}: {error}", scratch.display())))
        })?;
        let secrets = |name: &str| name.strip_prefix(STAND_IN).map(str::to_owned);
        let mut config = Self::load_parsed(source, file, &secrets)?;
        // Policy may still read a score, which stays 0.
        config.detectors.clear();
        Ok((config, written))
    }

    /// The configured approver of this name, in a configuration that was loaded for a rehearsal.
    pub(crate) fn rehearsed_approver(&self, name: &str) -> Option<crate::Approver> {
        self.keys().ok()?.approver(&approver_key(name))
    }
}

fn approver_key(name: &str) -> String {
    remit_core::digest(&[b"approver", name.as_bytes()])
}

fn secret(value: &str) -> Secret {
    Secret::Env(format!("{STAND_IN}{value}"))
}

fn disconnect(file: &mut File, base: &Path, scratch: &Path) -> std::io::Result<()> {
    file.store = None;
    file.hosts.clear();
    file.sign_in.clear();
    file.webhooks.clear();
    file.credentials.key = None;
    (file.console, file.retention, file.telemetry) = Default::default();
    file.approvers.iter_mut().for_each(|(name, approver)| approver.key = secret(&approver_key(name)));
    for detector in file.detectors.values_mut() {
        *detector = serde_json::from_value(serde_json::json!({ "url": NOWHERE }))?;
    }
    let database = scratch.join("database/empty.sqlite");
    std::fs::create_dir_all(scratch.join("database"))?;
    std::fs::write(&database, "")?;
    file.upstreams.values_mut().for_each(|upstream| disconnect_upstream(upstream, &database));
    for (position, workspace) in file.workspaces.values_mut().enumerate() {
        (workspace.never_runs, workspace.sandbox) = (true, Default::default());
        if !base.join(&workspace.root).is_dir() {
            workspace.root = scratch.join(format!("workspace-{position}"));
            std::fs::create_dir_all(&workspace.root)?;
        }
    }
    Ok(())
}

fn disconnect_upstream(upstream: &mut Upstream, empty_database: &Path) {
    upstream.url = upstream.url.as_ref().map(|_| remit_tools::api::Constant::Text(NOWHERE.to_owned()));
    upstream.lacks = None;
    (upstream.bearer, upstream.auth, upstream.list_as, upstream.sessions) = (None, None, None, None);
    (upstream.ca, upstream.sandbox) = (None, None);
    upstream.headers.clear();
    upstream.env.clear();
    upstream.api.iter_mut().for_each(disconnect_api);
    if let Some(fetch) = &mut upstream.fetch {
        (fetch.ca_file, fetch.credentials) = (None, Vec::new());
    }
    if let Some(database) = &mut upstream.database {
        database.sqlite = database.sqlite.as_ref().map(|_| empty_database.to_owned());
        database.postgres = database.postgres.as_ref().map(|_| secret("postgres://stand-in.invalid/none"));
    }
    if let Some(smtp) = &mut upstream.smtp {
        (smtp.server, smtp.tls) = ("localhost:25".into(), SmtpTls::None);
        (smtp.ca, smtp.user, smtp.password) = (None, None, None);
    }
}

/// Its constants keep their names, since an argument of the same name is withheld from the model.
fn disconnect_api(api: &mut ApiConfig) {
    (api.url, api.bearer, api.basic, api.ca) = (NOWHERE.to_owned(), None, None, None);
    let constants = api.headers.values_mut().chain(api.params.values_mut());
    constants.for_each(|constant| *constant = Constant::Text("stand-in".into()));
}
