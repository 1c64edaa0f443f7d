//! Remit's configuration: the files in `config/`, with as many tools and rules as a part wants.

use crate::work::READ_TOOL;

#[derive(Clone, Copy)]
pub struct Setup<'s> {
    /// Reading tools, beside those in the file.
    pub tools: usize,
    /// Rules beside those in the file.
    pub rules: usize,
    pub postgres: Option<&'s str>,
}

impl Setup<'_> {
    pub const PLAIN: Self = Self { tools: 1, rules: 0, postgres: None };

    pub fn config(self) -> String {
        let store = self.postgres.map_or("", |_| "store = { env = \"DATABASE_URL\" }\n");
        let contract = |number| {
            format!(
                "\n[upstreams.desk.tools.{READ_TOOL}{number}]\ntier = 0\nargs.id = {{ role = \"target\" }}\n\
                 result = {{ trust = \"untrusted\", sensitivity = \"private\" }}\n"
            )
        };
        [store, include_str!("../config/remit.toml"), &(0..self.tools).map(contract).collect::<String>()]
            .concat()
    }

    /// Eight in ten of the added rules are each about one tool. The others bear on every tool, for one user or
    /// one tenant.
    pub fn policy(self) -> String {
        let rule = |number: usize| {
            let action = format!("action == Action::\"{READ_TOOL}{}\"", number % self.tools);
            let (effect, action, condition) = match number % 10 {
                0 => (
                    "permit",
                    "action",
                    format!("principal.id == \"admin-{number}\" && principal.tenant == \"acme\""),
                ),
                1 => (
                    "forbid",
                    "action",
                    format!("principal.tenant == \"tenant-{number}\" && context.tier >= 1"),
                ),
                2..=4 => {
                    ("forbid", action.as_str(), "context.args has id && context.args.id like \"HR-*\"".into())
                }
                _ => ("permit", action.as_str(), "principal.projects.contains(\"billing\")".into()),
            };
            format!("{effect} (principal, {action}, resource) when {{ {condition} }};\n")
        };
        include_str!("../config/policy.cedar").to_owned() + &(0..self.rules).map(rule).collect::<String>()
    }
}
