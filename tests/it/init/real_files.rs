//! Every real file gives a scenario that runs and finishes its work.

use std::fs;
use std::path::{Path, PathBuf};

use super::Drafted;
use crate::support::{Sandbox, shared_data};

const XDMOD_COLUMNS: &str = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,\
    Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName";

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_none_or(|extension| extension != "md")).collect()
}

fn draft_each(folders: &[&str]) -> usize {
    let files: Vec<_> =
        folders.iter().flat_map(|folder| files_in(shared_data(folder).as_ref())).collect();
    for file in files.iter().map(|file| file.to_str().unwrap()) {
        let columns = if file.ends_with("noheader.log") {
            format!("--columns {XDMOD_COLUMNS}")
        } else {
            String::new()
        };
        let sandbox = Sandbox::new();
        let output = sandbox.poolsim(&format!("init --from {file} {columns} --out s.toml"));
        if file.ends_with("list-2017-running.json") {
            output.refused(&["list-2017-running.json"]);
        } else {
            Drafted::checked(sandbox, output);
        }
    }
    files.len()
}

#[test]
#[ignore = "needs the shared data"]
fn histories() {
    assert_eq!(
        draft_each(&["nextflow", "sacct", "swf", "wfformat", "azure-tasks", "github-jobs"]),
        26
    );
}

#[test]
#[ignore = "needs the shared data"]
fn manifests() {
    assert_eq!(draft_each(&["manifests"]), 8);
}

#[test]
#[ignore = "needs the shared data"]
fn capacity_prices_and_lifetimes() {
    assert_eq!(draft_each(&["spot"]), 19);
}

#[test]
#[ignore = "needs the shared data"]
fn formulas() {
    assert_eq!(draft_each(&["formulas"]), 18);
}

#[test]
#[ignore = "needs the shared data"]
fn node_pools_and_compute_environments() {
    assert_eq!(draft_each(&["markets/nodepools"]), 6);
    let files = files_in(shared_data("markets/aws-batch").as_ref());
    for file in
        files.iter().map(|file| file.to_str().unwrap()).filter(|file| !file.contains("-jobs-"))
    {
        let sandbox = Sandbox::new();
        let output = sandbox.poolsim(&format!("init --from {file} --out s.toml"));
        Drafted::checked(sandbox, output);
    }
}
