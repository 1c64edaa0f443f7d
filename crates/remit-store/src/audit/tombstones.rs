//! A call that is in flight when its task is forgotten still has records to write, in any process.
//! Every writer looks for tombstones in the transaction that appends, and writes those records erased.

use std::collections::HashMap;

use super::{Extent, Line, Record};
use crate::{
    Change, Error, Result,
    change::Prepared,
    connection::Connection,
    statement::{Row, query},
};

#[derive(Clone, Debug)]
pub struct Tombstone {
    pub task: String,
    /// The id of the record of the erasure.
    pub erasure: String,
    /// For a task that goes on, it holds only for decisions whose ids are not above the erasure's.
    pub has_ended: bool,
    pub extent: Extent,
    pub expires_at: i64,
}

/// Sorts after every id.
const ALL: &str = "~";

impl Tombstone {
    pub fn changes(&self) -> [Change; 2] {
        let insert = query(
            "INSERT INTO tombstones (task, erasure, through, with_name, expires_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
        )
        .bind(&self.task)
        .bind(&self.erasure)
        .bind(if self.has_ended { ALL } else { self.erasure.as_str() })
        .bind(i64::from(self.extent > Extent::Content))
        .bind(self.expires_at);
        [insert, query("UPDATE counters SET tombstones = tombstones + 1")].map(Prepared::always)
    }
}

struct Known {
    erasure: String,
    through: String,
    extent: Extent,
}

/// One writer's copy.
#[derive(Default)]
pub(crate) struct Tombstones {
    count: i64,
    by_task: HashMap<String, Vec<Known>>,
}

impl Tombstones {
    /// For each line, what is written in its place, if not the line itself.
    pub(crate) fn stand_ins(&self, lines: &[&Line]) -> Result<Vec<Option<Line>>> {
        lines.iter().map(|line| self.erase(line)).collect()
    }

    /// `count` is the store's count of tombstones, as this transaction has read it.
    pub(crate) async fn refresh(&mut self, connection: &mut Connection, count: i64) -> Result<()> {
        if count == self.count {
            return Ok(());
        }
        let mut by_task = HashMap::<_, Vec<_>>::new();
        let read = |row: Row| {
            let extent = if row.get::<i64>("with_name")? == 0 { Extent::Content } else { Extent::Name };
            let known = Known { erasure: row.get("erasure")?, through: row.get("through")?, extent };
            by_task.entry(row.get("task")?).or_default().push(known);
            Ok::<_, Error>(())
        };
        connection.each(query("SELECT task, erasure, through, with_name FROM tombstones"), read).await?;
        *self = Self { count, by_task };
        Ok(())
    }

    fn erase(&self, line: &Line) -> Result<Option<Line>> {
        let of_task = line.task.as_ref().and_then(|task| self.by_task.get(task)).into_iter().flatten();
        let Some(known) = of_task.filter(|known| line.id <= known.through).max_by_key(|known| known.extent)
        else {
            return Ok(None);
        };
        let record: Record = serde_json::from_str(&line.json).map_err(Error::unavailable)?;
        record.has(known.extent).then(|| Line::new(record.without(known.extent, &known.erasure))).transpose()
    }
}
