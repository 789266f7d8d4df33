//! `explain --perfetto` follows Chrome's trace format.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Sandbox;

fn trace(sandbox: &Sandbox, arguments: &str) -> (Value, Vec<Value>) {
    let account = sandbox
        .poolsim(&format!("explain {arguments} --json --perfetto trace.json --force"))
        .ok()
        .json();
    let mut trace: Value = serde_json::from_str(&sandbox.read("trace.json")).unwrap();
    (account, serde_json::from_value(trace["traceEvents"].take()).unwrap())
}

#[test]
fn attempts_that_overlap_get_a_thread_each_and_times_are_microseconds() {
    let sandbox = Sandbox::with(
        "[pools.a]\nnodes = 1\nslots = 2\n[workloads.w]\ntasks = 3\nduration = \"90s\"\n",
    );
    let (_, events) = trace(&sandbox, "s.toml");
    let name = |tid: &Value| {
        &events.iter().find(|it| it["name"] == "thread_name" && it["tid"] == *tid).unwrap()["args"]
            ["name"]
    };
    let attempts = events.iter().filter(|event| event["cat"] == "attempt");
    let slices: Vec<String> =
        attempts.map(|it| format!("{} {} {}", name(&it["tid"]), it["ts"], it["dur"])).collect();
    assert_eq!(
        slices,
        [
            r#""a-0 attempts" 0 90000000"#,
            r#""a-0 attempts 2" 0 90000000"#,
            r#""a-0 attempts" 90000000 90000000"#
        ]
    );
}

#[test]
fn every_event_has_its_fields_and_no_slices_of_a_thread_overlap() {
    for example in ["runner-scale-down", "provider-oom", "missed-running-state", "unusable-nodes"] {
        let (account, events) = trace(&Sandbox::new(), example);
        let mut busy_until = BTreeMap::new();
        for event in &events {
            let [pid, tid, start] =
                ["pid", "tid", "ts"].map(|field| event[field].as_u64().unwrap());
            assert!(event["name"].is_string(), "{event}");
            match event["ph"].as_str().unwrap() {
                "X" => assert!(
                    busy_until.insert((pid, tid), start + event["dur"].as_u64().unwrap())
                        <= Some(start),
                    "{event}"
                ),
                "C" => assert!(
                    event["args"].as_object().unwrap().values().all(Value::is_number),
                    "{event}"
                ),
                "i" => assert_eq!(event["s"], "t"),
                phase => assert_eq!(phase, "M"),
            }
        }
        let attempts = events.iter().filter(|event| event["cat"] == "attempt").count();
        assert_eq!(Some(attempts as f64), account["metrics"]["attempts"].as_f64(), "{example}");
    }
}

#[test]
fn a_file_in_the_way_is_kept() {
    let sandbox = Sandbox::with("mine");
    sandbox.poolsim("explain checkpointing --perfetto s.toml").refused(&["s.toml", "--force"]);
    assert_eq!(sandbox.read("s.toml"), "mine");
    assert_eq!(sandbox.poolsim("explain checkpointing --perfetto s.toml/trace.json").status, 4);
}
