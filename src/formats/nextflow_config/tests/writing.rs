use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::units::Span;

/// Draws records of every form that can be written.
pub(super) struct ConfigDrawer(Xoshiro256PlusPlus);

impl ConfigDrawer {
    pub(super) fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    fn below(&mut self, limit: u32) -> u32 {
        self.0.random_range(0..limit)
    }

    fn flag(&mut self) -> bool {
        self.0.random()
    }

    fn maybe<T>(&mut self, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.flag().then(|| draw(self))
    }

    fn several<T, C: FromIterator<T>>(&mut self, draw: impl Fn(&mut Self) -> T) -> C {
        (0..self.below(3)).map(|_| draw(self)).collect()
    }

    fn count(&mut self) -> u32 {
        if self.flag() { self.below(4) } else { self.below(2_000) }
    }

    fn name(&mut self) -> String {
        let mut part = || AWKWARD_NAMES[self.below(AWKWARD_NAMES.len() as u32) as usize];
        [part(), part()].concat()
    }

    fn size(&mut self) -> Bytes {
        Bytes(
            u64::from(self.count() + 1) << [20, 30][self.below(2) as usize]
                | u64::from(self.below(9) / 8),
        )
    }

    fn final_action(&mut self) -> FinalAction {
        [FinalAction::Terminate, FinalAction::Finish, FinalAction::Ignore][self.below(3) as usize]
    }

    fn rule(&mut self) -> RetryRule {
        match self.below(4) {
            0 => RetryRule::Always,
            1 => RetryRule::ThroughMaxRetries { fewer: self.below(3), then: self.final_action() },
            _ => RetryRule::Through { attempt: self.count(), then: self.final_action() },
        }
    }

    fn strategy(&mut self) -> ErrorStrategy {
        let memory_kill = self.rule();
        let cap = self.maybe(Self::size);
        match self.below(3) {
            0 => ErrorStrategy::uniform(memory_kill),
            1 => ErrorStrategy::safe(self.count(), self.count(), cap, self.final_action()),
            _ => ErrorStrategy {
                error: self.rule(),
                memory_kill,
                kill_at_cap: cap.zip(Some(self.rule()).filter(|rule| *rule != memory_kill)),
                terminated: self.rule(),
                preempted: self.rule(),
                no_status: self.rule(),
                aws_host_lost: self.rule(),
            },
        }
    }

    fn by_attempt<T: PartialEq>(&mut self, draw: impl Fn(&mut Self) -> T) -> ByAttempt<T> {
        let first = draw(self);
        match self.maybe(draw).filter(|later| *later != first) {
            Some(later) => ByAttempt::Switches { first, after: self.count() + 1, later },
            None => ByAttempt::Fixed(first),
        }
    }

    fn literal(&mut self) -> GroovyLiteral {
        match self.below(7) {
            0 => GroovyLiteral::Null,
            1 => GroovyLiteral::Flag(self.flag()),
            2 => GroovyLiteral::Number(f64::from(self.count()) / 8.0 - 1.0),
            3 => GroovyLiteral::Size(self.size().0),
            4 => GroovyLiteral::List(self.several(Self::literal)),
            5 => GroovyLiteral::Map(self.several(|this| (this.name(), this.literal()))),
            _ => GroovyLiteral::Text(self.name()),
        }
    }

    fn pod_option(&mut self) -> PodOption {
        match self.below(3) {
            0 => PodOption::NodeSelector(self.several(|this| (this.name(), this.name()))),
            1 => PodOption::Annotation { name: self.name(), value: self.name() },
            _ => PodOption::Other(self.several(|this| (this.name(), this.literal()))),
        }
    }

    fn cpus(&mut self) -> CpuRequest {
        let each = self.count() + 1;
        if self.flag() {
            return CpuRequest::Fixed(each);
        }
        CpuRequest::PerAttempt { each, cap: self.maybe(|this| each + this.count() + 1) }
    }

    fn memory(&mut self) -> MemoryRequest {
        let size = self.size();
        match self.below(3) {
            0 => MemoryRequest::Fixed(size),
            1 => {
                let cap = self.maybe(|this| Bytes(size.0 + this.size().0));
                MemoryRequest::PerAttempt { each: size, cap }
            }
            _ => {
                let factor = f64::from(101 + self.below(300)) / 100.0;
                MemoryRequest::GrowsOnKill { first: size, factor }
            }
        }
    }

    fn directives(&mut self) -> ProcessDirectives {
        ProcessDirectives {
            executor: self.maybe(Self::name),
            queue: self.maybe(|this| this.by_attempt(Self::name)),
            machine_type: self.maybe(|this| this.by_attempt(Self::name)),
            accelerator: self.maybe(|this| AcceleratorRequest {
                count: this.count(),
                model: this.maybe(Self::name),
            }),
            pod: self.maybe(|this| this.by_attempt(|this| this.several(Self::pod_option))),
            cpus: self.maybe(Self::cpus),
            memory: self.maybe(Self::memory),
            resource_limits: self.maybe(|this| ResourceLimits {
                cpus: this.maybe(|this| this.count() + 1),
                memory: this.maybe(Self::size),
                others: this.several(|this| (this.name(), this.literal())),
            }),
            max_retries: self.maybe(Self::count),
            error_strategy: self.maybe(Self::strategy),
            unknown: [].into(),
        }
    }

    fn pool(&mut self) -> NextflowPool {
        NextflowPool {
            vm_type: self.maybe(Self::name),
            vm_count: self.maybe(Self::count),
            max_vm_count: self.maybe(Self::count),
            auto_scale: self.maybe(Self::flag),
            low_priority: self.maybe(Self::flag),
            scale_formula: self.maybe(Self::name),
            scale_interval: self.maybe(|this| Span::from_secs(u64::from(this.count() + 1) * 30)),
        }
    }

    pub(super) fn config(&mut self) -> NextflowConfig {
        let selectors = [
            ProcessSelector::exactly(&self.name()),
            ProcessSelector::with_label("!gpu|big"),
            ProcessSelector::with_name(r".*:QC_\d+"),
        ];
        let mut config = NextflowConfig {
            executor_name: self.maybe(Self::name),
            queue_size: self.maybe(Self::count),
            queue_size_by_executor: self.several(|this| (this.name(), this.count())),
            aws_region: self.maybe(Self::name),
            aws_max_spot_attempts: self.maybe(Self::count),
            google_spot: self.maybe(Self::flag),
            google_max_spot_attempts: self.maybe(Self::count),
            azure_auto_pool_mode: self.maybe(Self::flag),
            azure_allow_pool_creation: self.maybe(Self::flag),
            azure_pools: self.several(|this| (this.name(), this.pool())),
            process: self.directives(),
            selectors: selectors
                .into_iter()
                .filter_map(|selector| Some((selector, self.maybe(Self::directives)?)))
                .collect(),
            unread: Vec::new(),
        };
        config.selectors.retain(|(_, own)| *own != ProcessDirectives::default());
        config.azure_pools.retain(|_, pool| *pool != NextflowPool::default());
        config
    }
}

#[test]
fn what_is_written_is_read_back() {
    for seed in 0..300 {
        let mut drawer = ConfigDrawer::new(seed);
        let config = drawer.config();
        let text = config.to_groovy(&[drawer.name()]);
        assert!(recognises(&text), "seed {seed}:\n{text}");
        assert_eq!(parse(&text), config, "seed {seed}:\n{text}");
    }
}

#[test]
fn no_empty_block_is_written() {
    let config = parse("process { withName: A { debug = true } }; azure.batch.pools.a.sku = 'x'");
    assert_eq!((config.selectors.len(), config.azure_pools.len()), (1, 1));
    assert_eq!(config.to_groovy(&[]), "");
}

/// Each awkward name has its own queue, which has the same name.
pub(super) fn awkward_config() -> NextflowConfig {
    let selectors = AWKWARD_NAMES.map(|name| {
        (
            ProcessSelector::exactly(name),
            ProcessDirectives { queue: fixed(name), ..Default::default() },
        )
    });
    NextflowConfig { selectors: selectors.into(), ..Default::default() }
}

#[test]
fn a_selector_for_a_name_matches_that_name_alone() {
    let config = parse(&awkward_config().to_groovy(&[]));
    for name in AWKWARD_NAMES {
        assert_eq!(config.directives_for(name).queue, fixed(name));
    }
    for name in ["AxB", "padded", "MAIN:ALIGN2", "ALIGN", "'"] {
        assert_eq!(config.directives_for(name).queue, None, "{name}");
    }
}
