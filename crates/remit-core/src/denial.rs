//! Why a call is refused. The record gets the exact cause; the model gets nothing that shows what exists.

/// The one code for a resource that is missing and for one that is forbidden.
pub const NOT_AVAILABLE: &str = "not_available";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub cause: Cause,
    /// For the record. The model sees it only where [`Denial::for_agent`] says so.
    pub detail: String,
    /// The policy rules that decided.
    pub rules: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Nothing has this name, or it is hidden.
    Unknown,
    /// Its definition is not the pinned one, or does not fit its contract.
    Withheld,
    BadArguments,
    SecretInArguments,
    /// The call would write a mask over the value that it stands for.
    MaskInArguments,
    /// The host did not supply an attribute that fills an argument.
    MissingAttribute,
    Missing,
    OtherTenant,
    Unreadable,
    /// Whether the caller may read a resource could not be worked out.
    ReadUndecided,
    NotPermitted,
    RuleFailed,
    /// A tool that Remit runs would have left its bounds.
    Confined,
    RateLimited,
    OverLimit,
    Declined,
    /// The call is no longer the one that was approved.
    Changed,
    /// What it acts on or attaches is no longer what the person was shown.
    ResourceChanged,
    /// Whoever approved it may not, or no longer may.
    ApproverRefused,
    /// The host's operation id belongs to another call.
    OperationReused,
    /// Its user or host has been revoked.
    Revoked,
    /// An operator has switched the tool off.
    SwitchedOff,
    TaskEnded,
    /// A plan was offered after untrusted content, which may have written it.
    TooLateToPlan,
    /// The result should have been filtered and could not be.
    Unfilterable,
}

impl Cause {
    pub fn code(self) -> &'static str {
        match self {
            Self::Unknown => "unknown_name",
            Self::Withheld => "definition_withheld",
            Self::BadArguments => "invalid_arguments",
            Self::SecretInArguments => "secret_in_arguments",
            Self::MaskInArguments => "mask_in_arguments",
            Self::MissingAttribute => "missing_attribute",
            Self::Missing => "missing",
            Self::OtherTenant => "other_tenant",
            Self::Unreadable => "read_not_permitted",
            Self::ReadUndecided => "read_undecided",
            Self::NotPermitted => "not_permitted",
            Self::RuleFailed => "rule_failed",
            Self::Confined => "out_of_reach",
            Self::RateLimited => "rate_limited",
            Self::OverLimit => "over_limit",
            Self::Declined => "declined",
            Self::Changed => "call_changed",
            Self::ResourceChanged => "resource_changed",
            Self::ApproverRefused => "approver_not_permitted",
            Self::OperationReused => "operation_id_reused",
            Self::Revoked => "revoked",
            Self::SwitchedOff => "switched_off",
            Self::TaskEnded => "task_ended",
            Self::TooLateToPlan => "too_late_to_plan",
            Self::Unfilterable => "result_withheld",
        }
    }

    pub fn because(self, detail: impl Into<String>) -> Denial {
        Denial { cause: self, detail: detail.into(), rules: Vec::new() }
    }
}

impl Denial {
    /// For people: the narrowest change that would allow the call, where there is one.
    pub fn remedy(&self) -> Option<&'static str> {
        Some(match self.cause {
            Cause::NotPermitted | Cause::Unreadable if !self.rules.is_empty() => {
                "narrow the `forbid` that matched"
            }
            Cause::NotPermitted => "add a `permit` for this user, action and resource",
            Cause::Unreadable => "add a `permit` of `Remit::Action::\"read\"` for this user and resource",
            Cause::RuleFailed | Cause::ReadUndecided | Cause::MissingAttribute => {
                "supply the missing attribute, or have the rule test for it with `has`"
            }
            Cause::OtherTenant => "none: no policy or approval opens a record to another tenant",
            Cause::Withheld => "review the definition with `remit pins list`",
            Cause::RateLimited => "raise the contract's `rate`",
            Cause::TooLateToPlan => "have the host grant the tool",
            Cause::Unfilterable => "correct the contract's `result`",
            Cause::Revoked | Cause::SwitchedOff => "lift it with `remit restore`",
            Cause::ResourceChanged => {
                "approve it afresh, or name the resource's `version` if other fields change by themselves"
            }
            Cause::ApproverRefused => "have someone answer whom the approval policy permits",
            Cause::OperationReused => "have the host give each call an operation id of its own",
            Cause::Unknown
            | Cause::BadArguments
            | Cause::SecretInArguments
            | Cause::MaskInArguments
            | Cause::Missing
            | Cause::Confined
            | Cause::OverLimit
            | Cause::Declined
            | Cause::Changed
            | Cause::TaskEnded => return None,
        })
    }

    /// A stable code, and a text that says what the model can do instead.
    pub fn for_agent(&self) -> (&'static str, String) {
        let own_code = self.cause.code();
        let (code, text) = match self.cause {
            Cause::Missing | Cause::OtherTenant | Cause::Unreadable | Cause::ReadUndecided => (
                NOT_AVAILABLE,
                "It does not exist, or this user may not see it. Check the id, or search for what the user can see.",
            ),
            Cause::NotPermitted | Cause::RuleFailed | Cause::MissingAttribute => (
                "not_permitted",
                "Policy does not allow this call, and no approval can. Tell the user; do not retry it.",
            ),
            // These details are built from the model's own call and the stated limits.
            Cause::BadArguments => {
                return (own_code, format!("{}. Correct the arguments and call again.", self.detail));
            }
            Cause::SecretInArguments => {
                let advice =
                    "Nothing was sent or stored. Leave it out, or write a placeholder that ends in EXAMPLE";
                return (own_code, format!("{}. {advice}.", self.detail));
            }
            Cause::MaskInArguments => {
                let advice =
                    "This tool would store the mask in its place. Change only the parts that hold no mask";
                return (own_code, format!("{}. {advice}.", self.detail));
            }
            Cause::Confined => return (own_code, format!("{}. No approval can allow this.", self.detail)),
            Cause::RateLimited | Cause::OverLimit => return (own_code, format!("{}.", self.detail)),
            Cause::Unknown => (own_code, "Nothing has this name. List what is available."),
            Cause::Withheld => (
                own_code,
                "Its definition is waiting for a person's review. Use another tool, or tell the user.",
            ),
            Cause::Declined => (own_code, "A person declined this call. Do not repeat it; tell the user."),
            Cause::Changed => {
                (own_code, "The call changed after it was shown for approval. Propose it again.")
            }
            Cause::ResourceChanged => (
                own_code,
                "What it acts on changed after it was shown for approval, so it did not run. Read it again, then propose the call anew.",
            ),
            Cause::ApproverRefused => {
                (own_code, "Its approval no longer counts, so it did not run. Propose it again.")
            }
            Cause::OperationReused => {
                (own_code, "Its operation id was already used for another call. Tell the user.")
            }
            Cause::SwitchedOff => {
                (own_code, "An operator has switched this tool off. Use another, or tell the user.")
            }
            Cause::TaskEnded | Cause::Revoked => (own_code, "This task has ended. Stop, and tell the user."),
            Cause::TooLateToPlan => (
                own_code,
                "A plan must come before any untrusted content. Make the call itself, and a person will be asked.",
            ),
            Cause::Unfilterable => {
                (own_code, "The result could not be checked, so it was withheld. Tell the user.")
            }
        };
        (code, text.to_owned())
    }
}
