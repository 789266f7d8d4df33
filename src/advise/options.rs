//! The set-ups that a search starts from, and those that lie one change away from another.

use super::baseline::{Baseline, Platform};
use super::change::{Change, counts, strategies};
use super::setup::SetUp;

/// What each size is tried at, as a percentage of where it stands.
const SIZE_STEPS: [u32; 4] = [50, 75, 140, 200];
/// No cap is raised beyond this percentage of today's.
const LARGEST_SIZE: u32 = 1_600;

/// A pool of one type does not move to nodes of more CPUs than this, as it would lose too much with
/// each.
const LARGEST_ONLY_TYPE: u32 = 64;

const RIGHTSIZE: Change =
    Change::Rightsize { memory: Some("max"), slots: Some("max"), headroom: 20 };

/// One thing that a team can decide.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Choice {
    /// Decided between searches, and not within one.
    Scaling,
    Purchase,
    Requests,
    Headroom,
    NodeSize,
    Families,
    Size,
    Count(String),
    Controller,
    /// A percentile of waits may not move until every fleet has warm runners.
    WarmFleets,
    Warm(String),
    IdleTime,
    Eviction,
    Strategy,
    Retries,
    Fallback,
    OnDemandStages,
}

/// Today's pool and one that scales, each with the large changes in every combination.
/// Today's is the very first.
pub(super) fn starts(today: &Baseline) -> Vec<Vec<SetUp>> {
    let families =
        usual_families(today).map(|families| Change::Families { families, largest: Some(32) });
    let elastic = |percent| match today.platform {
        Platform::AzureBatch => vec![Change::Formula { percent }],
        _ => [Change::Provision, Change::Size { percent }]
            .into_iter()
            .chain(families.clone())
            .collect(),
    };
    let combinations = |pool: Vec<Change>| {
        let extras = [vec![], vec![Change::Spot], vec![RIGHTSIZE], vec![Change::Spot, RIGHTSIZE]];
        extras.map(|extra| SetUp::new(today, [pool.clone(), extra].concat()))
    };
    let mut scaling: Vec<SetUp> =
        [100, 200].map(elastic).into_iter().flat_map(combinations).collect();
    scaling.retain(|setup| setup.changes().iter().any(Change::is_elastic));
    vec![combinations(Vec::new()).into(), scaling]
}

/// Those that move the cost most come first, in case the search runs out of replications.
/// `holds` if `setup` meets the target.
pub(super) fn choices(setup: &SetUp, holds: bool) -> Vec<Choice> {
    use Choice::*;
    let document = setup.document();
    let mut choices = vec![Requests, NodeSize, Size, Controller, WarmFleets];
    choices.extend(document.paths("runners").into_iter().map(Warm));
    choices.extend(counts(document).into_iter().map(Count));
    // Larger nodes would near the target only as their count is rounded up, and make every later
    // step coarse.
    if !holds && document.provisioners().is_empty() {
        choices[1..].rotate_left(1);
    }
    choices.extend([
        Families,
        IdleTime,
        Eviction,
        Strategy,
        Headroom,
        Purchase,
        Retries,
        Fallback,
        OnDemandStages,
    ]);
    choices
}

impl Choice {
    /// The set-ups with the other values of this choice.
    pub(super) fn alternatives(&self, today: &Baseline, setup: &SetUp) -> Vec<SetUp> {
        if *self == Self::WarmFleets {
            return warm_fleets(today, setup);
        }
        let changes = self.values(today, setup);
        let current =
            setup.changes().iter().find(|own| changes.first().is_some_and(|it| it.rivals(own)));
        let undone =
            current.filter(|_| self.is_undone()).map(|change| setup.without(today, change));
        undone
            .into_iter()
            .chain(changes.into_iter().map(|change| with_same_cpus(today, setup, change)))
            .collect()
    }

    /// Whether today's value is worth trying again while the search goes on.
    fn is_undone(&self) -> bool {
        matches!(self, Self::Purchase | Self::Fallback | Self::OnDemandStages)
    }

    /// Whether a team would ask why it stays as it is.
    pub(super) fn is_of_interest(&self) -> bool {
        use Choice::*;
        matches!(
            self,
            Purchase | Requests | Controller | Warm(_) | Eviction | Fallback | OnDemandStages
        )
    }

    /// Whether its values are steps from where it stands, so that after one step there may be
    /// another.
    pub(super) fn is_stepwise(&self) -> bool {
        matches!(self, Self::Size | Self::Count(_) | Self::Warm(_) | Self::Requests)
    }

    fn values(&self, today: &Baseline, setup: &SetUp) -> Vec<Change> {
        let document = setup.document();
        match self {
            Self::Purchase if today.document.spot_pools().is_empty() => vec![Change::Spot],
            Self::Purchase => vec![Change::OnDemand],
            Self::Requests | Self::Headroom => requests(setup, *self == Self::Headroom),
            Self::NodeSize | Self::Families if document.provisioners().is_empty() => {
                single_types(today, setup, self)
            }
            Self::NodeSize | Self::Families => families(today, setup, self),
            Self::Size => sizes(setup),
            Self::Count(key) => {
                let counts = counts_near(document.number(key).unwrap_or(0.0) as u32);
                counts.into_iter().map(|count| Change::Count { key: key.clone(), count }).collect()
            }
            Self::Controller => vec![Change::ScaleSets],
            Self::Warm(fleet) => warm(today, setup, fleet),
            Self::IdleTime => ["0s", "2m", "10m"].map(Change::IdleFor).into(),
            Self::Eviction => [false, true].map(Change::Eviction).into(),
            Self::Strategy => {
                let names = document
                    .provisioners()
                    .first()
                    .map_or(&[][..], |table| strategies(document, table));
                names.iter().copied().map(Change::Strategy).collect()
            }
            Self::Retries if today.has_failures => [2, 5].map(Change::Retries).into(),
            Self::Retries | Self::Scaling | Self::WarmFleets => Vec::new(),
            Self::Fallback => vec![Change::Fallback { after_attempts: 1 }],
            Self::OnDemandStages => [1, 3].map(Change::OnDemandStages).into(),
        }
    }
}

/// `setup` with `change`. A count of nodes that it has chosen follows a change of type.
fn with_same_cpus(today: &Baseline, setup: &SetUp, change: Change) -> SetUp {
    let is_type = matches!(change, Change::Type(_));
    let changed = setup.with(today, change);
    let recount = |own: &Change| {
        let Change::Count { key, count } = own else { return None };
        let pool = key.strip_prefix("pools.")?.strip_suffix(".nodes").filter(|_| is_type)?;
        let [before, after] = [setup, &changed].map(|it| today.node_slots(it.document(), pool));
        let count = (f64::from(*count) * before? / after?).ceil() as u32;
        Some(Change::Count { key: key.clone(), count })
    };
    let recounts = setup.changes().iter().filter_map(recount);
    recounts.fold(changed.clone(), |setup, recount| setup.with(today, recount))
}

/// The two cheapest families of each class, which leaves a provisioner another when one is short.
fn usual_families(today: &Baseline) -> Option<Vec<String>> {
    let classes = today.market.as_ref()?.families_by_class(true);
    Some(classes.into_iter().flat_map(|class| class.into_iter().take(2)).collect())
}

fn families(today: &Baseline, setup: &SetUp, choice: &Choice) -> Vec<Change> {
    let (Some(market), Some(usual)) = (&today.market, usual_families(today)) else {
        return Vec::new();
    };
    let chosen = setup.changes().iter().find_map(|change| match change {
        Change::Families { families, largest } => Some((families.clone(), *largest)),
        _ => None,
    });
    let (families, largest) = chosen.unwrap_or((usual.clone(), None));
    if *choice == Choice::NodeSize {
        let sizes = [Some(4), Some(8), Some(16), Some(32), Some(64), None];
        return sizes
            .map(|largest| Change::Families { families: families.clone(), largest })
            .into();
    }
    let classes = market.families_by_class(!setup.document().spot_pools().is_empty());
    let cheapest: Vec<String> =
        classes.into_iter().filter_map(|class| class.into_iter().next()).collect();
    let neighbours =
        [1, 2].into_iter().flat_map(|count| cheapest.windows(count)).map(<[String]>::to_vec);
    let lists = [usual, cheapest.clone()].into_iter().chain(neighbours);
    lists.map(|families| Change::Families { families, largest }).collect()
}

/// The cheapest family of each class at the size that the pool has, or its own family at the sizes
/// beside that.
fn single_types(today: &Baseline, setup: &SetUp, choice: &Choice) -> Vec<Change> {
    let document = setup.document();
    let (Some(market), Some(pool)) =
        (&today.market, today.pool_names().into_iter().find(|it| !today.is_kept(it)))
    else {
        return Vec::new();
    };
    let mut converted = document.clone();
    today.move_to_catalog(&mut converted, &pool);
    let types = converted.list(&format!("pools.{pool}.types"));
    let Some(current) = types.first().and_then(|name| market.find(name)) else { return Vec::new() };
    let (families, sizes) = match choice {
        Choice::NodeSize => {
            (vec![current.kind.family.clone()], vec![current.cpus() / 2, current.cpus() * 2])
        }
        _ => {
            let classes = market.families_by_class(document.is_spot(&pool));
            (
                classes.into_iter().filter_map(|class| class.into_iter().next()).collect(),
                vec![current.cpus()],
            )
        }
    };
    let types = market.types_of(&families).filter(|priced| {
        sizes.contains(&priced.cpus()) && priced.cpus() <= current.cpus().max(LARGEST_ONLY_TYPE)
    });
    types.map(|priced| Change::Type(priced.kind.name.clone())).collect()
}

/// Each of memory and slots a step tighter and a step looser, or else the other headroom.
fn requests(setup: &SetUp, is_headroom: bool) -> Vec<Change> {
    const MEMORY: [Option<&str>; 3] = [None, Some("max"), Some("p95")];
    const SLOTS: [Option<&str>; 4] = [None, Some("max"), Some("p95"), Some("p50")];
    let chosen = setup.changes().iter().find(|change| change.rivals(&RIGHTSIZE));
    let Some(&Change::Rightsize { memory, slots, headroom }) = chosen else {
        let only_memory = Change::Rightsize { memory: Some("max"), slots: None, headroom: 20 };
        return if is_headroom { Vec::new() } else { vec![only_memory, RIGHTSIZE] };
    };
    if is_headroom {
        return [10, 20].map(|headroom| Change::Rightsize { memory, slots, headroom }).into();
    }
    let by_slots = SLOTS.map(|slots| Change::Rightsize { memory, slots, headroom });
    by_slots
        .into_iter()
        .chain(MEMORY.map(|memory| Change::Rightsize { memory, slots, headroom }))
        .collect()
}

fn sizes(setup: &SetUp) -> Vec<Change> {
    let chosen = setup.changes().iter().find_map(|change| match change {
        Change::Formula { percent } => Some((true, *percent)),
        Change::Size { percent } => Some((false, *percent)),
        _ => None,
    });
    let (is_formula, percent) = chosen.unwrap_or((false, 100));
    let percents = SIZE_STEPS
        .map(|step| percent * step / 100)
        .into_iter()
        .filter(|it| (1..=LARGEST_SIZE).contains(it));
    percents
        .map(
            |percent| {
                if is_formula { Change::Formula { percent } } else { Change::Size { percent } }
            },
        )
        .collect()
}

fn counts_near(count: u32) -> Vec<u32> {
    let step = (count / 8).max(1);
    let mut counts = vec![0, count / 2, count + 1, count + step, (2 * count).max(4)];
    counts.extend([1, step.div_ceil(2), step].map(|fewer| count.saturating_sub(fewer)));
    counts.sort_unstable();
    counts.dedup();
    counts
}

fn warm(today: &Baseline, setup: &SetUp, fleet: &str) -> Vec<Change> {
    let document = setup.document();
    let key = format!("{fleet}.min");
    let scheduled = document
        .get(&key)
        .and_then(toml::Value::as_table)
        .into_iter()
        .flat_map(toml::Table::values);
    let count = scheduled
        .filter_map(super::document::number)
        .chain(document.number(&key))
        .fold(0.0, f64::max) as u32;
    let change = |count: u32, hours: Option<&String>| Change::Warm {
        fleet: fleet.to_owned(),
        count,
        hours: hours.filter(|_| count > 0).cloned(),
    };
    let schedule = document.names(&key);
    let hours = match count {
        0 => today.busy_hours.first(),
        _ => today.busy_hours.iter().find(|hours| schedule.contains(hours)),
    };
    let by_count = counts_near(count).into_iter().map(|count| change(count, hours));
    let all_hours = today.busy_hours.iter().map(Some).chain([None]);
    by_count.chain(all_hours.map(|hours| change(count, hours))).collect()
}

/// Every fleet with the same share of its most runners warm.
fn warm_fleets(today: &Baseline, setup: &SetUp) -> Vec<SetUp> {
    let document = setup.document();
    let with = |share: f64| {
        let change = |fleet: String| {
            let count =
                (share * document.number(&format!("{fleet}.max")).unwrap_or(0.0)).ceil() as u32;
            Change::Warm { fleet, count, hours: today.busy_hours.last().cloned() }
        };
        document
            .paths("runners")
            .into_iter()
            .map(change)
            .fold(setup.clone(), |setup, it| setup.with(today, it))
    };
    [0.1, 0.25, 0.5].map(with).into()
}
