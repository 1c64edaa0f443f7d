//! Places on the web that the operator lists.

use std::str::FromStr;

use url::Url;

const LONGEST_ADDRESS: usize = 2048;

/// One exact address or, if it ends in `/`, a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(Url);

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = web_address(text).filter(|_| !text.contains('*'));
        url.map(Self).ok_or("a place is an http or https address, with no user name and no `*`")
    }
}

impl Place {
    pub fn is(&self, url: &Url) -> bool {
        self.0 == *url
    }

    pub fn holds(&self, url: &Url) -> bool {
        // A server that decodes these before it resolves `..` would leave the folder.
        let climbs =
            || ["%2f", "%5c", "..;"].iter().any(|trick| url.path().to_ascii_lowercase().contains(trick));
        let is_folder = self.0.path().ends_with('/') && self.0.query().is_none();
        self.is(url) || (is_folder && url.as_str().starts_with(self.0.as_str()) && !climbs())
    }
}

/// The address as a browser would read it, if it is one that could be live.
pub(super) fn web_address(text: &str) -> Option<Url> {
    let url = Url::parse(Some(text).filter(|text| text.len() <= LONGEST_ADDRESS)?).ok()?;
    let has_user = !url.username().is_empty() || url.password().is_some();
    (matches!(url.scheme(), "http" | "https") && !has_user).then_some(url)
}
