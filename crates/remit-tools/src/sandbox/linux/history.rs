//! Git's objects, less the secrets.
//!
//! A secret that was ever committed stays among a repository's objects, where no pattern can find it.
//! So a program gets another set, with only what is known to be safe: commits, tags, the trees of
//! `HEAD`, and those files of `HEAD` and the index that are not secret.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::bubblewrap::Bubblewrap;
use super::mounts;
use super::survey::{Stamp, Survey};
use crate::OwnFiles;
use crate::files::{Class, PathRules};

const MOST_REPOSITORIES: usize = 64;

#[derive(Default)]
pub struct History {
    stamps: Vec<Stamp>,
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
}

impl View {
    /// Each source, and the path that it covers.
    pub fn mounts(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let parts = ["objects"].into_iter().chain(self.config.as_ref().map(|_| "config"));
        parts.map(|part| (self.store.path().join(part), self.repository.join(part)))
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
        let mut views = BTreeMap::new();
        for repository in &survey.repositories {
            let git = Git { rules, repository, bubblewrap };
            let config = git.config_without_credentials();
            let known = self.views.get(repository);
            let known = known
                .filter(|view| view.config == config && view.mounts().all(|(source, _)| source.exists()));
            let objects = match known {
                Some(view) if self.stamps == survey.git_stamps => Arc::clone(&view.objects),
                _ => git.safe_objects(own).into(),
            };
            let same = known.filter(|view| view.objects == objects).cloned();
            views.insert(repository.clone(), same.map_or_else(|| git.view(objects, config), Ok)?);
        }
        *self = Self { stamps: survey.git_stamps.clone(), views };
        Ok(self.views.values().cloned().collect())
    }
}

struct Git<'a> {
    rules: &'a PathRules,
    repository: &'a Path,
    bubblewrap: &'a Bubblewrap,
}

impl Git<'_> {
    /// In a sandbox too, since a repository's configuration can name programs.
    fn run(&self, script: &str, input: &[u8], out: Option<&Path>) -> Option<Vec<u8>> {
        let (mut options, root) = (mounts::system().ok()?, self.rules.root());
        // Git writes a pack beside the objects that it reads, so those are given as an alternate.
        let repository = root.join(self.repository);
        options.bind(root, root, false).ok()?;
        if let Some(out) = out {
            options.bind(out, Path::new("/out"), true).ok()?;
            options.bind(&repository.join("objects"), Path::new("/objects"), false).ok()?;
            options.add(&[&"--setenv", &"GIT_OBJECT_DIRECTORY", &"/out"]);
            options.add(&[&"--setenv", &"GIT_ALTERNATE_OBJECT_DIRECTORIES", &"/objects"]);
        }
        options.add(&[
            &"--setenv",
            &"GIT_DIR",
            &repository,
            &"--setenv",
            &"PATH",
            &"/usr/local/bin:/usr/bin:/bin",
        ]);
        self.bubblewrap.errand(options, &["/bin/sh", "-c", script], input).ok()
    }

    /// Whatever fails, as before the first commit or with no Git installed, adds nothing.
    fn safe_objects(&self, own: &OwnFiles) -> Vec<u8> {
        let commits = "git rev-list --all --objects --no-object-names --filter=tree:0 --missing=allow-any; \
            git rev-parse -q --verify 'HEAD^{tree}'; :";
        let files = "git ls-tree -r -t -z --full-tree HEAD; git -c core.fsmonitor= ls-files -s -z; :";
        let [mut objects, files] =
            [commits, files].map(|script| self.run(script, &[], None).unwrap_or_default());
        // A submodule's folder is `.git/modules/PATH`.
        let tree: PathBuf = self.repository.iter().filter(|part| *part != ".git").collect();
        let submodule: PathBuf = tree.iter().filter(|part| *part != "modules").collect();
        let (mut safe, mut secret) = (BTreeSet::new(), BTreeSet::new());
        for (id, path) in files.split(|byte| *byte == 0).filter_map(entry) {
            let is_secret = |tree: &Path| self.rules.class(&tree.join(path), own) == Class::Secret;
            let is_secret = is_secret(&tree) || submodule != tree && is_secret(&submodule);
            match id {
                Id::Blob(id) if is_secret => secret.insert(id),
                Id::Blob(id) | Id::Tree(id) => safe.insert(id),
            };
        }
        safe.difference(&secret).for_each(|id| objects.extend(id.bytes().chain(*b"\n")));
        objects
    }

    fn view(&self, objects: Arc<[u8]>, config: Option<String>) -> io::Result<View> {
        let store =
            tempfile::Builder::new().prefix("remit-git-").tempdir_in(std::env::temp_dir().canonicalize()?)?;
        std::fs::set_permissions(store.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let out = store.path().join("objects");
        std::fs::create_dir(&out)?;
        config.iter().try_for_each(|config| std::fs::write(store.path().join("config"), config))?;
        [&out, store.path()].into_iter().try_for_each(|folder| self.bubblewrap.hand_over(folder))?;
        let pack = "mkdir /out/pack && git cat-file --batch-check='%(objectname)' | grep -v ' missing$' | \
            git pack-objects -q --window=0 --compression=1 /out/pack/pack";
        if self.run(pack, &objects, Some(&out)).is_none() {
            tracing::warn!("cannot copy Git's objects for the sandbox, so Git will not work in it");
        }
        Ok(View { repository: self.repository.to_owned(), store: Arc::new(store), objects, config })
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

enum Id<'a> {
    Tree(&'a str),
    Blob(&'a str),
}

/// Reads `MODE TYPE ID<tab>PATH` or `MODE ID STAGE<tab>PATH`.
fn entry(line: &[u8]) -> Option<(Id<'_>, &Path)> {
    let mut parts = line.splitn(2, |byte| *byte == b'\t');
    let mut fields = std::str::from_utf8(parts.next()?).ok()?.split(' ');
    let (mode, id) = (fields.next()?, fields.find(|field| field.len() >= 40)?);
    let id = match mode {
        "040000" => Id::Tree(id),
        "160000" => return None,
        _ => Id::Blob(id),
    };
    Some((id, Path::new(OsStr::from_bytes(parts.next()?))))
}
