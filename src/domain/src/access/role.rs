//! Who may do what.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Member,
    Admin,
    Support,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    Resend,
    Test,
    /// Webhooks, secrets and keys, and the values in a URL's query.
    Configure,
    /// A merchant's users.
    ManageUsers,
    /// Search every merchant, reveal and recover.
    Support,
    /// Merchants and staff.
    Operate,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::Viewer, Self::Member, Self::Admin, Self::Support, Self::Operator];

    pub fn is_staff(self) -> bool {
        matches!(self, Self::Support | Self::Operator)
    }

    pub fn may(self, right: Right) -> bool {
        match right {
            Right::Resend => self != Self::Viewer,
            Right::Test => matches!(self, Self::Member | Self::Admin),
            Right::Configure => self == Self::Admin,
            Right::ManageUsers => matches!(self, Self::Admin | Self::Operator),
            Right::Support => self.is_staff(),
            Right::Operate => self == Self::Operator,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Member => "member",
            Self::Admin => "admin",
            Self::Support => "support",
            Self::Operator => "operator",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Viewer => "Leitor",
            Self::Member => "Membro",
            Self::Admin => "Administrador",
            Self::Support => "Suporte",
            Self::Operator => "Operador",
        }
    }
}

impl FromStr for Role {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        Self::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            Problem::invalid("invalid_role", "O papel deve ser viewer, member, admin, support ou operator.")
        })
    }
}
