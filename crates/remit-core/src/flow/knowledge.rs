//! What is known of each value in a call: whether a person named it, or a trusted field vouches for it.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use remit_json::Node;

use super::circle::Circle;
use super::grant::Cover;
use super::siblings::GENERIC_NAMES;
use super::typed::Mention;
use super::vouchers::{self, Key, Level, Scope};
use super::{Reader, links, places};
use crate::digest::short_hash;
use crate::{Argument, Call, Kind, Pointer, Role, Situation, TaskState, Tier, Value};

/// One thing that a call picks out. A resource that is built from several arguments is one choice, so
/// that parts of two vouched ones do not make a third.
pub(crate) struct Choice<'a> {
    pub at: &'a Pointer,
    pub argument: &'a Argument,
    pub role: Role,
    pub kind: Kind,
    pub normal: &'a str,
    /// As the model wrote it.
    pub text: Cow<'a, str>,
    /// The type of resource whose id it is.
    pub resource: Option<&'a str>,
    /// The values in it that the model chose.
    parts: Vec<&'a Value>,
    level: OnceCell<Option<Level>>,
}

/// Where a call's values can have come from.
#[derive(Debug, PartialEq, Eq)]
pub enum Trail {
    /// A person named them all.
    Request,
    /// The texts to look for in earlier results, the most telling first.
    Follow(Vec<String>),
}

pub(crate) struct Knowledge<'a> {
    pub call: &'a Call,
    pub situation: &'a Situation<'a>,
    pub task: &'a TaskState,
    pub circle: Circle<'a>,
    pub choices: Vec<Choice<'a>>,
    links: OnceCell<BTreeSet<String>>,
    mentions: RefCell<BTreeMap<(Kind, String), Option<Mention>>>,
}

impl<'a> Choice<'a> {
    fn of(value: &'a Value, resource: Option<&'a str>) -> Self {
        let argument = &*value.argument;
        Self {
            at: &value.at,
            argument,
            role: argument.role(),
            kind: argument.kind(),
            normal: &value.normal,
            text: value.original.node().scalar().unwrap_or_default(),
            resource,
            parts: Some(value).filter(|_| !argument.is_hidden()).into_iter().collect(),
            level: OnceCell::new(),
        }
    }

    pub fn all_of(call: &'a Call) -> Vec<Self> {
        let in_id = |value: &&Value| call.terms.id_parts.contains(&value.at);
        let own = call.resources.first().zip(call.values.iter().find(in_id)).map(|(resource, first)| {
            let first = Self::of(first, Some(&resource.type_name));
            if resource.bare {
                return first;
            }
            let mut parts: Vec<_> = call.values.iter().filter(in_id).collect();
            let folds = parts.iter().any(|part| part.argument.kind() == Kind::Name);
            parts.retain(|part| !part.argument.is_hidden());
            let kind = if folds { Kind::Name } else { Kind::Id };
            Self {
                role: Role::Target,
                kind,
                normal: &resource.id,
                text: resource.id.as_str().into(),
                parts,
                ..first
            }
        });
        let others =
            call.values.iter().filter(|value| !in_id(value) && value.argument.role() != Role::Content);
        own.into_iter()
            .chain(others.map(|value| Self::of(value, value.argument.resource.as_deref())))
            .collect()
    }

    /// The configuration chose it, and the model could not.
    pub fn is_given(&self) -> bool {
        self.parts.is_empty()
    }

    /// The reader that it stands for as a destination, under each spelling.
    pub fn readers(&self, upstream: &str) -> Vec<Reader> {
        let scope = self.resource.unwrap_or(upstream);
        match self.kind {
            Kind::Url => vec![site_of(self.normal)],
            _ if self.text == self.normal => vec![Reader::of_value(scope, self.normal)],
            _ => vec![Reader::of_value(scope, &self.text), Reader::of_value(scope, self.normal)],
        }
    }

    pub(super) fn place(&self) -> Option<Key> {
        Some(places::of_resource(self.resource?, self.normal))
    }

    /// The keys under which a person's or a clean task's pick of it is remembered.
    pub(super) fn keys(&self, upstream: &str) -> impl Iterator<Item = Key> {
        let scope = self.resource.map_or(Scope::Upstream(upstream), Scope::Resource);
        let spelling = (self.text != self.normal).then(|| vouchers::spelling_key(&self.text));
        [vouchers::key(scope, self.kind, self.normal)].into_iter().chain(spelling)
    }
}

/// The place of a call's targets, where they have no resource type.
pub(super) fn untyped_place(call: &Call, choices: &[Choice<'_>], role: Role) -> Option<Key> {
    let picked = choices
        .iter()
        .filter(|choice| choice.role == role && choice.resource.is_none() && !choice.is_given());
    let mut named: Vec<_> = picked.map(|choice| (choice.at.to_string(), choice.normal)).collect();
    named.sort_unstable();
    let is_generic = named.iter().all(|(name, _)| GENERIC_NAMES.contains(&name.as_str()));
    let mut parts = vec!["untyped", call.tool.upstream(), if is_generic { call.tool.name() } else { "" }];
    parts.extend(named.iter().flat_map(|(name, value)| [name.as_str(), value]));
    (!named.is_empty()).then(|| short_hash(&parts))
}

pub(super) fn site_of(normal: &str) -> Reader {
    crate::kind::url(normal).map_or(Reader::Everyone, |url| Reader::Site(url.authority().to_owned()))
}

/// Every string, number, boolean and key within a value.
pub(super) fn leaves<'n>(node: Node<'n>, found: &mut Vec<Cow<'n, str>>) {
    found.extend(node.scalar().filter(|text| !text.is_empty()));
    node.items().for_each(|item| leaves(item, found));
    for (key, value) in node.entries() {
        found.push(key);
        leaves(value, found);
    }
}

impl<'a> Knowledge<'a> {
    pub fn new(call: &'a Call, situation: &'a Situation<'a>) -> Self {
        let (task, subject) = (situation.task, situation.subject);
        let readers = &subject.rules().declared.readers;
        let circle = Circle { readers, principal: subject.principal(), members: &task.members };
        let choices = Choice::all_of(call);
        Self { call, situation, task, circle, choices, links: OnceCell::new(), mentions: RefCell::default() }
    }

    /// Each search reads the whole request, so a call gets a limited number, and none twice.
    fn mention(&self, kind: Kind, text: &str) -> Option<Mention> {
        const MOST_SEARCHES: usize = 512;
        let (mut known, key) = (self.mentions.borrow_mut(), (kind, text.to_owned()));
        if known.len() == MOST_SEARCHES {
            return known.get(&key).copied().flatten();
        }
        *known.entry(key).or_insert_with(|| self.task.typed.mention(kind, text))
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &Choice<'a>> + Clone {
        self.choices.iter().filter(move |choice| choice.role == role)
    }

    /// The destinations, targets and attachments that the model chose.
    pub fn picks(&self) -> impl Iterator<Item = &Choice<'a>> {
        self.choices.iter().filter(|choice| choice.role != Role::Control && !choice.is_given())
    }

    pub fn content(&self) -> Vec<Cow<'a, str>> {
        let mut found = Vec::new();
        self.call.content.iter().for_each(|content| leaves(content.node(), &mut found));
        found
    }

    /// A control with no list of values is free text too.
    pub fn links(&self) -> &BTreeSet<String> {
        self.links.get_or_init(|| {
            let controls = self
                .of_role(Role::Control)
                .filter(|control| !control.is_given() && control.argument.one_of.is_none());
            let texts = self.content().into_iter().chain(controls.map(|control| control.text.clone()));
            // They are counted, since the same text may also stand in an argument that is prose.
            let mut sources = BTreeMap::<&str, usize>::new();
            for value in self.call.values.iter().filter(|value| value.argument.source_code) {
                *sources.entry(&value.normal).or_default() += 1;
            }
            let found = texts.flat_map(|text| match sources.get_mut(&*text).filter(|left| **left > 0) {
                Some(left) => {
                    *left -= 1;
                    links::followable_in_source(&text)
                }
                None => links::followable(&text),
            });
            found.collect()
        })
    }

    fn level(&self, choice: &Choice<'_>) -> Option<Level> {
        *choice.level.get_or_init(|| self.look_up(choice))
    }

    fn look_up(&self, choice: &Choice<'_>) -> Option<Level> {
        let (upstream, vouchers) = (self.call.tool.upstream(), &self.task.vouchers);
        let scopes = choice
            .resource
            .map(Scope::Resource)
            .into_iter()
            .chain([Scope::Upstream(upstream), Scope::Anywhere]);
        let keys = scopes.map(|scope| vouchers::key(scope, choice.kind, choice.normal));
        let as_written =
            choice.resource.map(|name| vouchers::key(Scope::Resource(name), choice.kind, &choice.text));
        let leaf = vouchers::leaf_key(upstream, &choice.text);
        keys.chain(as_written).chain([leaf]).filter_map(|key| vouchers.level(key)).max()
    }

    pub fn named(&self, choice: &Choice<'_>, cover: Option<&Cover<'_>>) -> Option<Mention> {
        let is_listed = |part: &&Value| cover.is_some_and(|cover| cover.names(&part.at));
        let is_user =
            || choice.role == Role::Destination && self.circle.is_user(&Reader::of_value("", choice.normal));
        if choice.parts.iter().all(is_listed) || is_user() || self.level(choice) == Some(Level::Named) {
            return Some(Mention::Marked);
        }
        // Addresses, links and accounts were parsed out of each turn as it came.
        (!choice.kind.is_global()).then(|| self.mention(choice.kind, &choice.text)).flatten()
    }

    pub fn is_vouched(&self, choice: &Choice<'_>, cover: Option<&Cover<'_>>) -> bool {
        let (level, named) = (self.level(choice), self.named(choice, cover));
        let stays_inside = || {
            choice.role != Role::Destination
                || choice.readers(self.call.tool.upstream()).iter().any(|reader| self.is_near(reader))
        };
        level >= Some(Level::Vouched)
            || named == Some(Mention::Marked)
            || ((level.is_some() || named.is_some()) && stays_inside())
    }

    pub fn is_link_vouched(&self, link: &str) -> bool {
        let Ok(normal) = Kind::Url.normalize(link) else { return false };
        match self.task.vouchers.level(vouchers::key(Scope::Anywhere, Kind::Url, &normal)) {
            Some(Level::Inside) => self.is_near(&site_of(&normal)),
            level => level.is_some(),
        }
    }

    pub fn is_near(&self, reader: &Reader) -> bool {
        self.circle.is_inside(reader) || self.circle.is_listed_site(reader)
    }

    /// Whether a record that the task read lists this reader, and the contract lets the call answer them.
    pub fn is_reply(&self, choice: &Choice<'_>, names: &[Reader]) -> bool {
        choice.argument.reply
            && names.iter().filter_map(vouchers::reply_key).any(|key| self.task.vouchers.level(key).is_some())
    }

    /// Whether the spelling holds nothing beyond the value. `aLiCe` and `/a/secret/../b` do.
    pub fn is_plainly_written(&self, choice: &Choice<'_>) -> bool {
        choice.parts.iter().all(|part| {
            let text = part.original.node().scalar().unwrap_or_default();
            let capitalised = || text.get(1..).is_some_and(|rest| part.normal.get(1..) == Some(rest));
            let remembered = |key| self.task.vouchers.level(key).is_some();
            part.normal.contains(&*text)
                || capitalised()
                || self.task.typed.contains(&text)
                || remembered(vouchers::spelling_key(&text))
                || remembered(vouchers::leaf_key(self.call.tool.upstream(), &text))
        })
    }

    /// The weakest way in which a person named one of the arguments. `None` if they did not name them
    /// all, or there are none.
    pub fn arguments_named(&self) -> Option<Mention> {
        // One or two letters can be found in any request, and match any record.
        const SHORTEST: usize = 3;
        let chosen =
            self.choices.iter().filter(|choice| !choice.is_given()).map(|choice| self.named(choice, None));
        let content = self.content();
        let written =
            content.iter().map(|text| self.mention(Kind::Text, text).filter(|_| text.len() >= SHORTEST));
        let mut mentions = chosen.chain(written);
        let first = mentions.next()??;
        mentions.try_fold(first, |weakest, mention| Some(weakest.min(mention?)))
    }

    /// The keys that a person's approval of this call names.
    pub fn pick_keys(&self) -> Vec<Key> {
        self.picks().flat_map(|choice| choice.keys(self.call.tool.upstream())).collect()
    }

    pub fn trail(&self, cover: Option<&Cover<'_>>) -> Trail {
        let unnamed = self.picks().filter(|choice| self.named(choice, cover).is_none());
        let (vouched, unvouched): (Vec<_>, Vec<_>) =
            unnamed.take(MOST_FOLLOWED).partition(|choice| self.is_vouched(choice, cover));
        let links = (self.call.tier() >= Tier::Shared).then(|| self.links()).into_iter().flatten();
        let links: Vec<_> = links.filter(|link| !self.is_link_vouched(link)).take(MOST_FOLLOWED).collect();
        let texts = |choices: Vec<&Choice<'_>>| -> Vec<String> {
            choices.into_iter().flat_map(|choice| with_host(choice.kind, &choice.text)).collect()
        };
        let links = links.into_iter().flat_map(|link| with_host(Kind::Url, link)).collect();
        let follow = [texts(unvouched), links, texts(vouched)].concat();
        let all_named = || self.picks().next().is_some() || self.arguments_named().is_some();
        if follow.is_empty() && all_named() { Trail::Request } else { Trail::Follow(follow) }
    }

    pub fn trails(&self, cover: Option<&Cover<'_>>) -> Vec<(Option<String>, String, Trail)> {
        let follow = |kind, text: &str| Trail::Follow(with_host(kind, text).collect());
        let picks = self.picks().take(2 * MOST_FOLLOWED).map(|choice| {
            let named = self.named(choice, cover).map(|_| Trail::Request);
            let trail = named.unwrap_or_else(|| follow(choice.kind, &choice.text));
            (Some(choice.at.to_string()), choice.text.to_string(), trail)
        });
        let links = self.links().iter().filter(|link| !self.is_link_vouched(link)).take(MOST_FOLLOWED);
        picks.chain(links.map(|link| (None, link.clone(), follow(Kind::Url, link)))).collect()
    }
}

const MOST_FOLLOWED: usize = 8;

/// A link that was filled with data still has the host that someone suggested.
fn with_host(kind: Kind, text: &str) -> impl Iterator<Item = String> + use<> {
    let url = (kind == Kind::Url).then(|| crate::kind::url(text)).flatten();
    [text.to_owned()].into_iter().chain(url.map(|url| url.authority().to_owned()))
}
