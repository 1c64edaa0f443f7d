//! Commands that fetch whichever version of a server is the newest.

use super::{Finding, Level};

#[derive(Clone, Copy)]
enum Registry {
    Npm,
    PyPi,
    Images,
}

pub(super) fn unpinned(upstream: &str, command: &[String]) -> Option<Finding> {
    let (registry, package) = floating(command)?;
    let example = match registry {
        Registry::Npm => "NAME@1.2.3",
        Registry::PyPi => "NAME==1.2.3",
        Registry::Images => "IMAGE@sha256:DIGEST, or IMAGE:1.2.3",
    };
    // An address may hold a credential.
    let package = if package.contains("://") { "a package from an address" } else { &format!("`{package}`") };
    let message =
        format!("upstream `{upstream}` runs {package} with no exact version, so its code can change unseen");
    Some(Finding::new(Level::Warning, "unpinned_package", message, &format!("write it as {example}")))
}

fn floating(command: &[String]) -> Option<(Registry, String)> {
    // One word may be a whole line for a shell.
    let is_line = |pair: &[String]| matches!(pair, [flag, _] if matches!(flag.as_str(), "-c" | "-lc"));
    let line = command.windows(2).find(|pair| is_line(pair)).and_then(|pair| shlex::split(pair.last()?));
    let in_line = line.and_then(|words| floating_in(&words));
    floating_in(command).or(in_line)
}

fn floating_in(command: &[String]) -> Option<(Registry, String)> {
    let words = Vec::from_iter(command.iter().map(String::as_str));
    let (registry, arguments) = (0..words.len()).find_map(|start| launcher(words.get(start..)?))?;
    let floating = packages(registry, arguments).into_iter().find(|package| !is_exact(registry, package))?;
    Some((registry, floating.to_owned()))
}

fn launcher<'a>(words: &'a [&'a str]) -> Option<(Registry, &'a [&'a str])> {
    let (program, rest) = words.split_first()?;
    let name = program.rsplit(['/', '\\']).next()?.trim_end_matches(".exe").trim_end_matches(".cmd");
    Some(match (name, rest) {
        ("npx" | "bunx" | "pnpx", rest)
        | ("pnpm" | "yarn", ["dlx", rest @ ..])
        | ("npm" | "bun", ["exec" | "x", rest @ ..]) => (Registry::Npm, rest),
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
            (Registry::PyPi, rest)
        }
        ("docker" | "podman", ["run", rest @ ..] | ["container", "run", rest @ ..]) => {
            (Registry::Images, rest)
        }
        _ => return None,
    })
}

/// What an option names as a package, or else the first word that is no option or option's value.
fn packages<'a>(registry: Registry, arguments: &[&'a str]) -> Vec<&'a str> {
    let (mut named, mut words) = (Vec::new(), arguments.iter().copied());
    while let Some(word) = words.next() {
        let (option, joined) =
            word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        match (registry, option) {
            (Registry::Npm, "--no-install" | "--no" | "--offline") => return Vec::new(),
            _ if !word.starts_with('-') => return if named.is_empty() { vec![word] } else { named },
            (Registry::Npm, "-p" | "--package") | (Registry::PyPi, "--from" | "--spec") => {
                named.extend(joined.or_else(|| words.next()));
            }
            _ if joined.is_none() && takes_value(registry, option) => _ = words.next(),
            _ => {}
        }
    }
    named
}

fn takes_value(registry: Registry, option: &str) -> bool {
    match registry {
        Registry::Npm => {
            matches!(option, "--registry" | "--cache" | "--prefix" | "--loglevel" | "-c" | "--call")
        }
        Registry::PyPi => matches!(
            option,
            "-p" | "--python"
                | "-w"
                | "--with"
                | "--with-requirements"
                | "-i"
                | "--index"
                | "--index-url"
                | "--default-index"
                | "--extra-index-url"
                | "--directory"
                | "--env-file"
                | "--cache-dir"
                | "--pip-args"
                | "-c"
                | "--constraints"
        ),
        // Most of a container's options take a value.
        Registry::Images => {
            let are_switches = option
                .strip_prefix('-')
                .is_some_and(|letters| letters.chars().all(|it| "itdqP".contains(it)));
            let is_switch = matches!(
                option,
                "--" | "--rm"
                    | "--init"
                    | "--interactive"
                    | "--tty"
                    | "--detach"
                    | "--quiet"
                    | "--read-only"
                    | "--privileged"
                    | "--no-healthcheck"
                    | "--publish-all"
                    | "--sig-proxy"
            );
            // As in `-eNAME`.
            let holds_value = !option.starts_with("--") && option.len() > 2;
            !(are_switches || is_switch || holds_value)
        }
    }
}

fn is_exact(registry: Registry, package: &str) -> bool {
    let is_version = |text: &str, least_parts: usize| {
        let release = text.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        let parts = Vec::from_iter(release.split('.').take(least_parts));
        parts.len() == least_parts
            && parts.iter().all(|part| part.starts_with(|first: char| first.is_ascii_digit()))
            && !text.contains(['*', ' ', ','])
    };
    let is_commit = |text: &str| text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let after = |marks: &[char]| package.rsplit_once(marks).map_or("", |(_, last)| last);
    let is_on_disk = package.starts_with(['.', '/']) || package.starts_with("file:");
    match registry {
        _ if is_on_disk || is_commit(after(&['@', '#', ':'])) => true,
        Registry::Npm => is_version(after(&['@']), 3),
        Registry::PyPi => {
            package.split_once("==").map_or_else(|| is_version(after(&['@']), 2), |(_, it)| is_version(it, 1))
        }
        Registry::Images => !after(&[':']).contains('/') && is_version(after(&[':']), 3),
    }
}

#[cfg(test)]
mod tests {
    use super::floating;

    fn found(line: &str) -> Option<String> {
        floating(&shlex::split(line)?).map(|(_, package)| package)
    }

    #[test]
    fn a_floating_version_is_found_behind_any_options() {
        for (line, package) in [
            ("npx -y @scope/server /work", "@scope/server"),
            ("/usr/bin/npx --registry https://r.example server@latest", "server@latest"),
            ("cmd /c npx.cmd server@^1.2.3", "server@^1.2.3"),
            ("sh -c 'cd x && pnpm dlx server@1.2'", "server@1.2"),
            ("npx -p a@1.0.0 --package=b run", "b"),
            ("uvx --python 3.12 mcp-server-git --repository x==1", "mcp-server-git"),
            ("uvx --from git+https://x.example/a@main a", "git+https://x.example/a@main"),
            ("pipx run 'server>=1.2'", "server>=1.2"),
            ("uv tool run server==1.*", "server==1.*"),
            ("docker run -i --rm -e TOKEN -v a:1.2.3 host:5000/server", "host:5000/server"),
            ("podman run -it --network=none -eA server:latest", "server:latest"),
        ] {
            assert_eq!(found(line).as_deref(), Some(package), "{line}");
        }
    }

    #[test]
    fn any_words_give_nothing_or_a_part_of_one() {
        use rand::{SeedableRng, seq::IndexedRandom};
        let all = "npx uvx docker run dlx -p --from= -c - -- = @ é@ a@1.2.3 a==1 :/ -eé ' --package=é";
        let (all, mut dice) = (Vec::from_iter(all.split(' ')), rand::rngs::StdRng::seed_from_u64(1));
        for length in (0..8).cycle().take(4000) {
            let words =
                Vec::from_iter((0..length).filter_map(|_| all.choose(&mut dice)).map(|it| it.to_string()));
            let found = floating(&words).map(|(_, package)| package);
            assert!(
                found.is_none_or(|package| words.iter().any(|word| word.ends_with(&package))),
                "{words:?}"
            );
        }
    }

    #[test]
    fn an_exact_version_or_a_local_program_is_left_alone() {
        let digest = format!("docker run -i server@sha256:{}", "ab".repeat(32));
        for line in [
            "npx -y @scope/server@2025.1.14 other",
            "npx server@1.0.0-beta.1",
            "npx --no-install server",
            "npx ./server",
            "uvx server==0.6",
            "uvx server@0.6.2",
            "uvx --from server==1.0 run-server",
            "docker run --rm -i -e A ghcr.example/a/server:v1.2.3 stdio",
            &digest,
            "node server.js",
            "npx",
        ] {
            assert_eq!(found(line), None, "{line}");
        }
    }
}
