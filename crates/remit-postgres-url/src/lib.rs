//! Reading a connection string, where sqlx alone would be laxer than its author expects.

use std::net::IpAddr;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

const MODE: [&str; 2] = ["sslmode", "ssl-mode"];
const AUTHORITY: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];
const OTHERS: &str = "sslcert ssl-cert sslkey ssl-key statement-cache-capacity host hostaddr port dbname \
     user password application_name options";

/// The options that [`parse`] stands for.
pub fn options(url: &str) -> Option<PgConnectOptions> {
    Some(PgConnectOptions::from_url(&parse(url)?).ok()?.disable_statement_logging())
}

/// The URL with only the parameters that sqlx knows, and with a safe `sslmode` where it needs one.
pub fn parse(url: &str) -> Option<Url> {
    let mut url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"))?;
    // sqlx would log the others with their values, and `sslpassword` or a misspelt `password` is a secret.
    let (known, unknown): (Vec<_>, Vec<_>) =
        url.query_pairs().into_owned().partition(|(key, _)| is_known(key));
    if !unknown.is_empty() {
        tracing::warn!("a connection string has parameters that are not supported, and they are ignored");
        url.query_pairs_mut().clear().extend_pairs(&known);
    }
    let options = PgConnectOptions::from_url(&url).ok()?;
    let has = |keys: &[&str]| known.iter().any(|(key, _)| keys.contains(&key.as_str()));
    let host = options.get_host().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let is_socket = options.get_socket().is_some() || host.starts_with('/');
    let is_redirected = has(&["hostaddr"]) || std::env::var_os("PGHOSTADDR").is_some();
    let is_local = (is_socket || (is_loopback && !has(&AUTHORITY))) && !is_redirected;
    let mode = match options.get_ssl_mode() {
        // The usual default, `prefer`, checks no certificate and falls back to plain text.
        _ if !is_local && !has(&MODE) => "verify-full",
        // As libpq does. sqlx would take any certificate.
        PgSslMode::Require if has(&AUTHORITY) => "verify-ca",
        _ => return Some(url),
    };
    // The last one counts.
    url.query_pairs_mut().append_pair("sslmode", mode);
    Some(url)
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
            let options = options(&format!("postgres://app:pw@{rest}")).unwrap();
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
