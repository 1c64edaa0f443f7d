//! The file system that a program sees. It starts empty, so what is not named here is not there.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::bubblewrap::ID;
use super::history::View;
use super::layout::Layout;
use super::survey::Survey;
use crate::files::{Class, PathRules};
use crate::sandbox::{Access, Failure, Plan};
use crate::{OwnFiles, WorkspaceConfig};

/// Most of `/etc` is left out, since package managers and services keep credentials there.
const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/ssl/certs",
    "/etc/ca-certificates/extracted",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
];

/// Each takes a descriptor, and bubblewrap's time grows with the square of their number.
const MOST_MASKS: usize = 800;

pub fn system() -> io::Result<Layout> {
    let mut layout = Layout::default();
    for path in SYSTEM.map(Path::new) {
        match path.read_link() {
            Ok(target) => layout.add(&[&"--symlink", &target, &path]),
            Err(_) if path == Path::new("/usr") => layout.bind(&path.canonicalize()?, path, false),
            Err(_) => path.metadata().iter().for_each(|found| layout.show(path, found)),
        }
    }
    let files = [
        ("/etc/passwd", format!("sandbox:x:{ID}:{ID}::/tmp/home:/bin/sh\n")),
        ("/etc/group", format!("sandbox:x:{ID}:\n")),
        ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".to_owned()),
    ];
    for (path, content) in files {
        layout.file(path, content);
    }
    layout.add(&[&"--proc", &"/proc", &"--dev", &"/dev"]);
    Ok(layout)
}

pub fn scratch(layout: &mut Layout, plan: &Plan) {
    let size = (u64::from(plan.limits.memory_mib.get()) << 20).to_string();
    layout.add(&[&"--size", &size, &"--tmpfs", &"/tmp", &"--size", &size, &"--tmpfs", &"/dev/shm"]);
    layout.add(&[&"--dir", &"/tmp/home"]);
}

/// A toolchain is too large to search, and has harmless keys. So only Remit's own files are masked in
/// it, and secrets at its top, such as `.cargo/credentials.toml`.
pub fn readable(layout: &mut Layout, plan: &Plan, own: &OwnFiles) -> io::Result<()> {
    static BUILT_IN: LazyLock<Option<PathRules>> = LazyLock::new(|| {
        let usual: WorkspaceConfig = serde_json::from_value(serde_json::json!({ "root": "/" })).ok()?;
        PathRules::new("/".into(), &usual).ok()
    });
    let mut secret = BTreeSet::new();
    for path in &plan.read {
        layout.bind(path, path, false);
        let rules =
            BUILT_IN.as_ref().ok_or_else(|| io::Error::other("the built-in patterns are unusable"))?;
        let name = Path::new(path.file_name().unwrap_or_default());
        for entry in path.is_dir().then(|| path.read_dir()).transpose()?.into_iter().flatten() {
            let entry = entry?;
            if rules.class(&name.join(entry.file_name()), &OwnFiles::default()) == Class::Secret {
                secret.insert(entry.path());
            }
        }
    }
    let shown = || SYSTEM.iter().map(Path::new).chain(plan.read.iter().map(PathBuf::as_path));
    let is_shown = |path: &Path| shown().any(|shown| path.starts_with(shown));
    if shown().any(|shown| own.paths().any(|own| shown != own && shown.starts_with(own))) {
        return Err(io::Error::other("`read` lists a path inside Remit's data; remove it"));
    }
    secret.extend(own.paths().filter(|path| is_shown(path)).map(Path::to_owned));
    let real: BTreeSet<_> = secret.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let is_outermost = |path: &Path| !path.ancestors().skip(1).any(|outer| real.contains(outer));
    real.iter().filter(|path| is_shown(path) && is_outermost(path)).for_each(|path| hide(layout, path));
    Ok(())
}

pub fn folder(
    layout: &mut Layout,
    plan: &Plan,
    root: &Path,
    survey: &Survey,
    views: &[View],
    reserved: &[PathBuf],
) -> Result<(), Failure> {
    let writable = plan.access != Access::Read;
    let mut masks = masks(root, survey, plan.git_history);
    masks.retain(|_, class| writable || *class == Class::Secret);
    if masks.len() > MOST_MASKS {
        return Err(Failure::NotStarted(format!(
            "the workspace has over {MOST_MASKS} secret and protected paths; list folders such as \
             `node_modules` under `ordinary`"
        )));
    }
    // A folder with a mount on it cannot be renamed or removed, even if that mount is then covered.
    // Covering them keeps the workspace one file system, within which files can be moved and linked.
    let parents = masks.keys().chain(survey.links.keys()).flat_map(|path| path.ancestors().skip(1));
    let pinned: BTreeSet<_> = parents.filter(|parent| writable && *parent != Path::new("")).collect();
    if !pinned.is_empty() {
        layout.bind(root, root, false);
        pinned.iter().rev().for_each(|parent| layout.add(&[&"--tmpfs", &root.join(parent)]));
    }
    layout.bind(root, root, writable);
    for (path, class) in &masks {
        let path = root.join(path);
        match class {
            Class::Secret => hide(layout, &path),
            // A fraction of a bind mount's cost. If a command changes the mode, its writes go nowhere.
            _ if reserved.contains(&path) => {
                layout.add(&[&"--perms", &"0555", &"--size", &"4096", &"--tmpfs", &path])
            }
            Class::Protected | Class::Ordinary => layout.bind(&path, &path, false),
        }
    }
    let is_hidden = |path: &Path| path.ancestors().any(|part| masks.get(part) == Some(&Class::Secret));
    for (source, at) in views.iter().flat_map(View::mounts).filter(|(_, at)| !is_hidden(at)) {
        layout.bind(&source, &root.join(at), false);
    }
    Ok(())
}

/// In the order in which to mount them.
fn masks(root: &Path, survey: &Survey, git_history: bool) -> BTreeMap<PathBuf, Class> {
    let guarded = survey.guarded.iter().map(|(path, (class, _))| (path.clone(), *class));
    let targets = survey.links.iter().filter_map(|(link, (class, _))| {
        Some((root.join(link).canonicalize().ok()?.strip_prefix(root).ok()?.to_owned(), *class))
    });
    let copies = survey.copies.iter().filter(|_| !git_history);
    let hidden = survey.unlisted.iter().chain(&survey.pipes).chain(copies);
    let mut all: Vec<_> =
        guarded.chain(targets).chain(hidden.map(|path| (path.clone(), Class::Secret))).collect();
    all.sort();
    let mut masks = BTreeMap::new();
    for (path, class) in all {
        if !path.ancestors().any(|part| masks.get(part).is_some_and(|outer| *outer >= class)) {
            masks.insert(path, class);
        }
    }
    masks
}

/// A folder looks empty. A file becomes a device on a mount that forbids devices, so opening it fails.
fn hide(layout: &mut Layout, path: &Path) {
    if path.is_dir() {
        layout.add(&[&"--tmpfs", &path, &"--remount-ro", &path]);
    } else {
        layout.add(&[&"--ro-bind", &"/dev/null", &path]);
    }
}

pub fn seal(layout: &mut Layout, plan: &Plan) {
    layout.add(&[&"--dir", &plan.dir, &"--chdir", &plan.dir, &"--remount-ro", &"/dev"]);
    layout.check_gate();
    layout.add(&[&"--remount-ro", &"/"]);
    plan.env.iter().for_each(|(name, value)| layout.add(&[&"--setenv", name, value]));
}
