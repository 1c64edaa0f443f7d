use remit_gateway::records::{Filter, Format};
use remit_gateway::{Config, Review};

use super::*;

#[tokio::test]
async fn an_export_has_each_record_once_and_in_order() {
    // More than two pages, with many records to a millisecond.
    let of = |n: i64| Record { tenant: format!("t{}", n % 2), ..record(&n.to_string(), n / 7) };
    let site = site_with((0..9000).map(of)).await;
    let all = site.remit("audit export").await;
    assert_eq!(all.stderr, "", "progress is only for a terminal");
    assert!(parsed(&all.stdout).into_iter().eq((0..9000).map(of)));
    let csv = site.remit("audit export --format csv --tenant t1").await.success();
    let mut rows = csv::Reader::from_reader(csv.as_bytes());
    assert_eq!(Vec::from_iter(rows.headers().unwrap())[..4], ["time", "id", "tenant", "user"]);
    let listed = rows.records().map(|row| row.unwrap()[1].parse::<i64>().unwrap());
    assert!(listed.eq((1..9000).step_by(2)));
}

#[tokio::test]
async fn no_cell_is_a_formula_with_either_separator() {
    let texts = [
        "=1+1",
        "+1",
        "-1",
        "@SUM(A1)",
        " =1",
        "\t=1",
        "\r=1",
        "＝1",
        "a\n=1",
        "a;=1",
        "a;\"=1",
        "a\",=1,\"",
    ];
    let site = site_with(texts.map(|text| Record { action: text.into(), ..record("d", 0) })).await;
    write(&site, [Record { action: "a-b, \"c\"; é".into(), ..record("d", 1) }]).await;
    let csv = site.remit("audit export --format csv").await.success();
    for separator in [b',', b';'] {
        let mut reader =
            csv::ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(csv.as_bytes());
        let rows = Vec::from_iter(reader.records().map(Result::unwrap));
        assert_eq!(rows.len(), texts.len() + 1);
        for cell in rows.iter().flatten() {
            assert!(!cell.trim_start().starts_with(['=', '+', '-', '@', '＝']), "{cell:?}");
        }
        if separator == b',' {
            assert_eq!([&rows[0][5], &rows[texts.len()][5]], ["'=1+1", "a-b, \"c\"; é"]);
        }
    }
}

#[tokio::test]
async fn p3_a_narrowed_viewer_searches_counts_and_exports_only_their_tenants() {
    let of =
        |tenant: &str| Record { tenant: tenant.into(), destination: vec!["eve".into()], ..record(tenant, 0) };
    let site = site_with([of("acme"), of("globex"), of("acme")]).await;
    site.write("globex.key", GLOBEX_APPROVER_KEY);
    let approver = "[approvers.globex]\nkey = { file = 'globex.key' }\ntenants = ['globex']";
    site.write("narrow.toml", &format!("policy = 'open.cedar'\n{approver}"));
    site.write("open.cedar", "permit (principal, action, resource);");
    let config = Config::load(&site.path("narrow.toml")).unwrap();
    let viewer = config.keys().unwrap().approver(GLOBEX_APPROVER_KEY).unwrap();
    let store = Store::open(&site.path("data")).await.unwrap();
    let records = Review::new(store.clone()).records(&viewer);
    for _ in ["in the backlog", "in the index"] {
        for (tenant, own) in [(None, 1), (Some("globex"), 1), (Some("acme"), 0)] {
            let filter = Filter { tenant: tenant.map(Into::into), ..Filter::default() };
            let expected = vec![of("globex"); own];
            let page = records.search(&filter, None, 1).await.unwrap();
            assert_eq!((&page.records, page.next), (&expected, None));
            let overview = records.overview(&filter).await.unwrap();
            let counts = [overview.outcomes.count, overview.denials.count, overview.new_destinations.count];
            assert_eq!(counts, [own as u64; 3]);
            let exported = records.export(filter, Format::JsonLines).next_chunk().await.unwrap().unwrap();
            assert_eq!(parsed(&String::from_utf8(exported).unwrap()), expected);
        }
        store.index_records().await.unwrap();
    }
}

#[tokio::test]
async fn a_terminal_shows_an_exports_progress() {
    const ERRORS_ON_A_PTY: &str = "
import os, subprocess, sys, termios
ours, theirs = os.openpty()
termios.tcsetwinsize(theirs, (24, 80))
subprocess.run(sys.argv[1:], stdout=open('out', 'w'), stderr=theirs, check=True)
os.set_blocking(ours, False)
sys.stdout.buffer.write(os.read(ours, 65536))";
    let site = site_with([record("a", 0)]).await;
    let mut python = tokio::process::Command::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../target/test-tools/venv/bin/python"
    ));
    python.args([
        "-c",
        ERRORS_ON_A_PTY,
        env!("CARGO_BIN_EXE_remit"),
        "audit",
        "export",
        "--data-dir",
        "data",
    ]);
    python.env_clear().env("TERM", "xterm").current_dir(site.path(""));
    assert_has(&Ran::to_end(&mut python).await.success(), "100%");
    assert_eq!(ids(&site.read("out")), ["a"]);
}
