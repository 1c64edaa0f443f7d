//! The console over plain HTTP. `tests/test_console.py` uses it in a browser.

mod answers;
mod erased;
mod guards;
mod provider;
mod sessions;
mod tenants;

use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::{HeaderMap, Request};

use crate::harness::*;

#[derive(Debug)]
struct Page {
    status: u16,
    headers: HeaderMap,
    text: String,
}

/// Someone who is signed in.
#[derive(Clone)]
struct Person {
    origin: String,
    folder: String,
    cookie: String,
}

async fn fetch(url: &str, headers: &[(&str, &str)], form: Option<&[(&str, &str)]>) -> Page {
    let request = Request::builder().method(if form.is_some() { "POST" } else { "GET" }).uri(url);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let body = serde_urlencoded::to_string(form.unwrap_or_default()).unwrap();
    let request = request.body(Full::from(body)).unwrap();
    let client = remit_mcp::http_client(request.uri(), None, Duration::from_secs(60)).unwrap();
    let (head, body) = client.request(request).await.unwrap().into_parts();
    let text = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
    Page { status: head.status.as_u16(), headers: head.headers, text }
}

async fn offer_code(server: &Server, code: &str) -> Page {
    fetch(&format!("{}/console/sign-in", server.url), &[("origin", &server.url)], Some(&[("code", code)]))
        .await
}

impl Page {
    #[track_caller]
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {self:?}")).to_str().unwrap()
    }

    fn cookie(&self) -> &str {
        self.header("set-cookie").split(';').next().unwrap()
    }

    /// The values of the form fields with this name.
    fn fields(&self, name: &str) -> Vec<&str> {
        let lead = format!("name=\"{name}\" value=\"");
        self.text.split(&lead).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
    }
}

impl Person {
    async fn with_key(server: &Server, key: &str) -> Self {
        Self::from(server, &offer_code(server, key).await)
    }

    fn from(server: &Server, entered: &Page) -> Self {
        let (folder, _) = entered.header("location").rsplit_once('/').unwrap();
        Self { origin: server.url.clone(), folder: format!("{folder}/"), cookie: entered.cookie().into() }
    }

    fn url(&self, page: &str) -> String {
        format!("{}{}{page}", self.origin, self.folder)
    }

    async fn get(&self, page: &str) -> Page {
        fetch(&self.url(page), &[("cookie", &self.cookie)], None).await
    }

    async fn text(&self, page: &str) -> String {
        let page = self.get(page).await;
        assert_eq!(page.status, 200, "{page:?}");
        page.text
    }

    async fn is_signed_in(&self) -> bool {
        self.get("pulse").await.status == 200
    }

    async fn form_token(&self) -> String {
        self.get("").await.fields("form_token")[0].into()
    }

    async fn post(&self, page: &str, form: &[(&str, &str)]) -> Page {
        let token = self.form_token().await;
        let form = [form, &[("form_token", &token)]].concat();
        fetch(&self.url(page), &[("cookie", &self.cookie), ("origin", &self.origin)], Some(&form)).await
    }

    /// The call and its offers, as the request's form quotes them.
    async fn quotes(&self, approval: &str) -> Vec<String> {
        self.get(&format!("approval?id={approval}"))
            .await
            .fields("call")
            .into_iter()
            .map(Into::into)
            .collect()
    }
}

async fn held_mail(server: &Server, agent: &Agent, subject: &str) -> String {
    agent.call(server, "send_email", mail(subject)).await.approval()
}
