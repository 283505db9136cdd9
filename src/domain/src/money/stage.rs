//! How far along a transaction is, by an event's status and name.

/// What an event is about, from the first word of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Pix,
    Withdrawal,
    /// It moves no money.
    Other,
}

impl Family {
    /// The family, and the rest of the event's name.
    pub fn split(event_name: &str) -> (Self, &str) {
        match event_name.split_once('.').unwrap_or_default() {
            ("transaction", action) => (Self::Pix, action),
            ("transfer", action) => (Self::Withdrawal, action),
            (_, action) => (Self::Other, action),
        }
    }

    /// A transaction's `type`.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Withdrawal => "withdrawal",
            Self::Pix | Self::Other => "pix_in",
        }
    }

    /// The statuses that say where the money is, whatever the event is called.
    fn deciding_statuses(self) -> &'static [&'static str] {
        match self {
            Self::Pix => {
                &["pending", "failed", "expired", "cancelled", "paid", "partially_refunded", "refunded", "chargeback"]
            }
            Self::Withdrawal => &[
                "pending_approval",
                "failed",
                "cancelled",
                "rejected",
                "pending",
                "processing_debit",
                "processing",
                "failed_unknown",
                "paid",
                "created",
                "approved",
                "transfer_partially_refunded",
                "transfer_refunded",
                "partially_refunded",
                "refunded",
            ],
            Self::Other => &[],
        }
    }
}

/// Earliest first. Stored rows use codes of their own, so a stage can be added anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Neither the event's name nor its status is one that we know.
    Unknown,
    Pending,
    PendingApproval,
    Approved,
    ProcessingDebit,
    Processing,
    FailedUnknown,
    Failed,
    Paid,
    Disputed,
    PartlyRefunded,
    Refunded,
}

impl Stage {
    /// `action` is the event's name without its family.
    pub fn of(family: Family, action: &str, status: &str) -> Self {
        let status = status.trim().to_ascii_lowercase();
        let by_name = Self::named(action);
        if by_name == Self::Unknown || family.deciding_statuses().contains(&status.as_str()) {
            Self::named(&status)
        } else {
            by_name
        }
    }

    pub fn named(word: &str) -> Self {
        match word {
            "created" | "pending" => Self::Pending,
            "pending_approval" => Self::PendingApproval,
            "approved" => Self::Approved,
            "processing_debit" => Self::ProcessingDebit,
            "processing" => Self::Processing,
            "failed_unknown" => Self::FailedUnknown,
            "failed" | "cancelled" | "expired" | "rejected" => Self::Failed,
            "paid" => Self::Paid,
            "infraction" | "dispute" | "protest" | "blocked" => Self::Disputed,
            "partially_refunded" | "transfer_partially_refunded" => Self::PartlyRefunded,
            "refunded" | "transfer_refunded" | "chargeback" => Self::Refunded,
            _ => Self::Unknown,
        }
    }

    pub fn is_refund(self) -> bool {
        matches!(self, Self::PartlyRefunded | Self::Refunded)
    }

    /// A dispute or an unknown status leaves the money where the other events put it.
    pub fn says_where_the_money_is(self) -> bool {
        !matches!(self, Self::Unknown | Self::Disputed)
    }

    /// Whether a transaction that has reached `furthest` may be at this stage afterwards.
    pub fn may_follow(self, furthest: Self) -> bool {
        let undoes_payment = self != Self::Unknown && self < Self::Paid && furthest >= Self::Paid;
        let undoes_refund = self == Self::Paid && furthest.is_refund();
        !undoes_payment && !undoes_refund
    }
}
