//! Signing in with a one-time link, an approver's key or an OIDC provider, and signing out.

use hyper::StatusCode;
use hyper::header::SET_COOKIE;
use maud::html;
use remit_gateway::console::{Attempt, SignedIn};
use remit_gateway::{Approver, Error, Gateway, Period, Review};

use super::reply::{self, Answer, Response, address};
use super::site::{ATTEMPT, SESSION, Site, new_secret};
use super::view::{layout, text};
use super::visit::{Fields, Visit};
use super::{Backend, ROOT};
use crate::http::Refusal;

const CALLBACK: &str = "callback";
const ATTEMPT_LIFE: Period = Period::seconds(600);

/// The code is in the fragment, which reaches no server, log or link preview.
pub async fn link(review: &Review, approver: &Approver, origin: &str) -> Result<String, Error> {
    Ok(format!("{origin}{ROOT}sign-in#{}", review.console_link(approver).await?))
}

/// A page of the console with its query, or else nothing, which is the inbox.
fn next_page(next: &str) -> &str {
    const LONGEST: usize = 1000;
    let page = next.split_once('?').map_or(next, |(page, _)| page);
    let is_ours = next.len() <= LONGEST
        && page.bytes().all(|byte| byte.is_ascii_lowercase())
        && next.bytes().all(|byte| byte.is_ascii_graphic());
    if is_ours { next } else { "" }
}

pub fn required(is_post: bool, name: &str, query: &str) -> Answer {
    if is_post || name == "pulse" {
        let why = "your session has ended, and nothing was changed";
        return Err(Refusal(StatusCode::UNAUTHORIZED, why.into()));
    }
    let wanted = if query.is_empty() { name.to_owned() } else { format!("{name}?{query}") };
    let next = Some(next_page(&wanted)).filter(|next| !next.is_empty());
    reply::redirect(&address(&format!("{ROOT}sign-in"), [("next", next)]))
}

pub fn page(backend: &Backend, fields: &Fields, problem: Option<&str>) -> Response {
    let (config, next) = (backend.config(), next_page(fields.get("next")));
    let providers = Vec::from_iter(config.iter().flat_map(|config| config.console.providers()));
    let content = html! {
        h1 { "Sign in" }
        @if let Some(problem) = problem { p.notice.bad role="alert" { (text::line(problem)) } }
        @for provider in &providers {
            a.button.primary href=(address("authorize", [("provider", *provider), ("next", next)])) {
                "Sign in with " (provider)
            }
        }
        form #sign-in method="post" action="sign-in" {
            input type="hidden" name="next" value=(next);
            label for="code" { "One-time link" @if config.is_some() { ", or approver key" } }
            input #code type="password" name="code" required autocomplete="off";
            button.primary[providers.is_empty()] { "Sign in" }
        }
        p.quiet { "To get a link, run "
            code { "remit console" @if config.is_some() { " --url URL" } } " in a terminal."
         }
    };
    layout::alone("Sign in", &content)
}

pub async fn by_code(backend: &Backend, site: &Site<'_>, fields: &Fields) -> Answer {
    let (typed, review) = (fields.get("code").trim(), backend.review());
    let mut begun = review.sign_in_by_link(typed.rsplit('#').next().unwrap_or(typed)).await?;
    // Only a key: a provider's token must come by the way that has a nonce.
    let is_key =
        |gateway: &&Gateway| gateway.config().keys().is_ok_and(|keys| keys.approver(typed).is_some());
    if let Some(gateway) = backend.gateway().filter(is_key)
        && let Some(approver) = gateway.approver(typed).await?
    {
        begun = Some(review.sign_in(&approver).await?);
    }
    let Some(begun) = begun else {
        let why = "That did not sign you in. A link works once, for five minutes.";
        return Ok(reply::with_status(StatusCode::FORBIDDEN, page(backend, fields, Some(why))));
    };
    enter(backend, site, begun, fields.get("next")).await
}

pub async fn leave_for_provider(backend: &Backend, site: &Site<'_>, fields: &Fields) -> Answer {
    let gateway = backend.gateway().ok_or(Error::NotFound("provider"))?;
    let (provider, secret) = (fields.get("provider"), new_secret());
    let url = gateway.sign_in_url(provider, Attempt { secret: &secret, redirect: &callback(site) }).await?;
    let kept = [("provider", provider), ("secret", &secret), ("next", next_page(fields.get("next")))];
    let kept = serde_urlencoded::to_string(kept).map_err(Refusal::invalid)?;
    let cookie = site.cookie(ATTEMPT, &kept, CALLBACK, Some(ATTEMPT_LIFE));
    reply::with_header(SET_COOKIE, &cookie, reply::redirect(url.as_str())?)
}

pub async fn come_back(backend: &Backend, site: &Site<'_>, query: &str) -> Answer {
    let gateway = backend.gateway().ok_or(Error::NotFound("provider"))?;
    let lapsed = || Refusal(StatusCode::FORBIDDEN, "this sign-in took too long, or began elsewhere".into());
    let kept = Fields::parse(site.cookies(ATTEMPT).first().ok_or_else(lapsed)?.as_bytes());
    // The parser's own message could quote the code.
    let answer = serde_urlencoded::from_str(query).map_err(|_| lapsed())?;
    let attempt = Attempt { secret: kept.get("secret"), redirect: &callback(site) };
    let begun = gateway.sign_in_by_provider(kept.get("provider"), attempt, &answer).await?;
    let entered = enter(backend, site, begun, kept.get("next")).await?;
    reply::with_header(SET_COOKIE, &site.cookie(ATTEMPT, "", CALLBACK, None), entered)
}

fn callback(site: &Site<'_>) -> String {
    format!("{}{ROOT}{CALLBACK}", site.origin)
}

async fn enter(backend: &Backend, site: &Site<'_>, SignedIn { token, life }: SignedIn, next: &str) -> Answer {
    let value = backend.cookie_for(token).await;
    let folder = site.folder_of(&value);
    let onward = reply::redirect(&format!("{ROOT}{folder}{}", next_page(next)))?;
    reply::with_header(SET_COOKIE, &site.cookie(SESSION, &value, &folder, Some(life)), onward)
}

pub async fn sign_out(visit: &Visit, site: &Site<'_>) -> Answer {
    visit.review.sign_out(&visit.token).await?;
    let away = reply::redirect(&format!("{ROOT}sign-in"))?;
    reply::with_header(SET_COOKIE, &site.cookie(SESSION, "", &visit.folder, None), away)
}

#[cfg(test)]
mod tests {
    use super::next_page;

    #[test]
    fn signing_in_leads_only_to_a_page_of_the_console() {
        assert_eq!(next_page("approval?id=01a2"), "approval?id=01a2");
        for elsewhere in
            ["//b.example", "../../mcp", "https://b.example", "\\b", "task?id=\r\nA: b", "%2e%2e/"]
        {
            assert_eq!(next_page(elsewhere), "");
        }
    }
}
