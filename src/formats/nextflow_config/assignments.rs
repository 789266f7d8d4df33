//! From a file's statements to the last value of each setting. Closures stay as they are.

use indexmap::{IndexMap, IndexSet};

use super::directives::DirectiveName;
use super::interpreter::{Assignment, Interpreter};
use super::keys::{ConfigKey, NamedScope};
use super::statements::{GroovyStatement, StatementForm};
use super::unread::{Resolvable, UnreadReason, UnreadSetting};
use super::values::{GroovyValue, text_weight};
use crate::error::{Error, Place, Result};

pub(super) struct FileAssignments<'a> {
    file: &'a str,
    pub(super) interpreter: Interpreter,
    /// Every selector with its line, even one that sets nothing of interest:
    /// a later file's selector of the same text takes its place in the order.
    pub(super) selectors: IndexMap<String, usize>,
    pub(super) pools: IndexSet<String>,
    /// The includes and the profiles.
    pub(super) unread: Vec<UnreadSetting>,
    listed_profiles: IndexSet<String>,
}

impl<'a> FileAssignments<'a> {
    pub(super) fn of(file: &'a str, statements: &[GroovyStatement]) -> Result<Self> {
        let mut assignments = Self {
            file,
            interpreter: Interpreter::new(),
            selectors: IndexMap::new(),
            pools: IndexSet::new(),
            unread: Vec::new(),
            listed_profiles: IndexSet::new(),
        };
        assignments.walk(statements, &[], true)?;
        Ok(assignments)
    }

    /// `is_certain` is false where the statements may or may not run.
    fn walk(&mut self, body: &[GroovyStatement], scope: &[String], is_certain: bool) -> Result<()> {
        for statement in body {
            self.statement(statement, scope, is_certain)?;
            check_steps(&self.interpreter, self.file, statement.line)?;
        }
        Ok(())
    }

    fn statement(
        &mut self,
        &GroovyStatement { line, ref form }: &GroovyStatement,
        scope: &[String],
        is_certain: bool,
    ) -> Result<()> {
        let evaluate = |value| {
            if is_certain { self.interpreter.evaluate(value) } else { Err(UnreadReason::Condition) }
        };
        match form {
            StatementForm::Define(name, value) => {
                let value = evaluate(value);
                self.interpreter.set_variable(name, value);
            }
            StatementForm::Assign(keys, value) => {
                let value = evaluate(value);
                self.assign(line, scope, keys, value);
            }
            StatementForm::Block(keys, body) => {
                let path = self.enter(line, scope, keys);
                // Without its `=`, a directive's closure reads as a block.
                if let Some(ConfigKey::Directive { name, .. }) = ConfigKey::of(&path)
                    && name != DirectiveName::ResourceLimits
                {
                    self.assign(line, scope, keys, Err(UnreadReason::Code));
                } else {
                    self.walk(body, &path, is_certain)?;
                }
            }
            StatementForm::If(branches) => {
                let mut is_certain = is_certain;
                for (condition, body) in branches {
                    match self.interpreter.evaluate(condition).map(|value| value.is_true()) {
                        Ok(true) => return self.walk(body, scope, is_certain),
                        Ok(false) => {}
                        Err(_) => {
                            is_certain = false;
                            self.walk(body, scope, false)?;
                        }
                    }
                }
            }
            StatementForm::Other { subject, .. } if subject == &["includeConfig"] => {
                if !self.list_profile(line, scope) {
                    self.list(line, "includeConfig".to_owned(), UnreadReason::Include);
                }
            }
            StatementForm::Other { subject, bodies, .. } => {
                if !subject.is_empty() {
                    self.assign(line, scope, subject, Err(UnreadReason::Code));
                }
                for body in bodies {
                    self.walk(body, scope, false)?;
                }
            }
            StatementForm::Return(_) => {}
        }
        Ok(())
    }

    /// The whole name of `keys` within `scope`. Its selector or pool is noted.
    fn enter(&mut self, line: usize, scope: &[String], keys: &[String]) -> Vec<String> {
        let path = [scope, keys].concat();
        self.interpreter.pay_to_keep(path.iter().map(|key| 1 + text_weight(key) / 4).sum());
        match NamedScope::of(&path) {
            Some(NamedScope::Selector(key)) => {
                self.selectors.entry(key.to_owned()).or_insert(line);
            }
            Some(NamedScope::Pool(name)) => {
                self.pools.insert(name.to_owned());
            }
            None => {}
        }
        path
    }

    fn assign(
        &mut self,
        line: usize,
        scope: &[String],
        keys: &[String],
        value: Resolvable<GroovyValue>,
    ) {
        if self.interpreter.has_variable(&keys[0]) {
            let whole = if keys.len() == 1 { value.clone() } else { Err(UnreadReason::Code) };
            self.interpreter.set_variable(&keys[0], whole);
        }
        let path = self.enter(line, scope, keys);
        if path[0] != "profiles" {
            self.interpreter.pay_to_keep(value.as_ref().map_or(1, GroovyValue::weight));
            self.interpreter.settings.insert(path, Assignment { line, value });
        } else if path.get(2..).and_then(ConfigKey::of).is_some() {
            self.list_profile(line, &path);
        }
    }

    /// Lists the profile that `path` is within, once. False if it is within none.
    fn list_profile(&mut self, line: usize, path: &[String]) -> bool {
        let [scope, name, ..] = path else { return false };
        if scope != "profiles" {
            return false;
        }
        self.interpreter.pay_to_keep(text_weight(name));
        if self.listed_profiles.insert(name.clone()) {
            self.list(line, format!("profiles.{name}"), UnreadReason::Profile);
        }
        true
    }

    fn list(&mut self, line: usize, setting: String, reason: UnreadReason) {
        self.unread.push(UnreadSetting { file: self.file.to_owned(), line, setting, reason });
    }
}

pub(super) fn check_steps(interpreter: &Interpreter, file: &str, line: usize) -> Result<()> {
    if interpreter.is_exhausted() {
        return Err(Error::new("the settings up to here take too many steps to work out")
            .at(Place::line(file, line))
            .help(
                "give what `nextflow config` prints, with only `process` and the executor's scope",
            ));
    }
    Ok(())
}
