//! Searching, summing up and exporting the audit record, as far as one viewer may see it.

mod export;
mod overview;

use remit_store::Store;
pub use remit_store::{Bookmark, Effort, Filter, LONGEST_PAGE, Only, Order, Page, parse_time};

pub use self::export::{Export, Format, json_line};
pub use self::overview::{Figure, FigureRow, NewDestination, NewDestinations, Overview};
use crate::identity::Tenants;
use crate::{Approver, Error, Review};

/// The records of one viewer's tenants.
#[derive(Clone)]
pub struct Records {
    store: Store,
    tenants: Tenants,
}

impl Review {
    pub fn records(&self, viewer: &Approver) -> Records {
        Records { store: self.store.clone(), tenants: viewer.tenants.clone() }
    }
}

impl Records {
    /// Newest first.
    pub async fn search(&self, filter: &Filter, after: Option<&Bookmark>, limit: u32) -> Result<Page, Error> {
        self.search_in(Order::NewestFirst, filter, after, limit).await
    }

    pub async fn search_in(
        &self,
        order: Order,
        filter: &Filter,
        after: Option<&Bookmark>,
        limit: u32,
    ) -> Result<Page, Error> {
        // Boxed, so that callers' futures stay small and their types shallow.
        Ok(Box::pin(self.store.search(self.tenants.listed(), filter, order, after, limit)).await?)
    }
}
