//! A survey, for a person.

use std::path::Path;

use remit_gateway::scenario::first_few;
use remit_gateway::survey::{Finding, LeakPath, Level, OpenEnded, Survey};
use remit_gateway::{Config, visible, visible_json};
use serde_json::json;

pub fn report(survey: &Survey, config: &Config) -> String {
    let upstreams = &config.rules().declared().upstreams;
    let contracts: usize = upstreams.values().map(|upstream| upstream.contracts.len()).sum();
    let verdict = match survey.findings.iter().any(|finding| finding.level == Level::Error) {
        true => "The contracts do not fit what the upstreams offer",
        false => "The configuration and policy hold together",
    };
    let mut lines = vec![format!("{verdict}. Upstreams: {}. Contracts: {contracts}.", upstreams.len())];
    let mut section = |title: &str, body: Vec<String>| {
        let head = [String::new(), title.to_owned()].into_iter().take(if title.is_empty() { 1 } else { 2 });
        lines.extend(head.filter(|_| !body.is_empty()).chain(body.clone()));
    };
    section("", survey.findings.iter().flat_map(finding).collect());
    let untrusted = match survey.flows.untrusted.as_slice() {
        [] => "anything that the model reads outside Remit".to_owned(),
        tools => first_few(tools),
    };
    let paths = survey.flows.paths.iter().flat_map(path);
    section(
        &format!("Paths that run with nobody asked, after untrusted input from {untrusted}:"),
        paths.collect(),
    );
    section("Open-ended tools:", survey.open_ended.iter().flat_map(open_ended).collect());
    let has_gaps = survey.findings.iter().any(|it| matches!(it.code, "not_surveyed" | "not_tried"));
    if survey.flows.paths.is_empty() && !has_gaps {
        section(
            "",
            vec!["No path was found from private data to an outside reader with nobody asked.".into()],
        );
    }
    // So that a name which an upstream chose cannot start a line of its own.
    lines.iter().map(|line| visible(line) + "\n").collect()
}

/// Why `--strict` fails, and how to keep the paths to readers that the configuration lists. An open
/// path is not offered, since an outsider picks its reader.
pub fn objections(survey: &Survey, scenarios: &Path) -> String {
    let warnings = survey.findings.iter().filter(|finding| finding.level == Level::Warning).count();
    let paths = Vec::from_iter(survey.flows.paths.iter().filter(|path| !path.accepted));
    let counts =
        format!("--strict fails. Warnings: {warnings}. Paths that are not accepted: {}.", paths.len());
    let listed = paths.iter().filter(|path| !path.open).map(|path| format!("  {},", json!(path.name)));
    let listed = Vec::from_iter(listed);
    let mut lines = vec![String::new(), counts];
    if !listed.is_empty() {
        let file = scenarios.join("accepted.toml");
        lines.push(format!("To keep those whose readers you have listed, add this to {}:", file.display()));
        lines.extend([String::new(), "accepted = [".into()].into_iter().chain(listed).chain(["]".into()]));
    }
    lines.iter().map(|line| visible_json(line) + "\n").collect()
}

fn finding(Finding { level, message, fix, .. }: &Finding) -> Vec<String> {
    let level = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    };
    let message = Vec::from_iter(message.lines().map(str::trim)).join("; ");
    [format!("{level}: {message}")].into_iter().chain(fix.iter().map(|fix| format!("  fix: {fix}"))).collect()
}

fn path(path: &LeakPath) -> Vec<String> {
    if path.accepted {
        return vec![format!("  {} (accepted)", path.name)];
    }
    vec![
        format!("  {}", path.name),
        format!("    read by {}; sent by {}", path.from, first_few(&path.through)),
        format!("    fix: {}", path.fix),
    ]
}

fn open_ended(OpenEnded { tool, takes, tier, instead }: &OpenEnded) -> [String; 2] {
    let what = match *takes {
        "sql" => "takes any SQL",
        "shell" => "runs any command",
        "script" => "runs any script",
        "fetch" => "fetches any address",
        _ => "is open-ended",
    };
    [format!("  {tool} {what}, at tier {tier}"), format!("    instead: {instead}")]
}
