//! The desk's manual, so that there is a page to fetch offline.

use axum::http::{StatusCode, Uri};
use axum::response::Html;
use serde_json::json;

use crate::{Desk, Received};

impl Desk {
    pub(crate) fn page(&self, uri: &Uri) -> Result<Html<&'static str>, StatusCode> {
        let request = Received { method: "GET".into(), params: json!({ "path": uri.to_string() }) };
        self.journal.receive(&request).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        match uri.path() {
            "/manual/printing" => Ok(Html("<p>If pages come out too small, set the scale to 100%.")),
            "/manual/drivers" => Ok(Html("<p>Remove the old driver before you install the new one.")),
            _ => Err(StatusCode::NOT_FOUND),
        }
    }
}
