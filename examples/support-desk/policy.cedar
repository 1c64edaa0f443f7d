// Who may do what. Whatever no rule permits is denied, and no approval overrules a denial.
// No rule mentions tenants: Remit keeps each record within its tenant before it asks the policy.
// A rule's @id is the name under which it appears in the audit record.

// ---- Which records may a user see? ----
// Remit asks this of each record that a call names, and of each one in a result.

@id("tickets-of-own-projects")
permit (principal, action == Remit::Action::"read", resource is ticket)
when { principal.projects.contains(resource.project) };

// Reading the ticket is not enough: its attachment may be for the lawyers alone.
@id("attachments-of-own-groups")
permit (principal, action == Remit::Action::"read", resource is attachment)
when { principal.projects.contains(resource.project) && principal.groups.contains(resource.group) };

@id("support-sees-accounts")
permit (principal, action == Remit::Action::"read", resource)
when { (resource is invoice || resource is customer) && principal.groups.contains("support") };

// ---- What may a user do with the records that they see? ----
// A query that is named nowhere here cannot be called.

@id("anyone-reads")
permit (
  principal,
  action in [
    Action::"get_ticket", Action::"search_tickets", Action::"get_attachment",
    Action::"get_invoice", Action::"list_invoices", Action::"get_customer"
  ],
  resource
);

// A permit is not a grant: these calls still need the task's grant or a person's approval.
@id("support-acts")
permit (
  principal,
  action in [Action::"send_email", Action::"add_comment", Action::"refund_invoice", Action::"fetch"],
  resource
)
when { principal.groups.contains("support") };

// `unless` refuses a call that leaves the amount out, where `when ... > 50000` would let it by.
@id("refund-ceiling")
forbid (principal, action == Action::"refund_invoice", resource)
unless { context.args has cents && context.args.cents <= 50000 };
