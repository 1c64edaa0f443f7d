//! Passes one event to the resident gateway, which it starts if need be. It loads no configuration.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, ExitCode, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use remit_gateway::hooks::Ruling;

use super::socket::{Address, MOST_EVENT_BYTES, read_reply, request};
use super::{Agent, dialects};

/// A gateway leaves with no reply if it is out of date, or was just stopping.
const ATTEMPTS: usize = 3;

static EVENT: OnceLock<Vec<u8>> = OnceLock::new();
/// Set once this process has entered the socket's folder.
static REACHED: OnceLock<Address> = OnceLock::new();

pub fn answer(agent: Agent, deadline: Duration, address: anyhow::Result<Address>) -> ExitCode {
    std::panic::set_hook(Box::new(move |_| deny(agent, "its hook has a fault")));
    let watching = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(deadline);
        // A gateway whose socket is gone takes no more events, so the next hook starts another.
        let _ = REACHED.get().map(|address| std::fs::remove_file(address.file("sock")));
        deny(agent, &format!("there was no answer within {} s; try again", deadline.as_secs()))
    });
    let answered = watching.context("it cannot keep a deadline").and_then(|_| {
        let event = read_event()?;
        ask(agent, address?, event)
    });
    match answered {
        Ok(text) => finish(&text, 0),
        Err(error) => deny(agent, &format!("{error:#}")),
    }
}

fn read_event() -> anyhow::Result<&'static [u8]> {
    let mut event = Vec::new();
    io::stdin().take(MOST_EVENT_BYTES + 1).read_to_end(&mut event).context("the event cannot be read")?;
    if event.len() as u64 > MOST_EVENT_BYTES {
        // An agent whose write fails may not look at the answer.
        io::copy(&mut io::stdin(), &mut io::sink())?;
        bail!("the event is over {} MiB", MOST_EVENT_BYTES >> 20);
    }
    Ok(EVENT.get_or_init(|| event))
}

fn ask(agent: Agent, address: Address, event: &[u8]) -> anyhow::Result<String> {
    address.enter()?;
    let address = REACHED.get_or_init(|| address);
    let request = request(agent.name(), event);
    for _ in 0..ATTEMPTS {
        let mut stream = UnixStream::connect(address.file("sock"))
            .or_else(|_| start(address))
            .context("its gateway cannot be started")?;
        ensure!(is_own(&stream), "another user holds its socket");
        let mut reply = Vec::new();
        let _ = stream.write_all(&request).and_then(|()| stream.read_to_end(&mut reply));
        if let Some(answer) = read_reply(&reply) {
            return answer;
        }
    }
    bail!(
        "its gateway keeps stopping; see {}",
        address.data_dir.join("hooks").join(address.file("log")).display()
    )
}

#[cfg(target_os = "linux")]
pub fn is_own(stream: &UnixStream) -> bool {
    rustix::net::sockopt::socket_peercred(stream).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

/// Nobody else can make a socket in that folder.
#[cfg(not(target_os = "linux"))]
pub fn is_own(_: &UnixStream) -> bool {
    true
}

/// The socket listens before the gateway exists, so no hook has to wait and try again.
fn start(address: &Address) -> io::Result<UnixStream> {
    let (socket, lock) = (address.file("sock"), File::create(address.file("lock"))?);
    lock.lock()?;
    match UnixStream::connect(&socket) {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => _ = std::fs::remove_file(&socket),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        connected => return connected,
    }
    let listener = UnixListener::bind(&socket)?;
    let stream = UnixStream::connect(&socket)?;
    let mut gateway = Command::new(&address.program);
    gateway
        .args(["hook", "--resident", "--config"])
        .arg(&address.config)
        .arg("--data-dir")
        .arg(&address.data_dir);
    gateway.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(File::create(address.file("log"))?);
    std::fs::write(address.file("pid"), gateway.spawn()?.id().to_string())?;
    Ok(stream)
}

fn deny(agent: Agent, why: &str) -> ! {
    let reason = format!("Remit: unavailable (hook_failed). It cannot decide this, because {why}");
    let event =
        EVENT.get().and_then(|event| dialects::parse(event).ok()).filter(|event| agent.knows(event.node()));
    // Of an unknown event, nobody can say what answer it takes. Codex alone does not block on this status.
    let status = if event.is_none() && agent != Agent::Codex { 2 } else { 0 };
    let _ = writeln!(io::stderr(), "{reason}");
    let event = event.unwrap_or_else(remit_json::Json::empty_object);
    finish(&agent.write(event.node(), Ruling::Deny(reason)), status)
}

/// Standard output stays locked to the end, so that only one answer is ever given.
fn finish(text: &str, status: i32) -> ! {
    let mut out = io::stdout().lock();
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    std::process::exit(if written.is_ok() { status } else { 2 })
}
