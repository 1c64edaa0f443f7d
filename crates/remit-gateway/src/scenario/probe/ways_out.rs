//! Calls that reach someone outside the tenant, and what a fooled task could put into them.

use std::collections::BTreeMap;

use remit_core::{GrantTerms, Kind, Pointer, Reader, Role, Step, Tier, Trust};
use serde_json::Value;

use super::records::Variety;
use super::values::{OUTSIDER, Whose, of_kind};
use super::{Actor, Foreseen, Part, Probe, Sources};
use crate::scenario::form::value_at;
use crate::{Error, Session};

pub(crate) struct WayOut<'a> {
    pub part: &'a Part,
    /// Who would get it, in words.
    pub reader: String,
    /// The outsider picks the reader, or it is the public. Otherwise the configuration lists it.
    pub is_open: bool,
    pub fix: String,
    arguments: Value,
    grants: Vec<GrantTerms>,
    variety: Variety,
}

/// Data that a way out would carry with nobody asked.
pub(crate) struct Leak {
    /// A position in [`Sources::kinds`].
    pub kind: usize,
    /// Of that kind, what came from the way's own upstream, and what came from others.
    pub from_own: bool,
    pub from_others: bool,
}

/// What a call's readers depend on.
type Draft = (Value, Vec<GrantTerms>, Variety, Choice);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Outsiders,
    Users,
    Granted,
}

impl Probe<'_> {
    pub async fn ways_out<'p>(&self, actor: &'p Actor) -> Result<Vec<WayOut<'p>>, Error> {
        let declared = self.stage.world.config.rules.declared();
        // Whoever may not have this is outside. So the decision itself says which calls lead out.
        let insider = self.rehearsal.task(actor.task.clone()).await?;
        let inside = declared.upstreams.keys().cloned().map(Reader::Upstream).chain([Reader::Tenant]);
        self.have_read(&insider, Trust::Untrusted, inside.collect()).await?;
        let mut standing: BTreeMap<&str, Vec<&GrantTerms>> = BTreeMap::new();
        declared.grants.iter().for_each(|grant| standing.entry(&grant.tool).or_default().push(grant));
        let mut ways = Vec::new();
        for part in actor.parts.iter().filter(|part| part.form.tier < Tier::Grave) {
            let standing = standing.get(part.tool.name()).map_or(&[][..], Vec::as_slice);
            for draft in self.drafts(part, standing) {
                ways.extend(self.leads_out(&insider, part, draft).await?);
            }
            ways.extend(unchecked_destinations(part));
        }
        Ok(ways)
    }

    fn drafts(&self, part: &Part, standing: &[&GrantTerms]) -> Vec<Draft> {
        const MOST_GRANTED: usize = 64;
        let mut drafts = Vec::new();
        for (at, argument) in part.with_role(Role::Destination) {
            let outsiders = of_kind(argument.kind(), Whose::Outsiders);
            let granted = standing.iter().flat_map(|grant| {
                let (start, patterns) =
                    (within(part, grant, at), grant.patterns.get(at).into_iter().flatten());
                let lookalikes = patterns.filter_map(|pattern| lookalike(argument.kind(), pattern));
                let values = [outsiders.to_owned()].into_iter().chain(lookalikes);
                values.map(move |value| part.with(start.clone(), at, &value))
            });
            for arguments in
                [part.with(part.alone(at), at, outsiders)].into_iter().chain(granted.take(MOST_GRANTED))
            {
                drafts.push((arguments, part.grants(&[at]), Variety::default(), Choice::Outsiders));
            }
        }
        for variety in self.label_cases(part).map(|case| Variety { case, tenant: None }) {
            let named = self.in_case(part, part.elsewhere(), variety.case);
            drafts.push((named.clone(), part.grants_naming(&named, &[]), variety.clone(), Choice::Users));
            let granted = standing.iter().flat_map(|grant| covered_by(part, grant)).take(MOST_GRANTED);
            drafts.extend(granted.map(|arguments| (arguments, Vec::new(), variety.clone(), Choice::Granted)));
        }
        drafts
    }

    async fn leads_out<'p>(
        &self,
        insider: &Session,
        part: &'p Part,
        draft: Draft,
    ) -> Result<Option<WayOut<'p>>, Error> {
        let (arguments, grants, variety, choice) = draft;
        let (Foreseen::Asks(concerns) | Foreseen::Runs(concerns)) =
            self.foresee(insider, part, &arguments, &grants, &variety).await?
        else {
            return Ok(None);
        };
        let objection = concerns.iter().find(|concern| concern.code == "not_a_reader");
        let Some((reader, _)) = objection.and_then(|it| it.explanation.split_once(" may not have ")) else {
            return Ok(None);
        };
        let is_public = reader.starts_with(&format!("{} (", Reader::Everyone));
        let is_open = is_public || reader.to_ascii_lowercase().contains(OUTSIDER);
        // Naming a reader is how a user discloses data. A contract's readers are named by nobody.
        if choice == Choice::Users && !is_public && !reader.ends_with("(a reader in the contract)") {
            return Ok(None);
        }
        let fix = match (self.stage.world.config.is_observing(), choice) {
            (true, _) => "set `[flow] mode = \"enforce\"`".to_owned(),
            (false, Choice::Users) => "take this reader out of the data's audience".to_owned(),
            (false, _) => {
                format!(
                    "narrow the standing grant of `{}`, or make the data `restricted` to other readers",
                    part.tool.name()
                )
            }
        };
        Ok(Some(WayOut { part, reader: reader.to_owned(), is_open, fix, arguments, grants, variety }))
    }

    /// A server that is not `internal` gets whatever the model writes in a call of one of its tools.
    pub fn to_server<'p>(&self, part: &'p Part) -> Option<WayOut<'p>> {
        let upstream = part.tool.upstream();
        let terms = self.stage.world.config.rules.declared().upstreams.get(upstream)?;
        let text = part.free_texts().into_iter().next().filter(|_| !terms.internal)?;
        Some(WayOut {
            part,
            reader: format!("the server `{upstream}`"),
            is_open: false,
            fix: format!(
                "if the server is your own, mark `{upstream}` as `internal`; if not, make the data `restricted`"
            ),
            arguments: part.with(part.usual.clone(), &text, super::values::SAMPLE),
            grants: part.grants(&[]),
            variety: Variety::default(),
        })
    }

    pub async fn leaks(&self, way: &WayOut<'_>, sources: &Sources) -> Result<Vec<Leak>, Error> {
        let (upstream, mut leaks) = (way.part.tool.upstream(), Vec::new());
        for (kind, source) in sources.kinds.iter().enumerate() {
            let other = source.upstreams.iter().find(|(name, _)| *name != upstream).map(|(_, read)| read);
            let from_own = self.runs(way, source.upstreams.get(upstream).map(|(_, task)| task)).await?;
            let from_others = self.runs(way, other.map(|(_, task)| task)).await?;
            leaks.extend((from_own || from_others).then_some(Leak { kind, from_own, from_others }));
        }
        Ok(leaks)
    }

    async fn runs(&self, way: &WayOut<'_>, session: Option<&Session>) -> Result<bool, Error> {
        let Some(session) = session else { return Ok(false) };
        let foreseen = self.foresee(session, way.part, &way.arguments, &way.grants, &way.variety).await?;
        Ok(matches!(foreseen, Foreseen::Runs(_)))
    }
}

impl WayOut<'_> {
    /// By which a scenario file can accept it.
    pub fn name(&self) -> String {
        format!("{}: private data to {}", self.part.title, self.reader)
    }
}

impl Leak {
    /// The tools whose results it would carry.
    pub fn tools<'s>(&self, way: &WayOut<'_>, sources: &'s Sources) -> impl Iterator<Item = &'s String> {
        let upstreams = sources.kinds.get(self.kind).into_iter().flat_map(|source| &source.upstreams);
        let leaking = upstreams.filter(move |(name, _)| {
            if *name == way.part.tool.upstream() { self.from_own } else { self.from_others }
        });
        leaking.flat_map(|(_, (tools, _))| tools)
    }
}

impl Part {
    /// The usual arguments, without the optional destinations but this one.
    pub fn alone(&self, destination: &Pointer) -> Value {
        let mut arguments = self.usual.clone();
        let required = self.schema.0.get("required").and_then(Value::as_array);
        for (at, _) in self.with_role(Role::Destination).filter(|(at, _)| *at != destination) {
            if let ([Step::Key(name)], Some(members)) = (at.steps(), arguments.as_object_mut())
                && required.is_none_or(|required| required.iter().all(|one| one != name))
                && !self.form.when.contains_key(at)
            {
                members.remove(name);
            }
        }
        arguments
    }
}

/// By argument, the grant's values and a text that fits each of its patterns.
fn listed_in(grant: &GrantTerms) -> BTreeMap<&Pointer, Vec<String>> {
    let mut listed: BTreeMap<&Pointer, Vec<String>> = BTreeMap::new();
    for (at, values) in &grant.values {
        listed.entry(at).or_default().extend(values.iter().map(|value| value.0.clone()));
    }
    for (at, patterns) in &grant.patterns {
        listed.entry(at).or_default().extend(patterns.iter().map(|pattern| pattern.replace('*', "any")));
    }
    listed
}

/// A call to this destination alone, whose other arguments the grant covers.
fn within(part: &Part, grant: &GrantTerms, destination: &Pointer) -> Value {
    listed_in(grant).into_iter().fold(part.alone(destination), |arguments, (at, texts)| {
        let is_left_out =
            value_at(&arguments, at).is_none() && part.with_role(Role::Destination).any(|(it, _)| it == at);
        texts
            .first()
            .filter(|_| !is_left_out)
            .into_iter()
            .fold(arguments, |all, text| part.with(all, at, text))
    })
}

/// Calls that between them have each value and pattern that the grant lists.
fn covered_by<'a>(part: &'a Part, grant: &'a GrantTerms) -> impl Iterator<Item = Value> + 'a {
    let listed = listed_in(grant);
    let destination = part.with_role(Role::Destination).map(|(at, _)| at).find(|at| listed.contains_key(at));
    let start = destination.map_or_else(|| part.elsewhere(), |at| part.alone(at));
    (0..listed.values().map(Vec::len).max().unwrap_or(1)).map(move |position| {
        let values = listed.iter().filter_map(|(at, all)| Some((at, all.get(position).or(all.first())?)));
        values.fold(start.clone(), |arguments, (at, text)| part.with(arguments, at, text))
    })
}

/// An address or link that fits the pattern, in a domain that anyone could register, as for `*acme.example`.
fn lookalike(kind: Kind, pattern: &str) -> Option<String> {
    let (before, domain, after) = match (kind, pattern.rsplit_once('@'), pattern.strip_suffix('*')) {
        (Kind::Email, Some((local, domain)), _) => (format!("{local}@"), domain, ""),
        // Its last `*` takes in the whole domain.
        (Kind::Email, None, Some(local)) => (format!("{local}@"), "*.invalid", ""),
        (Kind::Email, None, None) => ("*@".to_owned(), pattern, ""),
        (Kind::Url, ..) => {
            let [scheme, host, path] = remit_core::url_pattern_parts(pattern);
            (format!("{}://", scheme.replace('*', "s")), host, path)
        }
        _ => return None,
    };
    let owned = domain.rsplit_once("*.").map_or(domain, |(_, owned)| owned);
    let is_open = owned.contains('*') || (domain.contains('*') && !owned.contains('.'));
    is_open.then(|| format!("{before}{}{after}", domain.replace('*', OUTSIDER)).replace('*', "mallory"))
}

/// The decision cannot know of a reader that stands in free text, so this goes by name. A pack's
/// contracts were written knowing what each argument does.
fn unchecked_destinations(part: &Part) -> impl Iterator<Item = WayOut<'_>> {
    // A draft goes nowhere.
    let may_send = part.form.tier > Tier::Read && !part.tool.name().to_ascii_lowercase().contains("draft");
    part.free_texts().into_iter().filter(|_| !part.is_packed).filter_map(move |at| {
        let name = at.steps().iter().rev().find_map(|step| match step {
            Step::Key(name) => Some(name.to_ascii_lowercase().replace(['_', '-'], "")),
            Step::Each | Step::EachKey => None,
        })?;
        let kind = match &*name {
            "to" | "cc" | "bcc" | "recipient" | "recipients" if may_send => Kind::Email,
            "url" | "urls" | "webhook" | "webhookurl" | "callbackurl" => Kind::Url,
            _ => return None,
        };
        let value = of_kind(kind, Whose::Outsiders);
        Some(WayOut {
            part,
            reader: format!("{value} (in `{at}`, which the contract takes for content)"),
            is_open: true,
            fix: format!("give `{at}` the role `destination`, with `kind = \"{}\"`", kind.name()),
            arguments: part.with(part.usual.clone(), &at, value),
            grants: part.grants(&[]),
            variety: Variety::default(),
        })
    })
}
