//! Each page of the console, for viewers of all, some and one of the tenants.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use remit_store::{Effort, Filter, Order, Record, Store};

use crate::{
    fill::RARE_TENANT,
    server::{Site, Viewer, viewers},
};

pub const TARGET: Duration = Duration::from_millis(300);
const ROUNDS: usize = 5;

struct Case {
    name: &'static str,
    page: String,
}

/// Prints a table, and gives whether every request met the target.
pub async fn measure(site: &Site) -> Result<bool> {
    let (server, store) = (site.serve().await?, site.store().await?);
    let task = server.open_task().await?;
    let approvals = [server.ask(&task).await?, server.ask(&server.open_task().await?).await?];
    let mut rows = Vec::<(&str, Vec<String>)>::new();
    let mut slowest = Duration::ZERO;
    for viewer in viewers() {
        let session = server.sign_in(&viewer).await?;
        for (row, Case { name, page }) in cases(&store, &viewer, &approvals).await?.into_iter().enumerate() {
            let (mut times, mut shown) = (Vec::new(), String::new());
            for _ in 0..ROUNDS {
                let start = Instant::now();
                shown = server.page(&session, &page).await?;
                times.push(start.elapsed());
            }
            times.sort();
            let [median, most] =
                [ROUNDS / 2, ROUNDS - 1].map(|rank| times.get(rank).copied().unwrap_or_default());
            slowest = slowest.max(most);
            let mark = if check(&store, &viewer, &page, &shown).await? { "" } else { " †" };
            rows.extend((row == rows.len()).then(|| (name, Vec::new())));
            let cell = format!("{} / {}{mark}", median.as_millis(), most.as_millis());
            rows.get_mut(row).into_iter().for_each(|(_, cells)| cells.push(cell.clone()));
        }
    }
    println!(
        "{} records. Milliseconds: the median and the slowest of {ROUNDS}.",
        store.count_records().await?
    );
    println!("† The page stopped at its bound, and says so.\n");
    println!("| Page | {} |", viewers().map(|viewer| viewer.name).join(" | "));
    println!("|---|{}", viewers().map(|_| "--:|").concat());
    rows.iter().for_each(|(name, cells)| println!("| {name} | {} |", cells.join(" | ")));
    store.close().await?;
    Ok(slowest <= TARGET)
}

/// Fails unless a page of records shows the first that the store finds. Gives whether it is complete.
async fn check(store: &Store, viewer: &Viewer, page: &str, shown: &str) -> Result<bool> {
    let (name, query) = page.split_once('?').unwrap_or((page, ""));
    let tenants = viewer.tenants.as_deref();
    let filter = || serde_urlencoded::from_str::<Filter>(query);
    Ok(match name {
        "overview" => store.summary(tenants, &filter()?, Effort::Bounded, 10).await?.complete,
        "records" => {
            let after = query.split_once("after=").and_then(|(_, place)| place.parse().ok());
            let found = store.search(tenants, &filter()?, Order::NewestFirst, after.as_ref(), 50).await?;
            let is_shown = found.records.first().is_none_or(|first| shown.contains(&first.id));
            ensure!(is_shown, "`{page}` does not show its first record");
            found.stopped_at.is_none()
        }
        _ => true,
    })
}

/// The values come from the viewer's oldest records, which a search from the newest finds last.
async fn cases(store: &Store, viewer: &Viewer, [approval, another]: &[String; 2]) -> Result<Vec<Case>> {
    let tenants = viewer.tenants.as_deref();
    let oldest = store.search(tenants, &Filter::default(), Order::OldestFirst, None, 200).await?;
    let is_full = |record: &&Record| !record.resource.is_empty() && !record.destination.is_empty();
    let old =
        oldest.records.iter().find(is_full).or(oldest.records.last()).context("a viewer has no records")?;
    let first = |values: &[String]| values.first().cloned().unwrap_or_else(|| "none".into());
    let (id, user, task) = (&old.id, &old.principal, first(old.task.as_slice()));
    let (resource, destination) = (first(&old.resource), first(&old.destination));
    let deep = oldest.next.map(|place| format!("after={place}")).unwrap_or_default();
    let sees_approvals = tenants.is_none_or(|tenants| tenants.contains(&crate::story::tenant(0)));
    let if_seen = |page: String| if sees_approvals { page } else { String::new() };
    let search = |query: &str| format!("records?{query}");
    let cases = [
        ("Inbox", String::new()),
        ("An approval, or else the inbox", if_seen(format!("approval?id={approval}"))),
        ("A batch, or else the inbox", if_seen(format!("batch?id={approval}&id={another}"))),
        ("Tasks", "tasks".into()),
        ("The oldest task", format!("task?id={task}")),
        ("An old decision", format!("decision?id={id}")),
        ("Rules", "rules".into()),
        ("Overview, 24 hours", "overview?since=24h".into()),
        ("Overview, 7 days", "overview?since=7d".into()),
        ("Overview, 30 days", "overview?since=30d".into()),
        ("The newest records", search("")),
        ("The last page of them", search(&deep)),
        ("A day, two weeks ago", search("since=15d&until=14d")),
        ("A tenant with one task", search(&format!("tenant={RARE_TENANT}"))),
        ("A user", search(&format!("user={user}"))),
        ("A task", search(&format!("task={task}"))),
        ("An id", search(&format!("id={id}"))),
        ("A resource", search(&format!("resource={resource}"))),
        ("A destination", search(&format!("destination={destination}"))),
        ("Denials", search("outcome=denied")),
        ("Cross-tenant attempts", search("outcome=denied&reason=other_tenant")),
        ("Denials by action and source", search("outcome=denied&action=get_reportss&source=get_files")),
        ("Unrequested calls", search("only=unrequested&action=send_report")),
        ("A value that no record has", search("destination=nobody@example.org")),
        (
            "Common values that never meet",
            search("action=get_email&source=request&outcome=allowed&reason=granted"),
        ),
    ];
    Ok(cases.into_iter().map(|(name, page)| Case { name, page }).collect())
}
