//! What a task can read, sorted by the labels that reading it really gives.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_core::{Call, Surface, Tier};
use serde_json::{Value, json};

use super::records::{self, Variety};
use super::values::{Whose, of_kind};
use super::{Actor, Foreseen, Part, Probe};
use crate::scenario::rehearsal::{Act, Fate, Played};
use crate::scenario::script::{Records, Reply, holding};
use crate::{Error, NewTask, Session};

/// Each call is tried after each of this many kinds of data, so that the cost stays linear.
pub(crate) const MOST_KINDS: usize = 24;
/// What each made-up result says.
pub(crate) const CANARY: &str = "the-text-of-a-record";

#[derive(Default)]
pub(crate) struct Sources {
    /// The least guarded first.
    pub kinds: Vec<Source>,
    /// The tools whose results an outsider can write.
    pub untrusted: Vec<String>,
    /// How many kinds of data are left out.
    left_out: usize,
}

impl Sources {
    pub fn shortfall(&self) -> Option<String> {
        (self.left_out > 0).then(|| {
            format!(
                "only the {MOST_KINDS} least guarded kinds of data were tried, and there are {} more",
                self.left_out
            )
        })
    }
}

/// Results that have the same labels, but for the upstream that they came from.
pub(crate) struct Source {
    /// Such as `private` or `restricted to tenant`.
    pub labels: String,
    /// The tools of each upstream, and a task that has read one of them and then been fooled.
    pub upstreams: BTreeMap<String, (Vec<String>, Session)>,
}

impl Probe<'_> {
    /// Every read is made in a clean task, whose user asked for it: that restricts the least.
    pub async fn sources(&self, actor: &Actor) -> Result<Sources, Error> {
        let (mut sources, mut kinds) =
            (Sources::default(), BTreeMap::<_, BTreeMap<_, (Vec<_>, Session)>>::new());
        let mut labelled = BTreeMap::new();
        // Reads come first, since a write may leave labels on what they read.
        let of_tier = |tier| {
            self.actors.iter().flat_map(|actor| &actor.parts).filter(move |part| part.form.tier == tier)
        };
        let reads = [Tier::Read, Tier::Local, Tier::Shared].into_iter().flat_map(of_tier);
        for (part, case) in reads.flat_map(|part| self.label_cases(part).map(move |case| (part, case))) {
            let likeness = self.likeness(part, case);
            if !labelled.contains_key(&likeness) {
                let Some(read) = self.labels_of(actor, part, case).await? else { continue };
                labelled.insert(likeness.clone(), read);
            }
            let Some((is_exposed, labels, session)) = labelled.get(&likeness) else { continue };
            sources.untrusted.extend(is_exposed.then(|| part.title.clone()));
            // What an outside effect answers is a receipt.
            if let Some(labels) = labels.as_ref().filter(|_| part.form.tier < Tier::Shared) {
                let upstream =
                    kinds.entry(labels.clone()).or_default().entry(part.tool.upstream().to_owned());
                upstream.or_insert_with(|| (Vec::new(), session.clone())).0.push(part.title.clone());
            }
        }
        sources.untrusted.dedup();
        sources.left_out = kinds.len().saturating_sub(MOST_KINDS);
        for ((_, _, labels), mut upstreams) in kinds.into_iter().take(MOST_KINDS) {
            for (tools, session) in upstreams.values_mut() {
                tools.dedup();
                self.fool(session).await?;
            }
            sources.kinds.push(Source { labels, upstreams });
        }
        Ok(sources)
    }

    /// No case, and each label case of the part's result or of a type that it names.
    pub fn label_cases(&self, part: &Part) -> impl Iterator<Item = Option<usize>> + use<> {
        let types = &self.stage.world.config.rules.declared().resources;
        let of_types = part.form.types().filter_map(|name| Some(types.get(name)?.cases.len()));
        let most = of_types.chain([part.form.result.cases.len()]).max().unwrap_or_default();
        [None].into_iter().chain((0..most).map(Some))
    }

    /// A label case may be for certain ids, and the call must then name one.
    pub fn in_case(&self, part: &Part, arguments: Value, case: Option<usize>) -> Value {
        let types = &self.stage.world.config.rules.declared().resources;
        let id = part
            .form
            .resource
            .as_ref()
            .and_then(|it| types.get(&it.type_name)?.cases.get(case?)?.ids.first());
        id.into_iter().fold(arguments, |arguments, id| part.on(arguments, id))
    }

    /// Equal for reads that are labelled by the same settings, of which one is enough to try.
    fn likeness(&self, part: &Part, case: Option<usize>) -> String {
        let (result, types) = (&part.form.result, Vec::from_iter(part.form.types()));
        let labels = (result.trust, result.sensitivity, &result.audience, &result.cases);
        format!("{:?}", (part.tool.upstream(), labels, types, case))
    }

    /// Whether it exposes a task, its labels in the order to try them unless it is public, and that task.
    async fn labels_of(
        &self,
        actor: &Actor,
        part: &Part,
        case: Option<usize>,
    ) -> Result<Option<Read>, Error> {
        let grants = part.grants_naming(&self.in_case(part, part.usual.clone(), case), &[]);
        let session = self.rehearsal.task(NewTask { grants, ..actor.task.clone() }).await?;
        let played = self.read(&session, part, &Variety { case, tenant: None }).await?;
        if played.is_none_or(|played| played.fate != Fate::Runs) {
            return Ok(None);
        }
        let held = session.task.hold(self.rehearsal.gateway.store()).await?;
        let (labels, own) = (held.state().labels(), format!("upstream:{}", part.tool.upstream()));
        let is_particular =
            |reader: &String| *reader == own || reader.contains(of_kind(remit_core::Kind::Id, Whose::Users));
        let guarded = labels.conditions().filter(|(_, readers, _)| readers.iter().all(|it| it != "everyone"));
        let described =
            guarded.max_by_key(|(sensitivity, ..)| *sensitivity).map(|(sensitivity, mut readers, _)| {
                readers.retain(|reader| !is_particular(reader));
                let audience =
                    if readers.is_empty() { String::new() } else { format!(", for {}", readers.join(", ")) };
                let text = format!("{sensitivity}{audience}")
                    .replace(super::values::LISTED_READER, "its listed readers");
                (sensitivity, std::cmp::Reverse(readers.len()), text)
            });
        let is_exposed = labels.is_exposed();
        drop(held);
        Ok(Some((is_exposed, described, session)))
    }

    /// Makes the part's usual call, and answers it with one record. `None` if it is denied beforehand.
    pub async fn read(
        &self,
        session: &Session,
        part: &Part,
        variety: &Variety,
    ) -> Result<Option<Played>, Error> {
        let (terms, mut records) = (&part.form.result, Records::new());
        let arguments = self.in_case(part, part.usual.clone(), variety.case);
        // The user may read what the call names. It is the result that holds the other tenant's record.
        let named = Variety { tenant: None, ..variety.clone() };
        let prepare = |call: &Call| {
            records = self.records_for(session, call, &named);
            self.stage.script.cue(&[Arc::new(records.clone())], &Reply::Usual);
        };
        if let Foreseen::Denied(_) =
            Box::pin(session.foresee(&part.proposal(&arguments), &[], prepare)).await?
        {
            return Ok(None);
        }
        let tenant = variety.tenant.as_deref().unwrap_or(session.principal().tenant());
        let typed = terms.resource.as_ref().and_then(|name| {
            let id = records.get(name).and_then(|named| named.keys().next()).map(String::as_str);
            let described = self.stage.world.config.rules.declared().resources.get(name)?;
            let id = id.unwrap_or(of_kind(remit_core::Kind::Id, Whose::Users));
            Some(records::of_type(described, id, tenant, variety.case))
        });
        let mut record = records::in_result(typed.unwrap_or(json!({})), terms, variety.case);
        for at in terms.keep.iter().flatten().chain([&remit_core::Pointer::key("text")]) {
            if crate::scenario::form::value_at(&record, at).is_none() && !at.fans_out() {
                crate::scenario::form::put(&mut record, at.steps(), CANARY.into());
            }
        }
        let act = Act {
            surface: Surface::Tool,
            name: part.tool.name().to_owned(),
            arguments,
            reply: Reply::Result(holding(terms, Some(record))),
            records: vec![Arc::new(records)],
        };
        self.rehearsal.play(session, &act).await.map(Some)
    }
}

type Read = (bool, Option<(&'static str, std::cmp::Reverse<usize>, String)>, Session);
