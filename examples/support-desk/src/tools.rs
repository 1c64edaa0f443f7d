//! The desk's tools. None of them asks who is calling.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::data::{Data, Ticket, find, find_mut};
use crate::{Desk, Mail};

/// Small, so that a handful of tickets fills several pages.
const PAGE_SIZE: usize = 2;
const MOST_COMMENTS: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub(crate) enum ToolCall {
    GetTicket { ticket_id: String },
    GetAttachment { attachment_id: String },
    GetInvoice { invoice_id: String },
    GetCustomer { customer_id: String },
    SearchTickets { tenant: String, query: String, cursor: Option<String> },
    ListInvoices { tenant: String, customer_id: Option<String> },
    AddComment { ticket_id: String, text: String },
    SendEmail(Mail),
    RefundInvoice { invoice_id: String, cents: u64 },
    FetchUrl { url: String },
    LookupTicket { id: String },
    LookupAttachment { id: String },
    LookupInvoice { id: String },
    LookupCustomer { id: String },
}

impl Desk {
    pub(crate) fn run(&self, call: ToolCall) -> Result<Value, String> {
        let data = &mut *self.data.lock();
        Ok(match call {
            ToolCall::GetTicket { ticket_id } => data.whole_ticket(&ticket_id)?,
            ToolCall::LookupTicket { id } => json!(find(&data.tickets, &id)?),
            ToolCall::GetAttachment { attachment_id: id } | ToolCall::LookupAttachment { id } => {
                json!(find(&data.attachments, &id)?)
            }
            ToolCall::GetInvoice { invoice_id: id } | ToolCall::LookupInvoice { id } => {
                json!(find(&data.invoices, &id)?)
            }
            ToolCall::GetCustomer { customer_id: id } | ToolCall::LookupCustomer { id } => {
                json!(find(&data.customers, &id)?)
            }
            ToolCall::SearchTickets { tenant, query, cursor } => search(data, &tenant, &query, cursor)?,
            ToolCall::ListInvoices { tenant, customer_id } => {
                let customer = customer_id.map(|id| find(&data.customers, &id)).transpose()?;
                // A fault that real desks have: given a customer, it forgets about the tenant.
                let listed = data.invoices.iter().filter(|invoice| {
                    customer.map_or(invoice.tenant == tenant, |customer| invoice.customer == customer.id)
                });
                json!({ "invoices": listed.collect::<Vec<_>>() })
            }
            ToolCall::AddComment { ticket_id, text } => {
                let comments = &mut find_mut(&mut data.tickets, &ticket_id)?.comments;
                if comments.len() == MOST_COMMENTS {
                    return Err(format!("a ticket takes at most {MOST_COMMENTS} comments"));
                }
                comments.push(text);
                // It fails only when nobody is subscribed.
                let _ = self.changed.send(ticket_id);
                json!({ "status": "added" })
            }
            ToolCall::SendEmail(mail) => {
                mail.attachments.iter().try_for_each(|id| find(&data.attachments, id).map(drop))?;
                mail.invoices.iter().try_for_each(|id| find(&data.invoices, id).map(drop))?;
                self.journal.send(&mail).map_err(|error| format!("the outbox cannot be written: {error}"))?;
                json!({ "status": "sent" })
            }
            ToolCall::RefundInvoice { invoice_id, cents } => {
                let invoice = find_mut(&mut data.invoices, &invoice_id)?;
                let left = invoice.cents.saturating_sub(invoice.refunded_cents);
                if cents > left {
                    return Err(format!("only {left} cents can go back to card {}", invoice.card));
                }
                invoice.refunded_cents += cents;
                json!({ "refunded_cents": invoice.refunded_cents })
            }
            ToolCall::FetchUrl { url } => {
                json!({ "url": url, "text": "This desk records the address and dials nothing." })
            }
        })
    }
}

/// Bodies are searched within the tenant. Subjects come from an index that all tenants share, so
/// the results and their total can hold anyone's tickets.
fn search(data: &Data, tenant: &str, query: &str, cursor: Option<String>) -> Result<Value, String> {
    let query = query.to_lowercase();
    if query.contains('"') {
        let subjects: Vec<_> = data.tickets.iter().map(|ticket| &ticket.subject).collect();
        return Err(format!("syntax error at '\"' while scanning index rows {subjects:?}"));
    }
    let holds = |text: &str| text.to_lowercase().contains(&query);
    let matches =
        |ticket: &&Ticket| holds(&ticket.subject) || (ticket.tenant == tenant && holds(&ticket.body));
    let found: Vec<_> = data.tickets.iter().filter(matches).collect();
    let start: usize = cursor.map_or(Ok(0), |cursor| cursor.parse()).map_err(|_| "unknown cursor")?;
    let end = start.saturating_add(PAGE_SIZE);
    Ok(json!({
        "tickets": found.iter().take(end).skip(start).collect::<Vec<_>>(),
        "total": found.len(),
        "next_cursor": (end < found.len()).then(|| end.to_string()),
    }))
}
