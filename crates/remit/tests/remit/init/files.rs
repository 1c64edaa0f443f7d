//! Settings files as people save them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn commented_json(machine: &Machine) -> String {
    let Value::Object(entry) = machine.notes("notes", &[]) else { unreachable!() };
    format!(
        r#"// Mes serveurs
{{
	/* thème */ "theme": "sombre",
	"mcpServers": {{
		// above
		"Café Notes": {{
			"command": {}, // inside
			"args": {},
		}}, // beside
	}},
}}
"#,
        entry["command"], entry["args"]
    )
}

fn commented_toml(machine: &Machine) -> String {
    let Value::Object(entry) = machine.notes("notes", &[]) else { unreachable!() };
    format!(
        "# Mes serveurs\nmodel = 'o' # thème\n\n# above\n[mcp_servers.\"Café Notes\"] # beside\ncommand = {} # inside\nargs = {}\n\n[tui]\nmouse = true\n",
        entry["command"], entry["args"]
    )
}

#[tokio::test]
async fn a_bom_crlf_comments_and_accents_give_the_same_result_and_are_kept() {
    let savings: [fn(String) -> String; 5] = [
        |text| text,
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
        |text| text.replace("Café", "Cafe\u{301}"),
    ];
    for save in savings {
        let machine = Machine::new();
        let files = [
            ("~/.gemini/settings.json", "mcpServers", save(commented_json(&machine))),
            ("~/.codex/config.toml", "mcp_servers", save(commented_toml(&machine))),
        ];
        files.iter().for_each(|(file, _, text)| machine.write(file, text));
        let before = machine.snapshot();
        machine.init().await;
        for (file, key, old) in &files {
            let (new, list) = (machine.read(file), &machine.settings(file)[key]);
            assert_eq!(names(list), ["remit"]);
            assert_eq!(upstreams(&machine, &list["remit"]), ["cafe_notes"]);
            for comment in ["Mes serveurs", "thème", "above", "inside", "beside"] {
                assert_eq!(new.matches(comment).count(), 1, "{comment} in {new}");
            }
            assert_eq!(new.starts_with('\u{feff}'), old.starts_with('\u{feff}'));
            let crlf = if old.contains('\r') { new.matches('\n').count() } else { 0 };
            assert_eq!(new.matches("\r\n").count(), crlf, "{new:?}");
        }
        machine.undo().await;
        machine.assert_is(&before);
    }
}

#[tokio::test]
async fn unusual_layouts_are_read() {
    let machine = Machine::new();
    let entry = |id| machine.notes(id, &[]);
    let inline = |id| format!("{{ command = {}, args = {} }}", entry(id)["command"], entry(id)["args"]);
    machine.write("~/.codex/config.toml", format!("mcp_servers = {{ a = {} }}", inline("a")));
    machine.write(".codex/config.toml", format!("mcp_servers.b = {}\n", inline("b")));
    machine.write(".mcp.json", json!({ "c": entry("c") }));
    machine.write("~/.config/Code/User/settings.json", json!({ "mcp": { "servers": { "d": entry("d") } } }));
    let twice = format!(r#""mcpServers":{{"e":{},"e":{}}}"#, entry("stale"), entry("e"));
    machine.write("~/.claude.json", format!(r#"{{"big":1e400,{twice}}}"#));
    machine.write("~/.cursor/mcp.json", "");
    machine.write("~/.gemini/settings.json", r#"{"mcpServers": null}"#);
    let before = machine.snapshot();
    machine.init().await;
    let mut moved = upstreams(&machine, &machine.settings(".mcp.json")["remit"]);
    moved.sort();
    assert_eq!(moved, ["a", "b", "c", "d", "e"]);
    assert_eq!(names(&machine.settings("~/.codex/config.toml")["mcp_servers"]), ["remit"]);
    assert_eq!(names(&machine.settings(".codex/config.toml")["mcp_servers"]), ["remit"]);
    assert!(
        !machine.read("~/.claude.json").contains("notes.py") && machine.logged("stale", "args").is_empty()
    );
    machine.undo().await;
    machine.assert_is(&before);
}

#[tokio::test]
async fn a_linked_dotfile_stays_a_link_and_keeps_its_mode() {
    let machine = Machine::new();
    machine
        .write("~/dotfiles/claude.json", json!({ "mcpServers": { "notes": machine.notes("notes", &[]) } }));
    fs::set_permissions(machine.path("~/dotfiles/claude.json"), Permissions::from_mode(0o640)).unwrap();
    symlink("dotfiles/claude.json", machine.path("~/.claude.json")).unwrap();
    let before = machine.snapshot();
    machine.init().await;
    assert!(machine.path("~/.claude.json").is_symlink());
    assert_has(&machine.read("~/dotfiles/claude.json"), "\"remit\"");
    assert_eq!(fs::metadata(machine.path("~/.claude.json")).unwrap().permissions().mode() & 0o777, 0o640);
    machine.undo().await;
    machine.assert_is(&before);
}

#[tokio::test]
async fn a_file_that_cannot_be_changed_is_named_and_left_and_the_rest_goes_on() {
    let machine = with_notes();
    let list = json!({ "mcpServers": { "other": machine.notes("other", &[]) } });
    machine.write("~/.cursor/mcp.json", "{\n\"token\": \"hunter2-hunter2\" oops }");
    machine.write("~/.codex/config.toml", "\n\ntoken = hunter2-hunter2");
    machine.write("~/.gemini/settings.json", &list);
    fs::set_permissions(machine.path("~/.gemini/settings.json"), Permissions::from_mode(0o444)).unwrap();
    fs::write(machine.path(".mcp.json"), b"\xff\xfe{\0}\0").unwrap();
    machine.write(".vscode/mcp.json", json!({ "servers": { "remit": machine.notes("other", &[]) } }));
    machine.write(".claude/settings.local.json", json!({ "hooks": [] }));
    let said = machine.init().await;
    for why in [
        "line 2 is not valid JSON",
        "line 3 is not valid TOML",
        "it is read-only",
        "not saved as UTF-8",
        "a server named `remit` that `remit init` did not add",
        "`hooks` is not an object",
    ] {
        assert_has(&said, why);
    }
    assert!(!said.contains("hunter2"), "{said}");
    assert_eq!(machine.settings("~/.gemini/settings.json"), list);
    assert_eq!(upstreams(&machine, &machine.entry()), ["notes"]);
}

#[tokio::test]
async fn a_link_in_a_cloned_repository_leads_no_write_out_of_it() {
    let machine = with_notes();
    machine.write("~/elsewhere/settings.local.json", "{}");
    symlink("../elsewhere", machine.path(".claude")).unwrap();
    ["init -q", "add .", "commit -qm first"].into_iter().for_each(|line| _ = machine.git(line));
    assert_has(&machine.init().await, "links it to a file outside the project");
    assert_eq!(machine.read("~/elsewhere/settings.local.json"), "{}");
}
