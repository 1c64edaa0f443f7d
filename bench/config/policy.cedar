// No rule is scoped to an action, so all five bear on every call.
permit (principal, action, resource) when { context.tier <= 2 };
permit (principal, action, resource) when { principal.tenant == "operations" && context.tier == 3 };
forbid (principal, action, resource) when { principal.tenant == "suspended" };
forbid (principal, action, resource) when { principal.tenant like "trial-*" && context.tier >= 2 };
forbid (principal, action, resource) when { context.tier >= 1 } unless { principal.tenant != "auditors" };
