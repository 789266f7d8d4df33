//! One value being read, into the type that its key has.

use std::fmt::Debug;
use std::path::PathBuf;
use std::str::FromStr;

use super::table::Table;
use crate::error::{Error, Result, did_you_mean, quoted};
use crate::formats::samples;
use crate::limits;
use crate::scenario::keys::{Choice, KeySpec, Kind};
use crate::scenario::tree::{Tree, Value, dotted};
use crate::units::{Bytes, Dist, Quantity, Schedule, Share, Slots, Span, Window, parse_number};

pub(crate) struct Field<'a> {
    table: &'a Table<'a>,
    key: &'static KeySpec,
    /// The key's type, or that of its items.
    kind: &'static Kind,
    pub(crate) node: Tree,
}

pub(crate) trait FromField: Sized {
    fn from_field(field: &Field) -> Result<Self>;
}

impl<'a> Field<'a> {
    pub(crate) fn new(table: &'a Table<'a>, key: &'static KeySpec, node: Tree) -> Self {
        Self { table, key, kind: &key.kind, node }
    }

    pub(crate) fn read<T: FromField>(&self) -> Result<T> {
        T::from_field(self)
    }

    /// `pools.spot.boot`
    pub(crate) fn path(&self) -> String {
        dotted(&self.table.path, self.key.name)
    }

    /// Makes `error` about this key, and marks the value unless the error has a place in a data
    /// file.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.about(self.path()).at(self.node.location.of_value())
    }

    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        self.blame(Error::new(cause))
    }

    /// The error for a value that is not of the key's type.
    pub(crate) fn mistyped(&self) -> Error {
        let found = match &self.node.value {
            Value::Text(text) | Value::Bare(text) if text.starts_with('-') => {
                format!("the negative {}", quoted(text))
            }
            Value::Text(text) | Value::Bare(text) => quoted(text),
            Value::List(_) => "a list".to_owned(),
            Value::Table(_) => "a table".to_owned(),
        };
        self.error(format!("{found} is not allowed here"))
            .help(format!("give it {}", self.kind.describe()))
    }

    pub(crate) fn text(&self) -> Result<&str> {
        self.node.scalar().ok_or_else(|| self.mistyped())
    }

    pub(crate) fn parse<T: FromStr<Err = Error>>(&self) -> Result<T> {
        self.text()?.parse().map_err(|error| self.blame(error))
    }

    /// The items of a list. A single value is a list of one, and words may be joined by commas.
    pub(crate) fn items(&self) -> Result<Vec<Self>> {
        let Kind::List(kind) = *self.kind else { return Err(self.mistyped()) };
        let item = |node| Self { kind, node, ..*self };
        match (&self.node.value, kind) {
            (Value::List(nodes), _) => Ok(nodes.iter().cloned().map(item).collect()),
            (Value::Text(words), Kind::Name | Kind::OneOf(_)) => Ok(words
                .split(',')
                .map(|word| item(self.node.location.holding(Value::Text(word.trim().into()))))
                .collect()),
            _ => Ok(vec![item(self.node.clone())]),
        }
    }

    /// As `items`, of which there must be some.
    pub(crate) fn some_items(&self) -> Result<Vec<Self>> {
        let items = self.items()?;
        if items.is_empty() {
            return Err(self
                .error("the list is empty")
                .help(format!("give it {}", self.kind.describe())));
        }
        Ok(items)
    }

    /// The entries of a table whose keys are the user's.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, Self)> {
        self.node.given().filter_map(|(key, node)| {
            Some((&**key, Self { kind: self.kind.child(key)?, node: node.clone(), ..*self }))
        })
    }

    /// One value, or values by part of the week.
    pub(crate) fn schedule<T: Copy + PartialEq + Debug + Send + Sync + 'static>(
        &self,
        mut otherwise: T,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<Schedule<T>> {
        if !self.node.is_table() {
            return read(self).map(Schedule::constant);
        }
        if self.entries().count() > limits::TABLES {
            let cause = format!("the schedule has more parts than the limit of {}", limits::TABLES);
            return Err(self.error(cause).help("join the parts that are alike"));
        }
        self.table.context.has_schedule.set(true);
        let mut windows = Vec::new();
        for (part, field) in self.entries() {
            if part == "otherwise" {
                otherwise = read(&field)?;
            } else {
                let window = part
                    .parse::<Window>()
                    .map_err(|error| self.blame(error.at(field.node.location.of_key())))?;
                windows.push((window, read(&field)?));
            }
        }
        // Laying out a week takes longer than reading all the rest of a scenario.
        Ok(self
            .table
            .context
            .files
            .once((&windows, otherwise), || Schedule::new(&windows, otherwise)))
    }

    /// The file `written`, which must exist, so that a wrong path is marked where it was written.
    pub(crate) fn file(&self, written: &str) -> Result<PathBuf> {
        let path = self.node.location.path_to(written);
        if !written.is_empty() && self.table.context.files.exists(&path) {
            return Ok(path);
        }
        Err(self
            .error(format!("there is no file `{}`", path.display()))
            .help("a path starts from the scenario's folder, or in a flag from the working folder"))
    }

    fn check_interval(&self, micros: f64) -> Result<()> {
        if micros < 0.5 && matches!(self.kind.as_scalar(), Kind::Interval) {
            return Err(self
                .error("this must be above zero")
                .help(format!("give it {}", self.kind.describe())));
        }
        Ok(())
    }
}

impl FromField for String {
    fn from_field(field: &Field) -> Result<Self> {
        field.text().map(str::to_owned)
    }
}

impl FromField for PathBuf {
    fn from_field(field: &Field) -> Result<Self> {
        field.file(field.text()?)
    }
}

impl FromField for bool {
    fn from_field(field: &Field) -> Result<Self> {
        field.text()?.parse().map_err(|_| field.mistyped())
    }
}

macro_rules! whole_numbers {
    ($($whole:ty),*) => {$(
        impl FromField for $whole {
            fn from_field(field: &Field) -> Result<Self> {
                whole_number(field)?.try_into().map_err(|_| field.mistyped())
            }
        }
    )*};
}

whole_numbers!(u32, u64, i32);

/// `1e6` and `8.0` are whole too.
fn whole_number(field: &Field) -> Result<i128> {
    let text = field.text()?.trim();
    let as_float = || {
        text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i128)
    };
    match (text.parse().ok().or_else(as_float), *field.kind.as_scalar()) {
        (Some(number), Kind::Whole(_, most)) if number > most.into() => Err(field
            .error(format!("{} is above the limit of {most}", quoted(text)))
            .help("use a smaller number")),
        (Some(number), Kind::Whole(least, _)) if number >= least.into() => Ok(number),
        _ => Err(field.mistyped()),
    }
}

impl FromField for f64 {
    fn from_field(field: &Field) -> Result<Self> {
        match (parse_number(field.text()?), *field.kind) {
            (Ok(number), Kind::Number(least, most)) if (least..=most).contains(&number) => {
                Ok(number)
            }
            _ => Err(field.mistyped()),
        }
    }
}

impl FromField for Span {
    fn from_field(field: &Field) -> Result<Self> {
        let span: Self = field.parse()?;
        field.check_interval(span.micros_f64())?;
        Ok(span)
    }
}

impl FromField for Slots {
    fn from_field(field: &Field) -> Result<Self> {
        let slots = field.parse()?;
        if slots == Self::ZERO { Err(field.mistyped()) } else { Ok(slots) }
    }
}

impl FromField for Bytes {
    fn from_field(field: &Field) -> Result<Self> {
        field.parse()
    }
}

impl FromField for Share {
    fn from_field(field: &Field) -> Result<Self> {
        match (field.kind, parse_number(field.text()?)) {
            (Kind::Ratio, Ok(number)) if number <= 1.0 => Ok(Self(number)),
            _ => field.parse(),
        }
    }
}

impl<T: Quantity + Send + Sync + 'static> FromField for Dist<T> {
    fn from_field(field: &Field) -> Result<Self> {
        let dist = match field.node.samples_file() {
            Some(written) => {
                let samples = samples::read(field.table.context.files, &field.file(written)?);
                samples.map(Self::Samples)
            }
            None => Self::parse(field.text()?, |_| Ok(Vec::new())),
        };
        let dist = dist.map_err(|error| field.blame(error))?;
        field.check_interval(dist.mean())?;
        let most = match *field.kind.as_scalar() {
            Kind::Whole(_, most) => most,
            Kind::Slots => limits::SLOTS.into(),
            _ => return Ok(dist),
        };
        if dist.max().map_or_else(|| dist.mean(), T::magnitude) > most as f64 {
            let cause = format!("{} goes above the limit of {most}", quoted(field.text()?));
            return Err(field.error(cause).help("use a smaller number"));
        }
        Ok(dist)
    }
}

impl<T: Choice> FromField for T {
    fn from_field(field: &Field) -> Result<Self> {
        let word = field.text()?;
        let place = T::NAMES.iter().position(|name| *name == word);
        place.map(|place| T::CASES[place]).ok_or_else(|| {
            let cause = format!("{} is none of {}", quoted(word), T::NAMES.join(", "));
            field.error(cause).help(did_you_mean(word, T::NAMES))
        })
    }
}

impl<T: FromField> FromField for Vec<T> {
    fn from_field(field: &Field) -> Result<Self> {
        field.items()?.iter().map(Field::read).collect()
    }
}
