//! Whether the index is what the records give, so that no edit of it can hide one from a search.

use super::{BLOCK, Extent, Sighting, block::Block};
use crate::{
    Result,
    audit::rows::{Place, Span, Via},
    connection::Connection,
    read::Select,
};

/// Each finds a place at which the tables disagree with each other.
const DISAGREEMENTS: [&str; 5] = [
    "s.chain, s.position FROM (
         SELECT chain, block, first_position, last_position,
             1 + COALESCE(LAG(last_position) OVER (PARTITION BY chain ORDER BY last_position), 0) AS position
         FROM audit_spans) AS s
     LEFT JOIN audit_chains AS c ON c.chain = s.chain
     WHERE s.first_position <> s.position OR s.last_position < s.first_position
     OR s.last_position > COALESCE(c.head_position, 0) OR s.block < 1
     OR NOT EXISTS (SELECT 1 FROM audit_blocks AS b WHERE b.block = s.block)",
    "chain, position FROM audit_sightings AS s
     WHERE NOT EXISTS (SELECT 1 FROM audit_blocks AS b WHERE b.block = s.block)
     OR NOT EXISTS (SELECT 1 FROM audit_firsts AS f WHERE f.term = s.term AND f.tenant = s.tenant AND f.at <= s.at)",
    // What belongs to no record is named by the first.
    "CAST(1 AS BIGINT) AS chain, CAST(1 AS BIGINT) AS position FROM audit_firsts AS f
     WHERE NOT EXISTS (SELECT 1 FROM audit_sightings AS s WHERE s.term = f.term AND s.at = f.at)",
    "CAST(1 AS BIGINT) AS chain, CAST(1 AS BIGINT) AS position FROM audit_parts AS p
     WHERE NOT EXISTS (SELECT 1 FROM audit_blocks AS b WHERE b.block = p.block)",
    "CAST(1 AS BIGINT) AS chain, CAST(1 AS BIGINT) AS position FROM audit_blocks AS b
     WHERE NOT EXISTS (SELECT 1 FROM audit_spans AS s WHERE s.block = b.block)
     OR b.block <> CAST(b.block AS BIGINT)",
];

/// The chain and position from which the index is wrong, if it is. `progress` gets each block's size.
pub(crate) async fn check(
    snapshot: &mut Connection,
    progress: &mut (dyn FnMut(u64) + Send),
) -> Result<Option<(i64, i64)>> {
    let mut via = Via::Own(snapshot);
    let mut reached = i64::MIN;
    loop {
        let next = Select::new("block, first_at, last_at FROM audit_blocks WHERE block >").value(reached);
        let Some(extent) = via.fetch(next.sql("ORDER BY block LIMIT 1"), Extent::read).await?.pop() else {
            break;
        };
        let spans = via.spans_of(extent.block).await?;
        if let Some(&Span(chain, position, _)) = spans.first()
            && !is_true(&mut via, extent, &spans).await?
        {
            return Ok(Some((chain, position)));
        }
        progress(Span::total(&spans).unsigned_abs());
        reached = extent.block;
    }
    for sql in DISAGREEMENTS {
        if let Some(place) = via.fetch(Select::new(sql).limit(1), Place::read).await?.pop() {
            return Ok(Some((place.chain, place.position)));
        }
    }
    Ok(None)
}

async fn is_true(via: &mut Via<'_>, extent: Extent, spans: &[Span]) -> Result<bool> {
    if Span::total(spans) > BLOCK {
        return Ok(false);
    }
    let built = Block::build(via, extent.block, spans).await?;
    let parts = Select::new("part, body FROM audit_parts WHERE block =").value(extent.block);
    let parts = via.fetch(parts.sql("ORDER BY part"), |row| Ok((row.get("part")?, row.get("body")?))).await?;
    let sightings = Select::new("term, tenant, at, chain, position FROM audit_sightings WHERE block =");
    let sightings = via.fetch(sightings.value(extent.block).sql("ORDER BY term"), Sighting::read).await?;
    Ok(built.extent == extent
        && built.parts.into_iter().eq(parts)
        && built.sightings.0.into_iter().eq(sightings))
}
