//! `remit init --undo`, after other changes and after an interruption.

use std::fs;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

#[tokio::test]
async fn it_takes_back_only_its_own_edits_from_files_that_have_changed() {
    let machine = with_notes();
    machine.write(
        "~/.codex/config.toml",
        format!("# mine\n{}", in_toml(json!({ "mcp_servers": { "notes": machine.notes("notes", &[]) } }))),
    );
    let (mut expected, codex) = (machine.settings("~/.claude.json"), machine.read("~/.codex/config.toml"));
    machine.init().await;

    let mut rewritten = machine.settings("~/.claude.json");
    for settings in [&mut rewritten, &mut expected] {
        settings["numStartups"] = json!(8);
        settings["mcpServers"]["since"] = json!({ "command": "new" });
        settings["projects"][machine.here()]["hasTrustDialogAccepted"] = json!(true);
    }
    machine.write("~/.claude.json", rewritten);
    let trust = "\n[projects.'/a']\ntrust_level = 'trusted'\n";
    machine.write("~/.codex/config.toml", machine.read("~/.codex/config.toml") + trust);
    let mut local = machine.settings(".claude/settings.local.json");
    let own = json!({ "hooks": [{ "type": "command", "command": "./lint" }] });
    local["hooks"]["PreToolUse"].as_array_mut().unwrap().push(own.clone());
    local["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = json!(90);
    local["hooks"]["PostToolUse"][0]["hooks"].as_array_mut().unwrap().push(own["hooks"][0].clone());
    machine.write(".claude/settings.local.json", local);

    machine.undo().await;
    assert_eq!(machine.settings("~/.claude.json"), expected);
    assert_eq!(machine.read("~/.codex/config.toml"), codex + trust);
    assert_eq!(
        machine.settings(".claude/settings.local.json"),
        json!({ "hooks": { "PreToolUse": [own], "PostToolUse": [own] } })
    );
    assert!(!machine.path("~/.config").exists() && !machine.path("~/.local").exists());
}

#[tokio::test]
async fn what_is_in_its_way_is_kept() {
    let machine = with_notes();
    machine.init().await;
    machine.edit(config_of(&machine.entry()), "max = 200", "max = 7 # my own figure");
    let mut settings = machine.settings("~/.claude.json");
    settings["mcpServers"]["notes"] = json!({ "command": "another" });
    machine.write("~/.claude.json", settings);

    assert_has(&machine.undo().await, "A copy is kept");
    assert_eq!(
        machine.settings("~/.claude.json")["mcpServers"],
        json!({ "notes": { "command": "another" } })
    );
    for text in ["my own figure", "notes.py"] {
        let holders = machine.holders(text);
        assert!(
            !holders.is_empty() && holders.iter().all(|(path, _)| path.parent().unwrap().ends_with("kept"))
        );
    }
}

#[tokio::test]
async fn projects_are_undone_one_by_one_in_any_order_or_all_at_once() {
    for order in [&[PROJECT, "second"][..], &["second", PROJECT], &[]] {
        let mut machine = with_notes();
        machine.write("~/second/main.rs", "");
        let before = machine.snapshot();
        for project in [PROJECT, "second"] {
            machine.project = project;
            machine.init().await;
        }
        if let [first, last] = order {
            machine.project = first;
            assert_has(&machine.undo().await, "stay behind Remit");
            assert!(machine.entry().is_null());
            machine.run("init --undo --yes").await.fails_with("has not set up this folder");
            machine.project = last;
            assert_eq!(upstreams(&machine, &machine.entry()), ["notes"]);
            machine.undo().await;
        } else {
            machine.run("init --undo --all --yes").await.success();
        }
        machine.assert_is(&before);
    }
}

/// A folder where a file's new text is staged stops the run at that file.
#[tokio::test]
async fn p10_stopped_at_any_file_it_can_be_finished_or_undone() {
    let machine = with_servers(
        |machine| json!({ "notes": with(machine.notes("notes", &[]), json!({ "env": { "NOTES_TOKEN": "tok-Zq81xLm20vB7nR4w" } })) }),
    );
    let before = machine.snapshot();
    machine.init().await;
    let mut whole = machine.snapshot();
    whole.retain(|path, _| path.is_file() && !path.ends_with("init.json"));
    machine.undo().await;
    for (file, finishes) in whole.keys().flat_map(|file| [(file, false), (file, true)]) {
        let obstacle = file.with_added_extension("remit-new");
        fs::create_dir_all(&obstacle).unwrap();
        machine.run("init --yes").await.fails_with("stopped halfway");
        fs::remove_dir(&obstacle).unwrap();
        if finishes {
            machine.init().await;
            let now = machine.snapshot();
            whole.iter().for_each(|(path, wanted)| {
                assert_eq!(now.get(path), Some(wanted), "{path:?} after {file:?}")
            });
        }
        machine.undo().await;
        // The folders that the obstacle needed.
        file.ancestors()
            .skip(1)
            .filter(|folder| !before.contains_key(*folder) && folder.starts_with(machine.path("~/")))
            .for_each(|folder| _ = fs::remove_dir(folder));
        machine.assert_is(&before);
    }
}

#[tokio::test]
async fn whatever_is_set_in_between_survives_and_nothing_else_differs() {
    let mut dice = StdRng::seed_from_u64(1);
    for _ in 0..8 {
        let machine = with_notes();
        let mut expected = machine.settings("~/.claude.json");
        for round in 0..dice.random_range(1..4) {
            machine.init().await;
            let (mut now, here, name) =
                (machine.settings("~/.claude.json"), machine.here(), format!("n{round}"));
            let places =
                [vec![], vec!["mcpServers"], vec!["projects", &here], vec!["projects", &here, "mcpServers"]];
            let at = &places[dice.random_range(0..places.len())];
            for settings in [&mut now, &mut expected] {
                at.iter().fold(settings, |value, key| &mut value[key])[&name] = machine.notes(&name, &[]);
            }
            machine.write("~/.claude.json", if dice.random() { format!("{now:#}") } else { now.to_string() });
        }
        machine.undo().await;
        assert_eq!(machine.settings("~/.claude.json"), expected);
    }
}
