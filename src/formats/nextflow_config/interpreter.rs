//! Works out Groovy expressions. It has no loops, calls none of the file's functions, and reaches
//! nothing outside the file. Every step is counted, so that no file takes long.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::expressions::{Accessor, GroovyExpression};
use super::statements::{GroovyStatement, StatementForm};
use super::unread::{Resolvable, UnreadReason};
use super::values::{GroovyValue, math, text_weight};
use crate::error::shortened;
use crate::limits;

/// A value that is kept costs this many steps for each of its own, which bounds memory.
const STEPS_TO_KEEP: usize = 64;
/// The weight of one value, and how deep its lists may go.
const HEAVIEST_VALUE: usize = 10_000;
const DEEPEST_VALUE: usize = 16;
/// The keys of `params.a.b` that are tried as the name of a setting.
const LONGEST_LOOKUP: usize = 6;

/// The last value that a file gives a setting.
pub(super) struct Assignment {
    pub(super) line: usize,
    pub(super) value: Resolvable<GroovyValue>,
}

struct FileVariable {
    value: Resolvable<GroovyValue>,
    /// Scopes are not tracked, so a closure cannot tell which of several values it would see.
    has_one_value: bool,
}

pub(super) struct Interpreter {
    /// In order of first mention, which is the order in which Nextflow applies selectors.
    pub(super) settings: IndexMap<Vec<String>, Assignment>,
    variables: HashMap<String, FileVariable>,
    steps_left: Cell<usize>,
    /// The parameters that `check_max` looked for in vain.
    missing_caps: RefCell<BTreeSet<String>>,
}

impl Interpreter {
    pub(super) fn new() -> Self {
        Self {
            settings: IndexMap::new(),
            variables: HashMap::new(),
            steps_left: Cell::new(limits::CONFIG_STEPS),
            missing_caps: RefCell::default(),
        }
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.steps_left.get() == 0
    }

    fn spend(&self, steps: usize) -> Resolvable<()> {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
        if self.is_exhausted() { Err(UnreadReason::Code) } else { Ok(()) }
    }

    /// Pays for keeping something of this weight. `is_exhausted` tells if that was too much.
    pub(super) fn pay_to_keep(&self, weight: usize) {
        let _ = self.spend(weight.saturating_mul(STEPS_TO_KEEP));
    }

    pub(super) fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub(super) fn set_variable(&mut self, name: &str, value: Resolvable<GroovyValue>) {
        self.pay_to_keep(value.as_ref().map_or(1, GroovyValue::weight));
        let has_one_value = !self.has_variable(name);
        self.variables.insert(name.to_owned(), FileVariable { value, has_one_value });
    }

    pub(super) fn take_missing_caps(&self) -> BTreeSet<String> {
        self.missing_caps.take()
    }

    /// An expression outside any closure, with the settings so far.
    pub(super) fn evaluate(&self, expression: &GroovyExpression) -> Resolvable<GroovyValue> {
        Invocation { file: self, task: None, locals: HashMap::new(), depth: 0 }.value(expression)
    }

    /// What a closure gives for a task that has only these properties.
    pub(super) fn call(
        &self,
        closure: &[GroovyStatement],
        task: &[(&str, GroovyValue)],
    ) -> Resolvable<GroovyValue> {
        let mut invocation =
            Invocation { file: self, task: Some(task), locals: HashMap::new(), depth: 0 };
        invocation.run(closure).map(|completion| completion.value)
    }

    fn setting(&self, path: &[String]) -> Option<&Resolvable<GroovyValue>> {
        self.settings.get(path).map(|assignment| &assignment.value)
    }
}

struct Completion {
    value: GroovyValue,
    has_returned: bool,
}

struct Invocation<'a> {
    file: &'a Interpreter,
    task: Option<&'a [(&'a str, GroovyValue)]>,
    /// One that is not known does no harm until it is used.
    locals: HashMap<&'a str, Resolvable<GroovyValue>>,
    depth: usize,
}

impl<'a> Invocation<'a> {
    /// Runs `work` one level deeper.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Resolvable<T>) -> Resolvable<T> {
        self.file.spend(1)?;
        if self.depth > 2 * limits::NESTING {
            return Err(UnreadReason::Code);
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn run(&mut self, body: &'a [GroovyStatement]) -> Resolvable<Completion> {
        let mut last = Completion { value: GroovyValue::Null, has_returned: false };
        for statement in body {
            last = self.nested(|this| this.statement(&statement.form))?;
            if last.has_returned {
                break;
            }
        }
        Ok(last)
    }

    fn statement(&mut self, form: &'a StatementForm) -> Resolvable<Completion> {
        let value = match form {
            StatementForm::Define(name, value) => {
                let value = self.value(value);
                self.set_local(name, value)?;
                GroovyValue::Null
            }
            StatementForm::Assign(path, value) => {
                let [name] = path.as_slice() else { return Err(UnreadReason::Code) };
                let value = self.value(value)?;
                self.set_local(name, Ok(value.clone()))?;
                value
            }
            StatementForm::If(branches) => {
                for (condition, body) in branches {
                    if self.value(condition)?.is_true() {
                        return self.run(body);
                    }
                }
                GroovyValue::Null
            }
            StatementForm::Return(value) => {
                return Ok(Completion { value: self.value(value)?, has_returned: true });
            }
            StatementForm::Other { subject, .. } if only_waits_or_prints(subject) => {
                GroovyValue::Null
            }
            StatementForm::Other { value, .. } => self.value(value)?,
            StatementForm::Block(..) => return Err(UnreadReason::Code),
        };
        Ok(Completion { value, has_returned: false })
    }

    fn set_local(&mut self, name: &'a str, value: Resolvable<GroovyValue>) -> Resolvable<()> {
        // Small values are paid for already. Large ones must not pile up.
        self.file.pay_to_keep(value.as_ref().map_or(0, GroovyValue::weight) / 8);
        self.file.spend(text_weight(name))?;
        self.locals.insert(name, value);
        Ok(())
    }

    fn value(&mut self, expression: &'a GroovyExpression) -> Resolvable<GroovyValue> {
        let value = self.nested(|this| this.unchecked_value(expression))?;
        self.checked(value)
    }

    fn checked(&self, value: GroovyValue) -> Resolvable<GroovyValue> {
        let weight = value.weight();
        self.file.spend(weight)?;
        if weight > HEAVIEST_VALUE || value.depth() > DEEPEST_VALUE {
            return Err(UnreadReason::Code);
        }
        Ok(value)
    }

    /// Stops as soon as they are too heavy together.
    fn values(
        &mut self,
        expressions: impl IntoIterator<Item = &'a GroovyExpression>,
    ) -> Resolvable<Vec<GroovyValue>> {
        let mut values = Vec::new();
        let mut weight = 0;
        for expression in expressions {
            let value = self.value(expression)?;
            weight += value.weight();
            if weight > HEAVIEST_VALUE {
                return Err(UnreadReason::Code);
            }
            values.push(value);
        }
        Ok(values)
    }

    fn unchecked_value(&mut self, expression: &'a GroovyExpression) -> Resolvable<GroovyValue> {
        match expression {
            GroovyExpression::Number(number) => Ok(GroovyValue::Number(*number)),
            GroovyExpression::Text(text) => Ok(GroovyValue::Text(text.clone())),
            GroovyExpression::Template(parts) => {
                let parts = self.values(parts.iter())?;
                parts
                    .iter()
                    .map(GroovyValue::to_text)
                    .collect::<Resolvable<_>>()
                    .map(GroovyValue::Text)
            }
            GroovyExpression::Inline(body) => self.run(body).map(|completion| completion.value),
            GroovyExpression::Name(name) => self.named(name, &mut [].as_slice()),
            GroovyExpression::List(items) => self.values(items).map(GroovyValue::List),
            GroovyExpression::Map(entries) => {
                let values = self.values(entries.iter().map(|(_, value)| value))?;
                self.file.spend(entries.iter().map(|(key, _)| text_weight(key)).sum())?;
                let keys = entries.iter().map(|(key, _)| key.clone());
                Ok(GroovyValue::Map(Box::new(keys.zip(values).collect())))
            }
            GroovyExpression::Closure(body) => Ok(GroovyValue::Closure(body.clone())),
            GroovyExpression::Call(name, arguments) => self.function(name, arguments),
            GroovyExpression::Access(base, accessors) => self.access(base, accessors),
            GroovyExpression::Not(operand) => {
                Ok(GroovyValue::Flag(!self.value(operand)?.is_true()))
            }
            GroovyExpression::Chain(first, rest) => {
                let mut left = self.value(first)?;
                for (operator, right) in rest {
                    let result = self.operate(left, operator, right)?;
                    left = self.checked(result)?;
                }
                Ok(left)
            }
            GroovyExpression::Ternary(parts) => {
                let [condition, if_true, if_false] = &**parts;
                let holds = self.value(condition)?.is_true();
                self.value(if holds { if_true } else { if_false })
            }
            GroovyExpression::Elvis(parts) => {
                let first = self.value(&parts[0])?;
                if first.is_true() { Ok(first) } else { self.value(&parts[1]) }
            }
            GroovyExpression::Opaque => Err(UnreadReason::Code),
        }
    }

    fn operate(
        &mut self,
        left: GroovyValue,
        operator: &str,
        right: &'a GroovyExpression,
    ) -> Resolvable<GroovyValue> {
        let result = match (operator, right) {
            ("&&", _) => Some(GroovyValue::Flag(left.is_true() && self.value(right)?.is_true())),
            ("||", _) => Some(GroovyValue::Flag(left.is_true() || self.value(right)?.is_true())),
            ("as", GroovyExpression::Name(name)) => left.convert(name),
            // A class with its package, such as `nextflow.util.MemoryUnit`.
            ("as", GroovyExpression::Access(_, path)) => {
                path.last().and_then(|class| left.convert(&class.name))
            }
            _ => left.apply(operator, self.value(right)?),
        };
        result.ok_or(UnreadReason::Code)
    }

    fn access(
        &mut self,
        base: &'a GroovyExpression,
        mut accessors: &'a [Accessor],
    ) -> Resolvable<GroovyValue> {
        let mut value = match base {
            GroovyExpression::Name(name) => self.named(name, &mut accessors)?,
            other => self.value(other)?,
        };
        for Accessor { name, arguments, is_null_safe } in accessors {
            value = self.checked(value)?;
            self.file.spend(text_weight(name))?;
            let result = match arguments {
                _ if *is_null_safe && matches!(value, GroovyValue::Null) => continue,
                Some(_) if name == "execute" => return Err(UnreadReason::Environment),
                Some(arguments) => value.method(name, self.values(arguments)?),
                None => value.property(name),
            };
            value = result.ok_or(UnreadReason::Code)?;
        }
        Ok(value)
    }

    /// The value of a name, taking those of `accessors` that are part of the name.
    fn named(&mut self, name: &str, accessors: &mut &'a [Accessor]) -> Resolvable<GroovyValue> {
        self.file.spend(text_weight(name))?;
        if let Some(local) = self.locals.get(name) {
            return local.clone();
        }
        if let Some(FileVariable { value, has_one_value }) = self.file.variables.get(name) {
            let is_ambiguous = self.task.is_some() && !has_one_value;
            return if is_ambiguous { Err(UnreadReason::Code) } else { value.clone() };
        }
        match name {
            "null" => Ok(GroovyValue::Null),
            "true" | "false" => Ok(GroovyValue::Flag(name == "true")),
            "System" | "Runtime" | "secrets" => Err(UnreadReason::Environment),
            "task" | "Math" | "Integer" => {
                self.member(name, accessors.split_off_first().ok_or(UnreadReason::Code)?)
            }
            _ => self.setting(name, accessors),
        }
    }

    fn member(&mut self, owner: &str, member: &'a Accessor) -> Resolvable<GroovyValue> {
        match (owner, member.name.as_str(), &member.arguments) {
            ("task", name, None) => {
                let found = self.task.unwrap_or_default().iter().find(|(key, _)| *key == name);
                found.map(|(_, value)| value.clone()).ok_or_else(|| {
                    UnreadReason::TaskProperty(format!("task.{}", shortened(name, 60)))
                })
            }
            ("Integer", "MAX_VALUE", None) => Ok(GroovyValue::Number(i32::MAX.into())),
            ("Math", name, Some(arguments)) => {
                math(name, &self.values(arguments)?).ok_or(UnreadReason::Code)
            }
            _ => Err(UnreadReason::Code),
        }
    }

    fn setting(&self, name: &str, accessors: &mut &'a [Accessor]) -> Resolvable<GroovyValue> {
        let keys = accessors.iter().take_while(|accessor| accessor.arguments.is_none());
        let keys = keys.take(LONGEST_LOOKUP).map(|accessor| accessor.name.as_str());
        let path: Vec<String> = [name].into_iter().chain(keys).map(str::to_owned).collect();
        self.file.spend(path.len() * path.iter().map(|key| 1 + text_weight(key)).sum::<usize>())?;
        for length in (1..=path.len()).rev() {
            if let Some(value) = self.file.setting(&path[..length]) {
                *accessors = &accessors[length - 1..];
                return value.clone();
            }
        }
        let is_capitals = !name.contains(char::is_lowercase);
        Err(match name {
            "params" => {
                UnreadReason::Parameter(shortened(&path[..path.len().min(2)].join("."), 60))
            }
            "projectDir" | "launchDir" | "baseDir" => UnreadReason::Environment,
            // Nextflow looks for a name that it does not know among the environment's variables.
            _ if is_capitals => UnreadReason::Environment,
            _ if self.task.is_some() && !name.starts_with(char::is_uppercase) => {
                UnreadReason::TaskProperty(shortened(name, 60))
            }
            _ => UnreadReason::Code,
        })
    }

    fn function(
        &mut self,
        name: &str,
        arguments: &'a [GroovyExpression],
    ) -> Resolvable<GroovyValue> {
        match (name, arguments) {
            ("sleep", _) => Ok(GroovyValue::Null),
            ("env", _) => Err(UnreadReason::Environment),
            ("check_max", [request, GroovyExpression::Text(resource)]) => {
                let request = self.value(request)?;
                self.check_max(request, resource)
            }
            _ => Err(UnreadReason::Code),
        }
    }

    /// nf-core's function, which caps a request at `params.max_cpus` or `params.max_memory`.
    fn check_max(&self, request: GroovyValue, resource: &str) -> Resolvable<GroovyValue> {
        let type_name = match resource {
            "cpus" => "int",
            "memory" => "MemoryUnit",
            _ => return Err(UnreadReason::Code),
        };
        let path = ["params".to_owned(), format!("max_{resource}")];
        let Some(Ok(cap)) = self.file.setting(&path) else {
            self.file.missing_caps.borrow_mut().insert(path.join("."));
            return Ok(request);
        };
        let cap = self.checked(cap.clone())?.convert(type_name).ok_or(UnreadReason::Code)?;
        GroovyValue::List(vec![request, cap]).method("min", Vec::new()).ok_or(UnreadReason::Code)
    }
}

fn only_waits_or_prints(subject: &[String]) -> bool {
    match subject {
        [name] => matches!(name.as_str(), "sleep" | "Thread" | "println" | "print" | "log"),
        [owner, member] => {
            owner == "log" || (owner == "System" && matches!(&**member, "err" | "out"))
        }
        _ => false,
    }
}
