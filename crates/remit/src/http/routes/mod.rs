//! The route table. Handlers only translate: every decision is the gateway's.

mod answers;
mod approvals;
mod calls;
mod forgetting;
mod hosting;
mod records;
mod rulings;
mod service;
mod sign_in;
mod tasks;

pub use self::calls::MCP;
pub use self::records::marked;
pub use self::sign_in::mcp_session;
use super::route::Route;

pub fn all() -> Vec<Route> {
    let mut routes = service::routes();
    routes.extend(sign_in::routes());
    routes.extend(tasks::routes());
    routes.extend(answers::routes());
    routes.extend(calls::routes());
    routes.extend(hosting::routes());
    routes.extend(approvals::routes());
    routes.extend(rulings::routes());
    routes.extend(records::routes());
    routes.extend(forgetting::routes());
    routes
}
