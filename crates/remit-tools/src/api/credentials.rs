//! What Remit adds to every request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderName, HeaderValue};
use remit_core::Problem;
use secrecy::{ExposeSecret, SecretString};

use super::config::{ApiConfig, Basic, Constant};
use super::echo::{Echoes, TELLING};
use super::reserved::{Reserved, fold, is_transport_header};
use super::route::Place;
use crate::egress::Credential;
use crate::{Secret, Setting};

const LONGEST: usize = 8 << 10;

pub(super) struct Injected {
    pub values: Vec<Credential>,
    pub echoes: Echoes,
}

struct Loader<'a> {
    setting: &'a Setting<'a>,
    reserved: &'a mut Reserved,
    credentials: Vec<SecretString>,
    values: Vec<Credential>,
}

impl Injected {
    pub fn load(config: &ApiConfig, setting: &Setting<'_>, reserved: &mut Reserved) -> Result<Self, Problem> {
        let mut loader = Loader { setting, reserved, credentials: Vec::new(), values: Vec::new() };
        for (name, value) in &config.headers {
            let text = loader.constant(Place::Header, name, value);
            text.and_then(|text| loader.header(name, &text)).map_err(|p| p.under(&[&"headers", name]))?;
        }
        if let Some(secret) = &config.bearer {
            let token = loader.secret(secret);
            let set = token.and_then(|token| loader.header("Authorization", &format!("Bearer {token}")));
            set.map_err(|p| p.under(&[&"bearer"]))?;
        }
        if let Some(basic) = &config.basic {
            loader.basic(basic).map_err(|p| p.under(&[&"basic"]))?;
        }
        for (name, value) in &config.params {
            let text = loader.constant(Place::Query, name, value).map_err(|p| p.under(&[&"params", name]))?;
            loader.values.push(Credential::Query(name.clone(), text.into()));
        }
        let echoes = Echoes::of(loader.credentials.iter().map(ExposeSecret::expose_secret))?;
        Ok(Self { values: loader.values, echoes })
    }
}

impl Loader<'_> {
    fn secret(&mut self, secret: &Secret) -> Result<String, Problem> {
        let credential = (self.setting.secret)(secret)?;
        let text = credential.expose_secret().trim().to_owned();
        if text.is_empty() || text.len() > LONGEST || text.contains(char::is_control) {
            let problem = Problem::new(format!("a credential is one line of 1 to {LONGEST} bytes"));
            return Err(problem.fix("keep nothing else in its variable or file"));
        }
        self.credentials.push(text.as_str().into());
        Ok(text)
    }

    fn constant(&mut self, place: Place, name: &str, value: &Constant) -> Result<String, Problem> {
        const SUSPECT: [&str; 6] = ["authorization", "cookie", "key", "password", "secret", "token"];
        self.reserved.add_sent(place, name);
        match value {
            Constant::Secret(secret) => {
                self.reserved.add_credential(name);
                self.secret(secret)
            }
            // Remit could not tell that it must be kept from the model.
            Constant::Text(_) if SUSPECT.iter().any(|word| fold(name).ends_with(word)) => Err(written_out()),
            Constant::Text(text) => Ok(text.clone()),
        }
    }

    /// RFC 7617.
    fn basic(&mut self, basic: &Basic) -> Result<(), Problem> {
        let mut read = |value: &Constant| match value {
            Constant::Secret(secret) => self.secret(secret),
            Constant::Text(text) => Ok(text.clone()),
        };
        let (user, password) = (read(&basic.user)?, read(&basic.password)?);
        // Some APIs take their key as the user, beside a filler such as `X`.
        let is_filler = matches!(basic.user, Constant::Secret(_)) && password.len() < TELLING;
        if matches!(basic.password, Constant::Text(_)) && !is_filler {
            return Err(written_out());
        }
        if user.contains(':') {
            return Err(
                Problem::new("a user's name cannot hold `:`").fix("put what follows it in `password`")
            );
        }
        let encoded = STANDARD.encode(format!("{user}:{password}"));
        self.credentials.push(encoded.trim_end_matches('=').into());
        self.header("Authorization", &format!("Basic {encoded}"))
    }

    fn header(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        let header =
            HeaderName::try_from(name).ok().filter(|header| header == "cookie" || !is_transport_header(name));
        let header = header
            .ok_or_else(|| Problem::new(format!("`{name}` is no header that can be set")).fix("remove it"))?;
        HeaderValue::from_str(text)
            .map_err(|_| Problem::new("a header cannot hold this value").fix("remove line breaks from it"))?;
        if self.values.iter().any(|value| matches!(value, Credential::Header(other, _) if *other == header)) {
            return Err(Problem::new(format!("`{name}` is set twice")).fix("keep one of the two"));
        }
        self.reserved.add_sent(Place::Header, name);
        self.values.push(Credential::Header(header, text.into()));
        Ok(())
    }
}

fn written_out() -> Problem {
    Problem::new("a secret cannot be written here").fix("use `{ env = \"NAME\" }` or `{ file = \"PATH\" }`")
}
