//! `infer = "stages"`: needs that hold on a pool of another size.

use std::collections::BTreeMap;

use crate::support::{Sandbox, shared_data};

const HEADER: &str = "task,workflow,stage,sample,submit_s,start_s,run_s\n";

fn replay_of(rows: &str) -> Sandbox {
    let sandbox =
        Sandbox::with("pools.p.nodes = 100\nworkloads.w = { trace = 'h.csv', infer = 'stages' }");
    sandbox.write("h.csv", HEADER.to_owned() + rows);
    sandbox
}

/// For each stage, the start and the end of each attempt, in order.
fn attempts(sandbox: &Sandbox, flags: &str) -> BTreeMap<String, Vec<(f64, f64)>> {
    sandbox.poolsim(&format!("run s.toml {flags} --reps 1 --attempts --out out --force")).ok();
    let mut stages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in csv::Reader::from_path(sandbox.path("out/attempts.csv")).unwrap().deserialize() {
        let row: BTreeMap<String, String> = row.unwrap();
        let times = (row["start_s"].parse().unwrap(), row["end_s"].parse().unwrap());
        stages.entry(row["stage"].clone()).or_default().push(times);
    }
    stages.values_mut().for_each(|times| times.sort_by(|a, b| a.partial_cmp(b).unwrap()));
    stages
}

#[test]
fn a_row_follows_its_own_sample_and_a_report_follows_them_all() {
    // On one slot. The short sample was the last to end, though with room to spare it is the first.
    let sandbox = replay_of(
        "1,r,align,long,0,0,1000\n2,r,align,short,0,1000,100\n\
         3,r,count,long,1002,1100,50\n4,r,count,short,1102,1150,50\n5,r,report,,1203,1203,10\n",
    );
    let stages = attempts(&sandbox, "");
    assert_eq!(stages["count"], [(102.0, 152.0), (1002.0, 1052.0)]);
    assert_eq!(stages["report"], [(1055.0, 1065.0)]);
}

#[test]
fn a_stage_that_waited_for_every_sample_keeps_waiting_for_them() {
    let sandbox = replay_of(
        "1,r,trim,a,0,0,500\n2,r,trim,b,0,500,300\n3,r,trim,c,0,800,100\n\
         4,r,map,a,901,901,10\n5,r,map,b,901,911,10\n6,r,map,c,901,921,10\n",
    );
    assert_eq!(attempts(&sandbox, "")["map"], [(501.0, 511.0); 3]);
}

#[test]
fn the_executors_cap_becomes_max_parallel_and_is_no_delay() {
    // Twelve tasks on two slots, of which the executor let four out at once.
    let row = |task: u32| {
        format!(
            "{task},r,scan,s{task},{},{},100\n",
            (task / 2).saturating_sub(1) * 100,
            task / 2 * 100
        )
    };
    let sandbox = replay_of(&(0..12).map(row).collect::<String>());
    let last_end = |flags| attempts(&sandbox, flags)["scan"][11].1;
    assert_eq!((last_end(""), last_end("--set workloads.w.max_parallel=12")), (300.0, 100.0));
}

#[test]
fn a_peak_that_held_nothing_back_is_no_cap() {
    let rows = |stage, at| {
        (0..4).map(move |sample| format!("{stage}{sample},r,{stage},s{sample},{at},{at},100\n"))
    };
    let sandbox = replay_of(&rows("write", 0).chain(rows("read", 100)).collect::<String>());
    assert_eq!(attempts(&sandbox, "--set workloads.w.load=2")["write"], [(0.0, 100.0); 8]);
}

#[test]
#[ignore = "reads the real runs beside the checkout"]
fn no_merge_or_report_of_a_real_run_starts_before_its_inputs_have_ended() {
    let rangeland =
        [(":preprocess", "mergeBOA"), ("HigherLevel", "Mosaic"), ("Mosaic", "checkResults")];
    let chipseq = [("BWA_MEM", "MERGESAMFILES"), ("CALLPEAK", "PLOT_MACS2_QC"), ("BIGWIG", "IGV")];
    let eager = [
        ("qualimap", "multiqc"),
        ("damageprofiler", "multiqc"),
        ("fastqc_after_clipping", "multiqc"),
    ];
    let runs = [
        ("rangeland-n1", rangeland),
        ("rangeland-n21", rangeland),
        ("chipseq-nfs-n1", chipseq),
        ("short-eager-n4", eager),
    ];
    for (run, pairs) in runs {
        let trace = shared_data(&format!("runs/{run}-r1.csv.gz"));
        let sandbox = Sandbox::with(&format!(
            "pools.p.slots = 16\nworkloads.w = {{ trace = '{trace}', infer = 'stages' }}"
        ));
        for nodes in [1, 500] {
            let stages = attempts(&sandbox, &format!("--set pools.p.nodes={nodes}"));
            let of = |name: &'static str| {
                stages.iter().filter(move |it| it.0.ends_with(name)).flat_map(|it| it.1)
            };
            for (input, merge) in pairs {
                let ended = of(input).map(|times| times.1).reduce(f64::max).unwrap();
                assert!(
                    of(merge).next().unwrap().0 >= ended,
                    "{run} on {nodes}: {merge} before {input}"
                );
            }
        }
    }
}
