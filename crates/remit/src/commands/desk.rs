//! Where a person's commands are carried out: by a running gateway, or on its data folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use remit_gateway::{Review, visible};
use remit_json::{Json, Node};

use super::remote::Remote;
use super::store::StorePlace;
use super::{show, variable};

const KEY_VARIABLE: &str = "REMIT_APPROVER_KEY";

#[derive(Args)]
pub struct Whereabouts {
    /// A running gateway, with your key in REMIT_APPROVER_KEY. With neither this nor --data-dir:
    /// $REMIT_URL if it is set, and else the store itself.
    #[arg(long, global = true, conflicts_with = "data_dir")]
    url: Option<hyper::Uri>,
    /// With --url: certificate authorities to trust beside the system's, in PEM.
    #[arg(long, global = true, value_name = "FILE")]
    ca: Option<PathBuf>,
    #[command(flatten)]
    store: StorePlace,
}

pub enum Desk {
    Remote(Box<Remote>),
    Local(Review),
}

impl Whereabouts {
    /// Either flag comes before the environment.
    fn url(&self) -> anyhow::Result<Option<hyper::Uri>> {
        match variable("REMIT_URL") {
            Some(url) if self.url.is_none() && self.store.data.data_dir.is_none() => {
                Ok(Some(url.to_string_lossy().parse().context("REMIT_URL is not a URL")?))
            }
            _ => Ok(self.url.clone()),
        }
    }

    pub async fn open(&self) -> anyhow::Result<Desk> {
        Ok(match self.url()? {
            Some(url) => Desk::Remote(Box::new(connect(&url, self.ca.as_deref())?)),
            None => Desk::Local(Review::new(self.store.open().await?)),
        })
    }
}

fn connect(url: &hyper::Uri, ca: Option<&Path>) -> anyhow::Result<Remote> {
    let key = variable(KEY_VARIABLE).with_context(|| format!("set {KEY_VARIABLE} to your approver key"))?;
    let read = |path: &Path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    Remote::new(url, ca.map(read).transpose()?.as_deref(), &key.to_string_lossy())
}

pub fn path(collection: &str, id: &str) -> anyhow::Result<String> {
    let is_plain = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    ensure!(is_plain, "`{}` is not an id", visible(id));
    Ok(format!("/v1/{collection}/{id}"))
}

pub fn items(object: &Json, key: &str) -> Vec<Json> {
    object.get(key).into_iter().flat_map(Node::items).map(Node::to_json).collect()
}

/// A string or a list of strings, on one line, so that no value can pass for another field.
pub fn field(object: Node<'_>, key: &str) -> String {
    let values = object.get(key).into_iter().flat_map(|value| value.items().chain([value]));
    let texts = values.filter_map(|value| value.get("detail").unwrap_or(value).scalar());
    visible(&texts.collect::<Vec<_>>().join("; "))
}

pub fn show_line(name: &str, value: &str) -> std::io::Result<()> {
    if value.is_empty() { Ok(()) } else { show(&format!("{name:<13}{}", visible(value))) }
}

pub fn show_fields(object: Node<'_>, keys: &[&str]) -> std::io::Result<()> {
    keys.iter().try_for_each(|key| show_line(&key.replace('_', " "), &field(object, key)))
}

pub fn show_labels(object: &Json) -> std::io::Result<()> {
    show_fields(object.node(), &["exposed_by"])?;
    items(object, "holds").iter().try_for_each(|held| {
        let [sensitivity, audience, from] =
            ["sensitivity", "audience", "from"].map(|key| field(held.node(), key));
        let readers = if audience.is_empty() { " alone".into() } else { format!("; {audience}") };
        show_line("holds", &format!("{sensitivity} data from {from}, for the user{readers}"))
    })
}
