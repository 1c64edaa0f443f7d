// These five are not scoped to an action, so all of them bear on every call.
permit (principal, action, resource) when { context.tier <= 2 };
permit (principal, action, resource) when { principal.tenant == "operations" && context.tier == 3 };
forbid (principal, action, resource) when { principal.tenant == "suspended" };
forbid (principal, action, resource) when { principal.tenant like "trial-*" && context.tier >= 2 };
forbid (principal, action, resource) when { context.tier >= 1 } unless { principal.tenant != "auditors" };

// These filter the records of a search. src/records.rs works out the same answers, to check each reply.
forbid (principal, action == Remit::Action::"read", resource is ticket)
unless {
    resource.requester == principal.id ||
    principal.projects.contains(resource.project) && !resource.confidential
};
forbid (principal, action == Remit::Action::"read", resource is request)
when { resource.requester like "*@staff.example" && resource.requester != principal.id };
