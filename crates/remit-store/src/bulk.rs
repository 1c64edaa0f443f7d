//! Statements that take many rows at once. A trip to the database costs more than a row does.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use sqlx::AssertSqlSafe;

use crate::{
    Result,
    connection::Connection,
    database::Engine,
    statement::{Statement, Value, query_with},
};

/// A statement's rows are padded to a power of two, so that few statements need stay prepared.
const SIZES: usize = 8;
pub(crate) const MOST_ROWS: usize = 1 << (SIZES - 1);

/// SQL around a table `v` of values, whose columns are `column1` and so on. It must pass over the
/// padding, which is all `NULL`.
pub(crate) struct Bulk {
    table: &'static str,
    columns: usize,
    before: &'static str,
    after: &'static str,
    /// Each row of values is a condition, which holds if it touches a row.
    is_conditional: bool,
    texts: [[OnceLock<Arc<str>>; SIZES]; 2],
}

impl Bulk {
    pub(crate) const fn new(table: &'static str, columns: usize, [before, after]: [&'static str; 2]) -> Self {
        let texts = [const { [const { OnceLock::new() }; SIZES] }; 2];
        Self { table, columns, before, after, is_conditional: true, texts }
    }

    pub(crate) const fn unconditional(mut self) -> Self {
        self.is_conditional = false;
        self
    }

    /// `values` are those of at most [`MOST_ROWS`] rows, one after another.
    pub(crate) fn statement(&self, engine: Engine, mut values: Vec<Value>) -> Statement {
        let rows = values.len() / self.columns;
        let padded = rows.next_power_of_two();
        let blank = Vec::from_iter(values.iter().take(self.columns).map(Value::null));
        values.extend(blank.iter().cycle().take((padded - rows) * self.columns).cloned());
        query_with(AssertSqlSafe(self.text(engine, padded)), values)
    }

    /// Whether the conditions of these rows held.
    pub(crate) async fn execute(&self, connection: &mut Connection, values: Vec<Value>) -> Result<bool> {
        let rows = (values.len() / self.columns) as u64;
        Ok(connection.execute(self.statement(connection.engine, values)).await? == rows
            || !self.is_conditional)
    }

    fn text(&self, engine: Engine, rows: usize) -> Arc<str> {
        // The portable `$n` costs SQLite a search of all the other parameters.
        let parameter = |number| if engine == Engine::Sqlite { "?".into() } else { format!("${number}") };
        let row =
            |row| Vec::from_iter((1..=self.columns).map(|n| parameter(row * self.columns + n))).join(", ");
        let write = || {
            let values = Vec::from_iter((0..rows).map(row)).join("), (");
            format!("{} (VALUES ({values})) AS v {}", self.before, self.after).into()
        };
        let kept = self.texts.get(engine as usize).and_then(|texts| texts.get(rows.ilog2() as usize));
        kept.map_or_else(write, |kept| Arc::clone(kept.get_or_init(write)))
    }
}

/// One row of values for a statement. Two with different keys never touch the same stored row.
#[derive(Clone)]
pub(crate) struct Item {
    bulk: &'static Bulk,
    key: String,
    values: Vec<Value>,
}

impl Item {
    /// The key is the first value.
    pub(crate) fn new(bulk: &'static Bulk, key: &str) -> Self {
        let values = Vec::with_capacity(bulk.columns);
        Self { bulk, key: key.to_owned(), values }.bind(key)
    }

    pub(crate) fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }
}

/// Items that touch different rows, and so may go in any order. They go by table and key, which makes
/// it rare for two replicas to wait for each other.
#[derive(Default)]
pub(crate) struct Gathered(BTreeMap<(&'static str, String), (&'static Bulk, Vec<Value>)>);

impl Gathered {
    /// `false` if the condition of an earlier item has failed.
    pub(crate) async fn add(&mut self, connection: &mut Connection, item: Item) -> Result<bool> {
        let place = (item.bulk.table, item.key);
        let held = !self.0.contains_key(&place) || self.send(connection).await?;
        self.0.insert(place, (item.bulk, item.values));
        Ok(held)
    }

    /// Whether every condition held.
    pub(crate) async fn send(&mut self, connection: &mut Connection) -> Result<bool> {
        let mut statements = Vec::<(&Bulk, Vec<Value>)>::new();
        for (bulk, mut row) in std::mem::take(&mut self.0).into_values() {
            let has_room = |values: &[Value]| values.len() < MOST_ROWS * bulk.columns;
            match statements.iter_mut().rfind(|(other, _)| std::ptr::eq(*other, bulk)) {
                Some((_, values)) if has_room(values) => values.append(&mut row),
                _ => statements.push((bulk, row)),
            }
        }
        for (bulk, values) in statements {
            if !bulk.execute(connection, values).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
