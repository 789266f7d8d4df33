//! The fields of an object, each still as its own text.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The keys and values of a valid object, in order.
pub(super) fn of(object: &str) -> serde_json::Result<Vec<(&RawValue, &RawValue)>> {
    serde_json::Deserializer::from_str(object).deserialize_map(Fields)
}

struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Vec<(&'a RawValue, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut fields = Vec::with_capacity(32);
        while let Some(field) = map.next_entry()? {
            fields.push(field);
        }
        Ok(fields)
    }
}
