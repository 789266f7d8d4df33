//! The words that stand for the cases of each enum.

use super::Kind;

pub(crate) trait Choice: Copy + PartialEq + 'static {
    const NAMES: &[&str];
    /// In the order of `NAMES`.
    const CASES: &[Self];
    const KIND: Kind = Kind::OneOf(Self::NAMES);

    fn word(self) -> &'static str {
        Self::CASES.iter().position(|case| *case == self).map_or("", |place| Self::NAMES[place])
    }
}

macro_rules! choices {
    ($($choice:ty { $($name:literal => $case:expr),* $(,)? })*) => {$(
        impl $crate::scenario::keys::Choice for $choice {
            const NAMES: &[&str] = &[$($name),*];
            const CASES: &[Self] = &[$($case),*];
        }
    )*};
}

pub(crate) use choices;
