//! `remit check`.

mod machine;
mod paths;

use crate::harness::*;

/// The findings of a JSON report that have this code, as `LEVEL: MESSAGE`.
fn found(report: &str, code: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(report).unwrap_or_else(|_| panic!("not JSON: {report}"));
    let wanted = report["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == code);
    wanted
        .map(|it| format!("{}: {}", it["level"].as_str().unwrap(), it["message"].as_str().unwrap()))
        .collect()
}
