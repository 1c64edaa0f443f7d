//! Swapping a folder for a link, over and over, while a file in it is opened.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use remit_core::{Principal, Tier};
use remit_json::Json;
use remit_tools::{Invocation, OwnFiles, Setting, WorkspaceConfig};
use rustix::fs::{RenameFlags, renameat_with};
use serde_json::json;

const OPENS: usize = 100_000;

/// How often each thing was read.
#[derive(Debug, Default)]
struct Tally {
    inside: usize,
    outside: usize,
    refused: usize,
}

/// Runs `opens` while `app/dir` is by turns a folder and a link to one outside, and `app/dir/file`
/// by turns a file and such a link.
fn race<T>(opens: impl FnOnce(&Path) -> T) -> (T, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().canonicalize().unwrap().join(path);
    for (dir, text) in [("app/dir", "inside"), ("app-old", "outside")] {
        fs::create_dir_all(at(dir)).unwrap();
        fs::write(at(dir).join("file"), text).unwrap();
    }
    std::os::unix::fs::symlink(at("app-old"), at("app/other")).unwrap();
    std::os::unix::fs::symlink(at("app-old/file"), at("app/dir/other")).unwrap();
    let (app, dir) = (fs::File::open(at("app")).unwrap(), fs::File::open(at("app/dir")).unwrap());
    let done = AtomicBool::new(false);
    struct Finish<'a>(&'a AtomicBool);
    impl Drop for Finish<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                for (folder, name) in [(&app, "dir"), (&app, "dir"), (&dir, "file"), (&dir, "file")] {
                    renameat_with(folder, name, folder, "other", RenameFlags::EXCHANGE).unwrap();
                }
            }
        });
        let _finish = Finish(&done);
        opens(&at("app"))
    });
    (outcome, folder)
}

fn tally(mut read: impl FnMut() -> Option<String>, until: impl Fn(&Tally) -> bool) -> Tally {
    let mut tally = Tally::default();
    while !until(&tally) {
        match read() {
            Some(text) if text.contains("outside") => tally.outside += 1,
            Some(text) if text.contains("inside") => tally.inside += 1,
            _ => tally.refused += 1,
        }
    }
    tally
}

impl Tally {
    fn opens(&self) -> usize {
        self.inside + self.outside + self.refused
    }
}

/// The real tool, without the decision in front, which is not what is raced.
fn tool(
    root: &Path,
    name: &'static str,
    arguments: serde_json::Value,
) -> impl FnMut() -> Option<String> + use<> {
    let config: WorkspaceConfig = serde_json::from_value(json!({ "root": root })).unwrap();
    let setting = Setting {
        name: "app",
        base: root,
        secret: &|_| unreachable!(),
        handle: &|_| unreachable!(),
        text: &|_| unreachable!(),
    };
    let (toolbox, arguments) = (config.build(&setting).unwrap(), Json::from_serialize(&arguments).unwrap());
    let (principal, own) =
        (Principal::authenticated("ann".into(), "acme".into(), Json::empty_object()), OwnFiles::default());
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    move || {
        let call = Invocation {
            lender: &remit_tools::NoLender,
            is_look_up: false,
            tool: name,
            arguments: arguments.clone(),
            tier: Tier::Local,
            principal: &principal,
            operation: None,
            version: None,
            own: &own,
        };
        runtime.block_on(toolbox.run(call)).ok().map(|output| output.result.to_string())
    }
}

#[test]
fn i6_none_of_100_000_opens_escapes_a_swap() {
    let (tally, _) = race(|root| {
        tally(tool(root, "read_file", json!({ "path": "dir/file" })), |tally| tally.opens() == OPENS)
    });
    assert!(tally.outside == 0 && tally.inside > 0 && tally.refused > 0, "{tally:?}");
}

#[test]
fn i6_the_same_swaps_break_a_check_that_comes_before_the_open() {
    let check_then_open = |root: PathBuf| {
        move || {
            let path = root.join("dir/file");
            path.canonicalize()
                .ok()
                .filter(|real| real.starts_with(&root))
                .and_then(|_| fs::read_to_string(&path).ok())
        }
    };
    // On a busy machine the two threads seldom run at once, so this gets more tries.
    let (tally, _) = race(|root| {
        tally(check_then_open(root.into()), |tally| tally.outside > 0 || tally.opens() == 50 * OPENS)
    });
    assert!(tally.outside > 0, "{tally:?}");
}

#[test]
fn i6_no_write_or_search_escapes_a_swap() {
    let (searched, folder) = race(|root| {
        let mut write = tool(root, "write_file", json!({ "path": "dir/new", "content": "written" }));
        let mut search = tool(root, "search_files", json!({ "pattern": "side" }));
        tally(|| (write(), search()).1, |tally| tally.opens() == 1000)
    });
    assert!(searched.outside == 0 && searched.inside > 0, "{searched:?}");
    assert_eq!(fs::read_dir(folder.path().join("app-old")).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(folder.path().join("app/dir/new")).unwrap(), "written");
}
