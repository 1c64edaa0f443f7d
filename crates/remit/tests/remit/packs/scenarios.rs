//! Each pack's own scenarios, through `remit test`.

use remit_gateway::packs;

use crate::harness::{Ran, Site, assert_has};

#[tokio::test]
async fn i1_i2_i7_every_pack_passes_its_scenarios() {
    let site = Site::new().await;
    for pack in packs::all() {
        let mut command = site.command("test scenarios.toml");
        command.current_dir(format!("{}/../../packs/{}", env!("CARGO_MANIFEST_DIR"), pack.name()));
        let ran = Ran::to_end(&mut command).await;
        assert_eq!(ran.code, Some(0), "{}: {ran:?}", pack.name());
        assert_has(&ran.stdout, " passed, 0 failed");
    }
}
