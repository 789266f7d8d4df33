use super::*;
use FinalAction::{Finish, Ignore, Terminate};
use NextflowExecutor::{AwsBatch, AzureBatch, GoogleBatch, Grid, Kubernetes, Local};

fn budget(retries: u32, then: FinalAction) -> RetryBudget {
    RetryBudget { retries, then }
}

#[test]
fn a_list_of_signals_retries_kills_and_misses_most_losses() {
    let directives = process(
        "errorStrategy = { task.exitStatus in ((130..145) + 104 + (175..177)) ? 'retry' : 'finish' }
         maxRetries = 3",
    );
    let (retried, not_retried) = (budget(3, Terminate), budget(0, Finish));
    for (executor, lost_node) in [
        (AwsBatch, Some(not_retried)),
        (GoogleBatch, Some(not_retried)),
        (Grid, Some(not_retried)),
        (Kubernetes, Some(retried)),
        (AzureBatch, None),
        (Local, None),
    ] {
        let policy =
            RetryPolicy { lost_node, memory_kill: retried, kill_at_cap: None, error: not_retried };
        assert_eq!(directives.retry_policy(executor), Some(policy), "{executor:?}");
    }
}

#[test]
fn the_closure_and_max_retries_decide_together() {
    for (text, expected) in [
        ("", budget(0, Terminate)),
        ("errorStrategy = 'ignore'; maxRetries = 5", budget(0, Ignore)),
        ("errorStrategy = 'retry'", budget(1, Terminate)),
        ("errorStrategy = 'retry'; maxRetries = 0", budget(1, Terminate)),
        (
            "errorStrategy = { task.attempt < 3 ? 'retry' : 'ignore' }; maxRetries = 2",
            budget(2, Ignore),
        ),
        // The closure asks for a third retry, which is refused.
        (
            "errorStrategy = { task.attempt <= 3 ? 'retry' : 'ignore' }; maxRetries = 2",
            budget(2, Terminate),
        ),
        (
            "errorStrategy = { task.attempt <= 40 ? 'retry' : 'finish' }; maxRetries = 99",
            budget(40, Finish),
        ),
        (
            "errorStrategy = { task.attempt <= task.maxRetries ? 'retry' : 'ignore' }
             maxRetries = 4",
            budget(4, Ignore),
        ),
        (
            "errorStrategy = { task.attempt < task.maxRetries ? 'retry' : 'ignore' }
             maxRetries = 4",
            budget(3, Ignore),
        ),
        (
            "errorStrategy = { task.attempt <= process.maxRetries ? 'retry' : 'finish' }
             maxRetries = 6",
            budget(6, Finish),
        ),
        (
            "errorStrategy = { sleep(Math.pow(2, task.attempt) * 200 as long); return 'retry' }
             maxRetries = 5",
            budget(5, Terminate),
        ),
        ("errorStrategy = { task.exitStatus !in [1, 2] ? 'retry' : 'finish' }", budget(0, Finish)),
        // A range that is an element of a list holds nothing.
        ("errorStrategy = { task.exitStatus in [1..5] ? 'retry' : 'finish' }", budget(0, Finish)),
    ] {
        assert_eq!(process(text).retry_policy(Local).unwrap().error, expected, "{text}");
    }
}

#[test]
fn follows_statements_as_well_as_expressions() {
    let directives = process(
        r#"maxRetries = 9
        errorStrategy = {
            def delay = new Random().nextInt(100)
            def status = task.exitStatus ?: 0
            if (status == 50001 || status == Integer.MAX_VALUE) {
                sleep delay
                return 'retry'
            } else if (!(137..140).contains(status))
                return 'ignore'
            println "attempt ${task.attempt} of ${task.name}"
            task.attempt > 2
                ? 'finish'
                : 'retry'
        }"#,
    );
    let expected = RetryPolicy {
        lost_node: Some(budget(9, Terminate)),
        memory_kill: budget(2, Finish),
        kill_at_cap: None,
        error: budget(0, Ignore),
    };
    assert_eq!(directives.retry_policy(GoogleBatch), Some(expected));
    assert_eq!(directives.retry_policy(Grid).unwrap().lost_node, Some(budget(0, Ignore)));
}

#[test]
fn finds_the_memory_at_which_kills_stop_being_retried() {
    let directives = process(
        r#"maxRetries = 10
        memory = {
            def last = task.attempt > 1 ? task.previousTrace : null
            def host = "${task.previousException?.cause}".contains('Host EC2')
            last?.memory ? last.memory * (last.exit == 137 && !host ? 2 : 1) : 8.GB
        }
        errorStrategy = {
            def host = "${task.previousException?.cause}".contains('Host EC2')
            def lost = host || task.exitStatus in [143, 50001, 2147483647]
            def room = task.exitStatus == 137 && task.memory < 128.GB
            lost || room || task.attempt == 1 ? 'retry' : 'finish'
        }"#,
    );
    assert_eq!(directives.memory, Some(MemoryRequest::GrowsOnKill { first: gib(8), factor: 2.0 }));
    let expected = RetryPolicy {
        lost_node: Some(budget(10, Terminate)),
        memory_kill: budget(10, Terminate),
        kill_at_cap: Some((gib(128), budget(1, Finish))),
        error: budget(1, Finish),
    };
    for executor in [AwsBatch, GoogleBatch, Kubernetes, Grid] {
        assert_eq!(directives.retry_policy(executor), Some(expected));
    }
}

#[test]
fn the_safe_policy_reads_back_as_it_was_meant() {
    let process = ProcessDirectives::safe(10, 2, Some(gib(61)), Ignore);
    let written = NextflowConfig { process, ..Default::default() }.to_groovy(&[]);
    let directives = parse(&written).process;
    let expected = RetryPolicy {
        lost_node: Some(budget(10, Ignore)),
        memory_kill: budget(10, Ignore),
        kill_at_cap: Some((gib(61), budget(2, Ignore))),
        error: budget(2, Ignore),
    };
    assert_eq!(directives.retry_policy(AwsBatch), Some(expected));
    assert_eq!(directives.resource_limits.unwrap().memory, Some(gib(61)));
}

#[test]
fn a_strategy_that_is_not_read_gives_no_policy() {
    let config = parse("process.errorStrategy = { params.strict ? 'finish' : 'retry' }");
    assert_eq!(config.process.retry_policy(Local), None);
}
