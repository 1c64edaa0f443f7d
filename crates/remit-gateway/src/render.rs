//! A task's answer, made safe for its host to display.

use std::collections::{BTreeMap, BTreeSet};

use remit_core::{Backing, Problem, Subject, TaskState, brief};
use remit_json::{Draft, Object};
use remit_scrub::render::{self, Format, Inert, Place, Refusal, Report, Safe, Settings, Url, Use};
use remit_scrub::{Masking, Scrubber};
use remit_store::{Change, Record};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tasks::host_record;
use crate::{Error, Gateway, Host};

/// What stays live in an answer that is rendered.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct RenderConfig {
    /// Exact addresses that may always be linked, and folders, ending in `/`, whose quoted links are live.
    links: Vec<String>,
    /// Exact addresses of images that may always load, and folders, ending in `/`, whose vouched images do.
    images: Vec<String>,
    /// The most live links in one answer. By default, 10.
    most_links: Option<u16>,
    /// The most images in one answer. By default, 4.
    most_images: Option<u16>,
    /// How many links from untrusted content may go to sites that may not read what the task has. By default, none.
    quoted_links: u16,
}

pub(crate) struct Rendering {
    links: Vec<Place>,
    quoted_links: u16,
    settings: Settings,
}

/// What the model wrote for the user.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelAnswer {
    pub text: String,
    #[serde(default)]
    pub format: AnswerFormat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerFormat {
    #[default]
    Markdown,
    Html,
}

#[derive(Clone, Debug)]
pub struct Rendered {
    /// Its id in the audit record.
    pub id: String,
    pub html: String,
    pub markdown: String,
    pub report: Report,
}

impl RenderConfig {
    pub fn build(self) -> Result<Rendering, Problem> {
        let places = |key: &str, written: &[String]| {
            let wrong =
                |why: &str| Problem::new(why).fix("write it like `https://example.com/docs/`").under(&[&key]);
            written.iter().map(|place| place.parse().map_err(wrong)).collect::<Result<Vec<Place>, _>>()
        };
        let usual = Settings::default();
        let settings = Settings {
            images: places("images", &self.images)?,
            most_links: self.most_links.map_or(usual.most_links, usize::from),
            most_images: self.most_images.map_or(usual.most_images, usize::from),
        };
        Ok(Rendering { links: places("links", &self.links)?, quoted_links: self.quoted_links, settings })
    }
}

impl Rendering {
    fn apply(&self, answer: &ModelAnswer, subject: &Subject, task: &TaskState) -> Result<Safe, Refusal> {
        if answer.text.len() > render::MOST_BYTES {
            return Err(Refusal::TooLong);
        }
        let mut choices_left = self.quoted_links;
        let vouches = |used_as, url: &Url| match (subject.backing(task, url.as_str()), used_as) {
            (Backing::Vouched | Backing::Quoted { site_may_read: true }, _) => true,
            // Nobody has to click on an image, so no choice is left to one.
            (_, Use::Image) => false,
            (Backing::Nothing, Use::Link) => self.links.iter().any(|place| place.is(url)),
            (Backing::Quoted { site_may_read: false }, Use::Link) => {
                self.links.iter().any(|place| place.holds(url))
                    || choices_left.checked_sub(1).map(|left| choices_left = left).is_some()
            }
        };
        let format = match answer.format {
            AnswerFormat::Markdown => Format::Markdown,
            AnswerFormat::Html => Format::Html,
        };
        let text = Scrubber::of_process().text(&answer.text, Masking::SECRETS);
        render::render(&text, format, &self.settings, vouches)
    }
}

impl Gateway {
    /// Makes the model's answer safe to display. The task may have ended.
    pub async fn render(&self, host: &Host, task: &str, answer: ModelAnswer) -> Result<Rendered, Error> {
        let (shared, config) = (&self.0, self.config());
        let task = shared.tasks.of_host(&shared.store, host, task).await?;
        let subject =
            task.subject(&config.rules, &task.principal).map_err(|denial| Error::Conflict(denial.detail))?;
        let state = task.hold(&shared.store).await?.state().clone();
        let record = host_record(&task, host, &config.rules, "tasks/render");
        let id = record.id.clone();
        let work = move || {
            let safe = config.rendering.apply(&answer, &subject, &state)?;
            Ok::<_, Refusal>(Rendered {
                id,
                html: safe.html(),
                markdown: safe.markdown(),
                report: safe.report,
            })
        };
        let rendered = remit_budget::compute(work).await;
        let rendered = rendered.map_err(|_| Error::Conflict("the answer could not be rendered".into()))?;
        let rendered = rendered.map_err(|refusal| Error::Invalid(refusal.to_string()))?;
        shared.store.commit(vec![Change::Record(described(record, &rendered.report))]).await?;
        Ok(rendered)
    }
}

impl Rendered {
    /// As the HTTP API gives it.
    pub fn into_object(self) -> Object {
        let urls = |urls: &[Url]| Vec::from_iter(urls.iter().map(|url| Draft::from(url.to_string())));
        let inert = tally(&self.report.inert).into_iter().map(|((kind, reason), count)| {
            Object::new().with("kind", kind).with("reason", reason).with("count", count)
        });
        Object::new()
            .with("id", self.id)
            .with("html", self.html)
            .with("markdown", self.markdown)
            .with("links", urls(&self.report.links))
            .with("images", urls(&self.report.images))
            .with("inert", Vec::from_iter(inert))
            .with("markup_removed", i64::try_from(self.report.markup_removed).unwrap_or(i64::MAX))
    }
}

fn tally(inert: &[Inert]) -> BTreeMap<(&'static str, &'static str), i64> {
    let mut counts = BTreeMap::new();
    for Inert { used_as, reason, .. } in inert {
        let kind = if *used_as == Use::Link { "link" } else { "image" };
        *counts.entry((kind, reason.code())).or_default() += 1;
    }
    counts
}

/// The record holds nothing of the answer but the hosts that it pointed to.
fn described(record: Record, report: &Report) -> Record {
    const MOST_HOSTS: usize = 16;
    let listed = |hosts: BTreeSet<&str>| Vec::from_iter(hosts.into_iter().take(MOST_HOSTS).map(brief));
    let live = listed(report.links.iter().chain(&report.images).filter_map(Url::host_str).collect());
    let inert = listed(report.inert.iter().filter_map(|inert| inert.host.as_deref()).collect());
    let mut lines = vec![format!("live links: {}, images: {}", report.links.len(), report.images.len())];
    lines.extend(
        tally(&report.inert).iter().map(|((kind, why), count)| format!("inert {kind}s, {why}: {count}")),
    );
    lines.extend((!inert.is_empty()).then(|| format!("they pointed to {}", inert.join(", "))));
    lines.extend((report.markup_removed > 0).then(|| format!("markup removed: {}", report.markup_removed)));
    let (outcome, reason) = match report.inert.len() + report.markup_removed {
        0 => ("allowed", "rendered"),
        _ => ("filtered", "made_safe"),
    };
    Record {
        outcome: outcome.into(),
        reason: reason.into(),
        destination: live,
        detail: Some(lines.join("\n")),
        ..record
    }
}
