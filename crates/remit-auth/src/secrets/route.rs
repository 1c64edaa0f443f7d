//! Where a secret may be sent.

use http::Method;
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

/// A host, with a path or a method if they matter: `https://wiki.example`, `GET https://wiki.example/team/*`.
/// In a path `*` stands for one segment, and at the end for all that lies beneath.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Route {
    method: Option<Method>,
    url: Url,
}

impl TryFrom<String> for Route {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const INVALID: &str =
            "this is no route: write it like `https://wiki.example` or `GET https://wiki.example/team/*`";
        let (method, url) = text.split_once(' ').map_or((None, &*text), |(method, url)| (Some(method), url));
        let known = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
        let method = method.map(|name| known.into_iter().find(|method| method == name).ok_or(INVALID));
        let url = Url::parse(url).ok().filter(|url| {
            remit_tools::egress::Origin::of(url).is_ok()
                && (url.query(), url.fragment()) == (None, None)
                && !url.authority().contains('*')
                && url.path().split('/').all(|segment| segment == "*" || !segment.contains('*'))
        });
        Ok(Self { method: method.transpose()?, url: url.ok_or(INVALID)? })
    }
}

impl Route {
    pub fn covers(&self, method: &Method, url: &Url) -> bool {
        self.method.as_ref().is_none_or(|own| own == method)
            && self.url.origin() == url.origin()
            && (self.url.path() == "/" || self.covers_path(url.path()))
    }

    fn covers_path(&self, path: &str) -> bool {
        let (pattern, has_tail) =
            self.url.path().strip_suffix("/*").map_or((self.url.path(), false), |head| (head, true));
        let mut segments = path.split('/');
        let mut fits =
            |wanted| segments.next().is_some_and(|it| it == wanted || (wanted == "*" && !it.is_empty()));
        pattern.split('/').all(&mut fits)
            && segments.next().is_some() == has_tail
            && path.split('/').all(is_plain)
    }
}

/// Some servers take `..;`, `%2f`, `%5c` or `%252e` for a step out of the folder.
fn is_plain(segment: &str) -> bool {
    let Ok(text) = percent_decode_str(segment).decode_utf8() else { return false };
    !text.starts_with("..") && !text.contains(|c: char| "/\\;%".contains(c) || c.is_control())
}
