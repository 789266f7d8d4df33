//! From the value of each setting to the record.

use indexmap::IndexMap;

use super::assignments::{FileAssignments, check_steps};
use super::closures::ClosureProbe;
use super::directives::{
    AcceleratorRequest, ByAttempt, CpuRequest, DirectiveName, MemoryRequest, ProcessDirectives,
    ResourceLimits, cpu_count, memory_amount,
};
use super::interpreter::{Assignment, Interpreter};
use super::keys::ConfigKey;
use super::pod::{GroovyLiteral, PodOption};
use super::quantities::parse_duration;
use super::record::{NextflowConfig, NextflowPool};
use super::retries::{ErrorStrategy, FinalAction, RetryRule};
use super::select::ProcessSelector;
use super::tokens;
use super::unread::{Resolvable, UnreadReason, UnreadSetting};
use super::values::GroovyValue;
use crate::error::{Error, Place, Result, printable, shortened};
use crate::limits;
use crate::units::{Bytes, Span};

/// Why a setting gives the record nothing.
enum Shortfall {
    Unread(UnreadReason),
    /// It is not a value of this type.
    Invalid {
        expected: &'static str,
        example: &'static str,
    },
}

impl From<UnreadReason> for Shortfall {
    fn from(reason: UnreadReason) -> Self {
        Self::Unread(reason)
    }
}

/// What a setting must be.
struct SettingType<T> {
    convert: fn(&GroovyValue) -> Option<T>,
    expected: &'static str,
    example: &'static str,
}

const NAME: SettingType<String> =
    SettingType { convert: name, expected: "a string", example: "'text', in quotes" };
const COUNT: SettingType<u32> =
    SettingType { convert: count, expected: "a whole number, not negative", example: "3" };
const FLAG: SettingType<bool> =
    SettingType { convert: flag, expected: "true or false", example: "true" };
const INTERVAL: SettingType<Span> =
    SettingType { convert: interval, expected: "a duration", example: "'5 min'" };
const CPUS: SettingType<u32> = SettingType {
    convert: cpus,
    expected: "a whole number of CPUs, from 1 to a million",
    example: "4",
};
const MEMORY: SettingType<Bytes> = SettingType {
    convert: memory,
    expected: "a size, from 1 B to 1 PB",
    example: "8.GB or '8 GB'",
};
const POD: SettingType<Vec<PodOption>> = SettingType {
    convert: PodOption::list,
    expected: "a map or a list of maps",
    example: "[[nodeSelector: 'label=value']]",
};
const ACCELERATOR: SettingType<AcceleratorRequest> = SettingType {
    convert: accelerator,
    expected: "a count of accelerators",
    example: "1 or [request: 1, type: 'nvidia-l4']",
};
const LIMITS: SettingType<ResourceLimits> = SettingType {
    convert: resource_limits,
    expected: "a map of limits",
    example: "[cpus: 16, memory: 128.GB]",
};
const STRATEGY: SettingType<ErrorStrategy> = SettingType {
    convert: literal_strategy,
    expected: "a strategy",
    example: "'retry', 'finish', 'ignore' or 'terminate'",
};

impl<T> SettingType<T> {
    /// None for `null`, which leaves a setting unset.
    fn read(&self, value: &GroovyValue) -> Result<Option<T>, Shortfall> {
        match ((self.convert)(value), value) {
            (Some(typed), _) => Ok(Some(typed)),
            (None, GroovyValue::Closure(_)) => Err(UnreadReason::Form.into()),
            // A parameter that is off is often `false` or empty.
            (None, _) if !value.is_true() => Ok(None),
            (None, _) => Err(Shortfall::Invalid { expected: self.expected, example: self.example }),
        }
    }
}

impl NextflowConfig {
    /// Reads a configuration file, or what `nextflow config` prints with or without `-flat`.
    pub(crate) fn parse(file: &str, text: &str) -> Result<Self> {
        if text.len() as u64 > limits::SETTINGS_BYTES {
            return Err(too_large(
                file,
                format!("it is larger than {}", Bytes(limits::SETTINGS_BYTES)),
            ));
        }
        let FileAssignments { interpreter, selectors, pools, unread, .. } =
            FileAssignments::of(file, &tokens::parse(file, text)?)?;
        if selectors.len() > limits::CONFIG_SELECTORS {
            return Err(too_large(
                file,
                format!("it has more than {} selectors", limits::CONFIG_SELECTORS),
            ));
        }
        let mut reader = ConfigReader {
            file,
            interpreter: &interpreter,
            selectors: selectors.keys().map(|key| (&**key, ProcessDirectives::default())).collect(),
            listed_caps: Vec::new(),
            config: Self {
                azure_pools: pools
                    .into_iter()
                    .map(|name| (name, NextflowPool::default()))
                    .collect(),
                unread,
                ..Self::default()
            },
        };
        for (path, assignment) in &interpreter.settings {
            reader.take_in(path, assignment)?;
        }
        Ok(reader.finish(&selectors))
    }
}

fn too_large(file: &str, cause: String) -> Error {
    Error::new(cause)
        .at(Place::whole(file))
        .help("keep only the settings of the processes that ran")
}

struct ConfigReader<'a> {
    file: &'a str,
    interpreter: &'a Interpreter,
    selectors: IndexMap<&'a str, ProcessDirectives>,
    /// The parameters of `check_max` that `unread` has already.
    listed_caps: Vec<String>,
    config: NextflowConfig,
}

impl<'a> ConfigReader<'a> {
    fn list(&mut self, line: usize, setting: String, reason: UnreadReason) {
        self.config.unread.push(UnreadSetting {
            file: self.file.to_owned(),
            line,
            setting,
            reason,
        });
    }

    fn take_in(
        &mut self,
        path: &'a [String],
        Assignment { line, value }: &Assignment,
    ) -> Result<()> {
        let Some(key) = ConfigKey::of(path) else { return Ok(()) };
        let outcome = match value {
            Ok(value) => self.set(key, value),
            Err(reason) => Err(reason.clone().into()),
        };
        check_steps(self.interpreter, self.file, *line)?;
        for parameter in self.interpreter.take_missing_caps() {
            // The request is read without its cap, which is said once.
            if !self.listed_caps.contains(&parameter) {
                self.listed_caps.push(parameter.clone());
                self.list(*line, "check_max".to_owned(), UnreadReason::Parameter(parameter));
            }
        }
        match outcome {
            Ok(()) => Ok(()),
            Err(Shortfall::Unread(reason)) => {
                if let ConfigKey::Directive { selector, name, .. } = key {
                    let unknown =
                        ProcessDirectives { unknown: [name].into(), ..Default::default() };
                    self.directives(selector).overlay(&unknown);
                }
                self.list(*line, path.join("."), reason);
                Ok(())
            }
            Err(Shortfall::Invalid { expected, example }) => {
                let setting = printable(&shortened(&path.join("."), 120));
                Err(Error::new(format!("`{setting}` is not {expected}"))
                    .at(Place::line(self.file, *line))
                    .help(format!("write it like {example}")))
            }
        }
    }

    fn directives(&mut self, selector: Option<&'a str>) -> &mut ProcessDirectives {
        match selector {
            Some(key) => self.selectors.entry(key).or_default(),
            None => &mut self.config.process,
        }
    }

    fn set(&mut self, key: ConfigKey<'a>, value: &GroovyValue) -> Result<(), Shortfall> {
        let config = &mut self.config;
        match key {
            ConfigKey::ExecutorName if matches!(value, GroovyValue::Map(_)) => {
                return Err(UnreadReason::Form.into());
            }
            ConfigKey::ExecutorName => config.executor_name = NAME.read(value)?,
            ConfigKey::QueueSize(None) => config.queue_size = COUNT.read(value)?,
            ConfigKey::QueueSize(Some(executor)) => {
                let size = COUNT.read(value)?;
                config.queue_size_by_executor.extend(size.map(|size| (executor.to_owned(), size)));
            }
            ConfigKey::AwsRegion => config.aws_region = NAME.read(value)?,
            ConfigKey::AwsSpotAttempts => config.aws_max_spot_attempts = COUNT.read(value)?,
            ConfigKey::GoogleSpot => config.google_spot = FLAG.read(value)?,
            ConfigKey::GoogleSpotAttempts => config.google_max_spot_attempts = COUNT.read(value)?,
            ConfigKey::AzureAutoPoolMode => config.azure_auto_pool_mode = FLAG.read(value)?,
            ConfigKey::AzureAllowPoolCreation => {
                config.azure_allow_pool_creation = FLAG.read(value)?
            }
            ConfigKey::Pool { name, key } => {
                set_in_pool(config.azure_pools.entry(name.to_owned()).or_default(), key, value)?;
            }
            ConfigKey::Directive { selector, name, below: [] } => {
                let read = directive(self.interpreter, name, value)?;
                // A selector's `null` undoes the plain directive, and the record cannot say so.
                if selector.is_some() && read == ProcessDirectives::default() {
                    return Err(UnreadReason::Form.into());
                }
                self.directives(selector).overlay(&read);
            }
            ConfigKey::Directive {
                selector,
                name: DirectiveName::ResourceLimits,
                below: [key],
            } => {
                let directives = self.directives(selector);
                if !directives.unknown.contains(&DirectiveName::ResourceLimits) {
                    set_limit(directives.resource_limits.get_or_insert_default(), key, value)?;
                }
            }
            ConfigKey::MaxErrors if value.to_number() == Some(-1.0) => {}
            ConfigKey::MaxErrors | ConfigKey::MaxForks => {
                return Err(UnreadReason::NotModelled.into());
            }
            ConfigKey::Directive { .. } | ConfigKey::Scope => return Err(UnreadReason::Form.into()),
        }
        Ok(())
    }

    fn finish(mut self, lines: &IndexMap<String, usize>) -> NextflowConfig {
        for (key, directives) in std::mem::take(&mut self.selectors) {
            let selector = ProcessSelector::of_key(key);
            if !selector.can_match() && directives != ProcessDirectives::default() {
                self.list(lines[key], format!("process.{key}"), UnreadReason::Pattern);
            }
            self.config.selectors.push((selector, directives));
        }
        self.config.unread.sort_by_key(|unread| unread.line);
        self.config
    }
}

fn set_in_pool(pool: &mut NextflowPool, key: &str, value: &GroovyValue) -> Result<(), Shortfall> {
    match key {
        "vmType" => pool.vm_type = NAME.read(value)?,
        "vmCount" => pool.vm_count = COUNT.read(value)?,
        "maxVmCount" => pool.max_vm_count = COUNT.read(value)?,
        "autoScale" => pool.auto_scale = FLAG.read(value)?,
        "lowPriority" => pool.low_priority = FLAG.read(value)?,
        "scaleFormula" => pool.scale_formula = NAME.read(value)?,
        "scaleInterval" => pool.scale_interval = INTERVAL.read(value)?,
        _ => return Err(UnreadReason::NotModelled.into()),
    }
    Ok(())
}

/// Directives in which only `name` is set.
fn directive(
    interpreter: &Interpreter,
    name: DirectiveName,
    value: &GroovyValue,
) -> Result<ProcessDirectives, Shortfall> {
    if let GroovyValue::Closure(closure) = value {
        return Ok(dynamic_directive(&ClosureProbe { interpreter, closure }, name)?);
    }
    let mut read = ProcessDirectives::default();
    match name {
        DirectiveName::Executor => read.executor = NAME.read(value)?,
        // Grid executors take a list of queues.
        DirectiveName::Queue if matches!(value, GroovyValue::List(_)) => {
            return Err(UnreadReason::Form.into());
        }
        DirectiveName::Queue => read.queue = NAME.read(value)?.map(ByAttempt::Fixed),
        DirectiveName::MachineType => read.machine_type = NAME.read(value)?.map(ByAttempt::Fixed),
        DirectiveName::Accelerator => read.accelerator = ACCELERATOR.read(value)?,
        // Valid entries may hold what a literal cannot, such as a closure.
        DirectiveName::Pod if GroovyLiteral::of(value).is_none() => {
            return Err(UnreadReason::Form.into());
        }
        DirectiveName::Pod => read.pod = POD.read(value)?.map(ByAttempt::Fixed),
        DirectiveName::Cpus => read.cpus = CPUS.read(value)?.map(CpuRequest::Fixed),
        DirectiveName::Memory => read.memory = MEMORY.read(value)?.map(MemoryRequest::Fixed),
        DirectiveName::ResourceLimits => read.resource_limits = LIMITS.read(value)?,
        DirectiveName::MaxRetries => read.max_retries = COUNT.read(value)?,
        DirectiveName::ErrorStrategy => read.error_strategy = STRATEGY.read(value)?,
    }
    Ok(read)
}

fn dynamic_directive(probe: &ClosureProbe, name: DirectiveName) -> Resolvable<ProcessDirectives> {
    fn constant<T: PartialEq>(
        probe: &ClosureProbe,
        wanted: SettingType<T>,
    ) -> Resolvable<Option<T>> {
        match probe.by_attempt(wanted.convert)? {
            ByAttempt::Fixed(value) => Ok(Some(value)),
            ByAttempt::Switches { .. } => Err(UnreadReason::Form),
        }
    }
    let mut read = ProcessDirectives::default();
    match name {
        DirectiveName::Executor => read.executor = constant(probe, NAME)?,
        DirectiveName::Queue => read.queue = Some(probe.by_attempt(NAME.convert)?),
        DirectiveName::MachineType => read.machine_type = Some(probe.by_attempt(NAME.convert)?),
        DirectiveName::Accelerator => read.accelerator = constant(probe, ACCELERATOR)?,
        DirectiveName::Pod => read.pod = Some(probe.by_attempt(POD.convert)?),
        DirectiveName::Cpus => read.cpus = Some(probe.cpus()?),
        DirectiveName::Memory => read.memory = Some(probe.memory()?),
        DirectiveName::ResourceLimits => read.resource_limits = constant(probe, LIMITS)?,
        DirectiveName::MaxRetries => read.max_retries = constant(probe, COUNT)?,
        DirectiveName::ErrorStrategy => read.error_strategy = Some(probe.error_strategy()?),
    }
    Ok(read)
}

fn name(value: &GroovyValue) -> Option<String> {
    match value {
        GroovyValue::Text(text) if !text.is_empty() => Some(text.clone()),
        _ => None,
    }
}

fn count(value: &GroovyValue) -> Option<u32> {
    let number = value.to_number()?;
    (number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&number)).then_some(number as u32)
}

fn flag(value: &GroovyValue) -> Option<bool> {
    if let GroovyValue::Flag(flag) = value { Some(*flag) } else { None }
}

fn interval(value: &GroovyValue) -> Option<Span> {
    let milliseconds = match value {
        GroovyValue::Duration(milliseconds) => *milliseconds,
        GroovyValue::Text(text) => parse_duration(text)?.round(),
        _ => return None,
    };
    let micros = milliseconds * 1e3;
    (1.0..=Span::LIMIT.micros_f64()).contains(&micros).then(|| Span::from_micros(micros as u64))
}

fn cpus(value: &GroovyValue) -> Option<u32> {
    cpu_count(value.to_number()?)
}

fn memory(value: &GroovyValue) -> Option<Bytes> {
    memory_amount(value.to_bytes()?)
}

fn accelerator(value: &GroovyValue) -> Option<AcceleratorRequest> {
    let GroovyValue::Map(entries) = value else {
        return Some(AcceleratorRequest { count: count(value)?, model: None });
    };
    let count = count(entries.get("request").or(entries.get("limit"))?)?;
    Some(AcceleratorRequest { count, model: entries.get("type").and_then(name) })
}

fn set_limit(limits: &mut ResourceLimits, key: &str, value: &GroovyValue) -> Result<(), Shortfall> {
    match key {
        "cpus" => limits.cpus = CPUS.read(value)?,
        "memory" => limits.memory = MEMORY.read(value)?,
        _ => {
            let literal = GroovyLiteral::of(value).ok_or(UnreadReason::Form)?;
            limits.others.insert(key.to_owned(), literal);
        }
    }
    Ok(())
}

fn resource_limits(value: &GroovyValue) -> Option<ResourceLimits> {
    let GroovyValue::Map(entries) = value else { return None };
    let mut limits = ResourceLimits::default();
    for (key, value) in entries.iter() {
        set_limit(&mut limits, key, value).ok()?;
    }
    Some(limits)
}

fn literal_strategy(value: &GroovyValue) -> Option<ErrorStrategy> {
    let word = name(value)?;
    if word.eq_ignore_ascii_case("retry") {
        return Some(ErrorStrategy::uniform(RetryRule::Always));
    }
    Some(ErrorStrategy::uniform(RetryRule::Through { attempt: 0, then: FinalAction::of(&word)? }))
}
