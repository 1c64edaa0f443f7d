//! What holds alike on both engines.

use serde_json::{Value, json};

use super::database::{Database, Engine, call_with_text, query, recorded, until};
use super::log::Log;
use crate::harness::Reply;
use crate::seam::effect;

const NOTES: &str = "
    create table notes (id bigint primary key, tenant text, team text, author text, body text not null);
    insert into notes values (1, 'acme', 'red', 'ann', 'zebra'), (2, 'acme', 'blue', 'bob', 'apple'),
                             (3, 'globex', 'red', 'gil', 'secret'), (4, 'acme', 'red', 'bob', 'mango');";
const ENDLESS: &str = "with recursive n (i) as (select 1 union all select i + 1 from n)";

macro_rules! on_both_engines {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn postgres() {
                super::$test(super::Engine::Postgres).await;
            }

            #[tokio::test]
            async fn sqlite() {
                super::$test(super::Engine::Sqlite).await;
            }
        }
    )*};
}

on_both_engines!(
    p1_the_principal_scopes_a_query_and_values_stay_values,
    p4_a_write_runs_only_above_tier_0_and_wholly_or_not_at_all,
    p3_a_query_is_a_look_up_and_contracts_filter_rows,
    p6_a_write_acts_only_on_the_version_that_was_checked,
    a_misspelt_name_is_told_to_the_operator_and_not_to_the_model,
    p7_the_version_of_the_look_up_is_the_one_that_is_bound,
    a_result_past_a_limit_says_so,
    f5_arguments_are_typed_and_keep_their_digits,
    a_slow_or_cancelled_query_stops_and_changes_nothing,
);

fn ids(reply: &Reply) -> Vec<Value> {
    reply.data()["rows"].as_array().unwrap().iter().map(|row| row["id"].clone()).collect()
}

async fn p1_the_principal_scopes_a_query_and_values_stay_values(engine: Engine) {
    let in_teams =
        if engine == Engine::Sqlite { "in (select value from json_each(:teams))" } else { "= any(:teams)" };
    let toml = [
        query(
            "find",
            0,
            "select id from notes where tenant = :tenant and body <> :but order by :by -- the end",
            "args.tenant = { from = 'principal.tenant' }
             args.but = { default = '' }
             args.by = { type = 'identifier', one_of = ['id', 'notes.body', 'absent'], default = 'id' }",
        ),
        query(
            "ours",
            0,
            &format!("select id from notes where author <> :user and team {in_teams} order by id"),
            "args.user = { from = 'principal.id' }\nargs.teams = { from = 'principal.teams', list = true }",
        ),
        "[principal.attributes]\nteams = { type = 'set', optional = true }".into(),
    ];
    let db = Database::start(engine, NOTES, &toml.concat()).await;
    assert_eq!(ids(&db.call("find", json!({})).await), [1, 2, 4]);
    assert_eq!(ids(&db.rig.task(json!({ "tenant": "globex" })).await.call("find", json!({})).await), [3]);
    assert_eq!(ids(&db.call("find", json!({ "but": "x' or 1=1; --" })).await), [1, 2, 4]);
    assert_eq!(ids(&db.call("find", json!({ "but": "zebra", "by": "notes.body" })).await), [2, 4]);
    for arguments in
        [json!({ "tenant": "globex" }), json!({ "by": "author" }), json!({ "by": "id; drop table notes" })]
    {
        assert_eq!(db.call("find", arguments).await.code(), "invalid_arguments");
    }
    assert_eq!(db.call("find", json!({ "by": "absent" })).await.code(), "tool_misconfigured");

    let in_red = db.rig.task(json!({ "attributes": { "teams": ["red", "x\",\"blue"] } })).await;
    assert_eq!(ids(&in_red.call("ours", json!({})).await), [3, 4]);
    assert_eq!(db.call("ours", json!({})).await.code(), "out_of_reach");
}

async fn p4_a_write_runs_only_above_tier_0_and_wholly_or_not_at_all(engine: Engine) {
    let toml = [
        query("mislabelled", 0, "delete from notes returning id", ""),
        query(
            "add",
            1,
            "insert into notes (id, body) values (9, 'a'), (:id, 'b')",
            "args.id = { type = 'integer' }",
        ),
        query("drop_one", 1, "delete from notes where author = :author", "args.author = {}\none = true"),
        query("blank", 1, "update notes set body = '' returning id", "max_rows = 2"),
    ];
    let mut db = Database::start(engine, NOTES, &toml.concat()).await;
    assert_eq!(db.call("mislabelled", json!({})).await.code(), "out_of_reach");
    let clash = db.call("add", json!({ "id": 3 })).await;
    assert_eq!(clash.code(), "failed");
    assert!(
        clash.text().contains("exists already") && clash.text().ends_with("Nothing was changed."),
        "{clash:?}"
    );
    let two = db.call("drop_one", json!({ "author": "bob" })).await;
    assert_eq!(two.text(), "More than one row matches. Nothing was changed.");
    assert_eq!(db.number("select count(*) from notes").await, 4);

    assert_eq!(db.call("add", json!({ "id": 8 })).await.data(), json!({ "changed": 2 }));
    assert_eq!(db.call("drop_one", json!({ "author": "ann" })).await.data(), json!({ "changed": 1 }));
    let blanked = db.call("blank", json!({})).await;
    assert_eq!((ids(&blanked).len(), &blanked.data()["truncated"]), (2, &json!(true)));
    assert_eq!(db.number("select count(*) from notes where body = ''").await, 5);
}

async fn p3_a_query_is_a_look_up_and_contracts_filter_rows(engine: Engine) {
    let toml = "
        queries.whose = { sql = 'select id, tenant from notes where id = :id', args.id.type = 'integer', one = true }
        queries.burn = { sql = 'delete from notes where id = :id returning id', args.id.type = 'integer', one = true }
        queries.body = { sql = 'select body from notes where id = :id', args.id.type = 'integer', one = true }
        queries.peek = { sql = 'select :id as id', args.id.type = 'integer' }
        queries.all = { sql = 'select * from notes order by id', max_rows = 3 }
        [upstreams.db.tools]
        body = { tier = 0, resource = 'note:{id}' }
        peek = { tier = 0, resource = 'burnt:{id}' }
        all = { tier = 0, result = { records = '/rows/*', resource = 'note', keep = ['id'] } }
        [resources]
        note = { id = '/id', tenant = '/tenant', lookup = { upstream = 'db', tool = 'whose', args.id.from = 'resource.id' } }
        burnt = { id = '/id', lookup = { upstream = 'db', tool = 'burn', args.id.from = 'resource.id' } }";
    let mut db = Database::start(engine, NOTES, toml).await;
    assert_eq!(db.call("body", json!({ "id": 1 })).await.data(), json!({ "body": "zebra" }));
    for foreign_or_missing in [3, 99] {
        assert_eq!(db.call("body", json!({ "id": foreign_or_missing })).await.code(), "not_available");
    }
    assert_eq!(db.call("whose", json!({ "id": 3 })).await.code(), "unknown_name");
    let all = db.call("all", json!({})).await;
    assert_eq!(all.data(), json!({ "rows": [{ "id": 1 }, { "id": 2 }] }));
    assert!(all.text().contains("There may be more"), "{all:?}");

    assert_ne!(db.call("peek", json!({ "id": 1 })).await.code(), "ok");
    assert_eq!(db.number("select count(*) from notes").await, 4, "a look-up wrote");
    db.execute("alter table notes rename to moved").await;
    assert_eq!(db.call("body", json!({ "id": 1 })).await.code(), "tool_misconfigured");
}

async fn a_result_past_a_limit_says_so(engine: Engine) {
    let toml = [
        query("endless", 0, &format!("{ENDLESS} select i as id from n"), ""),
        query("exact", 0, "select id from notes order by id", "max_rows = 4\nmax_bytes = 32"),
        query("narrow", 0, "select id from notes order by id", "max_bytes = 31"),
        query("wide", 0, "select * from notes where id = 1", "max_bytes = 20\none = true"),
        query("twice", 0, "select id, body as id from notes", ""),
    ];
    let db = Database::start(engine, NOTES, &toml.concat()).await;
    for (tool, count, truncated) in [("endless", 1000, true), ("exact", 4, false), ("narrow", 3, true)] {
        let reply = db.call(tool, json!({})).await;
        assert_eq!(ids(&reply), (1..=count).collect::<Vec<_>>());
        assert_eq!(reply.data()["truncated"], truncated, "{tool}");
    }
    assert!(db.call("wide", json!({})).await.text().contains("over the limit of 20 bytes"));
    assert_eq!(db.call("twice", json!({})).await.code(), "tool_misconfigured");
}

async fn f5_arguments_are_typed_and_keep_their_digits(engine: Engine) {
    let cases = [
        ("integer", "9007199254740993", "9007199254740993", "9223372036854775808"),
        ("number", "0.1", "0.1", "\"1,5\""),
        ("text", r#""é\n\"""#, r#""é\n\"""#, r#""a\u0000b""#),
        ("date", r#""2030-01-31""#, r#""2030-01-31""#, r#""2030-02-31""#),
        ("timestamp", r#""2030-01-31T12:00:00+02:00""#, r#""2030-01-31T10:00:00"#, r#""tomorrow""#),
        (
            "uuid",
            r#""A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11""#,
            r#""a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11""#,
            r#""a0""#,
        ),
        ("boolean", "true", if engine == Engine::Sqlite { "1" } else { "true" }, "1"),
    ];
    let echo = |name| {
        query(
            name,
            0,
            "select :v as v",
            &format!("one = true\nargs.v = {{ type = '{name}', optional = true }}"),
        )
    };
    let db = Database::start(engine, NOTES, &cases.map(|case| echo(case.0)).concat()).await;
    let task = db.rig.task(json!({})).await;
    for (name, good, echoed, bad) in cases {
        let reply = call_with_text(&task, name, &format!("{{\"v\":{good}}}")).await.ok();
        assert!(reply.starts_with(&format!("{{\"v\":{echoed}")), "{reply}");
        assert_eq!(
            call_with_text(&task, name, &format!("{{\"v\":{bad}}}")).await.code(),
            "invalid_arguments",
            "{bad}"
        );
        assert_eq!(task.call(name, json!({})).await.data(), json!({ "v": null }));
    }
    let long = r#"{"v":12345678901234567890.10}"#;
    let reply = call_with_text(&task, "number", long).await;
    match engine {
        Engine::Postgres => assert_eq!(reply.ok(), long),
        Engine::Sqlite => assert_eq!(reply.code(), "invalid_arguments"),
    }
}

async fn a_slow_or_cancelled_query_stops_and_changes_nothing(engine: Engine) {
    let spin = format!("{ENDLESS} select count(*) from n");
    let toml = [
        "connections = 1\ntimeout = '1h'\n".into(),
        query("slow_read", 0, &spin, "timeout = '200ms'"),
        query(
            "slow_write",
            1,
            &format!("update notes set body = '' where id = 1 or id > ({spin})"),
            "timeout = '200ms'",
        ),
        query("spin", 0, &format!("{spin}, notes as spinning"), ""),
        query("touch", 1, "update notes set author = 'eve' where id = 1", "timeout = '1m'"),
    ];
    let mut db = Database::start(engine, NOTES, &toml.concat()).await;
    assert!(db.call("slow_read", json!({})).await.text().contains("stopped at its limit of 200ms"));
    assert_eq!(db.call("slow_write", json!({})).await.code(), "upstream_down");
    db.call("touch", json!({})).await.ok();
    assert_eq!(db.number("select count(*) from notes where body = ''").await, 0);

    let task = db.rig.task(json!({})).await;
    let call = tokio::spawn(async move { task.call("spin", json!({})).await });
    until("it runs", async || db.is_busy().await).await;
    call.abort();
    until("it stops", async || !db.is_busy().await).await;
    db.call("touch", json!({})).await.ok();
}

async fn p6_a_write_acts_only_on_the_version_that_was_checked(engine: Engine) {
    let time = if engine == Engine::Postgres { "timestamptz" } else { "text" };
    let schema = format!(
        "create table pages (version bigint, edited {time}); insert into pages values (7, '2030-01-31T10:00:00.123456Z')"
    );
    let mut db = Database::start(engine, &schema, "queries = {}").await;
    let raise = "update pages set version = version + 1 where";
    let version = |holds| format!("args.v = {{ type = '{holds}', from = 'resource.version' }}");
    let pages = db.toolbox(&format!(
        "count = {{ sql = '{raise} version = :v', {number} }}
         rows = {{ sql = '{raise} version = :v returning version', {number} }}
         timed = {{ sql = '{raise} edited = :v', {time} }}",
        number = version("integer"),
        time = version("timestamp"),
    ));
    assert!(pages.tools().iter().all(|tool| tool.definition["inputSchema"]["properties"] == json!({})));
    let write = async |tool, version| effect(&*pages, (tool, json!({ "v": 7 })), "op-1", version).await;
    for tool in ["count", "rows"] {
        assert!(write(tool, Some("6")).await.unwrap_err().starts_with("The record has changed"));
        for unusable in [None, Some("7 or 1=1")] {
            assert!(write(tool, unusable).await.unwrap_err().starts_with("The record's version must be"));
        }
    }
    assert_eq!(db.number("select version from pages").await, 7);
    write("count", Some("7")).await.unwrap();
    write("rows", Some("8")).await.unwrap();
    write("timed", Some("2030-01-31T10:00:00.123455+00:00")).await.unwrap_err();
    write("timed", Some("2030-01-31T10:00:00.123456+00:00")).await.unwrap();
    assert_eq!(db.number("select version from pages").await, 10);
}

async fn a_misspelt_name_is_told_to_the_operator_and_not_to_the_model(engine: Engine) {
    let (log, _listening) = Log::start();
    let toml = [
        query("bodie", 0, "select bodie from notes", ""),
        query("notez", 2, "delete from notez", "") + "readers = []\n",
        query("tenat", 0, r#"select id from notes where "tenat" <> 'globex'"#, ""),
        query("right", 0, r#"select "id", 1 as "a""`b" from notes where "tenant" = 'globex'"#, ""),
        query("overflow", 0, "select abs(:n)", "args.n = { type = 'integer' }"),
    ];
    let db = Database::start(
        engine,
        NOTES,
        &toml.concat().replace("queries.", "queries.q_").replace("tools.", "tools.q_"),
    )
    .await;
    let task = db.rig.task(json!({ "grants": [{ "tool": "q_notez", "max": 1 }] })).await;
    // The write keeps its one grant.
    for name in ["bodie", "notez", "notez", "tenat"] {
        let reply = task.call(&format!("q_{name}"), json!({})).await;
        assert_eq!(reply.code(), "tool_misconfigured");
        assert!(!reply.text().contains(name) && !reply.text().contains("again"), "{reply:?}");
        for told in [recorded(&db.rig, &reply).await, log.text()] {
            assert!(
                told.contains(&format!(": {name}")) || told.contains(&format!("\"{name}\" does not exist")),
                "{told}"
            );
        }
    }
    assert_eq!(db.call("q_right", json!({})).await.data()["rows"], json!([{ "id": 3, "a\"`b": 1 }]));
    assert_eq!(db.call("q_overflow", json!({ "n": i64::MIN })).await.code(), "failed");
}

async fn p7_the_version_of_the_look_up_is_the_one_that_is_bound(engine: Engine) {
    // For page 2 the look-up is behind, as if the row had changed just after it.
    let schema = "create table pages (id bigint, version bigint, seen bigint); insert into pages values (1, 7, 7), (2, 8, 7)";
    let toml = "
        queries.whose = { sql = 'select id, seen from pages where id = :id', args.id.type = 'integer', one = true }
        [upstreams.db.database.queries.erase]
        sql = 'delete from pages where id = :id and version = :v'
        args = { id.type = 'integer', v = { type = 'integer', from = 'resource.version' } }
        [upstreams.db.tools]
        erase = { tier = 1, resource = 'page:{id}' }
        [resources.page]
        version = '/seen'
        audience = ['tenant']
        lookup = { upstream = 'db', tool = 'whose', args.id.from = 'resource.id' }";
    let mut db = Database::start(engine, schema, toml).await;
    db.call("erase", json!({ "id": 1 })).await.ok();
    let raced = db.call("erase", json!({ "id": 2 })).await;
    assert!(raced.text().contains("The record has changed"), "{raced:?}");
    assert_eq!(db.number("select cast(sum(id) as bigint) from pages").await, 2);
}
