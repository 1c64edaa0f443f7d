//! `remit audit checkpoint`, and `verify` with what it wrote.

use std::fs;

use super::*;

async fn add_a_chain(site: &Site) {
    let server = Server::start(site).await;
    server.open(granting("send_email", 1)).await.call(&server, "send_email", mail("Hello")).await.data();
    server.stop().await;
}

async fn signed() -> Site {
    let site = Site::new().await;
    add_a_chain(&site).await;
    site.write("auditor.pub", &site.remit("audit checkpoint --public-key").await.success());
    site.write("monday", &site.remit("audit checkpoint").await.success());
    site
}

#[tokio::test]
async fn p9_putting_back_an_older_store_fails_against_a_checkpoint() {
    let site = signed().await;
    let older = fs::read(site.path("data/remit.db")).unwrap();
    add_a_chain(&site).await;
    site.remit("audit checkpoint --out friday").await.success();
    let verify = "audit verify --key auditor.pub --checkpoint monday friday";
    assert_has(&site.remit(verify).await.success(), "agrees with: 2. Records that none of them covers: 0.");

    for log in ["data/remit.db-wal", "data/remit.db-shm"] {
        fs::remove_file(site.path(log)).ok();
    }
    fs::write(site.path("data/remit.db"), older).unwrap();
    site.remit("audit verify").await.success();
    let cut = "chain 2, position 1: the records from here on were signed, and have been cut off\n  checkpoint: friday";
    site.remit(verify).await.fails_with(cut);
    add_a_chain(&site).await;
    site.remit(verify).await.fails_with("chain 2, position 3: the chain is not the one that was signed");
}

#[tokio::test]
async fn p9_a_data_folder_that_is_made_anew_with_another_key_fails() {
    let site = signed().await;
    fs::remove_dir_all(site.path("data")).unwrap();
    add_a_chain(&site).await;
    site.write("forged", &site.remit("audit checkpoint").await.success());
    let verify =
        async |file: &str| site.remit(&format!("audit verify --key auditor.pub --checkpoint {file}")).await;
    verify("monday").await.fails_with("chain 1, position 3: the chain is not the one that was signed");
    verify("forged").await.fails_with("that none of your keys signed");
    site.remit("audit verify --checkpoint forged").await.fails_with("fix: pass --key");

    site.write("empty", "");
    verify("empty").await.fails_with("it holds no checkpoint");
    verify("data").await.fails_with("it holds no `*.checkpoint` file");
    site.edit("monday", "head 1 3", "head 1 2");
    verify("monday").await.fails_with("does not match its signature");
    fs::remove_file(site.path("data/remit.key")).unwrap();
    site.remit("audit checkpoint").await.fails_with("the root key of this store is not here");
}

#[tokio::test]
async fn p9_a_gateway_writes_checkpoints_to_a_folder_as_the_record_grows() {
    let site = signed().await;
    fs::create_dir(site.path("vault")).unwrap();
    site.append("remit.toml", "[checkpoints]\npath = 'vault'\nevery = '20ms'");
    let server = Server::start(&site).await;
    let files =
        || fs::read_dir(site.path("vault")).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    eventually("one is written at the start", async || files().any(|size| size > 0)).await;
    server.agent().await;
    eventually("another is written", async || files().filter(|size| *size > 0).count() > 1).await;
    server.stop().await;
    let verified = site.remit("audit verify --key auditor.pub --checkpoint vault").await.success();
    assert_has(&verified, "agrees with: 2. Records that none of them covers: 0.");
}
