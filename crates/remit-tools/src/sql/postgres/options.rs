//! Reading a connection string, where sqlx alone would be laxer than its author expects.

use std::net::IpAddr;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

const MODE: [&str; 2] = ["sslmode", "ssl-mode"];
const AUTHORITY: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];
const OTHERS: &str = "sslcert ssl-cert sslkey ssl-key statement-cache-capacity host hostaddr port dbname \
     user password application_name options";

pub(super) fn parse(url: &str) -> Option<PgConnectOptions> {
    let mut url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"))?;
    // sqlx would log the others with their values, and `sslpassword` or a misspelt `password` is a secret.
    let (known, unknown): (Vec<_>, Vec<_>) =
        url.query_pairs().into_owned().partition(|(key, _)| is_known(key));
    if !unknown.is_empty() {
        tracing::warn!("a connection string has parameters that are not supported, and they are ignored");
        url.query_pairs_mut().clear().extend_pairs(&known);
    }
    let options = PgConnectOptions::from_url(&url).ok()?.disable_statement_logging();
    let has = |keys: &[&str]| known.iter().any(|(key, _)| keys.contains(&key.as_str()));
    let host = options.get_host().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let is_socket = options.get_socket().is_some() || host.starts_with('/');
    let is_local = (is_socket || (is_loopback && !has(&AUTHORITY))) && !has(&["hostaddr"]);
    let mode = match options.get_ssl_mode() {
        // The usual default, `prefer`, checks no certificate and falls back to plain text.
        _ if !is_local && !has(&MODE) => PgSslMode::VerifyFull,
        // As libpq does. sqlx would take any certificate.
        PgSslMode::Require if has(&AUTHORITY) => PgSslMode::VerifyCa,
        mode => mode,
    };
    Some(options.ssl_mode(mode))
}

fn is_known(key: &str) -> bool {
    key.starts_with("options[") || OTHERS.split(' ').chain(MODE).chain(AUTHORITY).any(|known| known == key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p8_another_machine_must_prove_itself_unless_the_string_says_otherwise() {
        let verifies = |rest| {
            let options = parse(&format!("postgres://app:pw@{rest}")).unwrap();
            matches!(options.get_ssl_mode(), PgSslMode::VerifyFull)
        };
        assert!(
            ["db.example/d", "localhost/d?host=db.example", "localhost/d?hostaddr=192.0.2.1"].map(verifies)
                == [true; 3]
        );
        assert!(
            ["localhost/d", "[::1]/d", "x/d?host=/run/pg", "db.example/d?sslmode=disable"].map(verifies)
                == [false; 4]
        );
    }
}
