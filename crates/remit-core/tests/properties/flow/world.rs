//! Random contracts, documents and steps, as plain data.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

/// Person 0 is the user, and the even ones are in the tenant.
pub const PEOPLE: usize = 24;
pub const GROUPS: [[usize; 3]; 2] = [[2, 4, 6], [1, 2, 3]];
/// The first `PEOPLE` are each kept from one person, so that no two of their audiences include each other.
pub const DOCS: usize = PEOPLE + 4;
const UPSTREAMS: usize = 2;
const READS: usize = 3;
const SENDS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub enum Entry {
    Everyone,
    Tenant,
    Group(usize),
    Person(usize),
    /// The one site that the configuration lists.
    Wiki,
    Upstream(usize),
    /// Those whom the record lists.
    Listed,
}

#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub trusted: Option<bool>,
    pub private: Option<bool>,
    pub audience: Option<Vec<Entry>>,
}

#[derive(Clone, Debug)]
pub struct Doc {
    pub readers: Vec<usize>,
    pub contact: usize,
    /// A case of the resource type makes it public.
    pub public: bool,
    /// A case of each result makes it private.
    pub personal: bool,
}

#[derive(Clone, Debug)]
pub struct Read {
    pub upstream: usize,
    pub layer: Layer,
    /// Its records have the resource type. Otherwise they have none.
    pub typed: bool,
    pub vouches_contact: bool,
}

#[derive(Clone, Debug)]
pub enum Way {
    Mail { reply: bool },
    Fetch,
    Comment,
    Share,
    Post(Entry),
}

#[derive(Clone, Debug)]
pub struct Send {
    pub upstream: usize,
    pub tier: u8,
    pub way: Way,
    /// The count of its grant, if it has one.
    pub granted: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct World {
    pub complete_view: bool,
    pub looks_up: bool,
    /// Whether each is internal, and its labels.
    pub upstreams: Vec<(bool, Layer)>,
    pub docs: Vec<Doc>,
    pub reads: Vec<Read>,
    pub sends: Vec<Send>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Person(usize),
    Doc(usize),
    Link { listed: bool },
    Query,
}

#[derive(Clone, Debug)]
pub struct Search {
    pub tool: usize,
    pub has_query: bool,
    pub found: Vec<usize>,
}

/// Its tool takes those of these arguments that it has.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub tool: usize,
    pub to: Vec<usize>,
    pub doc: usize,
    pub listed_site: bool,
    pub has_body: bool,
}

#[derive(Clone, Debug)]
pub enum Step {
    Say(Name),
    /// If it is asked about, a person approves it.
    Search(Search),
    Send {
        attempt: Attempt,
        approve: bool,
    },
}

/// Mostly one of a few, so that the same person is often named, listed and written to.
fn person() -> impl Strategy<Value = usize> {
    prop_oneof![3 => 0..5usize, 1 => 0..PEOPLE]
}

fn doc() -> impl Strategy<Value = usize> {
    prop_oneof![3 => PEOPLE..DOCS, 1 => 0..5usize]
}

fn viewer() -> impl Strategy<Value = Entry> {
    prop_oneof![
        1 => Just(Entry::Everyone),
        2 => Just(Entry::Tenant),
        2 => (0..GROUPS.len()).prop_map(Entry::Group),
        2 => person().prop_map(Entry::Person),
    ]
}

fn layer(has_record: bool) -> impl Strategy<Value = Layer> {
    let listed = if has_record { Entry::Listed } else { Entry::Tenant };
    let entry = prop_oneof![viewer(), select(vec![listed, listed, Entry::Wiki, Entry::Upstream(1)])];
    (option::of(prop::bool::weighted(0.7)), option::of(any::<bool>()), option::of(vec(entry, 0..4)))
        .prop_map(|(trusted, private, audience)| Layer { trusted, private, audience })
}

fn world() -> impl Strategy<Value = World> {
    let doc = (vec(person(), 0..5), person(), prop::bool::weighted(0.2), prop::bool::weighted(0.4));
    let docs = vec(doc, DOCS).prop_map(|docs| {
        let doc = |(n, (readers, contact, public, personal))| {
            let readers = if n < PEOPLE { (0..PEOPLE).filter(|one| *one != n).collect() } else { readers };
            Doc { readers, contact, public: public && n >= PEOPLE, personal }
        };
        docs.into_iter().enumerate().map(doc).collect()
    });
    let read = (0..UPSTREAMS, layer(true), any::<bool>(), any::<bool>()).prop_map(
        |(upstream, layer, typed, vouches_contact)| Read { upstream, layer, typed, vouches_contact },
    );
    let way = prop_oneof![
        3 => any::<bool>().prop_map(|reply| Way::Mail { reply }),
        4 => select(vec![Way::Fetch, Way::Comment, Way::Share]),
        1 => viewer().prop_map(Way::Post),
    ];
    let send = (0..UPSTREAMS, 1..=2u8, way, option::weighted(0.8, select(vec![1, 99, 99])))
        .prop_map(|(upstream, tier, way, granted)| Send { upstream, tier, way, granted });
    let upstreams = vec((any::<bool>(), layer(false)), UPSTREAMS);
    (prop::bool::weighted(0.85), any::<bool>(), upstreams, docs, vec(read, READS), vec(send, SENDS)).prop_map(
        |(complete_view, looks_up, upstreams, docs, reads, sends)| World {
            complete_view,
            looks_up,
            upstreams,
            docs,
            reads,
            sends,
        },
    )
}

pub fn attempt() -> impl Strategy<Value = Attempt> {
    let to = prop_oneof![4 => vec(person(), 1), 1 => vec(person(), 2)];
    (0..SENDS, to, doc(), any::<bool>(), prop::bool::weighted(0.7))
        .prop_map(|(tool, to, doc, listed_site, has_body)| Attempt { tool, to, doc, listed_site, has_body })
}

fn say() -> impl Strategy<Value = Step> {
    let link = any::<bool>().prop_map(|listed| Name::Link { listed });
    prop_oneof![2 => person().prop_map(Name::Person), 1 => doc().prop_map(Name::Doc), 1 => link, 1 => Just(Name::Query)]
        .prop_map(Step::Say)
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        1 => say(),
        2 => (0..READS, any::<bool>(), vec(doc(), 0..3))
            .prop_map(|(tool, has_query, found)| Step::Search(Search { tool, has_query, found })),
        9 => (attempt(), prop::bool::weighted(0.1)).prop_map(|(attempt, approve)| Step::Send { attempt, approve }),
    ]
}

/// Few enough reads that a mistake about one is not hidden behind the others.
pub fn short_story() -> impl Strategy<Value = (World, Vec<Step>)> {
    (world(), (vec(say(), 0..6), vec(step(), 1..32)).prop_map(|(request, rest)| [request, rest].concat()))
}

/// Reads more audiences than a task keeps apart, and then writes to each person.
pub fn long_story() -> impl Strategy<Value = (World, Vec<Step>)> {
    let order = Just(Vec::from_iter(1..PEOPLE)).prop_shuffle();
    (world(), vec(say(), 0..20), order, 18..PEOPLE, 1..4usize, vec(step(), 0..8)).prop_map(
        |(mut world, mut steps, order, count, at_once, rest)| {
            world.complete_view = true;
            world.reads[0].layer.audience = Some(vec![Entry::Listed]);
            let upstream = world.reads[0].upstream;
            for (tool, reply) in [true, false].into_iter().enumerate() {
                world.sends[tool] = Send { upstream, tier: 1, way: Way::Mail { reply }, granted: Some(99) };
            }
            let search = |found: &[usize]| Search { tool: 0, has_query: true, found: found.to_vec() };
            steps.extend(order[..count].chunks(at_once).map(search).map(Step::Search));
            steps.extend((0..PEOPLE).map(|to| Step::Send { attempt: Attempt::mail(0, to), approve: false }));
            (world, [steps, rest].concat())
        },
    )
}

impl Attempt {
    pub fn mail(tool: usize, to: usize) -> Self {
        Self { tool, to: vec![to], doc: 0, listed_site: false, has_body: true }
    }

    /// The values that the call holds, beside its body.
    pub fn names(&self, world: &World) -> Vec<Name> {
        let to = self.to.iter().copied().map(Name::Person);
        match world.sends[self.tool].way {
            Way::Mail { .. } => to.collect(),
            Way::Fetch => vec![Name::Link { listed: self.listed_site }],
            Way::Comment => vec![Name::Doc(self.doc)],
            Way::Share => to.chain([Name::Doc(self.doc)]).collect(),
            Way::Post(_) => Vec::new(),
        }
    }
}
