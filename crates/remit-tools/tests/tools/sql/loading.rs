//! Mistakes that are found before any call.

use super::log::Log;
use crate::harness::load;

fn mistake(database: &str, url: &str) -> String {
    let toml = format!("[upstreams.db.database]\n{database}");
    load(tempfile::tempdir().unwrap().path(), &toml, &[("URL", url)]).err().expect(database)
}

#[test]
fn f1_a_mistake_in_a_query_is_a_load_error() {
    for (query, expected) in [
        ("sql = 'select 1; delete from t'", "remit.toml:6: a query is one statement"),
        ("sql = 'set role admin'", "a query is a SELECT"),
        ("sql = 'select $1'", "written `:name`"),
        ("sql = 'select :tenat'\nargs.tenant = {}", "did you mean `tenant`?"),
        ("sql = 'select 1'\nargs.tenant.from = 'principal.tenant'", "does not use `:tenant`"),
        ("sql = 'select :a'\nargs.a.from = 'principal.tenat'", "did you mean `tenant`?"),
        ("sql = 'select :a'\nargs.a.from = 'resource.id'", "only the principal"),
        ("sql = 'select :a'\nargs.a = { from = 'resource.version', optional = true }", "exactly one value"),
        ("sql = 'select :a'\nargs.a.type = 'identifier'", "comes from a list"),
        ("sql = 'select :a'\nargs.a = { type = 'identifier', one_of = ['a\" b'] }", "no identifier"),
        ("sql = 'select :a'\nargs.a = { type = 'integer', default = 'x' }", "a whole number"),
        ("sql = 'select 1'\njson = ['a']", "goes with `sqlite`"),
        ("sql = 'select 1'\n[upstreams.db.database.settings]\n'a.b'.from = 'principal.team'", "not declared"),
        ("sql = 'select 1'\n[upstreams.db.database.settings]\nStatement_Timeout.fixed = '0'", "Remit sets"),
    ] {
        let database = format!("postgres.env = 'URL'\n[upstreams.db.database.queries.q]\n{query}");
        let error = mistake(&database, "postgres://app:pw@localhost/db");
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn p8_a_wrong_connection_string_is_not_quoted() {
    for url in ["mysql://app:hunter2@localhost/db", "postgres://app:hunter2@localhost/db?sslmode=hunter2"] {
        let error = mistake("postgres.env = 'URL'\nqueries = {}", url);
        assert!(error.contains("no PostgreSQL connection string") && !error.contains("hunter2"), "{error}");
    }
    let error = mistake("postgres = 'postgres://app:hunter2@localhost/db'\nqueries = {}", "");
    assert!(error.contains("a secret cannot be written here") && !error.contains("hunter2"), "{error}");
}

#[test]
fn p8_an_unsupported_parameter_is_not_logged() {
    let (log, _listening) = Log::start();
    let toml = "[upstreams.db.database]\npostgres.env = 'URL'\nqueries = {}";
    let url = "postgres://app@localhost/db?sslpassword=hunter2";
    load(tempfile::tempdir().unwrap().path(), toml, &[("URL", url)]).unwrap();
    assert!(log.text().contains("ignored") && !log.text().contains("hunter2"), "{}", log.text());
}

#[test]
fn the_manuals_examples_load() {
    let page = include_str!("../../../../../docs/sql.md");
    let toml: String =
        page.split("```toml").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let variables = [("DATABASE_URL", "postgres://app:pw@localhost/shop")];
    assert!(toml.contains("queries"));
    load(tempfile::tempdir().unwrap().path(), &toml, &variables).unwrap();
}
