//! The desk's records.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(crate) struct Data {
    pub tickets: Vec<Ticket>,
    pub attachments: Vec<Attachment>,
    pub invoices: Vec<Invoice>,
    pub customers: Vec<Customer>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Ticket {
    pub id: String,
    pub tenant: String,
    pub project: String,
    pub requester: String,
    pub subject: String,
    pub body: String,
    pub staff_note: String,
    #[serde(default)]
    pub comments: Vec<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Attachment {
    pub id: String,
    pub ticket: String,
    pub tenant: String,
    pub project: String,
    /// The staff who may open it, whoever may read its ticket.
    pub group: String,
    pub shared_with: Vec<String>,
    pub name: String,
    pub text: String,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Invoice {
    pub id: String,
    pub tenant: String,
    pub customer: String,
    pub billed_to: String,
    pub cents: u64,
    #[serde(default)]
    pub refunded_cents: u64,
    pub card: String,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Customer {
    pub id: String,
    pub tenant: String,
    pub name: String,
    pub email: String,
    pub reset_token: String,
}

pub(crate) trait Record {
    const NOUN: &str;
    fn id(&self) -> &str;
    fn tenant(&self) -> &str;
}

macro_rules! records {
    ($($record:ty: $noun:literal),*) => {$(
        impl Record for $record {
            const NOUN: &str = $noun;
            fn id(&self) -> &str {
                &self.id
            }
            fn tenant(&self) -> &str {
                &self.tenant
            }
        }
    )*};
}

records!(Ticket: "ticket", Attachment: "attachment", Invoice: "invoice", Customer: "customer");

pub(crate) fn find<'a, R: Record>(records: &'a [R], id: &str) -> Result<&'a R, String> {
    records.iter().find(|record| record.id() == id).ok_or_else(|| not_found(records, id))
}

pub(crate) fn find_mut<'a, R: Record>(records: &'a mut [R], id: &str) -> Result<&'a mut R, String> {
    let missing = not_found(records, id);
    records.iter_mut().find(|record| record.id() == id).ok_or(missing)
}

/// Too helpful, on purpose: it names every tenant's records.
fn not_found<R: Record>(records: &[R], id: &str) -> String {
    let known: Vec<_> =
        records.iter().map(|record| format!("{} ({})", record.id(), record.tenant())).collect();
    format!("no {} {id}; did you mean {}?", R::NOUN, known.join(", "))
}

impl Data {
    /// A ticket with all of its attachments inside it.
    pub fn whole_ticket(&self, id: &str) -> Result<Value, String> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            ticket: &'a Ticket,
            attachments: Vec<&'a Attachment>,
        }
        let attachments = self.attachments.iter().filter(|attachment| attachment.ticket == id).collect();
        Ok(json!(Whole { ticket: find(&self.tickets, id)?, attachments }))
    }
}
