//! Git's objects, less the secrets.
//!
//! A secret that was ever committed stays among a repository's objects, where no pattern can find it.
//! So a program gets another set, with only what is known to be safe: commits, tags, the trees of
//! `HEAD`, and those files of `HEAD` and the index that are not secret. It also gets an index that tells Git
//! not to look at the secret ones, which it could not compare.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::bubblewrap::Bubblewrap;
use super::mounts;
use super::survey::Survey;
use crate::OwnFiles;
use crate::files::disk::Stamp;
use crate::files::{Class, PathRules};

const MOST_REPOSITORIES: usize = 64;

#[derive(Default)]
pub struct History {
    stamps: Vec<Stamp>,
    targets: BTreeSet<PathBuf>,
    views: BTreeMap<PathBuf, View>,
}

/// What stands in for parts of one repository.
#[derive(Clone)]
pub struct View {
    repository: PathBuf,
    store: Arc<TempDir>,
    /// The ids that it holds, one a line.
    objects: Arc<[u8]>,
    /// The repository's configuration, if credentials had to be taken out of it.
    config: Option<String>,
    /// Holds the index, if that lists a secret.
    index: Option<Arc<TempDir>>,
}

impl View {
    /// Each source, and the path that it covers.
    pub fn mounts(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let parts = ["objects"].into_iter().chain(self.config.as_ref().map(|_| "config"));
        let index = self.index.iter().map(|store| (store, "index"));
        let parts = parts.map(|part| (&self.store, part)).chain(index);
        parts.map(|(store, part)| (store.path().join(part), self.repository.join(part)))
    }
}

impl History {
    pub fn views(
        &mut self,
        rules: &PathRules,
        survey: &Survey,
        own: &OwnFiles,
        bubblewrap: &Bubblewrap,
    ) -> io::Result<Vec<View>> {
        if survey.repositories.len() > MOST_REPOSITORIES {
            return Err(io::Error::other(format!(
                "the workspace has over {MOST_REPOSITORIES} Git repositories; choose a narrower `root`"
            )));
        }
        let targets = survey.link_targets(rules.root()).filter(|(_, class)| *class == Class::Secret);
        let targets: BTreeSet<_> = targets.map(|(path, _)| path).collect();
        let is_unchanged = self.stamps == survey.git_stamps && self.targets == targets;
        let mut views = BTreeMap::new();
        for repository in &survey.repositories {
            let git = Git { rules, targets: &targets, repository, bubblewrap };
            let config = git.config_without_credentials();
            let known = self.views.get(repository);
            let known = known
                .filter(|view| view.config == config && view.mounts().all(|(source, _)| source.exists()));
            let view = match known {
                Some(view) if is_unchanged => view.clone(),
                _ => {
                    let (objects, secrets) = git.sort_files(own);
                    let same = known.filter(|view| *view.objects == *objects).cloned();
                    let view = same.map_or_else(|| git.view(objects.into(), config), Ok)?;
                    View { index: git.index_ignoring(&secrets)?, ..view }
                }
            };
            views.insert(repository.clone(), view);
        }
        *self = Self { stamps: survey.git_stamps.clone(), targets, views };
        Ok(self.views.values().cloned().collect())
    }
}

struct Git<'a> {
    rules: &'a PathRules,
    /// What secret links lead to.
    targets: &'a BTreeSet<PathBuf>,
    repository: &'a Path,
    bubblewrap: &'a Bubblewrap,
}

impl Git<'_> {
    /// In a sandbox too, since a repository's configuration can name programs.
    fn run(&self, script: &str, input: &[u8], out: Option<&Path>) -> Option<Vec<u8>> {
        let (mut layout, root) = (mounts::system().ok()?, self.rules.root());
        // Git writes a pack beside the objects that it reads, so those are given as an alternate.
        let repository = root.join(self.repository);
        layout.bind(root, root, false);
        if let Some(out) = out {
            layout.bind(out, Path::new("/out"), true);
            layout.bind(&repository.join("objects"), Path::new("/objects"), false);
            layout.add(&[&"--setenv", &"GIT_OBJECT_DIRECTORY", &"/out"]);
            layout.add(&[&"--setenv", &"GIT_ALTERNATE_OBJECT_DIRECTORIES", &"/objects"]);
        }
        layout.add(&[
            &"--setenv",
            &"GIT_DIR",
            &repository,
            &"--setenv",
            &"PATH",
            &"/usr/local/bin:/usr/bin:/bin",
        ]);
        self.bubblewrap.errand(&layout, &["/bin/sh", "-c", script], input).ok()
    }

    /// Gives the ids of the safe objects, and the index's secret paths, each ended by a NUL.
    /// Whatever fails, as before the first commit or with no Git installed, adds nothing.
    fn sort_files(&self, own: &OwnFiles) -> (Vec<u8>, Vec<u8>) {
        let commits = "git rev-list --all --objects --no-object-names --filter=tree:0 --missing=allow-any; \
            git rev-parse -q --verify 'HEAD^{tree}'; :";
        let files = "git ls-tree -r -t -z --full-tree HEAD; git -c core.fsmonitor= ls-files -s -z; :";
        let [mut objects, files] =
            [commits, files].map(|script| self.run(script, &[], None).unwrap_or_default());
        // A submodule's folder is `.git/modules/PATH`.
        let tree: PathBuf = self.repository.iter().filter(|part| *part != ".git").collect();
        let submodule: PathBuf = tree.iter().filter(|part| *part != "modules").collect();
        let (mut safe, mut secret) = (BTreeSet::new(), BTreeSet::new());
        let mut paths = Vec::new();
        for Entry { id, path, is_staged } in files.split(|byte| *byte == 0).filter_map(entry) {
            let is_secret = |tree: &Path| self.is_secret(&tree.join(path), own);
            let is_secret = is_secret(&tree) || submodule != tree && is_secret(&submodule);
            if is_secret && is_staged {
                paths.extend(path.as_os_str().as_bytes().iter().chain(b"\0"));
            }
            match id {
                Id::Blob(id) if is_secret => secret.insert(id),
                Id::Blob(id) | Id::Tree(id) => safe.insert(id),
            };
        }
        safe.difference(&secret).for_each(|id| objects.extend(id.bytes().chain(*b"\n")));
        (objects, paths)
    }

    fn is_secret(&self, path: &Path, own: &OwnFiles) -> bool {
        self.rules.class(path, own) == Class::Secret
            || path.ancestors().any(|part| self.targets.contains(part))
    }

    fn index_ignoring(&self, paths: &[u8]) -> io::Result<Option<Arc<TempDir>>> {
        let index = self.rules.root().join(self.repository).join("index");
        if paths.is_empty() || !index.symlink_metadata().is_ok_and(|index| index.is_file()) {
            return Ok(None);
        }
        let store = new_store()?;
        self.bubblewrap.hand_over(store.path())?;
        // No hook or filter may run, since it could copy a secret here. So the work tree is an empty one.
        // The copy keeps the index's time, by which Git knows whose recorded times it cannot trust.
        let mark = r#"mkdir /out/empty && cd /out/empty && cp "$GIT_DIR/index" /out/index &&
            GIT_INDEX_FILE=/out/index git --work-tree=. -c core.hooksPath=/dev/null -c core.fsmonitor= \
                -c core.splitIndex=false update-index --assume-unchanged -z --stdin &&
            touch -r "$GIT_DIR/index" /out/index"#;
        Ok(self.run(mark, paths, Some(store.path())).map(|_| Arc::new(store)))
    }

    fn view(&self, objects: Arc<[u8]>, config: Option<String>) -> io::Result<View> {
        let store = new_store()?;
        let out = store.path().join("objects");
        std::fs::create_dir(&out)?;
        config.iter().try_for_each(|config| std::fs::write(store.path().join("config"), config))?;
        [&out, store.path()].into_iter().try_for_each(|folder| self.bubblewrap.hand_over(folder))?;
        let pack = "mkdir /out/pack && git cat-file --batch-check='%(objectname)' | grep -v ' missing$' | \
            git pack-objects -q --window=0 --compression=1 /out/pack/pack";
        if self.run(pack, &objects, Some(&out)).is_none() {
            tracing::warn!("cannot copy Git's objects for the sandbox, so Git will not work in it");
        }
        Ok(View {
            repository: self.repository.to_owned(),
            store: Arc::new(store),
            objects,
            config,
            index: None,
        })
    }

    /// A remote's address or an extra header often holds a token.
    fn config_without_credentials(&self) -> Option<String> {
        let path = self.rules.root().join(self.repository).join("config");
        let bytes = path.symlink_metadata().ok()?.is_file().then(|| std::fs::read(path).ok())??;
        let config = String::from_utf8_lossy(&bytes);
        let is_risky = |line: &str| {
            let line = line.to_lowercase();
            line.split_once("http").is_some_and(|(_, rest)| rest.contains("://") && rest.contains('@'))
                || line.split_once('=').is_some_and(|(key, _)| {
                    ["extraheader", "pass", "token", "helper"].iter().any(|word| key.contains(word))
                })
        };
        let cleaned = |line| match (is_risky(line), line.trim_start().starts_with('[')) {
            (false, _) => line,
            (true, true) => "[withheld]",
            (true, false) => "",
        };
        config.lines().any(is_risky).then(|| config.lines().flat_map(|line| [cleaned(line), "\n"]).collect())
    }
}

fn new_store() -> io::Result<TempDir> {
    let store =
        tempfile::Builder::new().prefix("remit-git-").tempdir_in(std::env::temp_dir().canonicalize()?)?;
    std::fs::set_permissions(store.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(store)
}

struct Entry<'a> {
    id: Id<'a>,
    path: &'a Path,
    /// It is in the index, and not in conflict.
    is_staged: bool,
}

enum Id<'a> {
    Tree(&'a str),
    Blob(&'a str),
}

/// Reads `MODE TYPE ID<tab>PATH` or `MODE ID STAGE<tab>PATH`.
fn entry(line: &[u8]) -> Option<Entry<'_>> {
    let mut parts = line.splitn(2, |byte| *byte == b'\t');
    let mut fields = std::str::from_utf8(parts.next()?).ok()?.split(' ');
    let (mode, id) = (fields.next()?, fields.find(|field| field.len() >= 40)?);
    let id = match mode {
        "040000" => Id::Tree(id),
        "160000" => return None,
        _ => Id::Blob(id),
    };
    Some(Entry {
        id,
        path: Path::new(OsStr::from_bytes(parts.next()?)),
        is_staged: fields.next() == Some("0"),
    })
}
