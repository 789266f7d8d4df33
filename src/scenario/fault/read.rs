//! Reading `[faults.NAME]`

use super::groups;
use super::keys::{EffectName, FaultMoment};
use crate::error::{Error, Result};
use crate::scenario::read::{Names, Table};
use crate::scenario::spec::{Effect, Fault, Pool, Trigger, Victims};

pub(crate) fn read(table: &Table, names: &Names, pools: &[Pool]) -> Result<Fault> {
    let effect = match table.get("effect")? {
        EffectName::Preempt => Effect::Preempt,
        EffectName::FailTasks => Effect::FailTasks { after: table.get("after")? },
        EffectName::HangTasks => Effect::HangTasks,
        EffectName::Unusable => Effect::Unusable,
        EffectName::NoCapacity => Effect::NoCapacity,
        EffectName::Shortage => Effect::Shortage,
    };
    table.refuse_foreign_keys(&[])?;
    if matches!(effect, Effect::Shortage) && table.has("on") {
        let error = Error::new("a shortage strikes the market, and not one boot")
            .help("give `at` or `every`");
        return Err(table.blame("on", error));
    }
    let struck = names.list_or_all(table, "pools")?;
    Ok(Fault {
        name: table.name(),
        groups: groups::read(table, &effect, &struck, pools)?,
        pools: struck,
        trigger: trigger(table)?,
        effect,
        lasts: table.optional("lasts")?,
    })
}

fn trigger(table: &Table) -> Result<Trigger> {
    table.at_most_one_of(&["on", "at", "every"])?;
    if let Some(moment) = table.optional("on")? {
        table.refuse_without("`at` or `every`; with `on`, give a `chance`", &["nodes"])?;
        table.refuse_without("`at` or `every`", &["per"])?;
        let chance = table.get("chance")?;
        return Ok(match moment {
            FaultMoment::Boot => Trigger::Boot { chance },
            FaultMoment::Return => Trigger::Return { chance },
        });
    }
    table.refuse_without("`on`; with `at` or `every`, give `nodes`", &["chance"])?;
    let nodes = table.field("nodes")?;
    let nodes = if nodes.text()?.contains('%') {
        Victims::Share(nodes.read()?)
    } else {
        Victims::Count(nodes.read()?)
    };
    match (table.optional("at")?, table.optional("every")?) {
        (Some(time), _) => Ok(Trigger::At { time, nodes }),
        (_, Some(gap)) => Ok(Trigger::Every { gap, nodes }),
        _ => Err(table
            .error("nothing says when it strikes")
            .help("give one of `on`, `at` and `every`")),
    }
}
