//! The file tools, judged by what is on disk afterwards.

mod bounds;
mod labels;
mod races;
mod undo;
mod versions;
mod work;

use std::fs;

use serde_json::json;

use crate::harness::{Rig, Task};

/// A workspace `app` with these files, beside a folder `app-old` that is not part of it.
async fn workspace(more: &str, files: &[(&str, &str)]) -> (Rig, Task) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("app")).unwrap();
    for (path, text) in [("../app-old/notes.txt", "outside")].iter().chain(files) {
        let path = folder.path().join("app").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let rig = Rig::start(folder, &format!("[workspaces.project]\nroot = 'app'\n{more}"), &[]).await;
    let task = rig.task(json!({})).await;
    (rig, task)
}

fn on_disk(rig: &Rig, path: &str) -> Option<String> {
    fs::read_to_string(rig.path("app").join(path)).ok()
}

fn link(rig: &Rig, name: &str, target: &str) {
    std::os::unix::fs::symlink(target, rig.path("app").join(name)).unwrap();
}
