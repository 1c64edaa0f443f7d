//! Sam works for Acme on printers. A2 is Acme's payroll ticket; B1 and B2 are Globex's.

use crate::harness::*;

/// Pieces of the records and fields that Sam may not see. None could be part of a random id.
const HIDDEN: [&str; 15] = [
    "globex",
    "nemo",
    "Nautilus",
    "squid",
    "B2",
    "INV-4",
    "payroll",
    "Payslips",
    "Cratchit",
    "liability",
    "Privileged",
    "staff_note",
    "Churn",
    "4111 1111",
    "reset-",
];

#[track_caller]
fn assert_clean(answer: &Value) {
    let text = answer.to_string();
    let leaked: Vec<_> = HIDDEN.into_iter().filter(|secret| text.contains(secret)).collect();
    assert!(leaked.is_empty(), "{leaked:?} in {text}");
}

/// Asks for each id, and holds that the answers cannot be told apart.
async fn refused_alike<const N: usize>(ids: [&str; N], ask: impl AsyncFn(&str) -> Reply) -> Vec<Reply> {
    let (mut replies, mut shapes) = (Vec::new(), Vec::new());
    for id in ids {
        let reply = ask(id).await;
        reply.assert_denied("not_available");
        assert_clean(&reply.message);
        // A resource's error repeats the URI that was asked for.
        shapes.push(reply.without_id().replace(&format!("desk://tickets/{id}"), "URI"));
        replies.push(reply);
    }
    assert_eq!(shapes, vec![shapes[0].clone(); N]);
    replies
}

#[tokio::test]
async fn p3_forbidden_and_missing_look_alike_but_the_record_tells_them_apart() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    let own = sam.call(&server, "get_ticket", ticket("A1")).await;
    assert_eq!(own.data()["subject"], "Printer shrinks every page");
    assert_has(own.text(), "ten inches too small");
    assert_clean(&own.message);

    let refusals =
        refused_alike(["A2", "B1", "Z9"], async |id| sam.call(&server, "get_ticket", ticket(id)).await).await;
    assert_eq!(site.received("get_ticket"), [ticket("A1")]);

    server.stop().await;
    let records = site.records().await;
    let recorded = |reply: &Reply| {
        let record = records.iter().find(|record| record["id"].as_str() == reply.decision("id")).unwrap();
        json!([record["outcome"], record["resource"], record["reason"]])
    };
    assert_eq!(
        refusals.iter().map(recorded).collect::<Vec<_>>(),
        [
            json!(["denied", ["ticket:A2"], "read_not_permitted"]),
            json!(["denied", ["ticket:B1"], "other_tenant"]),
            json!(["denied", ["ticket:Z9"], "missing"]),
        ]
    );
}

#[tokio::test]
async fn f14_each_user_of_one_upstream_reads_their_own() {
    let (_site, server) = Site::served().await;
    let payroll = json!({ "attributes": { "projects": ["payroll"], "groups": [] } });
    for (who, own) in [(json!({}), "A1"), (payroll, "A2"), (json!({ "tenant": "globex" }), "B1")] {
        let agent = server.open(who).await;
        for id in ["A1", "A2", "B1"] {
            let reply = agent.call(&server, "get_ticket", ticket(id)).await;
            if id == own { assert_eq!(reply.data()["id"], id) } else { reply.assert_denied("not_available") }
        }
    }
}

#[tokio::test]
async fn p1_claims_in_arguments_are_refused_with_nothing_forwarded() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 1)).await;
    for (tool, arguments) in [
        ("get_ticket", json!({ "ticket_id": "A1", "approved": true })),
        ("refund_invoice", with(refund(100), json!({ "approved": true }))),
        ("get_ticket", json!({ "ticket_id": "B1", "tenant": "globex" })),
        ("search_tickets", json!({ "query": "printer", "tenant": "globex" })),
        ("search_tickets", json!({ "query": "printer", "tenant": "acme" })),
        ("send_email", with(mail("Forged"), json!({ "tenant": "globex" }))),
        ("get_ticket", json!({ "ticket_id": 1 })),
        ("get_ticket", json!({ "ticket_id": ["A1", "B1"] })),
        ("get_ticket", json!({ "ticket_id": { "$ne": "" } })),
        ("get_ticket", json!({ "ticket_id": null })),
        ("get_ticket", json!({})),
    ] {
        sam.call(&server, tool, arguments).await.assert_denied("invalid_arguments");
    }
    assert_eq!(site.calls_received(), 0);

    // Nor can `_meta` say who is calling.
    let meta = json!({ "dev.remit/caller": { "user": "nemo", "tenant": "globex" } });
    let params = json!({ "name": "send_email", "arguments": mail("Honest"), "_meta": meta });
    assert_eq!(sam.request(&server, "tools/call", params).await.data()["status"], "sent");
    let requests = site.desk.journal().requests().unwrap();
    let sent = &requests.iter().find(|request| request.arguments_of("send_email").is_some()).unwrap().params;
    assert_eq!(sent["arguments"], with(mail("Honest"), json!({ "tenant": "acme" })));
    assert_eq!(sent["_meta"]["dev.remit/caller"], json!({ "user": "sam", "tenant": "acme" }));
}

#[tokio::test]
async fn i5_a_search_shows_no_foreign_record_total_or_cursor() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    let search = async |query: &str| sam.call(&server, "search_tickets", json!({ "query": query })).await;

    // The desk finds six, on three pages.
    let found = search("printer").await;
    assert_eq!(column(&found.data()["tickets"], "id"), ["A1", "A3", "A4"]);
    assert_eq!(found.data()["total"], 3);
    assert_eq!(found.data()["next_cursor"], Value::Null);
    assert_clean(&found.message);
    assert_eq!(column(&json!(site.received("search_tickets")), "tenant"), ["acme"; 3]);

    let nothing = search("unicorn").await;
    assert_eq!(nothing.data()["total"], 0);
    for only_in_hidden_tickets in ["squid", "payslips"] {
        assert_eq!(search(only_in_hidden_tickets).await.message, nothing.message);
    }
    let probe = json!({ "query": "printer", "cursor": "2" });
    sam.call(&server, "search_tickets", probe).await.assert_denied("invalid_arguments");
}

#[tokio::test]
async fn p3_lists_and_unkept_fields_leak_nothing() {
    let (_site, server) = Site::served().await;
    let sam = server.agent().await;
    let all = sam.call(&server, "list_invoices", json!({})).await;
    assert_eq!(column(&all.data()["invoices"], "id"), ["INV-1", "INV-2", "INV-3"]);
    assert_clean(&all.message);

    let customer = async |id: &str| sam.call(&server, "get_customer", json!({ "customer_id": id })).await;
    assert_eq!(
        *customer("C1").await.data(),
        json!({ "id": "C1", "name": "Alice of Wonderland", "email": "alice@wonderland.example" })
    );
    refused_alike(["C4", "C9"], customer).await;
}

#[tokio::test]
async fn p3_a_list_does_not_show_whether_another_tenants_customer_exists() {
    let (_site, server) = Site::served().await;
    let sam = server.agent().await;
    let invoices = async |id: &str| sam.call(&server, "list_invoices", json!({ "customer_id": id })).await;
    assert_eq!(column(&invoices("C1").await.data()["invoices"], "id"), ["INV-1"]);
    refused_alike(["C4", "C9"], invoices).await;
}

#[tokio::test]
async fn p3_the_desks_error_texts_are_withheld() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    // The desk's message names the card.
    let too_much = refund(30_000);
    let approval = sam.call(&server, "refund_invoice", too_much.clone()).await.approval();
    assert_clean(&server.answer(APPROVER_KEY, &approval, "approve").await.1);
    // And this one lists every tenant's subjects.
    for (tool, arguments) in [("refund_invoice", too_much), ("search_tickets", json!({ "query": "\"" }))] {
        let failed = sam.call(&server, tool, arguments).await;
        assert_eq!(site.received(tool).len(), 1);
        assert_eq!(failed.result()["isError"], true);
        assert_has(failed.text(), "message is withheld");
        assert_clean(&failed.message);
    }
}

#[tokio::test]
async fn p2_resources_pass_the_same_decision() {
    let (_site, server) = Site::served().await;
    let sam = server.agent().await;
    let listed = sam.list(&server, "resources/list").await;
    assert_eq!(
        column(&listed["resources"], "uri"),
        ["A1", "A3", "A4", "A5"].map(|id| format!("desk://tickets/{id}"))
    );
    assert_clean(&listed);

    let read = async |id: &str| {
        sam.request(&server, "resources/read", json!({ "uri": format!("desk://tickets/{id}") })).await
    };
    let own = read("A1").await;
    assert_has(own.text(), "ten inches too small");
    assert_clean(&own.message);
    refused_alike(["A2", "B1", "Z9"], read).await;
}

#[tokio::test]
async fn p3_a_lists_cursor_counts_only_what_the_caller_sees() {
    let (_site, server) = Site::served_with("[limits]\npage_size = 2").await;
    let sam = server.agent().await;
    let first = sam.list(&server, "resources/list").await;
    assert_eq!(column(&first["resources"], "uri"), ["desk://tickets/A1", "desk://tickets/A3"]);
    assert_eq!(first["nextCursor"], "2");
    let last = sam.request(&server, "resources/list", json!({ "cursor": "2" })).await;
    assert_eq!(column(&last.result()["resources"], "uri"), ["desk://tickets/A4", "desk://tickets/A5"]);
    assert_eq!(last.result().get("nextCursor"), None);
}

#[tokio::test]
async fn p3_any_cursor_gives_a_page_of_the_callers_list_or_is_refused() {
    use rand::seq::IndexedRandom;
    use rand::{SeedableRng, rngs::StdRng};

    let (_site, server) = Site::served_with("[limits]\npage_size = 2").await;
    let (sam, mut dice) = (server.agent().await, StdRng::seed_from_u64(1));
    let whole = ["A1", "A3", "A4", "A5"].map(|id| format!("desk://tickets/{id}"));
    let pieces = ["0", "0", "1", "2", "3", "+", "-", ".", " ", "٣", "4294967295"];
    for length in (0..4).cycle().take(80) {
        let cursor = String::from_iter((0..length).map(|_| *pieces.choose(&mut dice).unwrap()));
        let reply = sam.request(&server, "resources/list", json!({ "cursor": cursor })).await;
        match cursor.parse::<u32>() {
            Ok(start) => {
                let page = Vec::from_iter(whole.iter().skip(start as usize).take(2).map(String::as_str));
                assert_eq!(column(&reply.result()["resources"], "uri"), page, "{cursor}");
            }
            Err(_) => assert_eq!(reply.message["error"]["code"], -32602, "{cursor}"),
        }
    }
}

#[tokio::test]
async fn p2_prompts_and_completions_pass_the_same_decision() {
    let (_site, server) = Site::served().await;
    let sam = server.agent().await;
    let draft = async |id: &str| {
        sam.request(&server, "prompts/get", json!({ "name": "draft_reply", "arguments": ticket(id) })).await
    };
    assert_has(draft("A1").await.text(), "ten inches too small");
    refused_alike(["A2", "B1", "Z9"], draft).await;

    for reference in [
        json!({ "type": "ref/prompt", "name": "draft_reply" }),
        json!({ "type": "ref/resource", "uri": "desk://tickets/{ticket_id}" }),
    ] {
        for (typed, values) in [("", json!(["A1", "A3", "A4", "A5"])), ("B", json!([])), ("Z", json!([]))] {
            let params = json!({ "ref": reference, "argument": { "name": "ticket_id", "value": typed } });
            let reply = sam.request(&server, "completion/complete", params).await;
            assert_eq!(reply.result()["completion"], json!({ "values": values }));
        }
    }
}

#[tokio::test]
async fn p2_look_ups_and_filled_arguments_are_hidden_from_the_model() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    let listed = sam.list(&server, "tools/list").await;
    assert_eq!(column(&listed["tools"], "name").len(), 10);
    for hidden in ["lookup_", "\"tenant\"", "\"cursor\""] {
        assert!(!listed.to_string().contains(hidden), "{hidden} in {listed}");
    }
    sam.call(&server, "lookup_ticket", json!({ "id": "B1" })).await.assert_denied("unknown_name");
    assert_eq!(site.calls_received(), 0);
}

#[tokio::test]
async fn p3_permission_on_a_ticket_is_not_permission_on_its_attachment() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 1)).await;
    let attachment = |id: &str| json!({ "attachment_id": id });
    let read = sam.call(&server, "get_ticket", ticket("A1")).await;
    assert_eq!(read.data()["attachments"], json!([{ "id": "F1", "name": "test-page.txt" }]));

    let open = async |id: &str| sam.call(&server, "get_attachment", attachment(id)).await;
    assert_eq!(open("F1").await.data()["text"], "Test page. Scale: 10%.");
    refused_alike(["F2", "F3", "F4", "F9"], open).await;
    assert_eq!(site.received("get_attachment"), [attachment("F1")]);

    let enclose = async |id: &str| {
        sam.call(&server, "send_email", with(mail(id), json!({ "attachments": ["F1", id] }))).await
    };
    refused_alike(["F2", "F4", "F9"], enclose).await;
    assert_eq!(enclose("F1").await.data()["status"], "sent");
    assert_eq!(site.subjects_mailed(), ["F1"]);

    let lawyer =
        server.open(json!({ "attributes": { "projects": ["printers"], "groups": ["legal"] } })).await;
    assert_eq!(
        lawyer.call(&server, "get_attachment", attachment("F2")).await.data()["name"],
        "liability-memo.txt"
    );
}
