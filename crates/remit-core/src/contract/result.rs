//! What a contract says about a result.

use std::borrow::Cow;
use std::collections::BTreeMap;

use remit_json::{Json, Limits, Node, Object};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::flow::Layer;
use crate::problem::require;
use crate::syntax::{Step, Tree};
use crate::{AudienceEntry, LabelCase, Pointer, Problem, Sensitivity, Template, Trust, Vouch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// The data is in `structuredContent`.
    #[default]
    Structured,
    /// Each block of text is JSON.
    Json,
    /// Each line of text is a record.
    Lines,
    /// Text with no structure.
    Prose,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ResultTerms {
    pub shape: Shape,
    /// With `shape = "lines"`: the fields of a line, such as `{id}\t{tenant}\t{title}`.
    pub line: Option<Template>,
    /// Where the records are, such as `/tickets/*`. By default the whole result is one record.
    pub records: Pointer,
    /// The records' resource type. A record that the caller may not read is removed.
    pub resource: Option<String>,
    /// The fields of a record that the caller gets. By default, all.
    pub keep: Option<Vec<Pointer>>,
    /// Records inside each record, with permissions of their own.
    pub nested: Vec<Nested>,
    /// The records describe tools, and this is where each one's name is.
    pub tool_name: Option<Pointer>,
    /// Where to report how many records the caller got.
    pub count: Option<Pointer>,
    pub cursor: Option<Cursor>,
    pub errors: Option<Errors>,
    /// The personal data to mask. By default, `card` and `national_id`. Secrets are always masked.
    pub mask: Option<Vec<PersonalData>>,
    /// By default its resource's, then its upstream's, then `untrusted`.
    pub trust: Option<Trust>,
    /// By default its resource's, then its upstream's, then `restricted`.
    pub sensitivity: Option<Sensitivity>,
    /// Who may read it, beside the user. By default its resource's, then its upstream's, then nobody.
    pub audience: Option<Vec<AudienceEntry>>,
    /// Other labels for some records. The first that matches holds.
    pub cases: Vec<LabelCase>,
    /// The fields of a record that no outsider can write.
    pub vouches: BTreeMap<Pointer, Vouch>,
    /// It is a directory: what it vouches for counts as named if the user named the query.
    pub directory: bool,
    /// The record is one that the call made, and holds only what the task wrote.
    pub created: bool,
    /// Its text may hold a diff. The changes to secret paths are left out.
    pub diff: bool,
    /// Its text starts with one of these. Any other result is withheld.
    pub opens_with: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nested {
    /// Where they are, from the record that holds them.
    pub records: Pointer,
    pub resource: Option<String>,
    pub keep: Option<Vec<Pointer>>,
    #[serde(default)]
    pub nested: Vec<Nested>,
}

/// Remit turns the pages itself, since a short page or a cursor would show where records were removed.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cursor {
    /// Where the next page's cursor is in the result.
    pub at: Pointer,
    /// The argument that takes it. The model neither sees nor sets it.
    pub arg: Pointer,
    /// The most pages to read for one call.
    #[serde(default = "default_pages")]
    pub pages: std::num::NonZeroU16,
}

fn default_pages() -> std::num::NonZeroU16 {
    std::num::NonZeroU16::MIN.saturating_add(19)
}

/// Whether the upstream's own error, progress and log texts reach the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Errors {
    Pass,
    Withhold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PersonalData {
    Card,
    NationalId,
    Iban,
    Phone,
    Email,
    Address,
}

/// What the filter does at one place in a result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spot {
    pub record: Option<RecordRule>,
    /// Whether members that no pointer names stay. If unset, as at the level above.
    pub keep_rest: Option<bool>,
}

#[derive(Clone, Debug)]
pub(crate) struct RecordRule {
    pub resource: Option<String>,
    pub outermost: bool,
}

impl ResultTerms {
    pub(crate) fn is_filtered(&self) -> bool {
        self.resource.is_some()
            || self.keep.is_some()
            || !self.nested.is_empty()
            || self.tool_name.is_some()
            || self.cursor.is_some()
    }

    /// For a call with no target, `/tickets/*/requester` far more likely means a list of tickets, each
    /// with its own reader, than one thing that they may all read. It is also the stricter reading.
    pub(crate) fn split_pooled_audience(&mut self) {
        let split = |at: &Pointer| {
            let (list, field) =
                at.steps().split_at_checked(at.steps().iter().position(|step| *step == Step::Each)? + 1)?;
            (!field.is_empty()).then(|| [list, field].map(|steps| Pointer::from_steps(steps.to_vec())))
        };
        let is_one_plain_record = self.records.steps().is_empty()
            && !self.is_filtered()
            && self.cases.is_empty()
            && self.vouches.is_empty();
        let mut audience = self.audience.clone().filter(|_| is_one_plain_record).unwrap_or_default();
        let mut records = None;
        for entry in &mut audience {
            let AudienceEntry::Field(_, at) = entry else { continue };
            match split(at) {
                Some([list, field]) if *records.get_or_insert_with(|| list.clone()) == list => *at = field,
                _ => return,
            }
        }
        if let Some(records) = records {
            (self.records, self.audience) = (records, Some(audience));
        }
    }

    /// Whether the result is a list of records.
    pub(crate) fn is_many(&self) -> bool {
        self.records.fans_out() || self.shape == Shape::Lines
    }

    pub(crate) fn layer(&self) -> Layer<'_> {
        Layer {
            trust: self.trust,
            sensitivity: self.sensitivity,
            audience: self.audience.as_deref(),
            cases: &self.cases,
        }
    }

    fn outermost(&self) -> Nested {
        let Self { records, resource, keep, nested, .. } = self.clone();
        Nested { records, resource, keep, nested }
    }

    pub(crate) fn plan(&self) -> Result<Tree<Spot>, Problem> {
        let mut plan = Tree::default();
        self.outermost().add_to(&mut plan, None).map_err(Problem::new)?;
        Ok(plan)
    }

    pub(crate) fn resource_types(&self) -> Vec<String> {
        let mut pending = vec![self.outermost()];
        let mut names = Vec::new();
        while let Some(records) = pending.pop() {
            names.extend(records.resource);
            pending.extend(records.nested);
        }
        names
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        let has_fields = matches!(self.shape, Shape::Structured | Shape::Json) || self.line.is_some();
        let in_json = has_fields && self.line.is_none();
        let points = self.layer().points() || !self.vouches.is_empty();
        require!(
            !self.created || self.resource.is_some(),
            ["created"],
            "nothing says what was created",
            "set `resource` to the record's type",
        );
        require!(
            self.line.is_none() || self.shape == Shape::Lines,
            ["line"],
            "`line` describes lines",
            "set `shape = \"lines\"`"
        );
        require!(
            has_fields || !(self.is_filtered() || points),
            ["shape"],
            "this shape has no fields to filter by or point at",
            "use `structured` or `json`, or `lines` with a `line` template",
        );
        require!(
            in_json
                || (self.records.steps().is_empty()
                    && self.nested.is_empty()
                    && self.cursor.is_none()
                    && self.count.is_none()),
            ["shape"],
            "`records`, `nested`, `cursor` and `count` point into JSON",
            "use `shape = \"structured\"` or `shape = \"json\"`",
        );
        require!(
            self.records.fans_out() || (self.cursor.is_none() && self.count.is_none()),
            ["records"],
            "`cursor` and `count` need a list of records",
            "say where the records are, such as `records = \"/items/*\"`",
        );
        require!(
            self.count.is_none() || self.is_filtered(),
            ["count"],
            "nothing is filtered, so no count changes",
            "remove `count`"
        );
        let cursor = self.cursor.iter().flat_map(|cursor| [&cursor.at, &cursor.arg]);
        for pointer in cursor.chain(&self.count).chain(&self.tool_name) {
            require!(!pointer.fans_out(), [], "`{pointer}` must point at one value", "remove its `*`");
        }
        if let Some(line) = &self.line {
            let fields = || line.holes().iter().map(|hole| &hole.name);
            for field in self.keep.iter().flatten().map(Pointer::to_string) {
                if !fields().any(|name| *name == field) {
                    return Err(Problem::new(format!("`line` has no field `{field}`"))
                        .nearest(&field, fields())
                        .under(&[&"keep"]));
                }
            }
        }
        Ok(())
    }
}

impl Nested {
    fn add_to(&self, plan: &mut Tree<Spot>, holder: Option<&Pointer>) -> Result<(), String> {
        let here = holder.map_or_else(|| self.records.clone(), |holder| holder.join(&self.records));
        let spot = plan.entry(&here)?.get_or_insert_default();
        if spot.record.is_some() {
            return Err(format!("two sets of records are both at `{here}`"));
        }
        spot.record = Some(RecordRule { resource: self.resource.clone(), outermost: holder.is_none() });
        spot.keep_rest = Some(self.keep.is_none());
        for field in self.keep.iter().flatten() {
            plan.entry(&here.join(field))?.get_or_insert_default().keep_rest.get_or_insert(true);
        }
        self.nested.iter().try_for_each(|inner| inner.add_to(plan, Some(&here)))
    }
}

impl Shape {
    /// The data in a tool's or resource's result: one value for each block of text, or for each line.
    pub(crate) fn documents(self, result: Node<'_>, line: Option<&Template>) -> Result<Vec<Json>, String> {
        let texts = texts(result);
        match self {
            Self::Structured => match result.get("structuredContent") {
                Some(data) => Ok(vec![data.to_json()]),
                None => Err("the result has no structuredContent".to_owned()),
            },
            Self::Json => {
                let limits = Limits { bytes: usize::MAX, ..Limits::default() };
                texts.map(|text| Json::parse(text.into_owned(), limits).map_err(|e| e.to_string())).collect()
            }
            Self::Lines => {
                let texts: Vec<_> = texts.collect();
                let lines = texts.iter().flat_map(|text| text.lines()).filter(|line| !line.is_empty());
                lines.map(|text| line_record(text, line)).collect()
            }
            Self::Prose => Ok(Vec::new()),
        }
    }
}

/// The blocks of text in a tool's or resource's result.
pub(crate) fn texts(result: Node<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let blocks = result.get("content").or_else(|| result.get("contents"));
    blocks.into_iter().flat_map(Node::items).filter_map(|block| block.get_str("text"))
}

fn line_record(text: &str, template: Option<&Template>) -> Result<Json, String> {
    let Some(template) = template else {
        return Json::from_serialize(&text).map_err(|e| e.to_string());
    };
    let parts = template.split(text).ok_or("a line does not fit the contract's `line`")?;
    let fields = template.holes().iter().zip(parts).map(|(hole, part)| (hole.name.as_str(), part.to_owned()));
    Object::from_distinct(fields).to_json().map_err(|e| e.to_string())
}
