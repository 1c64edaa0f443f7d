//! Adding, replacing and removing blocks.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use super::{BLOCK, block::Block};
use crate::{
    Error, Result,
    audit::rows::{Span, Via},
    connection::Connection,
    database::Turn,
    read::Select,
    schema,
    statement::query,
};

const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const RAISE_REVISION: &str = "UPDATE audit_index SET revision = revision + 1";

/// Adds a block, if at least `fewest` records are in none. Returns how many it took: none if another
/// process was quicker.
pub(super) async fn add_block(connection: &mut Connection, fewest: i64) -> Result<Option<i64>> {
    // The reading is done before the write lock is taken, and the revision says whether it still holds.
    let mut via = Via::Own(connection);
    let revision = via.fetch(Select::new("revision FROM audit_index"), |row| row.get::<i64>("revision"));
    let revision = revision.await?.pop().ok_or_else(|| Error::damaged("the index has no revision"))?;
    let reach = via.reach().await?;
    let spans = Span::groups(&reach.backlog, BLOCK).next();
    let Some(spans) = spans.filter(|spans| Span::total(spans) >= fewest) else { return Ok(None) };
    let block = Block::build(&mut via, reach.blocks.saturating_add(1), &spans).await?;

    connection.begin_write(Turn::Shared, Instant::now() + LOCK_PATIENCE).await?;
    schema::supported_version(connection).await?;
    let claim = query("UPDATE audit_index SET revision = revision + 1 WHERE revision = $1").bind(revision);
    if connection.execute(claim).await? == 0 {
        return connection.run("ROLLBACK").await.map(|()| Some(0));
    }
    let insert = Select::statement("INSERT INTO audit_spans (chain, first_position, last_position, block)")
        .sql("SELECT CAST(value ->> 0 AS BIGINT), CAST(value ->> 1 AS BIGINT), CAST(value ->> 2 AS BIGINT),")
        .value(block.extent.block)
        .sql("FROM")
        .items(connection.engine, &spans)?;
    connection.execute(insert.into_statement()).await?;
    insert_block(connection, &block).await?;
    connection.run("COMMIT").await?;
    Ok(Some(Span::total(&spans)))
}

pub(super) async fn clear(connection: &mut Connection) -> Result<()> {
    connection.begin_write(Turn::Alone, Instant::now() + LOCK_PATIENCE).await?;
    connection.run(RAISE_REVISION).await?;
    connection
        .run(
            "DELETE FROM audit_blocks; DELETE FROM audit_spans; DELETE FROM audit_parts;
             DELETE FROM audit_sightings; DELETE FROM audit_firsts; COMMIT",
        )
        .await
}

/// Builds again the blocks that hold these records. Call it in the transaction that changed them, afterwards.
/// Each is given by its chain and position.
pub(crate) async fn refresh_places(connection: &mut Connection, places: &[(i64, i64)]) -> Result<()> {
    let spans = Vec::from_iter(places.iter().map(|&(chain, position)| Span(chain, position, position)));
    refresh_spans(connection, &spans).await
}

async fn refresh_spans(connection: &mut Connection, changed: &[Span]) -> Result<()> {
    // This also voids a block that is being built from the records as they were.
    connection.run(RAISE_REVISION).await?;
    let select = Select::new("s.block FROM").items(connection.engine, changed)?.sql(
        "CROSS JOIN audit_spans AS s
         WHERE s.chain = CAST(item.value ->> 0 AS BIGINT)
         AND s.first_position <= CAST(item.value ->> 2 AS BIGINT)
         AND s.last_position >= CAST(item.value ->> 1 AS BIGINT)
         AND s.last_position < CAST(item.value ->> 2 AS BIGINT) +",
    );
    let blocks = Via::Own(connection).fetch(select.value(BLOCK), |row| row.get::<i64>("block")).await?;
    for number in BTreeSet::from_iter(blocks) {
        let mut via = Via::Own(connection);
        let spans = via.spans_of(number).await?;
        let spans = Span::groups(&spans, BLOCK).next().unwrap_or_default();
        let block = Block::build(&mut via, number, &spans).await?;
        delete_block(connection, number).await?;
        insert_block(connection, &block).await?;
    }
    Ok(())
}

/// All but its spans.
async fn delete_block(connection: &mut Connection, block: i64) -> Result<()> {
    for sql in [
        // A destination's first sighting passes to another block, or else is marked and goes.
        "UPDATE audit_firsts SET at = COALESCE((
             SELECT s.at FROM audit_sightings AS s WHERE s.term = audit_firsts.term AND s.block <> $1
             ORDER BY s.at LIMIT 1), 9223372036854775807)
         WHERE term IN (SELECT term FROM audit_sightings WHERE block = $1)",
        "DELETE FROM audit_firsts
         WHERE at = 9223372036854775807 AND term IN (SELECT term FROM audit_sightings WHERE block = $1)",
        "DELETE FROM audit_sightings WHERE block = $1",
        "DELETE FROM audit_parts WHERE block = $1",
        "DELETE FROM audit_blocks WHERE block = $1",
    ] {
        connection.execute(query(sql).bind(block)).await?;
    }
    Ok(())
}

async fn insert_block(connection: &mut Connection, Block { extent, parts, sightings }: &Block) -> Result<()> {
    let sightings =
        sightings.0.iter().map(|(term, it)| (term, &it.tenant, it.at, it.place.chain, it.place.position));
    let statements = [
        query("INSERT INTO audit_blocks (block, first_at, last_at) VALUES ($1, $2, $3)")
            .bind(extent.block)
            .bind(extent.first_at)
            .bind(extent.last_at),
        Select::statement("INSERT INTO audit_parts (block, part, body) SELECT")
            .value(extent.block)
            .sql(", CAST(value ->> 0 AS BIGINT), value ->> 1 FROM")
            .items(connection.engine, &Vec::from_iter(parts))?
            .into_statement(),
        Select::statement("INSERT INTO audit_sightings (block, term, tenant, at, chain, position) SELECT")
            .value(extent.block)
            .sql(", value ->> 0, value ->> 1, CAST(value ->> 2 AS BIGINT), CAST(value ->> 3 AS BIGINT),")
            .sql("CAST(value ->> 4 AS BIGINT) FROM")
            .items(connection.engine, &Vec::from_iter(sightings))?
            .into_statement(),
        query(
            "INSERT INTO audit_firsts (term, tenant, at)
             SELECT term, tenant, at FROM audit_sightings WHERE block = $1
             ON CONFLICT (term) DO UPDATE SET at = excluded.at WHERE excluded.at < audit_firsts.at",
        )
        .bind(extent.block),
    ];
    for statement in statements {
        connection.execute(statement).await?;
    }
    Ok(())
}
