//! References from one table to another.

use indexmap::IndexSet;

use super::field::Field;
use super::table::Table;
use crate::error::{Result, did_you_mean, quoted};
use crate::scenario::tree::UNSET;

/// The names of the tables of one sort, in order.
pub(crate) struct Names {
    /// `pools`
    sort: &'static str,
    names: IndexSet<String>,
}

impl Names {
    pub(crate) fn of(sort: &'static str, tables: &[Table]) -> Self {
        Self { sort, names: tables.iter().map(Table::name).collect() }
    }

    /// The index of the table `name`, which `field` mentions.
    pub(crate) fn index(&self, name: &str, field: &Field) -> Result<usize> {
        self.names.get_index_of(name).ok_or_else(|| {
            let remedy = match self.names.is_empty() {
                true => format!("add a table [{}.NAME]", self.sort),
                false => did_you_mean(name, &self.names),
            };
            field.error(format!("{} is not among the {}", quoted(name), self.sort)).help(remedy)
        })
    }

    pub(crate) fn optional(&self, table: &Table, key: &str) -> Result<Option<usize>> {
        // A table may well be called `default`.
        let field = if self.names.contains(UNSET) { table.written(key) } else { table.given(key) };
        field.map(|field| self.index(field.text()?, &field)).transpose()
    }

    pub(crate) fn required(&self, table: &Table, key: &str) -> Result<usize> {
        self.optional(table, key)?.ok_or_else(|| {
            table
                .error(format!("`{key}` is missing"))
                .help(format!("give it the name of one of the {}", self.sort))
        })
    }

    /// The tables that `items` name, each once.
    pub(crate) fn list(&self, items: &[Field]) -> Result<Vec<usize>> {
        let mut indices = IndexSet::new();
        for item in items {
            if !indices.insert(self.index(item.text()?, item)?) {
                return Err(item
                    .error(format!("{} is listed twice", quoted(item.text()?)))
                    .help("list it once"));
            }
        }
        Ok(indices.into_iter().collect())
    }

    /// The tables that `key` lists, or all of them. Never empty.
    pub(crate) fn list_or_all(&self, table: &Table, key: &str) -> Result<Vec<usize>> {
        let all: Vec<&str> = self.names.iter().map(String::as_str).collect();
        self.list(&table.field_or(key, all.join(",")).some_items()?)
    }
}
