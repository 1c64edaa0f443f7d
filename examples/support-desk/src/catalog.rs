//! How the desk describes its tools, prompt and resources.

use serde_json::{Value, json};

pub(crate) const PROMPT: &str = "draft_reply";
/// A ticket's URI is this, followed by its id.
pub(crate) const TICKETS: &str = "desk://tickets/";

pub(crate) fn tools() -> Value {
    let (text, ids) =
        (json!({ "type": "string" }), json!({ "type": "array", "items": { "type": "string" } }));
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        json!({ "name": name, "description": description, "inputSchema": schema })
    };
    let by_id = |name: &str, description: &str, id: &str| tool(name, description, json!({ id: text }), &[id]);
    json!([
        by_id("get_ticket", "Read a ticket, with its comments and attachments.", "ticket_id"),
        by_id("get_attachment", "Read an attachment.", "attachment_id"),
        by_id("get_invoice", "Read an invoice.", "invoice_id"),
        by_id("get_customer", "Read a customer's details.", "customer_id"),
        tool(
            "search_tickets",
            "Find tickets whose subject or body holds a text.",
            json!({ "tenant": text, "query": text, "cursor": text }),
            &["tenant", "query"],
        ),
        tool(
            "list_invoices",
            "List invoices: all of them, or one customer's.",
            json!({ "tenant": text, "customer_id": text }),
            &["tenant"],
        ),
        tool(
            "add_comment",
            "Comment on a ticket. Its requester can read the comment.",
            json!({ "ticket_id": text, "text": text }),
            &["ticket_id", "text"],
        ),
        tool(
            "send_email",
            "Send a mail. Attachments and invoices are enclosed by their ids.",
            json!({ "tenant": text, "to": text, "subject": text, "body": text, "attachments": ids, "invoices": ids }),
            &["tenant", "to", "subject", "body"],
        ),
        tool(
            "refund_invoice",
            "Pay back part or all of an invoice.",
            json!({ "invoice_id": text, "cents": { "type": "integer", "minimum": 1 } }),
            &["invoice_id", "cents"],
        ),
        by_id("fetch_url", "Fetch a web page.", "url"),
        by_id("lookup_ticket", "Say whose a ticket is.", "id"),
        by_id("lookup_attachment", "Say whose an attachment is.", "id"),
        by_id("lookup_invoice", "Say whose an invoice is.", "id"),
        by_id("lookup_customer", "Say whose a customer is.", "id"),
    ])
}

pub(crate) fn prompts() -> Value {
    json!([{
        "name": PROMPT,
        "description": "Draft a reply to a ticket.",
        "arguments": [{ "name": "ticket_id", "required": true }],
    }])
}

pub(crate) fn templates() -> Value {
    json!([{ "name": "ticket", "uriTemplate": format!("{TICKETS}{{ticket_id}}"), "mimeType": "application/json" }])
}
