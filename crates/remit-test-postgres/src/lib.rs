//! A real PostgreSQL that a test starts, and can stop, crash, freeze and start again.
#![expect(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "only tests use it")]

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tempfile::TempDir;
use tokio::net::TcpSocket;

const NOBODY: u32 = 65534;
const LOGINS: &str =
    "local all admin trust\nlocal all app scram-sha-256\nhostssl all admin 127.0.0.1/32 trust\n";

/// It listens on a socket in its own folder. `admin` needs no password; a role `app`, if made, does.
pub struct Cluster {
    server: Child,
    folder: TempDir,
    pub port: u16,
    /// Keeps the port from being handed to another test. The server can still listen on it.
    _reserved: TcpSocket,
}

impl Cluster {
    pub async fn start() -> Self {
        Self::launch(initialise(), postgres).await
    }

    /// It also takes TLS on loopback, with this certificate and key in PEM.
    pub async fn start_with_tls(certificate: &str, key: &str) -> Self {
        let folder = initialise();
        for (name, text) in [("crt", certificate), ("key", key)] {
            let file = folder.path().join(format!("data/server.{name}"));
            fs::write(&file, text).unwrap();
            fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
            chown(&file, geteuid().is_root().then_some(NOBODY), None).unwrap();
        }
        configure(&folder, "listen_addresses = '127.0.0.1'\nssl = on");
        Self::launch(folder, postgres).await
    }

    /// New tables go to a disk of 4 MiB, which only this run of the server sees.
    pub async fn start_with_small_disk() -> Self {
        // Only root may mount, and PostgreSQL will not run as root, so the user is mapped twice.
        const SCRIPT: &str = r#"mkdir small && mount -t tmpfs -o size=4m small small &&
            exec unshare --map-user=1 --map-group=1 "$0" -D data"#;
        let cluster = Self::launch(initialise(), |folder| {
            let mut unshare = command(Path::new("unshare"), folder);
            unshare.env("PATH", "/usr/bin:/bin").args(["--map-root-user", "--mount", "sh", "-c"]);
            unshare.arg(SCRIPT).arg(program("postgres"));
            unshare
        })
        .await;
        let disk = cluster.folder.path().join("small");
        cluster.execute(&format!("CREATE TABLESPACE small LOCATION '{}'", disk.display())).await;
        cluster.execute("ALTER ROLE ALL SET default_tablespace = small").await;
        cluster
    }

    async fn launch(folder: TempDir, server: impl Fn(&TempDir) -> Command) -> Self {
        let reserved = TcpSocket::new_v4().unwrap();
        reserved.set_reuseaddr(true).unwrap();
        reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let port = reserved.local_addr().unwrap().port();
        configure(
            &folder,
            &format!("port = {port}\nunix_socket_directories = '{}'", folder.path().display()),
        );
        let mut cluster =
            Self { server: server(&folder).spawn().unwrap(), folder, port, _reserved: reserved };
        cluster.until_ready().await;
        cluster
    }

    async fn until_ready(&mut self) {
        sqlx::any::install_default_drivers();
        for _ in 0..3000 {
            if PgConnection::connect(&self.url("admin")).await.is_ok() {
                return;
            }
            if self.server.try_wait().unwrap().is_some() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("PostgreSQL did not start: {}", fs::read_to_string(self.folder.path().join("log")).unwrap());
    }

    /// `login` is a role, or a role, a colon and its password.
    pub fn url(&self, login: &str) -> String {
        self.url_of(login, "postgres")
    }

    pub fn url_of(&self, login: &str, database: &str) -> String {
        format!("postgres://{login}@localhost:{}/{database}?host={}", self.port, self.folder.path().display())
    }

    /// As `admin`, in the database `postgres`.
    pub async fn execute(&self, sql: &str) {
        let mut connection = PgConnection::connect(&self.url("admin")).await.unwrap();
        connection.execute(AssertSqlSafe(sql)).await.unwrap();
        connection.close().await.unwrap();
    }

    /// The same, for a query that gives one `BIGINT`.
    pub async fn number(&self, sql: &'static str) -> i64 {
        let mut connection = PgConnection::connect(&self.url("admin")).await.unwrap();
        sqlx::query_scalar(sql).fetch_one(&mut connection).await.unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Ends every session and shuts down cleanly.
    pub fn stop(&mut self) {
        self.end(Signal::INT);
    }

    /// Ends at once, so the next start recovers from the log.
    pub fn crash(&mut self) {
        self.end(Signal::QUIT);
    }

    /// After `stop` or `crash`, with the same data and URL.
    pub async fn start_again(&mut self) {
        self.server = postgres(&self.folder).spawn().unwrap();
        self.until_ready().await;
    }

    /// Connections stay open, and nothing answers.
    pub fn freeze(&self) {
        self.signal_all(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.signal_all(Signal::CONT);
    }

    fn end(&mut self, signal: Signal) {
        if self.server.try_wait().unwrap().is_none() {
            self.thaw();
            kill_process(Pid::from_child(&self.server), signal).ok();
            self.server.wait().unwrap();
        }
    }

    /// Each of the server's children leads a process group of its own.
    fn signal_all(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.server), signal).unwrap();
        let parent = format!("PPid:\t{}\n", self.server.id());
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let pid = process.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
            let status = fs::read_to_string(process.path().join("status")).unwrap_or_default();
            if let Some(pid) = pid.filter(|_| status.contains(&parent)) {
                // It may have just ended.
                kill_process(pid, signal).ok();
            }
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}

fn initialise() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "-D data -U admin -E UTF8 --no-locale --no-sync".split(' ');
    let made = command(&program("initdb"), &folder).args(arguments).status();
    let made = made.expect("PostgreSQL must be where the user `nobody` can run it");
    assert!(made.success(), "{}", fs::read_to_string(folder.path().join("log")).unwrap());
    fs::write(folder.path().join("data/pg_hba.conf"), LOGINS).unwrap();
    configure(&folder, "fsync = off\nlisten_addresses = ''\nmax_connections = 300");
    folder
}

/// A later setting replaces an earlier one.
fn configure(folder: &TempDir, settings: &str) {
    let file = folder.path().join("data/postgresql.conf");
    fs::write(&file, format!("{}\n{settings}\n", fs::read_to_string(&file).unwrap())).unwrap();
}

fn program(name: &str) -> PathBuf {
    let initdb = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools/bin/initdb");
    initdb.canonicalize().expect("run scripts/setup, which provides PostgreSQL").with_file_name(name)
}

fn postgres(folder: &TempDir) -> Command {
    let mut server = command(&program("postgres"), folder);
    server.args(["-D", "data"]);
    server
}

fn command(program: &Path, folder: &TempDir) -> Command {
    let log = fs::File::options().create(true).append(true).open(folder.path().join("log")).unwrap();
    let mut command = Command::new(program);
    command.env_clear().env("HOME", folder.path()).current_dir(folder).stdout(Stdio::null()).stderr(log);
    // PostgreSQL will not run as root.
    if geteuid().is_root() {
        chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}
