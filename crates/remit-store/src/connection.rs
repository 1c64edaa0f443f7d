//! One connection, on which no statement waits for ever.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::{AnyConnection, ConnectOptions, Connection as _, Executor, SqlSafeStr, any::AnyConnectOptions};
use tokio::time::timeout;

use crate::{
    Error, Result,
    database::Engine,
    postgres,
    statement::{Row, Statement},
};

/// A large statement gets more time: a second for each 4 MB.
const BYTES_PER_MICROSECOND: u64 = 4;

pub(crate) struct Connection {
    inner: AnyConnection,
    pub(crate) engine: Engine,
    /// How long the database may be silent. A frozen server gives no other sign.
    pub(crate) patience: Duration,
    /// What kind of failure the last statement had, if it is one that callers treat apart.
    pub(crate) mishap: Option<Mishap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mishap {
    /// Another transaction was in the way.
    Contended,
    /// The database will never take these values. It is otherwise well.
    Unfit,
    /// The connection has ended. A new one may work.
    Lost,
    Silent,
}

pub(crate) fn silence() -> Error {
    Error::unavailable("the database did not answer in time")
}

impl Connection {
    pub(crate) async fn open(
        options: &AnyConnectOptions,
        engine: Engine,
        patience: Duration,
    ) -> Result<Self> {
        let inner = timeout(patience, options.connect()).await.map_err(|_| silence())??;
        Ok(Self { inner, engine, patience, mishap: None })
    }

    /// Runs one or more statements that have no parameters.
    pub(crate) async fn run(&mut self, script: impl SqlSafeStr) -> Result<()> {
        let answer = self.inner.execute(script.into_sql_str());
        await_answer(answer, self.engine, self.patience, &mut self.mishap).await.map(drop)
    }

    /// Returns the number of rows changed.
    pub(crate) async fn execute(&mut self, statement: Statement) -> Result<u64> {
        let transfer = Duration::from_micros(statement.size() as u64 / BYTES_PER_MICROSECOND);
        let answer = self.inner.execute(statement.for_engine(self.engine));
        let patience = self.patience.saturating_add(transfer);
        Ok(await_answer(answer, self.engine, patience, &mut self.mishap).await?.rows_affected())
    }

    /// Visits the rows as they arrive.
    pub(crate) async fn each<E: From<Error>>(
        &mut self,
        statement: Statement,
        mut visit: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let engine = self.engine;
        let mut rows = self.inner.fetch(statement.for_engine(engine));
        while let Some(columns) =
            await_answer(rows.try_next(), engine, self.patience, &mut self.mishap).await?
        {
            visit(Row { columns, engine })?;
        }
        Ok(())
    }

    pub(crate) async fn optional_row(&mut self, statement: Statement) -> Result<Option<Row>> {
        let mut found = None;
        self.each(statement, |row| {
            found = Some(row);
            Ok::<_, Error>(())
        })
        .await?;
        Ok(found)
    }

    pub(crate) async fn row(&mut self, statement: Statement) -> Result<Row> {
        self.optional_row(statement)
            .await?
            .ok_or_else(|| Error::damaged("a row that every store has is missing"))
    }

    /// Rolls back whatever is open. What was committed is synced already, so a failure loses nothing.
    pub(crate) async fn close(self) {
        if self.mishap != Some(Mishap::Silent) {
            timeout(self.patience, self.inner.close()).await.ok();
        }
    }
}

async fn await_answer<T>(
    answer: impl Future<Output = sqlx::Result<T>>,
    engine: Engine,
    patience: Duration,
    mishap: &mut Option<Mishap>,
) -> Result<T> {
    let answer = timeout(patience, answer).await;
    *mishap = match (&answer, engine) {
        (Ok(Ok(_)), _) => None,
        (Ok(Err(error)), Engine::Sqlite) => crate::sqlite::mishap(error),
        (Ok(Err(error)), Engine::Postgres) => postgres::mishap(error),
        (Err(_), _) => Some(Mishap::Silent),
    };
    Ok(answer.map_err(|_| silence())??)
}
