use super::*;

fn queue_of(config: &NextflowConfig, name: &str) -> Option<ByAttempt<String>> {
    config.directives_for(name).queue
}

#[test]
fn a_full_name_beats_a_simple_one_and_the_later_of_equals_wins() {
    let config = parse(
        "process {
            withName: 'MAIN:QC:.*' { queue = 'full' }
            withName: 'FASTQC|TRIM' { queue = 'simple'; cpus = 2 }
            withName: TRIM { queue = 'later' }
            withLabel: big { queue = 'label' }
            withLabel: quiet { debug = false }
            queue = 'plain'
        }",
    );
    for (name, queue) in [
        ("MAIN:QC:FASTQC", "full"),
        ("MAIN:FASTQC", "simple"),
        ("MAIN:TRIM", "later"),
        ("MAIN:FASTQC_RAW", "plain"),
        ("big", "plain"),
    ] {
        assert_eq!(queue_of(&config, name), fixed(queue), "{name}");
    }
    assert_eq!(config.directives_for("MAIN:QC:FASTQC").cpus, Some(CpuRequest::Fixed(2)));
    assert_eq!(Vec::from_iter(config.label_selectors().map(|(label, _)| label)), ["big"]);
}

#[test]
fn a_negated_selector_is_tried_on_each_form_of_the_name() {
    let config = parse("process { withName: '!ALIGN' { queue = 'others' } }");
    assert_eq!(queue_of(&config, "ALIGN"), None);
    assert_eq!(queue_of(&config, "SORT"), fixed("others"));
    assert_eq!(queue_of(&config, "MAIN:ALIGN"), fixed("others"));
}

#[test]
fn a_directive_that_is_not_read_hides_a_weaker_one() {
    let config = parse(
        "process {
            queue = 'plain'
            withName: 'A|B' { queue = params.queue }
            withName: B { queue = 'known' }
        }",
    );
    let (a, b) = (config.directives_for("A"), config.directives_for("B"));
    assert_eq!((a.queue, a.unknown), (None, [DirectiveName::Queue].into()));
    assert_eq!((b.queue, b.unknown), (fixed("known"), [].into()));
}

#[test]
fn a_later_file_replaces_values_and_lists_and_merges_maps() {
    let mut config = parse(
        "aws { region = 'us-east-1'; batch.maxSpotAttempts = 2 }
         executor.queueSize = 50
         azure.batch.pools.a { vmType = 'Standard_D4_v5'; vmCount = 1 }
         process {
            cpus = 2; queue = 'old'
            pod = [[env: 'A', value: 'b']]
            resourceLimits = [cpus: 8, memory: 32.GB]
         }",
    );
    config.merge(parse(
        "aws.batch.maxSpotAttempts = 5
         executor.queueSize = params.size
         azure.batch.pools.a.vmCount = 3
         process { queue = 'new'; pod = []; resourceLimits = [memory: 64.GB] }",
    ));
    assert_eq!(unread(&config).len(), 1);
    config.unread.clear();
    let expected = parse(
        "aws { region = 'us-east-1'; batch.maxSpotAttempts = 5 }
         azure.batch.pools.a { vmType = 'Standard_D4_v5'; vmCount = 3 }
         process { cpus = 2; queue = 'new'; pod = []; resourceLimits = [cpus: 8, memory: 64.GB] }",
    );
    assert_eq!(config, expected);
}

#[test]
fn a_selector_of_a_later_file_keeps_the_place_of_its_first_mention() {
    let mut config = parse(
        "process { withName: A { ext.args = '-v' }; withName: '.*' { queue = 'first file' } }",
    );
    config.merge(parse("process { withName: A { queue = 'a' }; withName: B { queue = 'b' } }"));
    assert_eq!(queue_of(&config, "A"), fixed("first file"));
    assert_eq!(queue_of(&config, "B"), fixed("b"));
}
