//! What the desk received and what it mailed, in files of JSON lines that anyone can inspect.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const REQUESTS: &str = "requests.jsonl";
const OUTBOX: &str = "outbox.jsonl";

#[derive(Clone)]
pub struct Journal(PathBuf);

/// A request, as it arrived.
#[derive(Debug, Deserialize, Serialize)]
pub struct Received {
    pub method: String,
    pub params: Value,
}

impl Received {
    /// The path and query, if this is a request for a page.
    pub fn page(&self) -> Option<&str> {
        self.params.get("path").filter(|_| self.method == "GET")?.as_str()
    }

    /// The arguments, if this is a call of that tool.
    pub fn arguments_of(&self, tool: &str) -> Option<&Value> {
        let is_it = self.method == "tools/call" && self.params.get("name")? == tool;
        self.params.get("arguments").filter(|_| is_it)
    }
}

/// A mail that the desk accepted. It goes no further than the outbox.
#[derive(Debug, Deserialize, Serialize)]
pub struct Mail {
    /// Whose support address it comes from. Over SMTP, that address itself.
    pub tenant: String,
    pub to: String,
    pub subject: String,
    pub body: String,
    #[serde(default)]
    pub attachments: Vec<String>,
    #[serde(default)]
    pub invoices: Vec<String>,
}

impl Journal {
    pub(crate) fn open(dir: &Path) -> io::Result<Self> {
        fs::create_dir_all(dir)?;
        let journal = Self(dir.to_owned());
        journal.appender(REQUESTS)?;
        journal.appender(OUTBOX)?;
        Ok(journal)
    }

    pub fn requests(&self) -> io::Result<Vec<Received>> {
        self.read(REQUESTS)
    }

    pub fn outbox(&self) -> io::Result<Vec<Mail>> {
        self.read(OUTBOX)
    }

    pub(crate) fn receive(&self, request: &Received) -> io::Result<()> {
        self.append(REQUESTS, request)
    }

    pub(crate) fn send(&self, mail: &Mail) -> io::Result<()> {
        self.append(OUTBOX, mail)
    }

    fn appender(&self, name: &str) -> io::Result<File> {
        File::options().create(true).append(true).open(self.0.join(name))
    }

    fn append(&self, name: &str, entry: &impl Serialize) -> io::Result<()> {
        // One write for each line, so that parallel requests do not interleave.
        self.appender(name)?.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<Vec<T>> {
        let text = fs::read_to_string(self.0.join(name))?;
        let finished = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        finished.map(|line| Ok(serde_json::from_str(line)?)).collect()
    }
}
