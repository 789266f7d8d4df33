//! The `pod` directive. A later file replaces the whole list, so every entry is kept.

use indexmap::IndexMap;

use super::quantities::duration_text;
use super::values::GroovyValue;

/// A value that is kept only to be written back.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum GroovyLiteral {
    Null,
    Flag(bool),
    Number(f64),
    /// In bytes.
    Size(u64),
    Text(String),
    List(Vec<Self>),
    Map(IndexMap<String, Self>),
}

impl GroovyLiteral {
    pub(super) fn of(value: &GroovyValue) -> Option<Self> {
        let whole = |amount: f64| (0.0..1e15).contains(&amount).then_some(amount as u64);
        Some(match value {
            GroovyValue::Null => Self::Null,
            GroovyValue::Flag(flag) => Self::Flag(*flag),
            GroovyValue::Number(number) => Self::Number(*number),
            GroovyValue::Size(bytes) => Self::Size(whole(*bytes)?),
            GroovyValue::Duration(milliseconds) => Self::Text(duration_text(whole(*milliseconds)?)),
            GroovyValue::Text(text) => Self::Text(text.clone()),
            GroovyValue::List(items) => {
                Self::List(items.iter().map(Self::of).collect::<Option<_>>()?)
            }
            GroovyValue::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| Some((key.clone(), Self::of(value)?)));
                Self::Map(entries.collect::<Option<_>>()?)
            }
            GroovyValue::Range(..) | GroovyValue::Closure(_) => return None,
        })
    }

    fn text(&self) -> Option<String> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PodOption {
    /// The labels that a node must have.
    NodeSelector(IndexMap<String, String>),
    Annotation {
        name: String,
        value: String,
    },
    /// A volume, a toleration, or anything else.
    Other(IndexMap<String, GroovyLiteral>),
}

impl PodOption {
    /// Adds a label to the last node selector, or adds a selector. Nextflow heeds only the last.
    pub(crate) fn require_label(options: &mut Vec<Self>, label: &str, value: &str) {
        let entry = (label.to_owned(), value.to_owned());
        match options.iter_mut().rfind(|option| matches!(option, Self::NodeSelector(_))) {
            Some(Self::NodeSelector(labels)) => labels.extend([entry]),
            _ => options.push(Self::NodeSelector([entry].into())),
        }
    }

    /// The value that the last node selector asks of a label.
    pub(crate) fn required<'a>(options: &'a [Self], label: &str) -> Option<&'a str> {
        let mut selectors = options.iter().filter_map(|option| {
            if let Self::NodeSelector(labels) = option { Some(labels) } else { None }
        });
        selectors.next_back()?.get(label).map(String::as_str)
    }

    pub(crate) fn drop_label(options: &mut Vec<Self>, label: &str) {
        options.retain_mut(|option| {
            let Self::NodeSelector(labels) = option else { return true };
            labels.shift_remove(label);
            !labels.is_empty()
        });
    }

    /// From one map, or a list of them.
    pub(super) fn list(value: &GroovyValue) -> Option<Vec<Self>> {
        match GroovyLiteral::of(value)? {
            GroovyLiteral::List(items) => items.into_iter().map(Self::of).collect(),
            single => Some(vec![Self::of(single)?]),
        }
    }

    fn of(literal: GroovyLiteral) -> Option<Self> {
        let GroovyLiteral::Map(entries) = literal else { return None };
        let typed = match entries.len() {
            1 => entries.get("nodeSelector").and_then(node_labels).map(Self::NodeSelector),
            2 => {
                let text = |key: &str| entries.get(key).and_then(GroovyLiteral::text);
                text("annotation")
                    .zip(text("value"))
                    .map(|(name, value)| Self::Annotation { name, value })
            }
            _ => None,
        };
        Some(typed.unwrap_or(Self::Other(entries)))
    }

    pub(super) fn to_literal(&self) -> GroovyLiteral {
        let text = |text: &String| GroovyLiteral::Text(text.clone());
        GroovyLiteral::Map(match self {
            Self::NodeSelector(labels) => {
                let labels = labels.iter().map(|(label, value)| (label.clone(), text(value)));
                [("nodeSelector".to_owned(), GroovyLiteral::Map(labels.collect()))].into()
            }
            Self::Annotation { name, value } => {
                [("annotation".to_owned(), text(name)), ("value".to_owned(), text(value))].into()
            }
            Self::Other(entries) => entries.clone(),
        })
    }
}

/// From a map, or from `a=b,c=d`.
fn node_labels(selector: &GroovyLiteral) -> Option<IndexMap<String, String>> {
    match selector {
        GroovyLiteral::Map(labels) => {
            labels.iter().map(|(label, value)| Some((label.clone(), value.text()?))).collect()
        }
        GroovyLiteral::Text(text) => {
            let pairs = text.split(',').map(|pair| pair.split_once('='));
            pairs
                .map(|pair| pair.map(|(label, value)| (label.trim().into(), value.trim().into())))
                .collect()
        }
        _ => None,
    }
}
