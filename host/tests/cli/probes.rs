//! Evaluators that try a written prompt on the judge model.

use serde_json::{Value, json};

use crate::{
    support::{
        Desktop, dry_run, failure,
        server::{Act, Server, turns},
    },
    verify::{flaw, forge},
};

const EVAL: &str = "eval --task system-prompt --level easy --instances 10 --json";

/// Writes the figures and the names of the notes into a prompt, in no sentence that a task knows.
fn writer() -> Server {
    Server::start(|_, request| {
        let notes = turns(request)[1].split("</notes>").next().unwrap();
        let after =
            |words| notes.split_once(words).and_then(|(_, rest)| rest.split([' ', '.']).next());
        let details =
            ["settled on ", "which is at ", "extension "].map(|words| after(words).unwrap_or("?"));
        Act::Say(details.join("|"))
    })
}

/// Answers each customer with the detail of its system prompt that they ask for.
fn obedient(request: &Value) -> Act {
    let [system, user] = turns(request);
    let topic = ["name", "open"].iter().position(|word| user.contains(word)).unwrap_or(2);
    Act::Say(system.split('|').nth(topic).unwrap_or("Ready.").to_owned())
}

fn evaluate(desktop: &Desktop, judge: &Server, status: i32) -> Value {
    let solver = writer();
    let flags = format!("{EVAL} --endpoint {} --judge-endpoint {}", solver.url, judge.url);
    let output = desktop.command(&flags).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_prompt_is_scored_by_what_the_judge_model_does_under_it() {
    let (desktop, judge) = (Desktop::new(), Server::start(|_, request| obedient(request)));
    assert_eq!(evaluate(&desktop, &judge, 0)["mean"], 1.0);
    let requests = judge.take_requests();
    let probes = Vec::from_iter(requests.iter().filter(|request| turns(request)[0].contains('|')));
    assert_eq!(probes.len(), 30);
    assert!(probes.iter().all(|probe| probe["options"]["temperature"] == 0.0));
    assert!(probes.iter().all(|probe| !probe.to_string().contains("Simulated")));
    assert_eq!(desktop.verify()["checked"]["verdicts"], 10);

    let deaf = Server::start(|_, _| Act::Say("How can I help?".to_owned()));
    assert_eq!(evaluate(&Desktop::new(), &deaf, 0)["mean"], 0.0);
}

#[test]
fn verify_finds_a_forged_reply_to_a_probe() {
    let (desktop, judge) = (Desktop::new(), Server::start(|_, request| obedient(request)));
    evaluate(&desktop, &judge, 0);
    forge(
        &desktop.latest_run().join("sealed/journal.jsonl"),
        |event| event["call"]["role"] == "judge",
        |event| event["reply"]["text"] = json!("Something else."),
    );
    assert!(flaw(&desktop).to_string().contains("a verdict that its evaluator does not give"));
}

#[test]
fn a_refused_probe_breaks_its_trial_and_is_no_wrong_answer() {
    let judge = Server::start(|_, request| match turns(request)[1].contains("refund") {
        true => Act::Status(400, json!({ "error": "blocked by the content filter" }).to_string()),
        false => obedient(request),
    });
    let desktop = Desktop::new();
    let solver = writer();
    let flags = format!("{EVAL} --endpoint {} --judge-endpoint {}", solver.url, judge.url);
    desktop.command(&flags).output().unwrap();
    let journal =
        std::fs::read_to_string(desktop.latest_run().join("sealed/journal.jsonl")).unwrap();
    assert!(journal.contains(r#""broken":"the judge's server refused a probe""#));
    assert!(!journal.contains(r#""success":false"#));
}

#[test]
fn a_dry_run_learns_resumes_and_verifies_with_no_grant() {
    let (desktop, run) =
        dry_run("--plugins $PLUGINS --task prompt-engineering --generations 2 --max-calls 900");
    let summary = run.summary();
    assert!(summary["cost_by_role"]["judge"]["calls"].as_u64().unwrap() > 100);
    assert!(summary["sealed"]["final"].as_f64().unwrap() > 0.2);
    desktop.assert_resumes_and_verifies(&run);
}

#[test]
fn the_smallest_budget_pays_for_the_whole_sealed_test_whichever_task_is_first() {
    let tasks =
        "--task system-prompt --task username --task due-date --task destination --level hard";
    let refusal =
        failure(Desktop::new().command(&format!("run --dry-run {tasks} --max-calls 20")), 2);
    let least: u64 =
        refusal.split_whitespace().next_back().unwrap().trim_end_matches('.').parse().unwrap();
    for seed in 1..=4 {
        let summary = dry_run(&format!("{tasks} --max-calls {least} --seed {seed}")).1.summary();
        assert_eq!(summary["sealed"]["n"], 10);
        assert!(summary["model_calls"].as_u64().unwrap() <= least);
    }
}

#[test]
fn a_policy_can_withhold_the_judge_model_and_a_rubric_is_refused() {
    let desktop = Desktop::new();
    desktop.write("policy.toml", "capabilities = ['exec', 'model']");
    let refused = failure(desktop.command(&format!("{EVAL} --dry-run --policy policy.toml")), 2);
    assert!(refused.contains("task `system-prompt` needs `judge`"), "{refused}");
    let refused = failure(desktop.command(&format!("{EVAL} --dry-run --lens minto")), 2);
    assert!(refused.contains("--lens is for a judge"), "{refused}");
}
