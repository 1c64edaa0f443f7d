//! What comes back from an upstream, on its way to the model.

mod filter;
mod source;

use remit_json::{Draft, Json, Node, Object};

pub use filter::Listings;
use filter::{Filter, merge};
pub use source::SourceTag;

use crate::flow::{Record, Scene};
use crate::{Call, Cause, Denial, Order, Provenance, Reading, Shape, Subject, Surface, Tier};

/// The only way for a permitted call's result to reach the caller.
pub struct Receipt {
    call: Call,
    scene: Scene,
    pages: Vec<Json>,
    /// A limit was reached while the upstream still had more.
    cut_short: bool,
}

pub struct Released {
    pub result: Object,
    pub reading: Reading,
    /// How many records the filter removed.
    pub removed: usize,
    /// How many of those were another tenant's.
    pub foreign: usize,
}

/// `_meta` keys under this prefix are Remit's word, so an upstream's are dropped.
pub const META_PREFIX: &str = "dev.remit/";
/// Set to `true` in the `_meta` of a result that stopped at a limit, so that a filtered one can say so.
pub const CUT_SHORT: &str = "dev.remit/cut_short";

pub(crate) fn is_failure(result: Node<'_>) -> bool {
    result.get("isError").is_some_and(|flag| !matches!(flag.raw(), "false" | "null"))
}

pub fn text_block(text: impl Into<Draft>) -> Object {
    Object::new().with("type", "text").with("text", text)
}

pub fn text_result(text: impl Into<Draft>) -> Object {
    Object::new().with("content", vec![text_block(text)])
}

impl Receipt {
    pub(crate) fn new(call: Call, scene: Scene) -> Self {
        Self { call, scene, pages: Vec::new(), cut_short: false }
    }

    pub fn call(&self) -> &Call {
        &self.call
    }

    pub fn provenance(&self) -> std::sync::Arc<Provenance> {
        self.scene.from.clone()
    }

    /// The labels of the upstream's error, progress and log texts and its questions, where they pass.
    pub fn remark(&self, subject: &Subject) -> Reading {
        Reading::of_remark(subject, &self.call, &self.scene)
    }

    /// Takes the upstream's result. If Remit turns this tool's pages, gives the order for the next.
    pub fn receive(&mut self, page: Json) -> Option<Order> {
        let terms = &self.call.terms.result;
        let next = terms.cursor.as_ref().filter(|_| !is_failure(page.node())).and_then(|cursor| {
            let documents = terms.shape.documents(page.node(), None).ok()?;
            let next = cursor.at.get(documents.last()?.node()).filter(|next| next.raw() != "\"\"")?;
            Some((next.to_json(), usize::from(cursor.pages.get())))
        });
        self.cut_short = page.get("_meta").and_then(|meta| meta.get(CUT_SHORT)?.as_bool()) == Some(true);
        self.pages.push(page);
        let (next, most_pages) = next?;
        self.cut_short = self.pages.len() >= most_pages;
        (!self.cut_short).then(|| Order::call(&self.call, Some(&next)))
    }

    /// What to say in place of an upstream's error. `None` if the error itself may pass.
    pub fn failure(&self) -> Option<Result<&'static str, Denial>> {
        if self.is_one_checked_record() {
            // The record would have said whose it is. Without it, "no such thing" must look like "not yours".
            return Some(Err(Cause::Missing.because("the upstream answered with an error")));
        }
        self.call.withholds_remarks().then_some(Ok("The call failed. The upstream's message is withheld, because it could describe records that this user may not see."))
    }

    fn is_one_checked_record(&self) -> bool {
        let terms = &self.call.terms;
        terms.tier == Tier::Read
            && terms.result.resource.is_some()
            && (!terms.result.is_many() || self.is_checked_late())
    }

    fn is_checked_late(&self) -> bool {
        self.call.resources.iter().any(|resource| self.call.terms.checks_late(&resource.type_name))
    }

    pub fn release(self, subject: &Subject, listings: Listings<'_>) -> Result<Released, Denial> {
        let whole = |result, reading| Ok(Released { result, reading, removed: 0, foreign: 0 });
        let plain = |own_words| whole(own_words, Reading::default());
        let last = self
            .pages
            .last()
            .map(Json::node)
            .ok_or_else(|| Cause::Unfilterable.because("there is no result"))?;
        if is_failure(last) {
            return match self.failure().transpose()? {
                Some(text) => plain(text_result(text).with("isError", true)),
                None => whole(unfiltered(last), self.remark(subject)),
            };
        }
        if !self.call.terms.result.is_filtered() && !self.call.terms.unfilterable {
            let records = self.records_in(last);
            let reading =
                Reading::of_result(subject, &self.call, &self.scene, records.as_deref(), Some(last));
            return whole(unfiltered(last), reading);
        }
        match self.filtered(subject, listings) {
            // The effect has happened. Calling that a refusal would invite the model to repeat it.
            Err(_) if self.call.tier() > Tier::Read && self.call.tool.surface() == Surface::Tool => {
                plain(text_result(
                    "The call ran. Its result is withheld, because Remit could not show that this user may read it.",
                ))
            }
            Err(denial) if self.is_one_checked_record() && denial.cause == Cause::Unfilterable => {
                Err(Cause::Missing.because(denial.detail))
            }
            outcome => outcome,
        }
    }

    /// `None` if they are not where the contract says.
    fn records_in(&self, result: Node<'_>) -> Option<Vec<Record>> {
        let terms = &self.call.terms.result;
        let documents = terms.shape.documents(result, terms.line.as_ref()).ok()?;
        let are_there = !documents.is_empty()
            && documents.iter().all(|document| terms.records.is_whole_in(document.node()));
        let records = documents.iter().flat_map(|document| terms.records.select(document.node()));
        let records: Vec<_> = records
            .map(|record| Record { type_name: None, json: record.to_json(), outermost: true })
            .collect();
        // With no record to take labels from, whatever else is there would have none.
        let is_blank = || terms.is_many() && documents.iter().all(|document| is_blank(document.node()));
        (are_there && (!records.is_empty() || is_blank())).then_some(records)
    }

    /// Builds the result anew from the records that pass, so that nothing else in it can survive.
    fn filtered(&self, subject: &Subject, listings: Listings<'_>) -> Result<Released, Denial> {
        let terms = &self.call.terms.result;
        let unfilterable = |cause: String| Cause::Unfilterable.because(cause);
        if self.call.terms.unfilterable {
            return Err(unfilterable(
                "no case of the contract matches, so nothing says how to filter it".into(),
            ));
        }
        let mut filter = Filter::new(subject, &self.call, listings);
        let mut left = Vec::new();
        for page in &self.pages {
            for document in terms.shape.documents(page.node(), terms.line.as_ref()).map_err(unfilterable)? {
                left.extend(filter.document(document.node()).map_err(unfilterable)?);
            }
        }
        if filter.kept == 0
            && (self.is_one_checked_record() || (self.call.tier() > Tier::Read && !filter.removed.is_empty()))
        {
            return Err(filter
                .removed
                .into_iter()
                .next()
                .unwrap_or_else(|| Cause::Missing.because("the upstream returned no record")));
        }
        if terms.cursor.is_some() || terms.count.is_some() {
            left = left.into_iter().reduce(merge).into_iter().collect();
        }
        if let (Some(at), Some(Draft::Object(whole))) = (&terms.count, left.first_mut()) {
            at.set(whole, i64::try_from(filter.kept).unwrap_or(i64::MAX).into());
        }
        let foreign = filter.removed.iter().filter(|denial| denial.cause == Cause::OtherTenant).count();
        Ok(Released {
            result: self.rebuilt(left),
            reading: Reading::of_result(subject, &self.call, &self.scene, Some(&filter.records), None),
            removed: filter.removed.len() + filter.removed_within,
            foreign,
        })
    }

    fn rebuilt(&self, documents: Vec<Draft>) -> Object {
        let terms = &self.call.terms.result;
        let mut texts: Vec<String> = match &terms.line {
            Some(line) => {
                let write = |record: &Draft| {
                    let fields = record.clone().into_object();
                    line.fill(
                        line.holes()
                            .iter()
                            .map(|hole| fields.get(&hole.name).and_then(Draft::as_str).unwrap_or_default()),
                    )
                };
                vec![documents.iter().map(write).collect::<Vec<_>>().join("\n")]
            }
            None => documents.iter().map(Draft::to_string).collect(),
        };
        texts.extend(self.cut_short.then(|| "There may be more. Narrow the request to see them.".to_owned()));
        let texts = texts.into_iter().map(Draft::escaped);
        if let Some(uri) = &self.call.uri {
            let media_type = if terms.shape == Shape::Json { "application/json" } else { "text/plain" };
            let content = |text: Draft| {
                Object::new().with("uri", uri.clone()).with("mimeType", media_type).with("text", text)
            };
            return Object::new().with("contents", texts.map(content).collect::<Vec<_>>());
        }
        let structured = documents.into_iter().next().filter(|_| terms.shape == Shape::Structured);
        Object::new()
            .with("content", texts.map(text_block).collect::<Vec<_>>())
            .with_some("structuredContent", structured)
    }
}

fn is_blank(node: Node<'_>) -> bool {
    node.scalar().is_none_or(|text| matches!(&*text, "" | "0" | "true" | "false"))
        && node.items().chain(node.entries().map(|(_, value)| value)).all(is_blank)
}

fn unfiltered(result: Node<'_>) -> Object {
    let mut result = Object::copy_of(result);
    if result.get("_meta").is_some() {
        result.edit("_meta", |meta| meta.retain(|key| !key.starts_with(META_PREFIX)));
    }
    result
}
