//! Testing a configuration: calls go through the real pipeline, to upstreams that only stand in.
//!
//! Nothing is started, dialled or sent, and each scenario has a temporary store of its own.

mod book;
mod definitions;
mod file;
pub(crate) mod form;
mod hostile;
mod play;
pub(crate) mod probe;
mod recorded;
mod rehearsal;
mod script;
mod stage;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) use self::book::Book;
use self::book::Names;
pub(crate) use self::definitions::Hearsay;
pub use self::probe::first_few;
pub use self::recorded::decide_again;
pub(crate) use self::script::{Script, as_json};
use self::stage::made_up_value;
pub(crate) use self::stage::{Props, Stage, Written};
use crate::Error;

/// The group of the cases that [`Suite::attack`] gives.
pub const HOSTILE: &str = "hostile";
/// Why one of those is skipped though it was tried.
pub const ACCEPTED: &str = "it runs, and is accepted";

/// Scenario files that fit their configuration.
pub struct Suite {
    /// Files that set the same variables share a stage.
    groups: Vec<(Stage, Vec<Book>)>,
}

/// One thing that was tested.
#[derive(Clone, Debug)]
pub struct Case {
    /// Its file, or its kind.
    pub group: String,
    pub name: String,
    pub status: CaseStatus,
    pub took: Duration,
}

/// The texts may quote anything that a scenario, a contract or the audit record holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CaseStatus {
    Passed,
    Failed(String),
    /// It could not be told, for this reason.
    Skipped(String),
}

impl Suite {
    /// Any mistake in a file is an error, with its line.
    pub async fn load(config: &Path, files: &[PathBuf]) -> Result<Self, Error> {
        let mut by_variables: BTreeMap<_, Vec<Book>> = BTreeMap::new();
        for path in files {
            let book = Book::read(path)?;
            by_variables.entry(book.file.env.clone()).or_default().push(book);
        }
        if files.is_empty() {
            by_variables.insert(BTreeMap::new(), Vec::new());
        }
        let mut groups = Vec::new();
        for (variables, books) in by_variables {
            let mut hearsay = Hearsay::default();
            books.iter().for_each(|book| book.tell(&mut hearsay));
            let stage = Stage::new(Props::load(config, &variables)?, &hearsay).await?;
            let names = Names::of(&stage);
            books.iter().try_for_each(|book| book.check(&stage.world.config.rules, &names))?;
            groups.push((stage, books));
        }
        Ok(Self { groups })
    }

    /// Plays each scenario whose name holds `only`.
    pub async fn play(&self, only: &str) -> Result<Vec<Case>, Error> {
        let mut cases = Vec::new();
        for (stage, book) in self.books() {
            for scenario in book.file.scenarios.iter().filter(|it| it.get_ref().name.contains(only)) {
                let (start, group) = (Instant::now(), book.source.path.display().to_string());
                let status = match Box::pin(play::play(stage, book, scenario)).await? {
                    None => CaseStatus::Passed,
                    Some(failure) => CaseStatus::Failed(format!(
                        "{group}:{}: {}",
                        book.line_of(failure.offset),
                        failure.message
                    )),
                };
                cases.push(Case {
                    group,
                    name: scenario.get_ref().name.clone(),
                    status,
                    took: start.elapsed(),
                });
            }
        }
        Ok(cases)
    }

    /// Tries what a fooled agent would, as the scenarios' users and as users guessed from the policy.
    pub async fn attack(&self) -> Result<Vec<Case>, Error> {
        let Some((stage, _)) = self.groups.iter().max_by_key(|(_, books)| books.len()) else {
            return Ok(Vec::new());
        };
        let mut known = probe::Known::default();
        self.books().for_each(|(stage, book)| book.show(&mut known, &stage.props.usual_task()));
        Box::pin(hostile::attack(stage, &known)).await
    }

    /// Each variable of the configuration that had no value, with the one that stands for it.
    pub fn made_up(&self) -> BTreeMap<String, String> {
        let unset = self.groups.iter().flat_map(|(stage, _)| &stage.props.unset);
        unset.map(|name| (name.clone(), made_up_value(name))).collect()
    }

    fn books(&self) -> impl Iterator<Item = (&Stage, &Book)> {
        self.groups.iter().flat_map(|(stage, books)| books.iter().map(move |book| (stage, book)))
    }
}
