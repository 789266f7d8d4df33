//! Nextflow's configuration, read and written.

use crate::error::Result;
use crate::formats::nextflow_config::{NextflowConfig, NextflowExecutor, recognises};

pub(crate) fn config(bytes: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    recognises(&text);
    let mut config = NextflowConfig::parse("input", &text)?;
    let last_line = text.matches('\n').count() + 1;
    for unread in &config.unread {
        assert!((1..=last_line).contains(&unread.line));
        assert!(!unread.to_string().contains(char::is_control));
    }
    let directives = config.directives_for("MAIN:ALIGN");
    for executor in ["awsbatch", "google-batch", "azurebatch", "k8s", "slurm", "local"] {
        let policy = directives.retry_policy(NextflowExecutor::named(executor).unwrap());
        let most = directives.max_retries.unwrap_or(1).max(1);
        assert!(policy.is_none_or(|policy| policy.memory_kill.retries <= most));
    }
    let mut twice = config.clone();
    twice.merge(config.clone());
    assert_eq!(twice.selectors, config.selectors);

    // What was not read is not written, and nor is a block that would be empty.
    let written = config.to_groovy(&[text.chars().take(80).collect()]);
    let mut again = NextflowConfig::parse("written", &written).unwrap();
    again.unread.clear();
    config.unread.clear();
    config.process.unknown.clear();
    config.selectors.iter_mut().for_each(|(_, own)| own.unknown.clear());
    config.selectors.retain(|(_, own)| *own != Default::default());
    config.azure_pools.retain(|_, pool| *pool != Default::default());
    assert_eq!(again, config, "{written}");
    Ok(())
}
