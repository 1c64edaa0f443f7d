//! Handing one message to the configured server, and knowing whether it took it.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use lettre::Message;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, CertificateStore, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use remit_core::{Period, Problem};
use remit_json::Object;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::{Instant, timeout, timeout_at};

use super::{SmtpConfig, SmtpTls};
use crate::{Fault, Kept, Lender, Output, Setting};

pub(super) struct Relay {
    host: String,
    port: u16,
    security: Security,
    login: Option<(String, Kept)>,
    pub timeout: Period,
}

enum Security {
    Starttls(TlsParameters),
    Implicit(TlsParameters),
    Loopback,
}

impl Relay {
    pub fn new(config: &SmtpConfig, setting: &Setting<'_>) -> Result<Self, Problem> {
        let (mut host, port) = host_and_port(&config.server).ok_or_else(|| {
            Problem::new("the server is not a host and a port")
                .fix("write it like `smtp.example.com:587`")
                .under(&[&"server"])
        })?;
        let security = match config.tls {
            SmtpTls::Starttls => Security::Starttls(tls(&host, config, setting)?),
            SmtpTls::Implicit => Security::Implicit(tls(&host, config, setting)?),
            SmtpTls::None => {
                // No resolver gets a say in where plain text goes.
                if host == "localhost" {
                    host = Ipv4Addr::LOCALHOST.to_string();
                }
                if config.ca.is_some() || !host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
                    let problem =
                        Problem::new("mail goes without TLS only to a loopback address, and with no `ca`");
                    return Err(problem.fix("use `starttls` or `implicit`").under(&[&"tls"]));
                }
                Security::Loopback
            }
        };
        let login = match (&config.user, &config.password) {
            (Some(user), Some(password)) => Some((
                user.clone(),
                Kept::beside_http(password, setting).map_err(|p| p.under(&[&"password"]))?,
            )),
            (None, None) => None,
            _ => return Err(Problem::new("`user` and `password` go together").fix("set both, or neither")),
        };
        Ok(Self { host, port, security, login, timeout: config.timeout.unwrap_or(Period::seconds(30)) })
    }

    /// Every recipient gets it or none does: a refused one ends the attempt before the message is sent.
    pub async fn send(&self, message: &Message, lender: &dyn Lender) -> Result<Output, Fault> {
        let login = match &self.login {
            Some((user, password)) => Some((user, password.value(lender, None, &[]).await?)),
            None => None,
        };
        let deadline = Instant::now() + self.timeout.duration();
        let too_slow = || format!("the mail server did not answer within {}", self.timeout);
        let connected = timeout_at(deadline, self.connect(login)).await.unwrap_or_else(|_| Err(too_slow()));
        let mut connection = connected.map_err(Fault::NotRun)?;
        let sent = timeout_at(deadline, connection.send(message.envelope(), &message.formatted())).await;
        if let Err(error) = sent.map_err(|_| Fault::Unknown(too_slow()))? {
            return unsent(&error);
        }
        // The mail has gone, whatever comes of the goodbye.
        let _ = timeout(Duration::from_secs(1), connection.quit()).await;
        Ok(Output::data(Object::new().with("status", "sent")))
    }

    async fn connect(&self, login: Option<(&String, SecretString)>) -> Result<AsyncSmtpConnection, String> {
        let unreachable = |error: Error| format!("cannot connect to the mail server: {error}");
        let (server, name) = ((self.host.as_str(), self.port), ClientId::default());
        let at_once = if let Security::Implicit(tls) = &self.security { Some(tls.clone()) } else { None };
        let connecting = AsyncSmtpConnection::connect_tokio1(server, None, &name, at_once, None);
        let mut connection = connecting.await.map_err(unreachable)?;
        if let Security::Starttls(tls) = &self.security {
            connection.starttls(tls.clone(), &name).await.map_err(unreachable)?;
        }
        if let Some((user, password)) = login {
            let credentials = Credentials::new(user.clone(), password.expose_secret().to_owned());
            // From here on the server's words could repeat the password, so only its codes are kept.
            connection.auth(&[Mechanism::Plain, Mechanism::Login], &credentials).await.map_err(|error| {
                let code = error.status().map(|code| format!(" with code {code}")).unwrap_or_default();
                format!("logging in to the mail server failed{code}")
            })?;
        }
        Ok(connection)
    }
}

fn unsent(error: &Error) -> Result<Output, Fault> {
    let refused = |why: String| Ok(Output::text(format!("{why}. Nothing was sent.")).failed());
    match error.status() {
        Some(code) if error.is_permanent() => refused(format!("The mail server refused it with code {code}")),
        Some(code) => Err(Fault::NotRun(format!("the mail server put it off with code {code}"))),
        None if error.is_client() => refused("The mail server takes only addresses in ASCII".into()),
        None => Err(Fault::Unknown("the mail server did not say whether it took the mail".into())),
    }
}

fn host_and_port(server: &str) -> Option<(String, u16)> {
    let (host, port) = server.rsplit_once(':')?;
    let host = match url::Host::parse(host).ok()? {
        url::Host::Ipv6(address) => address.to_string(),
        other => other.to_string(),
    };
    Some((host, port.parse().ok()?))
}

fn tls(host: &str, config: &SmtpConfig, setting: &Setting<'_>) -> Result<TlsParameters, Problem> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Problem::new(format!("TLS cannot be set up: {cause}"))
            .fix("give `ca` a PEM file of certificates")
            .under(&[&"ca"])
    };
    let mut builder = TlsParameters::builder(host.to_owned());
    if let Some(file) = &config.ca {
        let pem = (setting.text)(file).map_err(|p| p.under(&[&"ca"]))?;
        if !pem.contains("-----BEGIN CERTIFICATE-----") {
            return Err(unusable(&"the file holds no certificate"));
        }
        let authorities = Certificate::from_pem(pem.as_bytes()).map_err(|error| unusable(&error))?;
        builder = builder.certificate_store(CertificateStore::None).add_root_certificate(authorities);
    }
    builder.build_rustls().map_err(|error| unusable(&error))
}
