//! Made-up teams: a history, and the settings that it ran under.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::Sandbox;

/// In a part of each file that no patch needs.
pub(super) const SECRET: &str = "hunter2";

#[derive(Clone, Copy, Debug)]
pub(super) struct Job {
    pub(super) gap_minutes: i64,
    pub(super) run_minutes: i64,
    pub(super) cpus: u32,
}

/// What varies among the settings of any platform.
#[derive(Clone, Copy, Debug)]
pub(super) struct Habits {
    pub(super) name: &'static str,
    /// Nodes or runners that are up with no work.
    pub(super) spare: u32,
    pub(super) is_on_spot: bool,
    /// It picks the platform's less usual form.
    pub(super) is_old: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Stack {
    ScaleSetOnKarpenter,
    OlderRunners,
    RunnersOfNoFile,
    AwsBatch,
    AzureBatch,
    AzureOfNoFile,
    Slurm,
    /// With a task's id and work folder, which tell the executor.
    Nextflow(&'static str, &'static str),
    NextflowOnAwsBatch,
    NextflowOnKarpenter,
}

const ON_AWS: (&str, &str) = ("0a1b2c3d-1111-2222-3333-444455556666", "s3://work");
const ON_KUBERNETES: (&str, &str) = ("nf-0123456789abcdef0123456789abcdef", "/work");

pub(super) const STACKS: [Stack; 13] = [
    Stack::ScaleSetOnKarpenter,
    Stack::OlderRunners,
    Stack::RunnersOfNoFile,
    Stack::AwsBatch,
    Stack::AzureBatch,
    Stack::AzureOfNoFile,
    Stack::Slurm,
    Stack::Nextflow(ON_AWS.0, ON_AWS.1),
    Stack::Nextflow(ON_KUBERNETES.0, ON_KUBERNETES.1),
    Stack::Nextflow("job-1/nf-0123456789abcdef0123456789abcdef", "az://work"),
    Stack::Nextflow("nf-0a1b2c3d-1740992400000", "gs://work"),
    Stack::NextflowOnAwsBatch,
    Stack::NextflowOnKarpenter,
];

impl Stack {
    /// Writes its files, and gives their names and the settings that they hold.
    pub(super) fn write(
        self,
        sandbox: &Sandbox,
        jobs: &[Job],
        habits: Habits,
    ) -> (String, Vec<Value>) {
        let (history, settings) = match self {
            Self::ScaleSetOnKarpenter => {
                (github(jobs, habits), vec![values(habits), node_pool(habits)])
            }
            Self::OlderRunners => (github(jobs, habits), older_runners(habits)),
            Self::RunnersOfNoFile => (github(jobs, habits), Vec::new()),
            Self::AwsBatch => (aws_jobs(jobs), batch(habits)),
            Self::AzureBatch => (azure_tasks(jobs), vec![azure_pool(habits)]),
            Self::AzureOfNoFile => (azure_tasks(jobs), Vec::new()),
            Self::Slurm => (sacct(jobs), Vec::new()),
            Self::Nextflow(id, folder) => (trace(jobs, (id, folder)), Vec::new()),
            Self::NextflowOnAwsBatch => (trace(jobs, ON_AWS), batch(habits)),
            Self::NextflowOnKarpenter => (trace(jobs, ON_KUBERNETES), vec![node_pool(habits)]),
        };
        sandbox.write("history", history);
        let mut names = "history".to_owned();
        for (number, object) in settings.iter().enumerate() {
            sandbox.write(&format!("own-{number}.json"), object.to_string());
            names += &format!(" own-{number}.json");
        }
        (names, settings)
    }
}

/// Each job with its number, and when it was submitted, started and ended.
fn timed(jobs: &[Job]) -> impl Iterator<Item = (usize, &Job, [Timestamp; 3])> {
    let mut second = 1_740_992_400;
    jobs.iter().enumerate().map(move |(number, job)| {
        second += 60 * job.gap_minutes;
        let times = [second, second + 150, second + 150 + 60 * job.run_minutes];
        (number, job, times.map(|time| Timestamp::from_second(time).unwrap()))
    })
}

fn github(jobs: &[Job], habits: Habits) -> String {
    let job = |(id, _, times): (usize, &Job, [Timestamp; 3])| {
        let [created, started, completed] = times.map(|time| time.to_string());
        let runner = if habits.is_old { id % 4 } else { id };
        json!({
            "id": id, "run_id": id, "name": "test", "labels": [habits.name], "status": "completed", "conclusion": "success",
            "runner_name": format!("runner-{runner}"), "created_at": created, "started_at": started, "completed_at": completed,
        })
    };
    json!({"jobs": Vec::from_iter(timed(jobs).map(job))}).to_string()
}

fn aws_jobs(jobs: &[Job]) -> String {
    let job = |(id, job, times): (usize, &Job, [Timestamp; 3])| {
        let [created, started, stopped] = times.map(Timestamp::as_millisecond);
        json!({
            "jobId": format!("j{id}"), "jobName": "align", "jobQueue": "main", "status": "SUCCEEDED", "createdAt": created,
            "startedAt": started, "stoppedAt": stopped, "container": {"vcpus": job.cpus, "memory": 3_000 * job.cpus},
        })
    };
    json!({"jobs": Vec::from_iter(timed(jobs).map(job))}).to_string()
}

fn azure_tasks(jobs: &[Job]) -> String {
    let task = |(id, _, times): (usize, &Job, [Timestamp; 3])| {
        let [created, started, ended] = times.map(|time| time.to_string());
        let run = json!({"startTime": started, "endTime": ended, "result": "success"});
        json!({"id": format!("t{id}"), "state": "completed", "creationTime": created, "executionInfo": run})
    };
    Value::from_iter(timed(jobs).map(task)).to_string()
}

fn sacct(jobs: &[Job]) -> String {
    let row = |(id, job, times): (usize, &Job, [Timestamp; 3])| {
        let times = times.map(|time| time.strftime("%Y-%m-%dT%H:%M:%S").to_string()).join("|");
        format!("{id}|align|{times}|{}|node{}|COMPLETED\n", job.cpus, id % 3)
    };
    "JobID|JobName|Submit|Start|End|AllocCPUS|NodeList|State\n".to_owned()
        + &String::from_iter(timed(jobs).map(row))
}

fn trace(jobs: &[Job], (id, folder): (&str, &str)) -> String {
    let row = |(number, job, times): (usize, &Job, [Timestamp; 3])| {
        let [submit, start, end] = times.map(Timestamp::as_millisecond);
        let (cpus, run) = (job.cpus, end - start);
        format!(
            "{number}\t{id}\tSTEP_{cpus}\ts{number}\tCOMPLETED\t0\t{cpus}\t{} GB\t{submit}\t{start}\t{end}\t{run}\t90\t{cpus} GB\t{folder}\n",
            7 * cpus
        )
    };
    let header = "task_id\tnative_id\tprocess\ttag\tstatus\texit\tcpus\tmemory\tsubmit\tstart\tcomplete\trealtime\t%cpu\tpeak_rss\tworkdir\n";
    header.to_owned() + &String::from_iter(timed(jobs).map(row))
}

fn values(habits: Habits) -> Value {
    let runner = json!({"name": "runner", "image": "own", "env": [{"name": "KEY", "value": SECRET}], "resources": {"requests": {"cpu": 2}}});
    json!({
        "githubConfigUrl": "https://github.com/example", "githubConfigSecret": {"github_token": SECRET},
        "runnerScaleSetName": habits.name, "minRunners": habits.spare, "maxRunners": 12,
        "template": {"spec": {"containers": [runner]}},
    })
}

fn node_pool(habits: Habits) -> Value {
    let one_of = |key: &str, values: Value| json!({"key": key, "operator": "In", "values": values});
    let requirements = [
        one_of(
            "karpenter.sh/capacity-type",
            json!([if habits.is_on_spot { "spot" } else { "on-demand" }]),
        ),
        one_of("karpenter.k8s.aws/instance-family", json!(["m5", "r5"])),
        one_of("topology.kubernetes.io/zone", json!(["eu-west-1a", "eu-west-1b"])),
    ];
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "own"});
    let policy = if habits.is_old { "WhenEmpty" } else { "WhenEmptyOrUnderutilized" };
    json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool",
        "metadata": {"name": habits.name, "annotations": {"owner": SECRET}},
        "spec": {
            "limits": {"cpu": 96},
            "disruption": {"consolidationPolicy": policy, "consolidateAfter": format!("{}m", 10 * habits.spare)},
            "template": {"spec": {"nodeClassRef": class, "requirements": requirements}},
        },
    })
}

fn older_runners(habits: Habits) -> Vec<Value> {
    let object = |kind: &str, spec: Value| json!({"apiVersion": "actions.summerwind.dev/v1alpha1", "kind": kind, "metadata": {"name": "ci"}, "spec": spec});
    let runner = json!({"repository": "example/example", "labels": [habits.name], "env": [{"name": "KEY", "value": SECRET}]});
    let bounds = json!({"scaleTargetRef": {"name": "ci"}, "minReplicas": habits.spare + 1, "maxReplicas": 12});
    vec![
        object("RunnerDeployment", json!({"template": {"spec": runner}})),
        object("HorizontalRunnerAutoscaler", bounds),
    ]
}

fn batch(habits: Habits) -> Vec<Value> {
    let resources = json!({
        "type": if habits.is_on_spot { "SPOT" } else { "EC2" },
        "allocationStrategy": if habits.is_old { "BEST_FIT" } else { "BEST_FIT_PROGRESSIVE" },
        "minvCpus": 4 * habits.spare, "maxvCpus": 96, "desiredvCpus": 0, "instanceTypes": ["m5", "r5"], "subnets": ["a", "b"],
        "instanceRole": format!("arn:aws:iam::{SECRET}:instance-profile/nodes"), "tags": {"team": "a"},
        "ec2Configuration": [{"imageType": "ECS_AL2023", "batchImageStatus": "LATEST"}],
    });
    let environment = json!({"computeEnvironmentName": "own", "type": "MANAGED", "status": "VALID", "computeResources": resources});
    let order = json!([{"order": 1, "computeEnvironment": format!("arn:aws:batch:eu-west-1:{SECRET}:compute-environment/own")}]);
    vec![
        environment,
        json!({"jobQueueName": "main", "priority": 1, "computeEnvironmentOrder": order}),
    ]
}

fn azure_pool(habits: Habits) -> Value {
    let target = if habits.is_on_spot { "targetLowPriorityNodes" } else { "targetDedicatedNodes" };
    json!({
        "id": habits.name, "vmSize": if habits.is_old { "Standard_D4s_v3" } else { "Standard_D4d_v4" }, "taskSlotsPerNode": 4,
        target: habits.spare + 2, "startTask": {"commandLine": SECRET},
    })
}
