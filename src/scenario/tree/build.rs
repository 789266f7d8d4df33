//! Values that poolsim makes, and a draft's tree as it is filled in.

use std::sync::Arc;

use super::{Entries, KeyPath, Location, Origin, Tree, UNSET, Value};
use crate::units::{Bytes, Share, Slots, Span};

impl Tree {
    fn made(value: Value) -> Self {
        Location::drafted().holding(value)
    }

    pub(crate) fn empty() -> Self {
        Self::made(Value::Table(Arc::default()))
    }

    /// In a variant, it unsets its key.
    pub(crate) fn unset() -> Self {
        UNSET.into()
    }

    /// A table that is one value, such as a schedule.
    pub(crate) fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let entries: Entries =
            entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self::made(Value::Table(Arc::new(entries)))
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The same, with `origin` for it and for every value in it.
    pub(crate) fn with_origin(mut self, origin: Origin) -> Self {
        self.for_each_value_mut(&mut |value| value.origin = origin.clone());
        Self { origin, ..self }
    }

    /// A single value, read as its type.
    pub(crate) fn read<T: std::str::FromStr>(&self) -> Option<T> {
        self.scalar()?.parse().ok()
    }

    /// A list may be written as its only item.
    pub(crate) fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// What is given at `key`.
    pub(crate) fn find(&self, key: &KeyPath) -> Option<&Self> {
        key.0.iter().try_fold(self, |table, part| table.get(part))
    }

    /// The keys that are given in the table at `key`.
    pub(crate) fn keys_of(&self, key: &KeyPath) -> Vec<KeyPath> {
        self.find(key).into_iter().flat_map(Self::given).map(|(name, _)| key.named(name)).collect()
    }

    /// The table at `key`. It is made if there is none.
    pub(crate) fn table_mut(&mut self, key: &KeyPath) -> &mut Self {
        key.0.iter().fold(self, |table, part| {
            let entries = table.entries_mut().expect("each step gives a table");
            let inner = entries.entry(part.clone()).or_insert_with(Self::empty);
            if !inner.is_table() {
                *inner = Self::empty();
            }
            inner
        })
    }

    /// Sets the dotted `key` of this table. The first value of a key stands, so a draft gives what
    /// it knows best first.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Self>, origin: Origin) {
        self.set_at(&KeyPath::new(key), value, origin);
    }

    pub(crate) fn set_at(&mut self, key: &KeyPath, value: impl Into<Self>, origin: Origin) {
        let (entries, name) = self.entries_around(key);
        entries.entry(name).or_insert_with(|| value.into().with_origin(origin));
    }

    /// As `set`. `why` may be empty.
    pub(crate) fn assume(&mut self, key: &str, value: impl Into<Self>, why: &str) {
        self.set(key, value, Origin::assumed(why));
    }

    /// The entries of the table that holds `key`, and the name of `key` among them.
    pub(super) fn entries_around(&mut self, key: &KeyPath) -> (&mut Entries, Arc<str>) {
        let (name, table) = key.0.split_last().expect("a key has a name");
        let table = self.table_mut(&KeyPath(table.to_vec()));
        (table.entries_mut().expect("it is a table"), name.clone())
    }

    /// `wanted`, made into a name that an entry of `table` may have and that none has yet.
    pub(crate) fn unused_name(&self, table: &KeyPath, wanted: &str) -> String {
        const LONGEST: usize = 48;
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let words = wanted.split(|letter| !is_allowed(letter)).filter(|word| !word.is_empty());
        let mut stem: String = Vec::from_iter(words).join("-").chars().take(LONGEST).collect();
        if stem.is_empty() {
            stem = "main".to_owned();
        }
        let is_free = |name: &String| {
            name != "base" && name != UNSET && self.find(&table.named(name)).is_none()
        };
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        [stem.clone()].into_iter().chain(numbered).find(is_free).expect("the names never end")
    }
}

impl From<&str> for Tree {
    fn from(text: &str) -> Self {
        Self::made(Value::Text(text.into()))
    }
}

impl From<&String> for Tree {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Tree>> From<Vec<T>> for Tree {
    fn from(items: Vec<T>) -> Self {
        Self::made(Value::List(items.into_iter().map(Into::into).collect()))
    }
}

impl From<Slots> for Tree {
    fn from(slots: Slots) -> Self {
        if slots.is_whole() { slots.rounded_up().into() } else { slots.as_f64().into() }
    }
}

impl From<Share> for Tree {
    fn from(Share(share): Share) -> Self {
        format!("{}%", (share * 1e8).round() / 1e6).into()
    }
}

impl From<f64> for Tree {
    fn from(number: f64) -> Self {
        Self::made(Value::Bare(format!("{number:?}").into()))
    }
}

/// Types whose `Display` is what a scenario holds, in quotes or without.
macro_rules! written_as {
    ($form:ident: $($kind:ty),*) => {$(
        impl From<$kind> for Tree {
            fn from(value: $kind) -> Self {
                Self::made(Value::$form(value.to_string().into()))
            }
        }
    )*};
}

written_as!(Text: String, Span, Bytes);
written_as!(Bare: bool, i32, u32, u64);
