//! The one way out of a sandbox's network namespace: a listening socket that is made inside it and
//! handed to Remit, which serves it as a proxy. Nothing stays running inside.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use tokio::io::Interest;
use tokio::net::{TcpListener, UnixStream};
use tokio::task::{JoinHandle, JoinSet};

use super::bubblewrap::Options;
use crate::egress::{Failure, Guard, Origin, serve_proxy};

/// A program that embeds Remit has no helper to run in there, and Git already brings Perl.
pub const PERL: &str = "/usr/bin/perl";
const PORT: u16 = 3128;
const MOST_CONNECTIONS: usize = 128;

/// It needs no module. The packed values are a 64-bit `sockaddr_in`, `iovec`, `cmsghdr` and `msghdr`.
const HAND_OVER: &str = r#"
my ($channel, $port, $sendmsg) = map { 0 + $_ } splice @ARGV, 0, 3;
my ($listener, $outside, $byte) = (undef, undef, "!");
socket($listener, 2, 1, 0) && bind($listener, pack "S n C4 x8", 2, $port, 127, 0, 0, 1)
    && listen($listener, 128) && open($outside, "+<&=", $channel) or die "remit: no proxy: $!\n";
my ($data, $rights) = (pack("P Q", $byte, 1), pack("Q i i i x4", 20, 1, 1, fileno $listener));
my $message = pack "x16 P Q P Q x8", $data, 1, $rights, length $rights;
syscall($sendmsg, $channel, $message, 0) == 1 or die "remit: no proxy: $!\n";
close $listener; close $outside;
exec { $ARGV[0] } @ARGV or print STDERR "remit: cannot run $ARGV[0]: $!\n";
exit 127;
"#;

/// Dropping it closes every connection.
pub struct Bridge(JoinHandle<io::Result<()>>);

impl Bridge {
    pub fn open(guard: &Arc<Guard>, options: &mut Options, argv: &mut Vec<String>) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let (channel, sendmsg) = (options.pass(theirs), libc::SYS_sendmsg.to_string());
        argv.splice(0..0, [PERL, "-e", HAND_OVER, &channel, &PORT.to_string(), &sendmsg].map(str::to_owned));
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            options.add(&[&"--setenv", &name, &format!("http://127.0.0.1:{PORT}")]);
        }
        options.add(&[&"--setenv", &"NODE_USE_ENV_PROXY", &"1"]);
        Ok(Self(tokio::spawn(serve(UnixStream::from_std(ours)?, Arc::clone(guard)))))
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn serve(channel: UnixStream, guard: Arc<Guard>) -> io::Result<()> {
    let listener = channel.async_io(Interest::READABLE, || receive(&channel)).await?;
    drop(channel);
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely, until some connection ends.
            tokio::time::sleep(Duration::from_millis(200)).await;
            continue;
        };
        let guard = Arc::clone(&guard);
        // The origin is not logged, since the program could spell a secret in it.
        let note = |_: &Origin, failure: &Failure| tracing::info!("refused a sandbox's request: {failure}");
        connections.spawn(async move { serve_proxy(stream, &guard, &note).await });
    }
}

fn receive(channel: &UnixStream) -> io::Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(channel, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let socket = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    let listener = std::net::TcpListener::from(socket.ok_or(io::ErrorKind::UnexpectedEof)?);
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}
