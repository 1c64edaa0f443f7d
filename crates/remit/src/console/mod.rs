//! The web console: pages rendered here, one stylesheet and one script, and nothing from outside.
//!
//! Every page is in one folder, and all links between them are relative. `site` says which folder.

mod backend;
mod pages;
mod reply;
mod sign_in;
mod site;
mod standalone;
mod view;
mod visit;

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};

pub use self::backend::Backend;
pub use self::reply::Body;
use self::reply::{Answer, Response};
pub use self::sign_in::link;
use self::site::Site;
pub use self::standalone::serve;
use self::view::layout;
use self::visit::{Fields, Visit};
use crate::http::Refusal;

const ROOT: &str = "/console/";

pub struct Console {
    pub backend: Arc<Backend>,
    pub on_loopback: bool,
}

pub fn owns(path: &str) -> bool {
    path.starts_with(ROOT) || path == ROOT.trim_end_matches('/')
}

impl Console {
    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let answer = self.route(&head, body).await;
        reply::guarded(answer.unwrap_or_else(|refusal| layout::refusal(None, &refusal)))
    }

    async fn route(&self, head: &Parts, body: Incoming) -> Answer {
        let site = Site::of(head, self.backend.config().as_deref(), self.on_loopback)?;
        let Some(path) = head.uri.path().strip_prefix(ROOT) else { return reply::redirect(ROOT) };
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let query = head.uri.query().unwrap_or_default();
        let is_post = head.method == Method::POST;
        let fields = match head.method {
            Method::GET | Method::HEAD => Fields::parse(query.as_bytes()),
            Method::POST => {
                site.check_origin()?;
                Fields::read(body).await?
            }
            _ => {
                return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "the console takes GET and POST".into()));
            }
        };
        let backend = &*self.backend;
        match (is_post, path) {
            (false, "console.css") => return Ok(reply::text("text/css", include_str!("console.css"))),
            (false, "console.js") => return Ok(reply::text("text/javascript", include_str!("console.js"))),
            (false, "icon.svg") => return Ok(reply::text("image/svg+xml", include_str!("icon.svg"))),
            (false, "sign-in") => return Ok(sign_in::page(backend, &fields, None)),
            (true, "sign-in") => return sign_in::by_code(backend, &site, &fields).await,
            (false, "authorize") => return sign_in::leave_for_provider(backend, &site, &fields).await,
            (false, "callback") => return sign_in::come_back(backend, &site, query).await,
            _ => {}
        }
        let Some(visit) = Visit::begin(&self.backend, &site, folder, query, fields).await? else {
            return sign_in::required(is_post, name, query);
        };
        let answer = match is_post {
            true => Box::pin(pages::act(&visit, &site, name)).await,
            false => Box::pin(pages::show(&visit, name)).await,
        };
        Ok(answer.unwrap_or_else(|refusal| layout::refusal(Some(&visit), &refusal)))
    }
}
