//! The payer or beneficiary, which is read from stored payloads so that it expires with them.

use crate::members::Members;
use crate::view::{BankAccount, Party};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parties {
    pub payer: Option<Party>,
    pub beneficiary: Option<Party>,
}

/// Which parts of a party an event holds. The bits are stored: from the lowest, the payer's name, document
/// and bank account, then the beneficiary's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PartyParts(pub u8);

impl PartyParts {
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Parties {
    /// The first payload's parties, with what they leave out filled in from the others.
    pub fn of_payloads<'a>(payloads: impl IntoIterator<Item = &'a str>) -> Self {
        let each = payloads.into_iter().filter_map(|payload| Members::parse(payload).ok()).map(|one| Self::read(&one));
        let fill_in = |own: Self, other: Self| Self {
            payer: own.payer.map(|party| filled_in(party, other.payer)),
            beneficiary: own.beneficiary.map(|party| filled_in(party, other.beneficiary)),
        };
        each.reduce(fill_in).unwrap_or_default()
    }

    pub(crate) fn read(event: &Members<'_>) -> Self {
        Self { payer: event.object("payer").and_then(party), beneficiary: event.object("beneficiary").and_then(party) }
    }

    pub(crate) fn parts(&self) -> PartyParts {
        let bits = |party: &Party| {
            u8::from(party.name.is_some())
                | u8::from(party.document.is_some()) << 1
                | u8::from(party.bank_account.is_some()) << 2
        };
        PartyParts(self.payer.as_ref().map_or(0, bits) | self.beneficiary.as_ref().map_or(0, bits) << 3)
    }
}

/// `None` when it says nothing of anyone.
fn party(members: Members<'_>) -> Option<Party> {
    let party = Party {
        name: members.loose_text("name"),
        document: members.loose_text("document"),
        document_type: members.loose_text("documentType"),
        bank_account: members.object("bankAccount").and_then(bank_account),
    };
    (party.name.is_some() || party.document.is_some() || party.bank_account.is_some()).then_some(party)
}

fn bank_account(members: Members<'_>) -> Option<BankAccount> {
    let [ispb, branch, account] = ["ispb", "branch", "account"].map(|name| members.loose_text(name));
    (ispb.is_some() || branch.is_some() || account.is_some()).then_some(BankAccount { ispb, branch, account })
}

/// Someone with another name or document is another person, whose details must not be mixed in.
fn filled_in(own: Party, other: Option<Party>) -> Party {
    let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
    match other {
        Some(other) if !differ(&own.name, &other.name) && !differ(&own.document, &other.document) => Party {
            name: own.name.or(other.name),
            document: own.document.or(other.document),
            document_type: own.document_type.or(other.document_type),
            bank_account: own.bank_account.or(other.bank_account),
        },
        _ => own,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_person_fills_in() {
        let document = |other| Parties::of_payloads([r#"{"payer":{"name":"Ana"}}"#, other]).payer.unwrap().document;
        assert_eq!(document(r#"{"payer":{"name":"Ana","document":"1"}}"#).as_deref(), Some("1"));
        assert_eq!(document(r#"{"payer":{"name":"Loja","document":"2"}}"#), None);
        let empty = r#"{"payer":{"name":null,"document":" ","bankAccount":{}},"beneficiary":{}}"#;
        assert_eq!(Parties::of_payloads([empty]), Parties::default());
    }
}
