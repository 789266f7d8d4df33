//! Azure Batch pools, as the REST API, the CLI and ARM give them.

use jiff::Timestamp;

use super::document::SettingsFile;
use super::setting::{Remarks, Setting, SettingField, check_count};
use crate::error::{Error, Place, Result, quoted};
use crate::formats::table::duration;
use crate::formats::table::number::Marks;
use crate::note::Code;
use crate::units::Span;

#[derive(Clone, Debug, Default)]
pub(crate) struct AzurePool {
    pub(crate) name: String,
    pub(crate) vm_size: Option<Setting<String>>,
    pub(crate) slots: Option<Setting<u32>>,
    pub(crate) dedicated: Option<Setting<u32>>,
    pub(crate) spot: Option<Setting<u32>>,
    /// Whether tasks fill one node before the next.
    pub(crate) packs: Option<Setting<bool>>,
    /// None while autoscaling is off.
    pub(crate) formula: Option<Setting<String>>,
    pub(crate) interval: Option<Setting<Span>>,
    pub(crate) created: Option<Setting<Timestamp>>,
}

/// Keys that name a pool or report its state.
const NOT_SETTINGS: [&str; 20] = [
    "id",
    "name",
    "type",
    "apiVersion",
    "dependsOn",
    "displayName",
    "url",
    "eTag",
    "lastModified",
    "state",
    "stateTransitionTime",
    "provisioningState",
    "provisioningStateTransitionTime",
    "allocationState",
    "allocationStateTransitionTime",
    "autoScaleRun",
    "resizeErrors",
    "resizeOperationStatus",
    "stats",
    "metadata",
];

/// Keys that change an answer, each with what to do about it.
const UNMODELLED: [(&str, &str); 5] = [
    ("startTask", "add the time that it takes to `boot`"),
    ("applicationPackageReferences", "add the time that they take to install to `boot`"),
    ("applicationPackages", "add the time that they take to install to `boot`"),
    (
        "virtualMachineConfiguration.containerConfiguration.containerImageNames",
        "add the time of their pulls to `boot`",
    ),
    ("virtualMachineConfiguration.windowsConfiguration", "the prices are for Linux"),
];

/// Every pool in the file: at least one.
pub(crate) fn parse(name: &str, text: &str, remarks: &Remarks) -> Result<Vec<AzurePool>> {
    let file = SettingsFile::parse(name, text)?;
    let mut pools = Vec::new();
    for document in SettingField::documents(&file, remarks) {
        if document.peek("odata.nextLink").or(document.peek("nextLink")).exists() {
            document.warn(Code::PartialReply, "this is one page of a longer list of pools");
        }
        find_pools(&document, &mut pools)?;
    }
    check_count(pools.len(), "pools", name)?;
    if pools.is_empty() {
        let error = Error::new("there is no Azure Batch pool in this file").at(Place::whole(name));
        return Err(error.help("export one with `az batch pool show --pool-id POOL`"));
    }
    Ok(pools)
}

/// A pool may stand alone, in a list, among a template's resources or within a job.
fn find_pools(field: &SettingField, pools: &mut Vec<AzurePool>) -> Result<()> {
    let kind = field.peek("type").text().unwrap_or_default().to_lowercase();
    let holds_no_pool =
        !kind.starts_with("microsoft.batch/") && kind != "microsoft.resources/deployments";
    if kind.starts_with("microsoft.") && holds_no_pool {
        return Ok(());
    }
    let is_template = field.peek("resources").exists() && !field.peek("type").exists();
    if is_template {
        return field
            .as_template()
            .peek("resources")
            .children()
            .iter()
            .try_for_each(|it| find_pools(it, pools));
    }
    let settings = field.peek("properties").or(field.clone());
    // A node has a size too.
    if settings.peek("vmSize").text().is_some() && !settings.peek("isDedicated").exists() {
        pools.push(read_pool(field, &settings)?);
        return Ok(());
    }
    field.children().iter().try_for_each(|child| find_pools(child, pools))
}

fn read_pool(resource: &SettingField, pool: &SettingField) -> Result<AzurePool> {
    let name = resource.any(&["name", "id"]).text().filter(|name| !name.starts_with('['));
    let name = name.and_then(|name| name.rsplit('/').next()).unwrap_or("pool");
    let target = |paths| pool.any(paths).size();
    let is_off = pool.get("enableAutoScale").flag()?.is_some_and(|enabled| !enabled.value);
    let formula = pool.any(&["autoScaleFormula", "scaleSettings.autoScale.formula"]);
    let formula = formula
        .parse(|text| Ok(text.to_owned()))?
        .filter(|formula| !formula.value.trim().is_empty());
    if is_off && formula.is_some() {
        pool.warn(
            Code::SettingLeftOut,
            format!("the formula of pool {name} is left out, because enableAutoScale is false"),
        );
    }
    let slots = pool.any(&["taskSlotsPerNode", "maxTasksPerNode"]).size()?;
    if let Some(slots) = slots.as_ref().filter(|slots| slots.value == 0) {
        pool.warn(Code::SettingChanged, format!("{} is 0, and is taken as unset", slots.key));
    }
    pool.warn_of_unmodelled(&UNMODELLED);
    pool.peek("deploymentConfiguration").warn_of_unmodelled(&UNMODELLED);
    resource.warn_of_unmodelled(&[
        ("copy", "the scenario has one such pool"),
        ("condition", "the pool is taken to exist"),
    ]);
    let created = pool.get("creationTime");
    let interval =
        pool.any(&["autoScaleEvaluationInterval", "scaleSettings.autoScale.evaluationInterval"]);
    let read = AzurePool {
        name: name.to_owned(),
        vm_size: pool.get("vmSize").parse(|size| Ok(size.to_owned()))?,
        slots: slots.filter(|slots| slots.value > 0),
        dedicated: target(&[
            "targetDedicatedNodes",
            "targetDedicated",
            "scaleSettings.fixedScale.targetDedicatedNodes",
            "currentDedicatedNodes",
            "currentDedicated",
        ])?,
        spot: target(&[
            "targetLowPriorityNodes",
            "scaleSettings.fixedScale.targetLowPriorityNodes",
            "currentLowPriorityNodes",
        ])?,
        packs: pool.at("taskSchedulingPolicy.nodeFillType").parse(packs)?,
        formula: formula.filter(|_| !is_off),
        interval: interval.parse(evaluation_interval)?,
        created: created.text().and_then(|time| time.parse().ok()).map(|time| created.gives(time)),
    };
    pool.skip(&NOT_SETTINGS);
    pool.get("odata.metadata");
    pool.get("odata.etag");
    pool.list_unread(&format!("pool {name}"));
    Ok(read)
}

fn packs(fill_type: &str) -> Result<bool> {
    match fill_type.trim().to_lowercase().as_str() {
        "pack" => Ok(true),
        "spread" => Ok(false),
        _ => Err(Error::new(format!("{} is not a fill type", quoted(fill_type)))
            .help("write pack or spread")),
    }
}

fn evaluation_interval(text: &str) -> Result<Span> {
    duration::parse(text, None, Marks::POINT)
        .ok()
        .filter(|span| (Span::MINUTE * 5..=Span::WEEK).contains(span))
        .ok_or_else(|| {
            Error::new(format!("{} is not a time from 5 minutes to 168 hours", quoted(text)))
                .help("write it like PT15M")
        })
}
