//! What Remit adds to every request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, StatusCode};
use remit_core::Problem;
use secrecy::{ExposeSecret, SecretString};

use super::config::{ApiConfig, Basic, Constant};
use super::echo::{Echoes, TELLING};
use super::reserved::{Reserved, fold, is_transport_header};
use super::route::Place;
use crate::egress::{Client, Credential, Request, Response};
use crate::{Fault, Kept, Lender, Secret, Setting};

const LONGEST: usize = 8 << 10;

pub(super) struct Injected {
    additions: Vec<Addition>,
    /// Of the values that were read at load. Those that are lent have gone to the gateway's scrubber.
    pub echoes: Echoes,
}

enum Addition {
    /// With the text that goes before the value.
    Header(HeaderName, &'static str, Kept),
    Basic(Kept, Kept),
    Query(String, Kept),
}

struct Loader<'a> {
    setting: &'a Setting<'a>,
    reserved: &'a mut Reserved,
    credentials: Vec<SecretString>,
    headers: Vec<HeaderName>,
}

impl Injected {
    pub fn load(config: &ApiConfig, setting: &Setting<'_>, reserved: &mut Reserved) -> Result<Self, Problem> {
        let mut loader = Loader { setting, reserved, credentials: Vec::new(), headers: Vec::new() };
        let mut additions = Vec::new();
        for (name, value) in &config.headers {
            let added =
                loader.constant(Place::Header, name, value).and_then(|value| loader.header(name, "", value));
            additions.push(added.map_err(|p| p.under(&[&"headers", name]))?);
        }
        if let Some(secret) = &config.bearer {
            let added =
                loader.secret(secret).and_then(|token| loader.header("Authorization", "Bearer ", token));
            additions.push(added.map_err(|p| p.under(&[&"bearer"]))?);
        }
        if let Some(basic) = &config.basic {
            additions.push(loader.basic(basic).map_err(|p| p.under(&[&"basic"]))?);
        }
        for (name, value) in &config.params {
            let value =
                loader.constant(Place::Query, name, value).map_err(|p| p.under(&[&"params", name]))?;
            additions.push(Addition::Query(name.clone(), value));
        }
        let echoes = Echoes::of(loader.credentials.iter().map(ExposeSecret::expose_secret))?;
        Ok(Self { additions, echoes })
    }

    /// After a 401 the credentials are renewed once. Only a request with no effect is then sent again,
    /// since a server could act and still say 401.
    pub async fn send(
        &self,
        client: &Client,
        request: Request,
        lender: &dyn Lender,
    ) -> Result<Response, Fault> {
        let (credentials, values) = self.borrow(&request, lender, &[]).await?;
        let response = client.send(Request { credentials, ..request.clone() }).await?;
        if response.status != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let is_same = |renewed: &[SecretString]| {
            renewed.iter().map(ExposeSecret::expose_secret).eq(values.iter().map(ExposeSecret::expose_secret))
        };
        match self.borrow(&request, lender, &values).await {
            Ok((credentials, renewed)) if !request.has_effect && !is_same(&renewed) => {
                Ok(client.send(Request { credentials, ..request }).await?)
            }
            Ok(_) | Err(_) => Ok(response),
        }
    }

    /// Also gives the values that they are made of.
    async fn borrow(
        &self,
        request: &Request,
        lender: &dyn Lender,
        rejected: &[SecretString],
    ) -> Result<(Vec<Credential>, Vec<SecretString>), Fault> {
        let (mut credentials, mut values) = (Vec::new(), Vec::new());
        let to = Some((&request.method, &request.url));
        let header = |name: &HeaderName, scheme: &str, value: &str| {
            Credential::Header(name.clone(), format!("{scheme}{value}").into())
        };
        for addition in &self.additions {
            let (Addition::Header(.., kept) | Addition::Query(_, kept) | Addition::Basic(_, kept)) = addition;
            let value = kept.value(lender, to, rejected).await?;
            credentials.push(match addition {
                Addition::Header(name, scheme, _) => header(name, scheme, value.expose_secret()),
                Addition::Query(name, _) => Credential::Query(name.clone(), value.clone()),
                Addition::Basic(user, _) => {
                    let user = user.value(lender, to, rejected).await?;
                    let pair = basic_pair(&user, &value).map_err(|problem| Fault::NotRun(problem.message))?;
                    values.push(user);
                    header(&AUTHORIZATION, "Basic ", &pair)
                }
            });
            values.push(value);
        }
        if let Some(token) = lender.token(rejected).await? {
            credentials.push(header(&AUTHORIZATION, "Bearer ", token.expose_secret()));
            values.push(token);
        }
        Ok((credentials, values))
    }
}

impl Loader<'_> {
    fn secret(&mut self, secret: &Secret) -> Result<Kept, Problem> {
        let credential = match Kept::new(secret, self.setting)? {
            Kept::Fixed(credential) => credential,
            handle @ Kept::Handle(_) => return Ok(handle),
        };
        let text = credential.expose_secret().trim();
        if text.is_empty() || text.len() > LONGEST || text.contains(char::is_control) {
            let problem = Problem::new(format!("a credential is one line of 1 to {LONGEST} bytes"));
            return Err(problem.fix("keep nothing else in its variable or file"));
        }
        self.credentials.push(text.into());
        Ok(Kept::Fixed(text.into()))
    }

    fn constant(&mut self, place: Place, name: &str, value: &Constant) -> Result<Kept, Problem> {
        const SUSPECT: [&str; 6] = ["authorization", "cookie", "key", "password", "secret", "token"];
        self.reserved.add_sent(place, name);
        match value {
            Constant::Secret(secret) => {
                self.reserved.add_credential(name);
                self.secret(secret)
            }
            // Remit could not tell that it must be kept from the model.
            Constant::Text(_) if SUSPECT.iter().any(|word| fold(name).ends_with(word)) => Err(written_out()),
            Constant::Text(text) => Ok(Kept::Fixed(text.as_str().into())),
        }
    }

    fn basic(&mut self, basic: &Basic) -> Result<Addition, Problem> {
        let mut read = |value: &Constant| match value {
            Constant::Secret(secret) => self.secret(secret),
            Constant::Text(text) => Ok(Kept::Fixed(text.as_str().into())),
        };
        let (user, password) = (read(&basic.user)?, read(&basic.password)?);
        // Some APIs take their key as the user, beside a filler such as `X`.
        if let Constant::Text(password) = &basic.password
            && (matches!(basic.user, Constant::Text(_)) || password.len() >= TELLING)
        {
            return Err(written_out());
        }
        if let (Kept::Fixed(user), Kept::Fixed(password)) = (&user, &password) {
            self.credentials.push(basic_pair(user, password)?.trim_end_matches('=').into());
        }
        self.take_header("Authorization")?;
        Ok(Addition::Basic(user, password))
    }

    fn header(&mut self, name: &str, scheme: &'static str, value: Kept) -> Result<Addition, Problem> {
        let header = self.take_header(name)?;
        if matches!(&value, Kept::Fixed(text) if HeaderValue::from_str(text.expose_secret()).is_err()) {
            return Err(Problem::new("a header cannot hold this value").fix("remove line breaks from it"));
        }
        Ok(Addition::Header(header, scheme, value))
    }

    fn take_header(&mut self, name: &str) -> Result<HeaderName, Problem> {
        let header =
            HeaderName::try_from(name).ok().filter(|header| header == "cookie" || !is_transport_header(name));
        let header = header
            .ok_or_else(|| Problem::new(format!("`{name}` is no header that can be set")).fix("remove it"))?;
        if self.headers.contains(&header) {
            return Err(Problem::new(format!("`{name}` is set twice")).fix("keep one of the two"));
        }
        self.reserved.add_sent(Place::Header, name);
        self.headers.push(header.clone());
        Ok(header)
    }
}

/// RFC 7617.
fn basic_pair(user: &SecretString, password: &SecretString) -> Result<String, Problem> {
    if user.expose_secret().contains(':') {
        return Err(Problem::new("a user's name cannot hold `:`").fix("put what follows it in `password`"));
    }
    Ok(STANDARD.encode(format!("{}:{}", user.expose_secret(), password.expose_secret())))
}

fn written_out() -> Problem {
    Problem::new("a secret cannot be written here").fix("use `{ env = \"NAME\" }` or `{ file = \"PATH\" }`")
}
