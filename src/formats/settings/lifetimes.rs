//! The lifetimes of preemptible VMs, and the law that they imply.

use crate::error::{Error, Place, Result};
use crate::formats::table::{Header, RecordTable};
use crate::formats::text::Reader;
use crate::units::Span;

const LIFETIME: [&str; 3] = ["lifetime", "lifespan", "uptime"];
const PREEMPTED: [&str; 5] = ["preempted", "waspreempted", "ispreempted", "interrupted", "evicted"];

/// One VM. If it was not preempted it is censored: it would have lived at least this long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct VmLife {
    pub(crate) length: Span,
    pub(crate) was_preempted: bool,
}

pub(crate) fn parse(name: &str, text: &str) -> Result<Vec<VmLife>> {
    let reader = Reader::from_text(name, text);
    let columns =
        |header: &Header| Some((header.find_duration(&LIFETIME)?, header.find(&PREEMPTED)?));
    let table = RecordTable::open(reader, |header| columns(header).is_some())?;
    let Some((((lifetime, unit), preempted), mut table)) =
        table.and_then(|table| Some((columns(table.header())?, table)))
    else {
        let error = Error::new("a table of lifetimes needs the columns lifetime_s and preempted");
        return Err(error
            .at(Place::whole(name))
            .help("name them in the header; preempted is 0 for a VM that you stopped"));
    };
    let mut lives = Vec::new();
    while table.advance()? {
        let (Some(length), Some(was_preempted)) =
            (table.duration(lifetime, unit)?, table.flag(preempted)?)
        else {
            let remedy = "fill both in: for a VM that still runs, give its age and 0. If the file is cut off, export it again";
            return Err(Error::new("this VM lacks its lifetime, or whether it was preempted")
                .at(table.place())
                .help(remedy));
        };
        lives.push(VmLife { length, was_preempted });
    }
    Ok(lives)
}

/// The Kaplan-Meier estimate of how long a VM lives if its owner never stops it.
#[derive(Debug)]
pub(crate) struct Survival {
    /// Each age at which a VM was preempted, and the share lost by then. Never empty.
    losses: Vec<(Span, f64)>,
    longest: Span,
    /// The time watched, per preemption.
    mean_life: Span,
}

impl Survival {
    /// None if no VM was preempted.
    pub(crate) fn estimate(mut lives: Vec<VmLife>) -> Option<Self> {
        // A VM that was stopped at the very age at which another was lost was still at risk.
        lives.sort_unstable_by_key(|life| (life.length, !life.was_preempted));
        let mut alive = 1.0;
        let mut losses = Vec::new();
        for (gone, life) in lives.iter().enumerate().filter(|(_, life)| life.was_preempted) {
            alive *= 1.0 - 1.0 / (lives.len() - gone) as f64;
            losses.push((life.length, 1.0 - alive));
        }
        losses.first()?;
        let watched: f64 = lives.iter().map(|life| life.length.secs()).sum();
        Some(Self {
            longest: lives.last()?.length,
            mean_life: Span::from_secs_f64(watched / losses.len() as f64),
            losses,
        })
    }

    /// The longest life in the data, and the share of VMs that outlive it.
    pub(crate) fn beyond_the_data(&self) -> (Span, f64) {
        (self.longest, self.losses.last().map_or(1.0, |last| 1.0 - last.1))
    }

    /// The age by which `share` of VMs are lost.
    /// Past the data, they are taken to go at its mean rate.
    pub(crate) fn quantile(&self, share: f64) -> Span {
        match self.losses.get(self.losses.partition_point(|loss| loss.1 < share)) {
            Some(&(age, _)) => age,
            None => {
                let (longest, alive) = self.beyond_the_data();
                (longest + self.mean_life.scaled((alive / (1.0 - share)).ln())).min(Span::LIMIT)
            }
        }
    }
}
