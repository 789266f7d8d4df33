//! `azure.batch.pools`, and the `queue` that names each.

use super::hosts::release;
use super::{ConfiguredProcess, SettingsReader, edit};
use crate::error::{Result, quoted};
use crate::formats::catalog::TypeName;
use crate::formats::nextflow_config::{ByAttempt, NextflowPool};
use crate::note::Code;
use crate::platforms::azure_batch::vm_size_of;
use crate::platforms::nextflow::names::is_from_pool_file;
use crate::scenario::spec::{Pool, ScalingRule};
use crate::scenario::{Edit, KeyPath, Resolved};
use crate::units::Span;

/// Nextflow's, for a pool that sets none.
const USUAL_TYPE: &str = "Standard_D4a_v4";
const USUAL_INTERVAL: Span = Span::from_secs(5 * 60);

impl SettingsReader<'_> {
    pub(super) fn read_azure_pools(&mut self, given: &Resolved) -> Result<()> {
        let config = self.config;
        if config.azure_auto_pool_mode == Some(true) {
            self.note(Code::NotModelled, "under `autoPoolMode` Nextflow makes a pool for each size of task; the scenario keeps the nodes that the trace shows");
            return Ok(());
        }
        for (id, name) in self.host(given, Self::azure_pool_of)? {
            let now = given.partly_edited(&self.edits)?;
            let Some(pool) = now.pool(&name) else { continue };
            let edits = self.azure_pool((&now, pool), &config.azure_pools[&id])?;
            self.try_edits(&now, edits, &format!("the pool {}", quoted(&id)));
        }
        Ok(())
    }

    /// The id of the pool, among those of the configuration, that a process runs on.
    fn azure_pool_of(&self, configured: &ConfiguredProcess) -> Option<String> {
        let ConfiguredProcess { process, directives } = configured;
        let first = |queue: &Option<ByAttempt<String>>| queue.as_ref().map(|it| it.first().clone());
        let named = first(&self.config.named_directives_for(process.name).queue);
        let id = named.or(process.recorded_queue()).or(first(&directives.queue))?;
        let exists = process.pools().any(|pool| is_from_pool_file(process.scenario, pool));
        (!exists && self.config.azure_pools.contains_key(&id)).then_some(id)
    }

    /// A pattern for the size, or for one of the catalog's that has as many cores and as much memory.
    fn listed_size(&mut self, (now, pool): (&Resolved, &Pool), name: &str) -> Result<String> {
        let prices = self.prices(now, pool)?;
        if let Some(listed) = prices.find(name) {
            return Ok(listed.glob());
        }
        let named = TypeName::parse(name);
        let alike = named.size().filter(|_| !named.is_special).and_then(|size| {
            prices.cheapest_holding(size, false).filter(|(listed, _)| listed.kind.size == size)
        });
        let Some((listed, _)) = alike else { return Ok(glob::Pattern::escape(name)) };
        let details =
            format!("the catalog has no {}, so {} stands for it", quoted(name), listed.kind.name);
        self.note(Code::NotInCatalog, details);
        Ok(listed.glob())
    }

    fn azure_pool(
        &mut self,
        (now, pool): (&Resolved, &Pool),
        own: &NextflowPool,
    ) -> Result<Vec<Edit>> {
        let is_spot = own.low_priority.unwrap_or(pool.is_spot());
        let name = own.vm_type.as_deref().or(vm_size_of(pool).is_none().then_some(USUAL_TYPE));
        let types =
            name.map(|name| self.listed_size((now, pool), name)).transpose()?.map(|it| vec![it]);
        let mut edits = self.launch((now, pool), types, is_spot, "vmType and lowPriority")?;
        let has_formula =
            now.scaler_of(pool).is_some_and(|it| matches!(it.rule, ScalingRule::AzureFormula(_)));
        let sets_size = own.vm_count.is_some()
            || own.max_vm_count.is_some()
            || own.scale_formula.is_some()
            || own.auto_scale.is_some()
            || (has_formula && is_spot != pool.is_spot());
        if !sets_size {
            return Ok(edits);
        }
        edits.extend(release(now, pool));
        let nodes = pool.key().at("nodes");
        if !own.auto_scale.unwrap_or(has_formula) {
            edits.push(edit(nodes, own.vm_count.unwrap_or(1), "vmCount"));
            return Ok(edits);
        }
        let name = now.scaler_of(pool).filter(|_| has_formula).map_or_else(
            || {
                now.source()
                    .unused_name(&KeyPath::new("autoscalers"), &format!("{}-formula", pool.name))
            },
            |scaler| scaler.name.clone(),
        );
        let table = KeyPath::autoscaler(&name);
        let interval = own.scale_interval.unwrap_or(USUAL_INTERVAL);
        let setting = if own.scale_formula.is_some() { "scaleFormula" } else { "autoScale" };
        edits.extend([
            Edit::unset(nodes),
            edit(table.at("kind"), "azure_formula", "autoScale"),
            edit(table.at(if is_spot { "spot" } else { "dedicated" }), &pool.name, "lowPriority"),
            edit(table.at("formula"), formula(own, is_spot, now), setting),
            edit(table.at("interval"), interval, "scaleInterval"),
            Edit::assume(table.at("lag"), "1m", "Azure's samples come about this late"),
        ]);
        Ok(edits)
    }
}

/// The pool's own, or Nextflow's, with the values that Nextflow fills in. Nextflow's asks for a node
/// for each pending task, and halves an idle pool.
fn formula(own: &NextflowPool, is_spot: bool, now: &Resolved) -> String {
    let target = if is_spot { "$TargetLowPriorityNodes" } else { "$TargetDedicatedNodes" };
    let usual = [
        "period = TimeInterval_Minute * {{scaleInterval}};\n",
        "latest = max(0, $PendingTasks.GetSample(1));\n",
        "tasks = $PendingTasks.GetSamplePercent(period) < 70 ? latest : max(latest, avg($PendingTasks.GetSample(period)));\n",
        "wanted = min(tasks > 0 ? tasks : $TargetDedicatedNodes / 2, {{maxVmCount}});\n",
        target,
        " = time() - time(\"{{poolCreationTime}}\") < period ? {{vmCount}} : wanted;\n",
        "$NodeDeallocationOption = taskcompletion;\n",
    ];
    let count = own.vm_count.unwrap_or(1);
    let minutes = own.scale_interval.unwrap_or(USUAL_INTERVAL).secs() / 60.0;
    let values = [
        ("{{scaleInterval}}", minutes.floor().to_string()),
        ("{{vmCount}}", count.to_string()),
        ("{{maxVmCount}}", own.max_vm_count.unwrap_or(count.saturating_mul(3)).to_string()),
        ("{{poolCreationTime}}", now.start_time.to_string()),
    ];
    let text = own.scale_formula.clone().unwrap_or_else(|| usual.concat());
    values.iter().fold(text, |text, (name, value)| text.replace(name, value))
}
