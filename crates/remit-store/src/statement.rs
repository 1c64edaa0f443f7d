//! Statements and rows, in a form that suits either database.

use sqlx::{
    Any, Decode, Row as _, SqlSafeStr, SqlStr, Type,
    any::{AnyArguments, AnyRow},
    query::Query,
};

use crate::{Result, database::Engine, postgres};

/// SQL and the values of its parameters.
#[derive(Clone)]
pub(crate) struct Statement {
    sql: SqlStr,
    values: Vec<Value>,
}

#[derive(Clone)]
pub(crate) enum Value {
    Number(Option<i64>),
    Text(Option<String>),
}

pub(crate) fn query(sql: impl SqlSafeStr) -> Statement {
    query_with(sql, Vec::new())
}

pub(crate) fn query_with(sql: impl SqlSafeStr, values: Vec<Value>) -> Statement {
    Statement { sql: sql.into_sql_str(), values }
}

impl Statement {
    pub(crate) fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    /// The bytes of text that it carries.
    pub(crate) fn size(&self) -> usize {
        self.values.iter().map(|value| if let Value::Text(Some(text)) = value { text.len() } else { 0 }).sum()
    }

    pub(crate) fn for_engine(self, engine: Engine) -> Query<'static, Any, AnyArguments> {
        self.values.into_iter().fold(sqlx::query(self.sql), |query, value| match (value, engine) {
            (Value::Number(number), _) => query.bind(number),
            (Value::Text(text), Engine::Sqlite) => query.bind(text),
            (Value::Text(text), Engine::Postgres) => query.bind(text.map(postgres::escape)),
        })
    }
}

impl Value {
    /// `NULL`, of the same type.
    pub(crate) fn null(&self) -> Self {
        match self {
            Self::Number(_) => Self::Number(None),
            Self::Text(_) => Self::Text(None),
        }
    }
}

impl From<Option<String>> for Value {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<&i64> for Value {
    fn from(number: &i64) -> Self {
        Self::Number(Some(*number))
    }
}

impl From<Option<i64>> for Value {
    fn from(number: Option<i64>) -> Self {
        Self::Number(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Option<String>> for Value {
    fn from(text: &Option<String>) -> Self {
        Self::Text(text.clone())
    }
}

pub(crate) struct Row {
    pub(crate) columns: AnyRow,
    pub(crate) engine: Engine,
}

impl Row {
    pub(crate) fn get<T: Column>(&self, name: &str) -> Result<T> {
        let stored: T = self.columns.try_get(name)?;
        Ok(match self.engine {
            Engine::Sqlite => stored,
            Engine::Postgres => stored.unescaped(),
        })
    }
}

pub(crate) trait Column: for<'r> Decode<'r, Any> + Type<Any> {
    fn unescaped(self) -> Self;
}

impl Column for i64 {
    fn unescaped(self) -> Self {
        self
    }
}

impl Column for Option<i64> {
    fn unescaped(self) -> Self {
        self
    }
}

impl Column for String {
    fn unescaped(self) -> Self {
        postgres::unescape(self)
    }
}

impl Column for Option<String> {
    fn unescaped(self) -> Self {
        self.map(postgres::unescape)
    }
}
