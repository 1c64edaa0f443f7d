//! The OpenAPI description, and a client that holds every exchange against it.

use std::sync::LazyLock;

use crate::harness::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// With its objects closed, so that a member which is not described is a fault.
static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| {
    let mut description = checked_in();
    for schema in description["components"]["schemas"].as_object_mut().unwrap().values_mut() {
        if schema.get("properties").is_some() {
            schema["additionalProperties"] = false.into();
        }
    }
    description
});

fn checked_in() -> Value {
    serde_json::from_str(&std::fs::read_to_string(format!("{ROOT}/openapi.json")).unwrap()).unwrap()
}

fn operations() -> impl Iterator<Item = (&'static str, &'static str, &'static Value)> {
    DESCRIPTION["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(move |(method, operation)| (&**method, &**path, operation))
    })
}

fn assert_fits(holder: &Value, instance: &Value) {
    let schema = &holder["content"]["application/json"]["schema"];
    let schema = json!({ "allOf": [schema], "components": DESCRIPTION["components"] });
    let validator = jsonschema::draft202012::new(&schema).unwrap();
    validator.validate(instance).unwrap_or_else(|error| panic!("{error}\nin {instance}"));
}

impl Server {
    /// A request that must succeed, and fit the description both ways.
    pub async fn described(&self, key: &str, path: &str, body: Option<Value>) -> Value {
        let (status, answer) = self.api(key, path, body.clone()).await;
        assert!(status < 300, "{path}: {status} {answer}");
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let fits = |template: &str| {
            template.split('/').count() == path.split('/').count()
                && template.split('/').zip(path.split('/')).all(|(a, b)| a == b || a.starts_with('{'))
        };
        let method = if body.is_some() { "post" } else { "get" };
        let (.., operation) = operations().find(|found| found.0 == method && fits(found.1)).unwrap();
        for (name, _) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            assert!(column(&operation["parameters"], "name").contains(&name), "{name} is not described");
        }
        if let Some(body) = body.filter(|body| *body != json!({})) {
            assert_fits(&operation["requestBody"], &body);
        }
        assert_fits(&operation["responses"][status.to_string()], &answer);
        answer
    }
}

#[tokio::test]
async fn the_checked_in_description_is_current() {
    let (site, server) = Site::served().await;
    let printed: Value = serde_json::from_str(&site.remit("schema openapi").await.success()).unwrap();
    assert!(printed == checked_in(), "run `remit schema openapi > openapi.json`");
    assert!(server.send("/v1/openapi.json", &[], None).await == (200, printed));
}

#[tokio::test]
async fn p1_every_route_admits_exactly_the_credentials_that_it_describes() {
    let (_site, server) = Site::served().await;
    let token = server.agent().await.token;
    let keys = [("taskToken", &*token), ("hostKey", HOST_KEY), ("approverKey", APPROVER_KEY), ("none", "")];
    for (method, template, operation) in operations().filter(|(_, path, _)| path.starts_with("/v1/")) {
        let schemes = operation["security"].as_array().unwrap();
        for (scheme, key) in keys {
            let path = template.replace(['{', '}'], "");
            let (status, answer) = server.api(key, &path, (method == "post").then(|| json!({}))).await;
            let is_admitted = schemes.is_empty() || schemes.iter().any(|one| one.get(scheme).is_some());
            assert_eq!(status != 401, is_admitted, "{method} {path} with {scheme}: {answer}");
            assert_ne!(answer["error"], "there is no such route", "{method} {path}");
            if status >= 400 {
                assert_fits(&DESCRIPTION["components"]["responses"]["Refusal"], &answer);
            }
        }
    }
    assert_eq!(server.api(HOST_KEY, "/v1/tasks/a/b", None).await.1["error"], "there is no such route");
}

#[test]
fn every_route_has_a_name_of_its_own_and_is_in_the_docs() {
    let pages = std::fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|page| page.unwrap().path());
    let docs: String = pages.filter_map(|page| std::fs::read_to_string(page).ok()).collect();
    let mut names = std::collections::HashSet::new();
    for (method, path, operation) in operations() {
        assert!(names.insert(operation["operationId"].as_str().unwrap()), "{path}");
        let path = path.replace("{id}", "ID").replace("{operation}", "OP");
        assert!(docs.contains(&format!("{} {path}", method.to_uppercase())), "{method} {path}");
    }
}

#[tokio::test]
async fn the_answers_about_tasks_fit_the_description() {
    let (_site, server) = Site::served().await;
    server.described("", "/healthz", None).await;
    server.described("", "/livez", None).await;
    let opened = server.described(HOST_KEY, "/v1/tasks", Some(task(granting("no_tool", 1)))).await;
    let path = format!("/v1/tasks/{}", opened["id"].as_str().unwrap());
    let read = json!({ "type": "read", "source": "inbox", "text": "Hello", "audience": ["tenant"] });
    let event = server.described(HOST_KEY, &format!("{path}/events"), Some(read)).await;
    server.described(APPROVER_KEY, &format!("/v1/decisions/{}", event["id"].as_str().unwrap()), None).await;
    let answer = json!({ "text": "[a](https://example.org/)" });
    let rendered = server.described(HOST_KEY, &format!("{path}/render"), Some(answer)).await;
    assert_eq!(rendered["inert"], json!([{ "kind": "link", "reason": "unvouched", "count": 1 }]));
    server.described(HOST_KEY, &format!("{path}/tokens"), Some(json!({ "expires_in": "5m" }))).await;
    assert_eq!(server.described(HOST_KEY, &path, None).await["exposed"], true);
    server.described(APPROVER_KEY, "/v1/tasks", None).await;
    server.described(APPROVER_KEY, "/v1/labels/show", Some(json!({ "tenant": "acme" }))).await;
    for (key, verb) in [(APPROVER_KEY, "reset"), (HOST_KEY, "close"), (APPROVER_KEY, "revoke")] {
        server.described(key, &format!("{path}/{verb}"), Some(json!({}))).await;
    }
}
