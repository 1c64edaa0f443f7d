//! From a client's entry to a pack, and from a remote to what the pack suggests.

use remit_gateway::packs::{self, Pack, Project, Suggestion};

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

#[test]
fn a_server_is_recognised_however_it_is_run() {
    for (line, pack) in [
        ("npx -y @modelcontextprotocol/server-filesystem /srv", "filesystem"),
        ("cmd /c npx.cmd @playwright/mcp@latest --headless", "playwright"),
        ("pnpm dlx @modelcontextprotocol/server-memory@^2026.8.31", "memory"),
        ("node /a/node_modules/@modelcontextprotocol/server-memory/dist/index.js", "memory"),
        ("/opt/bin/uvx --python=3.12 mcp-server-git==2026.10.19 -r .", "git"),
        ("python3.12 -m mcp_server_fetch", "fetch"),
        ("docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1.9.0", "github"),
        ("podman run -i ghcr.io/github/github-mcp-server@sha256:0a1b", "github"),
        ("/usr/local/bin/github-mcp-server stdio", "github"),
    ] {
        assert_eq!(packs::recognise_command(&words(line)).map(Pack::name), Some(pack), "{line}");
    }
    assert_eq!(
        packs::recognise_url("https://api.githubcopilot.com/mcp/x/issues").map(Pack::name),
        Some("github")
    );
}

#[test]
fn a_look_alike_gets_no_pack() {
    for line in [
        "npx mcp-server-git",
        "npx github-mcp-server",
        "uvx mcp-server-git-plus",
        "npx @modelcontextprotocoI/server-memory",
        "npx @modelcontextprotocol/server-memory@npm:other",
        "npx @modelcontextprotocol/server-memory@other.tgz",
        "npx @modelcontextprotocol/server-memory@.",
        "npx other @modelcontextprotocol/server-memory",
        "npx --package=other @playwright/mcp",
        "npx --registry https://packages.example @playwright/mcp",
        "uvx --from other mcp-server-git",
        "node /a/node_modules/@playwright/mcp/../../other/index.js",
        "docker run -e ghcr.io/github/github-mcp-server other",
        "docker run --entrypoint sh ghcr.io/github/github-mcp-server",
        "docker run ghcr.io/github/github-mcp-server.example/x",
        "npx",
        "",
    ] {
        assert!(packs::recognise_command(&words(line)).is_none(), "{line}");
    }
    for url in [
        "http://api.githubcopilot.com/mcp/",
        "https://api.githubcopilot.com.example/mcp/",
        "https://api.githubcopilot.com@other.example/mcp/",
        "https://api.githubcopilot.com:8443/mcp/",
        "https://api.githubcopilot.com/mcp2",
    ] {
        assert!(packs::recognise_url(url).is_none(), "{url}");
    }
}

#[test]
fn only_a_remote_on_the_forge_gives_a_reader_and_grants() {
    let github = packs::find("github").unwrap();
    let suggest = |remote| {
        github.suggest(&Project {
            upstream: "github",
            prefix: "gh_",
            command: &[],
            root: ".".as_ref(),
            remote,
            audience: &[],
        })
    };
    for remote in [
        "git@github.com:Acme/app.git",
        "https://github.com/acme/app",
        "https://dev:hunter2@github.com/acme/app.git/",
        "ssh://git@github.com:22/acme/app.git\n",
    ] {
        assert_eq!(github.readers("github", remote), ["github_repo:acme/app", "upstream:github"]);
        let tables = suggest(Some(remote)).tables;
        assert!(!tables.contains("hunter2"));
        let toml =
            format!("upstreams.github = {{ library = true, pack = \"github\", prefix = \"gh_\" }}\n{tables}");
        assert_eq!(super::config(&toml).unwrap().rules().declared().grants.len(), 4);
    }
    for remote in [
        "git@gitlab.example:acme/app.git",
        "https://github.com.example/acme/app",
        "https://github.com/acme/app/more",
        "https://github.com/acme/*",
        "https://github.com/acme/${HOME}",
        "/srv/git/app",
    ] {
        assert!(github.readers("github", remote).is_empty(), "{remote}");
        assert_eq!(suggest(Some(remote)), Suggestion::default());
    }
    assert_eq!(suggest(None), Suggestion::default());
}

#[test]
fn p5_a_server_gets_the_projects_audience_only_if_it_reaches_nothing_else() {
    let (root, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let settings = |folders: String| {
        let (command, audience) = (&words(&format!("mcp-server-filesystem {folders}")), &words("tenant"));
        let project =
            Project { upstream: "files", prefix: "", command, root: root.path(), remote: None, audience };
        packs::find("filesystem").unwrap().suggest(&project).settings
    };
    assert_eq!(settings(root.path().display().to_string()), "audience = [\"tenant\"]\n");
    for folders in [format!(". {}", other.path().display()), ". ~".into(), "..".into(), "--verbose".into()] {
        assert_eq!(settings(folders), "");
    }
}
