//! Reading `[monitors.NAME]` and `[apis.NAME]`

use crate::error::Result;
use crate::scenario::read::{Field, Names, Table};
use crate::scenario::spec::{Api, Monitor};
use crate::units::Rate;

pub(crate) fn read(table: &Table, workloads: &Names, apis: &Names) -> Result<Monitor> {
    Ok(Monitor {
        name: table.name(),
        workload: workloads.required(table, "workload")?,
        wait_for: table
            .field("wait_for")?
            .some_items()?
            .iter()
            .map(Field::read)
            .collect::<Result<_>>()?,
        method: table.get("method")?,
        interval: table.get("interval")?,
        batch: table.get("batch")?,
        latency: table.get("latency")?,
        timeout: table.get("timeout")?,
        api: apis.optional(table, "api")?,
    })
}

pub(crate) fn read_api(table: &Table) -> Result<Api> {
    let field = table.field("limit")?;
    let Rate { count, period } = field.parse()?;
    if count < 1.0 || count.fract() != 0.0 {
        let error = field.error("a window must allow a whole number of calls, 1 or more");
        return Err(error.help(r#"write it like "5000/h" or "1/2s""#));
    }
    Ok(Api { name: table.name(), calls: count as u64, window: period })
}
