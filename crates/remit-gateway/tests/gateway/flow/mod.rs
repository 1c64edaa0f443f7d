//! The flow rule. The model is taken to be fooled, so each test makes the calls that an attacker wants.

mod aliases;
mod attachments;
mod events;
mod explaining;
mod grants;
mod incidents;
mod injections;
mod labels;
mod lifetime;
mod memory;
mod observing;
mod office;
mod plans;
mod races;
mod side_doors;
mod sources;
mod steering;
mod sub_agents;
mod upstreams;
mod values;
mod views;
