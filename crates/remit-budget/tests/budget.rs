//! The sharing rules. Waits are checked only from below, so a slow machine cannot fail them.

#![expect(clippy::unwrap_used, reason = "a test's helper fails by panicking")]

use std::sync::Arc;
use std::time::{Duration, Instant};

use remit_budget::{Accounts, Budget, ByName, Limits, Meter, Party, Tab, carry, charge_nodes};

const MIB: usize = 1 << 20;

fn accounts(tenant_rate: u32) -> Accounts {
    let tenant_rate = tenant_rate.try_into().unwrap();
    Accounts::new(Limits { bytes_in_flight: 256 * MIB, connections: 9, tenant_rate })
}

async fn reading(accounts: &Accounts, tenant: &str, bytes: usize) -> Result<Tab, String> {
    let tab = Tab::open(accounts.of(Party::Tenant(tenant))).map_err(|spent| spent.to_string())?;
    let read = Tab::scope(tab.clone(), async { Meter::new().reach(bytes) }).await;
    read.map(|()| tab).map_err(|spent| spent.to_string())
}

/// Whether the turn came without a wait.
async fn goes_at_once(accounts: &Accounts, party: Party<'_>) -> bool {
    let account = accounts.of(party);
    tokio::select! {
        biased;
        turn = tokio::task::unconstrained(account.turn()) => turn.is_ok(),
        () = async {} => false,
    }
}

#[test]
fn each_party_leaves_some_for_the_next_and_all_comes_back() {
    let budget = Budget::new(900, "things");
    let take_all = || {
        let share = Arc::new(budget.share());
        Vec::from_iter(std::iter::from_fn(|| share.hold(1).ok()))
    };
    assert_eq!([take_all(), take_all(), take_all()].map(|holds| holds.len()), [800, 89, 10]);
    assert_eq!(take_all().len(), 800);
    assert!(Arc::new(budget.share()).hold(usize::MAX).is_err());
}

#[tokio::test]
async fn a_tenant_at_its_share_is_refused_by_name_and_another_is_served() {
    let accounts = accounts(1);
    let held = [reading(&accounts, "acme", 16 * MIB).await, reading(&accounts, "acme", 16 * MIB).await];
    assert!(held.iter().all(Result::is_ok));
    let refusal = reading(&accounts, "acme", 16 * MIB).await.err().unwrap();
    assert!(refusal.contains("268435456 bytes in flight (`bytes_in_flight`)"), "{refusal}");
    assert!(reading(&accounts, "globex", 8 * MIB).await.is_ok());
    drop(held);
    assert!(reading(&accounts, "acme", 16 * MIB).await.is_ok());
}

#[tokio::test]
async fn a_message_at_every_default_limit_fits_and_stays_paid_for_while_its_work_runs() {
    let accounts = accounts(1);
    let (finish, finished) = tokio::sync::oneshot::channel::<()>();
    let tab = reading(&accounts, "acme", 16 * MIB).await.unwrap();
    let mut work = None;
    Tab::scope(tab, async {
        // Only the largest tree counts.
        (0..10).for_each(|_| charge_nodes(1_000_000).unwrap());
        work = Some(tokio::spawn(carry(finished)));
    })
    .await;
    assert!(reading(&accounts, "acme", 16 * MIB).await.is_err());
    finish.send(()).unwrap();
    work.unwrap().await.unwrap().unwrap();
    assert!(reading(&accounts, "acme", 16 * MIB).await.is_ok());
}

#[tokio::test]
async fn a_lone_tenant_never_waits_whatever_its_host_and_strangers_do() {
    let accounts = accounts(1);
    for _ in 0..1000 {
        assert!(goes_at_once(&accounts, Party::Staff).await);
        goes_at_once(&accounts, Party::Strangers).await;
        assert!(goes_at_once(&accounts, Party::Tenant("acme")).await);
    }
}

#[tokio::test]
async fn a_flood_keeps_to_the_rate_while_another_tenant_is_active() {
    let accounts = accounts(50);
    for flooding in [Party::Tenant("acme"), Party::Strangers] {
        let (flood, began) = (accounts.of(flooding), Instant::now());
        for number in 0..16 {
            assert!(goes_at_once(&accounts, Party::Tenant(&format!("{flooding:?}{number}"))).await);
            flood.turn().await.unwrap();
        }
        // Five are its burst, and the last need not be paid for yet.
        assert!(began.elapsed() >= Duration::from_millis(200));
    }
}

#[tokio::test]
async fn a_tenant_that_has_slowed_down_after_a_burst_is_shielded_again() {
    let accounts = accounts(1000);
    let (flood, steady) = (accounts.of(Party::Tenant("acme")), accounts.of(Party::Tenant("globex")));
    steady.spend(0, 100 * MIB);
    for _ in 0..20 {
        steady.turn().await.unwrap();
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    flood.spend(0, 100 * MIB);
    assert!(!goes_at_once(&accounts, Party::Tenant("acme")).await);
}

#[test]
fn names_that_nobody_uses_are_forgotten() {
    let names = ByName::default();
    let (_kept, _) = (names.get_or("kept", || 1), names.get_or("left", || 1).as_ref().to_owned());
    (0..1000).for_each(|name| drop(names.get_or(&name.to_string(), || 1)));
    assert_eq!((*names.get_or("kept", || 2), *names.get_or("left", || 2)), (1, 2));
}
