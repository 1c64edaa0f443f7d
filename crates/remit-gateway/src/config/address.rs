//! An upstream's `url`, which may hold a credential.

use remit_core::Problem;
use remit_scrub::Scrubber;
use remit_scrub::setting::{is_named_secret, is_opaque_secret};
use remit_tools::Setting;
use remit_tools::api::Constant;
use url::Url;

use super::Config;

pub(super) fn read(url: &Constant, setting: &Setting<'_>) -> Result<String, Problem> {
    let text = super::endpoint::text(url, setting).map_err(|problem| problem.under(&[&"url"]))?;
    if matches!(url, Constant::Secret(_)) {
        // A server may quote its credential without the rest of the address.
        Config::secrets_in_url(&text).into_iter().for_each(|part| Scrubber::of_process().hold(&part.into()));
    }
    Ok(text)
}

impl Config {
    /// The parts of a URL's path and query that are secrets by their names, or by looking random.
    pub fn secrets_in_url(text: &str) -> Vec<String> {
        let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return Vec::new() };
        let path = url.path().split('/').map(|part| ("".into(), part.into()));
        path.chain(url.query_pairs())
            .filter(|(name, value)| is_named_secret(name, value) || is_opaque_secret(name, value))
            .map(|(_, value)| value.into_owned())
            .filter(|value| !value.is_empty())
            .collect()
    }
}
