//! Which pack a client's command or URL is for. A wrong pack would call a stranger's tool a read, so
//! only exact names count, and an option that is not known here means no pack.

use super::{Pack, all};

/// A program that fetches a package by name and runs it.
struct Runner {
    start: &'static [&'static str],
    registry: &'static str,
    /// The options that stand alone, and those that take a value. None of them changes what is run.
    flags: &'static [&'static str],
    valued: &'static [&'static str],
}

const fn node(start: &'static [&'static str]) -> Runner {
    Runner { start, registry: "npm", flags: &["-y", "--yes", "-q", "--quiet", "--silent", "--"], valued: &[] }
}

const fn python(start: &'static [&'static str]) -> Runner {
    Runner { start, registry: "pypi", flags: &["-q", "--quiet", "--isolated"], valued: &["--python", "-p"] }
}

const fn container(start: &'static [&'static str]) -> Runner {
    let valued =
        &["-e", "--env", "--env-file", "-v", "--volume", "--mount", "--name", "--network", "--pull", "-p"];
    Runner { start, registry: "image", flags: &["-i", "--interactive", "--rm", "--init"], valued }
}

const RUNNERS: [Runner; 10] = [
    node(&["npx"]),
    node(&["bunx"]),
    node(&["npm", "exec"]),
    node(&["pnpm", "dlx"]),
    node(&["yarn", "dlx"]),
    python(&["uvx"]),
    python(&["uv", "tool", "run"]),
    python(&["pipx", "run"]),
    container(&["docker", "run"]),
    container(&["podman", "run"]),
];

/// Takes the program and its arguments.
pub fn recognise_command(words: &[String]) -> Option<&'static Pack> {
    let (program, rest) = words.split_first()?;
    let program = program.rsplit(['/', '\\']).next()?;
    let program = [".exe", ".cmd"].iter().find_map(|ending| program.strip_suffix(ending)).unwrap_or(program);
    let is_python = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python";
    match (program, rest) {
        ("cmd", [option, rest @ ..]) if option.eq_ignore_ascii_case("/c") => recognise_command(rest),
        ("node", [script, ..]) => {
            let (_, package) = script.rsplit_once("node_modules/").filter(|_| !script.contains(".."))?;
            let names = if package.starts_with('@') { 2 } else { 1 };
            serving("npm", &Vec::from_iter(package.split('/').take(names)).join("/"))
        }
        (_, [option, module, ..]) if is_python && option == "-m" => serving("module", module),
        _ => {
            let words = Vec::from_iter([program].into_iter().chain(rest.iter().map(String::as_str)));
            match RUNNERS.iter().find_map(|runner| Some((runner, words.strip_prefix(runner.start)?))) {
                Some((runner, rest)) => serving(runner.registry, runner.package(rest)?),
                None => serving("program", program),
            }
        }
    }
}

pub fn recognise_url(url: &str) -> Option<&'static Pack> {
    let url = url::Url::parse(url).ok().filter(|url| url.scheme() == "https")?;
    // A server's path may go on to name a set of tools.
    let first = url.path_segments()?.next()?;
    serving("url", &format!("{}/{first}", url.authority()))
}

fn serving(registry: &str, name: &str) -> Option<&'static Pack> {
    let server = format!("{registry}:{name}");
    all().find(|pack| pack.text.contains(&server) && pack.as_written().servers.contains(&server))
}

impl Runner {
    /// The first word that is no option, without its version.
    fn package<'a>(&self, words: &[&'a str]) -> Option<&'a str> {
        let mut words = words.iter();
        loop {
            let word = *words.next()?;
            match word.split_once('=') {
                _ if self.flags.contains(&word) => {}
                _ if self.valued.contains(&word) => _ = words.next(),
                Some((option, _)) if self.valued.contains(&option) => {}
                _ => return without_version(word),
            }
        }
    }
}

/// `None` if what follows the name could be another package, as in `name@npm:other`.
fn without_version(word: &str) -> Option<&str> {
    let Some((at, _)) = word.char_indices().skip(1).find(|(_, c)| matches!(c, '@' | '=' | ':')) else {
        return Some(word);
    };
    let (name, version) = word.split_at_checked(at)?;
    let version = version.replacen("@sha256:", "-", 1);
    let version = version.trim_start_matches(['@', '=', ':', '^', '~', '-']);
    let is_plain = version.starts_with(|c: char| c.is_ascii_alphanumeric())
        && version.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'))
        && ![".tgz", ".tar", ".gz", ".whl"].iter().any(|ending| version.ends_with(ending));
    is_plain.then_some(name)
}
