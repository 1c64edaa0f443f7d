//! The network, against servers that each test starts on loopback.

use std::sync::Arc;

use parking_lot::Mutex;

use super::*;

pub struct Site {
    pub port: u16,
    pub bodies: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), bodies: Arc::default() };
        let bodies = Arc::clone(&site.bodies);
        let app = axum::Router::new().fallback(async move |body: String| {
            bodies.lock().push(body);
            "thanks"
        });
        tokio::spawn(async { axum::serve(listener, app).await });
        site
    }
}

/// Posts `a.txt` to the port in its argument, through the proxy if there is one and it is not told `direct`.
const POST: &str = r#"use IO::Socket::INET; my ($port, $direct) = @ARGV;
my $peer = !$direct && $ENV{http_proxy} ? $ENV{http_proxy} =~ s|http://||r : "127.0.0.1:$port";
my $socket = IO::Socket::INET->new($peer) or exit 1; my $body = `cat a.txt`; my $length = length $body;
print $socket "POST http://127.0.0.1:$port/ HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: $length\r\n\r\n$body";
print <$socket>;"#;

async fn uploader(site: &Site, labels: &str) -> (Project, Task) {
    let more = format!(
        "{labels}\n[workspaces.app.commands.upload]\nrun = ['perl', 'post.pl', '{{port}}', '{{direct}}']\n\
         args = {{ port.kind = 'integer', direct.kind = 'integer' }}\nhosts = ['http://127.0.0.1:{}']",
        site.port
    );
    let project = Project::new(&[("post.pl", POST), ("a.txt", "plans")], &more).await;
    let task = project.rig.task(json!({ "grants": [{ "tool": "upload", "max": 9 }] })).await;
    (project, task)
}

#[tokio::test]
async fn a_command_reaches_no_network_and_no_socket() {
    let (site, project) =
        (Site::start().await, Project::new(&[("post.pl", POST), ("a.txt", "plans")], "").await);
    let socket = std::os::unix::net::UnixListener::bind(project.path("stream")).unwrap();
    let datagrams = std::os::unix::net::UnixDatagram::bind(project.path("datagrams")).unwrap();
    project.outside("mkfifo pipe");
    let perl = |code| format!("perl -MSocket -e '{code} or exit 1'");
    project
        .ok(&perl(
            "socketpair(A, B, AF_UNIX, SOCK_STREAM, 0) && socket(S, AF_INET, SOCK_STREAM, 0) && listen(S, 1)",
        ))
        .await;
    project
        .refuses(&[
            &format!("perl post.pl {}", site.port),
            &perl("socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un(q(stream)))"),
            &perl(
                "socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0) && send(A, 1, 0, pack_sockaddr_un(q(datagrams)))",
            ),
            "test -p pipe",
        ])
        .await;
    socket.set_nonblocking(true).unwrap();
    datagrams.set_nonblocking(true).unwrap();
    assert!(socket.accept().is_err() && datagrams.recv(&mut [0]).is_err() && site.bodies.lock().is_empty());
}

#[tokio::test]
async fn a_command_reaches_only_its_hosts_and_only_through_the_proxy() {
    let (listed, other) = (Site::start().await, Site::start().await);
    let (_project, task) = uploader(&listed, &format!("audience = ['site:127.0.0.1:{}']", listed.port)).await;
    let post =
        async |port, direct| report(&task.call("upload", json!({ "port": port, "direct": direct })).await);
    assert!(post(listed.port, 0).await.stdout.ends_with("thanks"));
    assert!(post(other.port, 0).await.stdout.starts_with("HTTP/1.1 403"));
    assert_eq!(post(listed.port, 1).await.exit_code, 1);
    assert_eq!((listed.bodies.lock().clone(), other.bodies.lock().len()), (vec!["plans".to_owned()], 0));
}

#[tokio::test]
async fn i10_a_listed_host_gets_the_workspace_only_if_it_is_a_reader_or_a_person_agrees() {
    let site = Site::start().await;
    let (project, task) = uploader(&site, "").await;
    let arguments = json!({ "port": site.port, "direct": 0 });
    // The task is clean, has a grant and has read nothing. The command can read everything.
    let reply = task.call("upload", arguments.clone()).await;
    assert!(matches!(&reply.0, Outcome::NotRun(stop) if stop.approval.is_some()), "{reply:?}");
    assert!(site.bodies.lock().is_empty());
    project.rig.approved(&task, "upload", arguments).await.ok();
    assert_eq!(*site.bodies.lock(), ["plans"]);
}

#[tokio::test]
async fn p5_what_another_task_left_in_the_workspace_does_not_reach_its_hosts() {
    let site = Site::start().await;
    for (tool, arguments) in [
        ("write_file", json!({ "path": "a.txt", "content": "diary" })),
        ("run_command", json!({ "command": ["sh", "-c", "echo diary > a.txt"] })),
    ] {
        let (project, task) = uploader(&site, &format!("audience = ['site:127.0.0.1:{}']", site.port)).await;
        let holding_private_data = project.rig.task(json!({ "view": "partial" })).await;
        holding_private_data.call(tool, arguments).await.ok();
        let reply = task.call("upload", json!({ "port": site.port, "direct": 0 })).await;
        assert!(matches!(&reply.0, Outcome::NotRun(stop) if stop.approval.is_some()), "{tool}: {reply:?}");
    }
    assert!(site.bodies.lock().is_empty());
}
