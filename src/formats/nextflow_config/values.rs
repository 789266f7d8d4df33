//! Groovy's values, and the operators and methods on them that have no effect but their result.

use std::cmp::Ordering;

use indexmap::IndexMap;

use super::quantities::{bytes_in, milliseconds_in, parse_size};
use super::statements::Body;
use super::unread::{Resolvable, UnreadReason};

/// The most integers of a range that are spelled out, to add it to a list.
const LONGEST_RANGE: f64 = 1_000.0;

#[derive(Clone)]
pub(super) enum GroovyValue {
    Null,
    Flag(bool),
    Number(f64),
    /// In bytes.
    Size(f64),
    /// In milliseconds.
    Duration(f64),
    Text(String),
    List(Vec<Self>),
    /// The integers from the first to the second, both included.
    Range(f64, f64),
    Map(Box<IndexMap<String, Self>>),
    Closure(Body),
}

use GroovyValue::{Closure, Duration, Flag, List, Map, Null, Number, Range, Size, Text};

impl GroovyValue {
    pub(super) fn map<const N: usize>(entries: [(&str, Self); N]) -> Self {
        Map(Box::new(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()))
    }

    /// Roughly the work of copying it.
    pub(super) fn weight(&self) -> usize {
        1 + match self {
            Text(text) => text_weight(text),
            List(items) => items.iter().map(Self::weight).sum(),
            Map(entries) => {
                entries.iter().map(|(key, value)| 1 + text_weight(key) + value.weight()).sum()
            }
            _ => 0,
        }
    }

    pub(super) fn depth(&self) -> usize {
        match self {
            List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Map(entries) => 1 + entries.values().map(Self::depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    pub(super) fn is_true(&self) -> bool {
        match self {
            Null => false,
            Flag(flag) => *flag,
            Number(amount) | Size(amount) | Duration(amount) => *amount != 0.0,
            Text(text) => !text.is_empty(),
            List(items) => !items.is_empty(),
            Map(entries) => !entries.is_empty(),
            Range(..) | Closure(_) => true,
        }
    }

    /// As a string shows it. Not for a size, which Nextflow rounds.
    pub(super) fn to_text(&self) -> Resolvable<String> {
        match self {
            Null => Ok("null".to_owned()),
            Flag(flag) => Ok(flag.to_string()),
            Number(number) => Ok(number.to_string()),
            Text(text) => Ok(text.clone()),
            _ => Err(UnreadReason::Code),
        }
    }

    /// A number, or a string that holds one.
    pub(super) fn to_number(&self) -> Option<f64> {
        match self {
            Number(number) => Some(*number),
            Text(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
            _ => None,
        }
    }

    pub(super) fn to_bytes(&self) -> Option<f64> {
        match self {
            Number(bytes) | Size(bytes) => Some(*bytes),
            Text(text) => parse_size(text),
            _ => None,
        }
    }

    fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Null, Null) => Some(Ordering::Equal),
            (Null, _) => Some(Ordering::Less),
            (_, Null) => Some(Ordering::Greater),
            (Flag(a), Flag(b)) => Some(a.cmp(b)),
            (Text(a), Text(b)) => Some(a.cmp(b)),
            (Number(a), Number(b)) | (Duration(a), Duration(b)) => a.partial_cmp(b),
            (Size(_), _) | (_, Size(_)) => self.to_bytes()?.partial_cmp(&other.to_bytes()?),
            _ => None,
        }
    }

    fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Flag(_), Text(_) | Number(_)) | (Text(_) | Number(_), Flag(_)) => Some(false),
            // Groovy takes a string of one character for its code.
            (Text(text), Number(_)) | (Number(_), Text(text)) if text.len() != 1 => Some(false),
            _ => self.compare(other).map(Ordering::is_eq),
        }
    }

    fn holds(&self, item: &Self) -> Option<bool> {
        match (self, item) {
            (Range(first, last), Number(number)) => {
                Some(number.fract() == 0.0 && (*first..=*last).contains(number))
            }
            (Range(..), Null) => Some(false),
            // A range in a list is one element, and equals no number.
            (List(items), Null | Number(_) | Text(_)) => {
                Some(items.iter().any(|element| {
                    !matches!(element, Size(_)) && element.equals(item) == Some(true)
                }))
            }
            _ => None,
        }
    }

    fn into_items(self) -> Option<Vec<Self>> {
        match self {
            List(items) => Some(items),
            Range(first, last) if last - first < LONGEST_RANGE => {
                Some((first as i64..=last as i64).map(|item| Number(item as f64)).collect())
            }
            Range(..) => None,
            single => Some(vec![single]),
        }
    }

    /// Any operator but `&&`, `||` and `as`.
    pub(super) fn apply(self, operator: &str, right: Self) -> Option<Self> {
        let ordered = |holds: fn(Ordering) -> bool| self.compare(&right).map(holds).map(Flag);
        match operator {
            "==" => self.equals(&right).map(Flag),
            "!=" => self.equals(&right).map(|equal| Flag(!equal)),
            "<" => ordered(Ordering::is_lt),
            "<=" => ordered(Ordering::is_le),
            ">" => ordered(Ordering::is_gt),
            ">=" => ordered(Ordering::is_ge),
            "in" => right.holds(&self).map(Flag),
            "!in" => right.holds(&self).map(|held| Flag(!held)),
            _ => self.combine(operator, right),
        }
    }

    fn combine(self, operator: &str, right: Self) -> Option<Self> {
        let are_whole = |a: f64, b: f64| a.fract() == 0.0 && b.fract() == 0.0;
        Some(match (self, operator, right) {
            (Number(a), "..", Number(b)) if are_whole(a, b) => Range(a.min(b), a.max(b)),
            (Number(a), "..<", Number(b)) if are_whole(a, b) && a < b => Range(a, b - 1.0),
            (Number(a), _, Number(b)) => Number(arithmetic(a, operator, b)?),
            (Size(a), "*" | "/", Number(b))
            | (Number(a), "*", Size(b))
            | (Size(a), "+" | "-", Size(b)) => Size(arithmetic(a, operator, b)?.trunc()),
            (Text(text), "+", right) => Text(text + &right.to_text().ok()?),
            (left @ (List(_) | Range(..)), "+", right) => {
                let mut items = left.into_items()?;
                items.extend(right.into_items()?);
                List(items)
            }
            (Map(mut entries), "+", Map(more)) => {
                entries.extend(*more);
                Map(entries)
            }
            _ => return None,
        })
    }

    /// `self as type_name`.
    pub(super) fn convert(self, type_name: &str) -> Option<Self> {
        match type_name {
            "int" | "Integer" | "long" | "Long" => Some(Number(self.to_number()?.trunc())),
            "double" | "Double" | "float" | "Float" => self.to_number().map(Number),
            "MemoryUnit" => self.to_bytes().map(Size),
            "String" if !matches!(self, Null) => self.to_text().ok().map(Text),
            _ => None,
        }
    }

    pub(super) fn property(self, name: &str) -> Option<Self> {
        match self {
            Number(number) => {
                let in_unit = |unit: f64| arithmetic(number, "*", unit).map(f64::trunc);
                match bytes_in(name) {
                    Some(unit) => in_unit(unit).map(Size),
                    None => in_unit(milliseconds_in(name)?).map(Duration),
                }
            }
            Size(_) if name == "bytes" => self.method("toBytes", Vec::new()),
            Size(_) if name == "mega" => self.method("toMega", Vec::new()),
            Size(_) if name == "giga" => self.method("toGiga", Vec::new()),
            // A missing key is not null: a stand-in lacks much that the real thing has.
            Map(mut entries) => entries.swap_remove(name),
            _ => None,
        }
    }

    pub(super) fn method(self, name: &str, arguments: Vec<Self>) -> Option<Self> {
        let whole = |bytes: f64, unit: &str| Some(Number((bytes / bytes_in(unit)?).trunc()));
        match (self, name, arguments.as_slice()) {
            (Text(text), "contains", [Text(part)]) => Some(Flag(text.contains(part))),
            (Text(text), "startsWith", [Text(part)]) => Some(Flag(text.starts_with(part))),
            (Text(text), "endsWith", [Text(part)]) => Some(Flag(text.ends_with(part))),
            (Text(text), "trim", []) => Some(Text(text.trim().to_owned())),
            (Size(bytes), "toBytes", []) => whole(bytes, "B"),
            (Size(bytes), "toMega", []) => whole(bytes, "MB"),
            (Size(bytes), "toGiga", []) => whole(bytes, "GB"),
            (List(items), "min", []) => extreme(items, Ordering::Less),
            (List(items), "max", []) => extreme(items, Ordering::Greater),
            (List(items), "getAt", [Number(index)]) if *index >= 0.0 => {
                Some(items.into_iter().nth(*index as usize).unwrap_or(Null))
            }
            (map @ Map(_), "get" | "getAt", [Text(key)]) => map.property(key),
            (value, "contains", [item]) => value.holds(item).map(Flag),
            (value, "toString", []) => value.to_text().ok().map(Text),
            (value, "toInteger" | "toLong" | "intValue" | "longValue", []) => value.convert("long"),
            _ => None,
        }
    }
}

pub(super) fn text_weight(text: &str) -> usize {
    text.len() / 8
}

/// A function of Java's `Math`.
pub(super) fn math(name: &str, arguments: &[GroovyValue]) -> Option<GroovyValue> {
    Some(Number(match (name, arguments) {
        ("min", [Number(a), Number(b)]) => a.min(*b),
        ("max", [Number(a), Number(b)]) => a.max(*b),
        ("pow", [Number(a), Number(b)]) => arithmetic(*a, "**", *b)?,
        ("ceil", [Number(number)]) => number.ceil(),
        ("floor", [Number(number)]) => number.floor(),
        ("round", [Number(number)]) => (number + 0.5).floor(),
        _ => return None,
    }))
}

fn arithmetic(a: f64, operator: &str, b: f64) -> Option<f64> {
    let result = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => a % b,
        "**" => a.powf(b),
        _ => return None,
    };
    Some(result).filter(|result| result.is_finite())
}

/// The least or the greatest. Groovy passes over nulls.
fn extreme(items: Vec<GroovyValue>, wanted: Ordering) -> Option<GroovyValue> {
    let mut items = items.into_iter().filter(|item| !matches!(item, Null));
    let first = items.next()?;
    items.try_fold(first, |best, item| {
        Some(if item.compare(&best)? == wanted { item } else { best })
    })
}
