//! Which executor ran a Nextflow task.
//! A trace does not say, but each names its jobs in a way of its own.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Executor {
    /// A number, which is a process id or the job of a scheduler such as Slurm.
    LocalOrGrid,
    Kubernetes,
    AwsBatch,
    AzureBatch,
    GoogleBatch,
}

impl Executor {
    /// By the task's `native_id`, or else by the storage of its `workdir`.
    pub(super) fn of(native_id: Option<&str>, workdir: Option<&str>) -> Option<Self> {
        let by_storage = match workdir.and_then(|path| path.split_once("://")) {
            Some(("s3", _)) => Some(Self::AwsBatch),
            Some(("az", _)) => Some(Self::AzureBatch),
            Some(("gs", _)) => Some(Self::GoogleBatch),
            _ => None,
        };
        match native_id.and_then(Self::by_id) {
            // Azure's tasks are named as pods are, where the id leaves out their job.
            Some(Self::Kubernetes) if by_storage == Some(Self::AzureBatch) => by_storage,
            // Each of these two services takes only its own cloud's storage.
            Some(Self::AzureBatch) if by_storage == Some(Self::GoogleBatch) => by_storage,
            Some(Self::GoogleBatch) if by_storage == Some(Self::AzureBatch) => by_storage,
            by_id => by_id.or(by_storage),
        }
    }

    fn by_id(id: &str) -> Option<Self> {
        let is_hex = |part: &str, digits: usize| {
            part.len() == digits && part.bytes().all(|b| b.is_ascii_hexdigit())
        };
        let mut parts = id.split(['-', ':', '_', '.', '[']);
        match (parts.next()?, parts.next().unwrap_or_default()) {
            // Google's is `JOB/TASK/UID`, and its UID starts with `nf-` as Azure's task does.
            ("nf", hash) if is_hex(hash, 8) => Some(Self::GoogleBatch),
            _ if id.contains("/nf-") => Some(Self::AzureBatch),
            ("nf", hash) if is_hex(hash, 32) => Some(Self::Kubernetes),
            (first, second) if is_hex(first, 8) && is_hex(second, 4) && id.len() >= 36 => {
                Some(Self::AwsBatch)
            }
            (number, _) => number.parse::<u64>().ok().map(|_| Self::LocalOrGrid),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::history;

    #[test]
    fn a_trace_shows_the_executor_that_ran_most_of_it() {
        let pod = "nf-0123456789abcdef0123456789abcdef";
        for (id, workdir, executor) in [
            ("0a1b2c3d-1111-2222-3333-444455556666", "-", Some(Executor::AwsBatch)),
            (pod, "s3://bucket/work", Some(Executor::Kubernetes)),
            (pod, "az://work", Some(Executor::AzureBatch)),
            (&format!("job-77-align/{pod}"), "-", Some(Executor::AzureBatch)),
            ("nf-0a1b2c3d-1700000000000", "-", Some(Executor::GoogleBatch)),
            (
                "nf-0a1b2c3d-1700000000000/0/nf-0a1b2c3d-170000-1a2b",
                "-",
                Some(Executor::GoogleBatch),
            ),
            ("renamed/0/nf-0a1b2c3d-170000-1a2b", "gs://bucket/work", Some(Executor::GoogleBatch)),
            (pod, "gs://bucket/work", Some(Executor::Kubernetes)),
            ("-", "gs://bucket/work", Some(Executor::GoogleBatch)),
            ("4711_3", "/scratch", Some(Executor::LocalOrGrid)),
        ] {
            let trace = format!(
                "native_id,workdir,realtime\n99,/tmp,1s\n{id},{workdir},1s\n{id},{workdir},1s\n"
            );
            assert_eq!(
                history::parse("f", trace.as_bytes(), None).unwrap().executor,
                executor,
                "{id}"
            );
        }
    }
}
