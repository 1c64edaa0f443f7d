//! A certificate authority of a test's own.

use tempfile::TempDir;

use super::site::Certificate;

pub struct Authority(TempDir);

impl Authority {
    /// All have one name, so only the signature tells them apart.
    pub fn new() -> Self {
        let authority = Self(tempfile::tempdir().unwrap());
        authority.certify("-subj /CN=authority -keyout ca.key -out ca.pem");
        authority
    }

    /// Of its own certificate.
    pub fn path(&self) -> String {
        self.0.path().join("ca.pem").display().to_string()
    }

    /// `name` is like `IP:127.0.0.1` or `DNS:docs.test`.
    pub fn issue(&self, name: &str) -> Certificate {
        self.certify(&format!(
            "-subj /CN=server -CA ca.pem -CAkey ca.key -addext subjectAltName={name} \
             -addext basicConstraints=critical,CA:FALSE -keyout key -out pem"
        ));
        let read = |name| std::fs::read_to_string(self.0.path().join(name)).unwrap();
        Certificate { pem: read("pem"), key: read("key") }
    }

    fn certify(&self, more: &str) {
        let arguments =
            format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 {more}");
        let made =
            std::process::Command::new("openssl").args(arguments.split(' ')).current_dir(&self.0).output();
        let made = made.expect("the TLS tests need the openssl program");
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    }
}
