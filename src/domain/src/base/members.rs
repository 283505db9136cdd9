//! A JSON object's members, in order and each still as text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::text;

const MAX_LOOSE_CHARS: usize = 512;

#[derive(Deserialize)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub struct Members<'a>(pub Vec<(Name<'a>, &'a RawValue)>);

impl<'a> Members<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut input = serde_json::Deserializer::from_str(text);
        let members = input.deserialize_map(Self(Vec::with_capacity(16)))?;
        input.end().map(|()| members)
    }

    /// `None` for one that is absent or null.
    pub fn get(&self, wanted: &str) -> Option<&'a str> {
        self.0.iter().find(|(name, _)| name.0 == wanted).map(|(_, value)| value.get()).filter(|text| *text != "null")
    }

    pub fn object(&self, name: &str) -> Option<Self> {
        Self::parse(self.get(name)?).ok()
    }

    /// For members whose form must never cost a payment notice: a string or a number, else nothing.
    pub fn whole_text(&self, name: &str) -> Option<String> {
        let raw = self.get(name)?;
        let text = match raw.as_bytes()[0] {
            b'-' | b'0'..=b'9' => raw.to_owned(),
            _ => serde_json::from_str::<String>(raw).ok()?,
        };
        Some(text).filter(|text| !text::trimmed(text).is_empty()).map(text::storable)
    }

    /// The start of `whole_text`.
    pub fn loose_text(&self, name: &str) -> Option<String> {
        let text = self.whole_text(name)?;
        Some(if text.len() <= MAX_LOOSE_CHARS { text } else { text.chars().take(MAX_LOOSE_CHARS).collect() })
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
