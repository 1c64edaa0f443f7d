//! One declared query: its tool, and the text and values of one call of it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use remit_core::{Period, Problem};
use remit_json::{Json, Node};
use serde_json::{Map, json};

use super::argument::{Argument, Bound, value_of};
use super::config::{DatabaseConfig, Filler, QueryConfig, ValueType};
use super::failure::Failure;
use super::statement::{Dialect, Piece, Statement};
use super::{postgres, sqlite};
use crate::{Invocation, ToolSpec};

pub(super) struct Query {
    description: String,
    statement: Statement,
    arguments: BTreeMap<String, Argument>,
    dialect: Dialect,
    pub one: bool,
    pub json_columns: Vec<String>,
    pub max_rows: usize,
    pub max_bytes: usize,
    pub timeout: Period,
}

impl Query {
    pub fn new(written: &QueryConfig, database: &DatabaseConfig, dialect: Dialect) -> Result<Self, Problem> {
        let statement = Statement::parse(&written.sql, dialect).map_err(|mistake| {
            Problem::new(mistake)
                .fix("write one statement, like `select * from t where id = :id`")
                .under(&[&"sql"])
        })?;
        if let Some(unknown) = statement.arguments().find(|name| !written.args.contains_key(*name)) {
            let problem = Problem::new(format!("`:{unknown}` is not among its `args`"));
            let problem = problem.fix(format!("add `args.{unknown} = {{ type = \"text\" }}`"));
            return Err(problem.nearest(unknown, written.args.keys()).under(&[&"sql"]));
        }
        let mut arguments = BTreeMap::new();
        for (name, argument) in &written.args {
            // An unused tenant would look like a scope, and be none.
            if !statement.arguments().any(|used| used == name) {
                let problem = Problem::new(format!("the statement does not use `:{name}`"));
                return Err(problem.fix("use it, or remove it").under(&[&"args", name]));
            }
            let argument = Argument::new(argument, dialect).map_err(|p| p.under(&[&"args", name]))?;
            arguments.insert(name.clone(), argument);
        }
        if dialect == Dialect::Postgres && !written.json.is_empty() {
            let problem = Problem::new("`json` goes with `sqlite`");
            return Err(problem.fix("cast the column with `::json`").under(&[&"json"]));
        }
        let limit = |set: Option<NonZeroU32>, default| set.map_or(default, |limit| limit.get() as usize);
        Ok(Self {
            description: written.description.clone(),
            statement,
            arguments,
            dialect,
            one: written.one,
            json_columns: written.json.clone(),
            max_rows: if written.one { 1 } else { limit(written.max_rows.or(database.max_rows), 1000) },
            max_bytes: limit(written.max_bytes.or(database.max_bytes), 1 << 20),
            timeout: written.timeout.or(database.timeout).unwrap_or(Period::seconds(10)),
        })
    }

    pub fn gives_rows(&self) -> bool {
        self.statement.gives_rows
    }

    pub fn is_versioned(&self) -> bool {
        self.arguments.values().any(|argument| argument.written.from == Some(Filler::Version))
    }

    fn left_to_the_model(&self) -> impl Iterator<Item = (&String, &Argument)> {
        self.arguments.iter().filter(|(_, argument)| argument.written.from.is_none())
    }

    pub fn tool(&self, name: &str) -> ToolSpec {
        let properties: Map<_, _> =
            self.left_to_the_model().map(|(name, argument)| (name.clone(), argument.schema())).collect();
        let required = self.left_to_the_model().filter(|(_, argument)| argument.is_required());
        let required: Vec<_> = required.map(|(name, _)| name).collect();
        let schema = json!({
            "type": "object", "properties": properties, "required": required, "additionalProperties": false,
        });
        ToolSpec::new(name, &self.description, schema)
    }

    pub fn check(&self, given: Node<'_>) -> Result<(), String> {
        self.left_to_the_model().try_for_each(|(name, argument)| from_model(name, argument, given).map(drop))
    }

    /// The statement to send, and the values of its `$1`, `$2` and so on.
    pub fn bind(&self, call: &Invocation<'_>, read_only: bool) -> Result<(String, Vec<Bound>), Failure> {
        let (mut values, mut spellings) = (Vec::new(), BTreeMap::new());
        for (name, argument) in &self.arguments {
            let value = match &argument.written.from {
                None => from_model(name, argument, call.arguments.node()).map_err(Failure::Rejected)?,
                Some(Filler::Version) => from_version(argument, call.version)?,
                Some(Filler::Principal(source)) => argument
                    .bind(value_of(source, call.principal).as_ref().map(Json::node))
                    .map_err(|expected| {
                        Failure::OutOfBounds(format!("The user's value for `{name}` must be {expected}"))
                    })?,
            };
            let spelling = match (&value, self.dialect) {
                (Bound::One(ValueType::Identifier, Some(listed)), _) => self.quoted(listed),
                (_, Dialect::Postgres) => postgres::placeholder(values.len() + 1, &value),
                (_, Dialect::Sqlite) => sqlite::placeholder(values.len() + 1),
            };
            spellings.insert(name, spelling);
            values.extend((argument.written.holds != ValueType::Identifier).then_some(value));
        }
        let write = |pieces: &[Piece]| -> String {
            let texts = pieces.iter().filter_map(|piece| match piece {
                Piece::Text(text) => Some(text.as_str()),
                Piece::Argument(name) => spellings.get(name).map(String::as_str),
            });
            texts.collect()
        };
        let (prelude, body) = (write(&self.statement.writing_prelude), write(&self.statement.body));
        let sql = match self.dialect {
            Dialect::Postgres if self.gives_rows() => {
                postgres::as_json_rows(&prelude, &body, self, read_only)
            }
            Dialect::Postgres | Dialect::Sqlite => prelude + &body,
        };
        Ok((sql, values))
    }

    /// SQLite would read an unknown name in double quotes as a string.
    fn quoted(&self, name: &str) -> String {
        let quote = if self.dialect == Dialect::Sqlite { '`' } else { '"' };
        name.split('.').map(|part| format!("{quote}{part}{quote}")).collect::<Vec<_>>().join(".")
    }
}

fn from_model(name: &str, argument: &Argument, given: Node<'_>) -> Result<Bound, String> {
    argument.bind(given.get(name)).map_err(|expected| format!("Argument `{name}` must be {expected}"))
}

fn from_version(argument: &Argument, version: Option<&str>) -> Result<Bound, Failure> {
    let version = version.and_then(|version| Json::from_serialize(&version).ok());
    argument.bind(version.as_ref().map(Json::node)).map_err(|expected| {
        Failure::OutOfBounds(format!("The record's version must be {expected}. Nothing was done"))
    })
}
