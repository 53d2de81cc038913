//! Scorers and tasks that are Python source, with no build.

use std::fs;

use rase_core::Digest;
use serde_json::json;

use crate::support::{Desktop, FIXTURES, failure, sums};

const METRIC: &str = r#"
def score(row, answer):
    if answer.strip() == row["target"] == row["answer"]:
        return True
    return {"score": 0.25, "feedback": f"For {row['input']} say {row['target']}."}
"#;

fn desktop() -> Desktop {
    let desktop = Desktop::with_python();
    desktop.write("sums.jsonl", sums(40)).write("metric.py", METRIC);
    desktop
}

#[test]
fn a_run_keeps_its_scorer_and_resumes_and_verifies_after_an_edit() {
    let desktop = desktop();
    let run = desktop.run("--dry-run --data sums.jsonl --scorer metric.py --generations 2");
    let stored = format!("components/{}.py", Digest::of_bytes(METRIC).short());
    assert_eq!(run.text(&stored), METRIC);
    assert!(run.text("journal.jsonl").contains("+ 7? say "));
    desktop.write("metric.py", "def score(row, answer): return 0");
    desktop.assert_resumes_and_verifies(&run);

    fs::write(run.folder.join(&stored), "def score(row, answer): return 1").unwrap();
    let flaw = failure(desktop.on_latest("verify"), 1);
    assert!(flaw.contains(&format!("{stored} is not the component")), "{flaw}");
}

#[test]
fn a_scorer_gets_every_column_and_needs_no_target() {
    let desktop = desktop();
    let source =
        "\u{feff}def score(row, answer):\r\n    return len(answer) <= int(row['max_length'])\r\n";
    desktop.write("rows.csv", "question,Max Length\nHi?,3\nWhy?,1\n").write("short.py", source);
    desktop.write("answers.jsonl", "{\"response\": \"Yes\"}\n{\"response\": \"Yes\"}\n");
    let scored =
        desktop.json("score --json --data rows.csv --responses answers.jsonl --scorer short.py");
    assert_eq!(scored["scores"], json!([1.0, 0.0]));
}

#[test]
fn a_faulty_scorer_is_refused_before_the_search() {
    for (source, expected) in [
        ("def score(row, answer:\n", "SyntaxError"),
        ("import numpy\n", "only the standard library"),
        ("def metric(row, answer): return 1\n", "defines neither `score(row, answer)`"),
        ("def score(answer): return 1\n", "defines neither `score(row, answer)`"),
        ("def score(row, answer):\n    return row['gold']\n", "line 2, in score"),
        ("def score(row, answer): return 80\n", "Scale it to lie from 0 to 1"),
        ("def score(row, answer): pass\n", "neither a number, nor a dict"),
        ("def score(row, answer): return len(open('/etc/passwd').read())\n", "/etc/passwd"),
        ("def score(row, answer):\n    while True: pass\n", "ran out of fuel"),
        ("from rase_sdk import Task\nclass (:\n", "\"task.py\", line 2"),
        ("from rase_sdk import Task\nx = 1 / 0\n", "line 2, in <module>"),
    ] {
        let desktop = desktop();
        desktop.write("metric.py", source);
        for job in ["run", "eval"] {
            let command =
                format!("{job} --dry-run --data sums.jsonl --scorer metric.py --fuel 5e8");
            let error = failure(desktop.command(&command), 2);
            assert!(error.contains(expected), "{source}: {error}");
        }
    }
}

#[test]
fn a_policy_allows_source_only_by_its_digest() {
    let desktop = desktop();
    let command = "eval --dry-run --data sums.jsonl --scorer metric.py --policy policy.toml";
    let digest = desktop.json("plugin inspect --json metric.py")["digest"].clone();
    desktop.write("policy.toml", format!("components = [{digest}]"));
    desktop.stdout(command);
    desktop.write("metric.py", format!("{METRIC}\n"));
    assert!(failure(desktop.command(command), 2).contains("metric.py is not allowed"));
    desktop.write("policy.toml", "capabilities = []");
    assert!(failure(desktop.command(command), 2).contains("needs `exec`"));
}

#[test]
fn the_templates_run_as_they_are() {
    let desktop = desktop();
    desktop.stdout("plugin new words --lang python --kind scorer");
    let native = std::process::Command::new("python3")
        .args(["-m", "unittest"])
        .current_dir(desktop.path().join("words"))
        .output();
    assert!(native.unwrap().status.success());
    let scored = desktop.json("eval --json --dry-run --data sums.jsonl --scorer words/metric.py");
    assert!(scored["mean"].as_f64().unwrap() > 0.1);

    for kind in ["task", "program-task"] {
        let desktop = Desktop::with_python();
        desktop.stdout(&format!("plugin new mine --lang python --kind {kind}"));
        let flags = "--generations 1 --population 1 --sealed-pairs 10 --max-calls 70";
        let run = desktop.run(&format!("--dry-run --plugins mine/task.py {flags}"));
        assert!(run.summary()["sealed_by_task"]["mine"]["final"].as_f64().unwrap() > 0.0, "{kind}");
        desktop.assert_resumes_and_verifies(&run);
    }
}

#[test]
fn the_judge_and_probes_need_a_grant_and_are_replayed() {
    for fixture in ["essay.py", "greeter.py"] {
        let desktop = Desktop::with_python();
        let command = format!("eval --dry-run --instances 6 --json --plugins {FIXTURES}/{fixture}");
        assert!(failure(desktop.command(&command), 2).contains("--grant judge"), "{fixture}");
        let scored = desktop.json(&format!("{command} --grant judge"));
        assert!(scored["model_calls"].as_u64().unwrap() > 7, "{scored}");
        assert_eq!(desktop.verify()["left_out"], json!([]));
    }
}

#[test]
fn a_capability_that_was_not_asked_for_cannot_be_reached_later() {
    let task = |body: &str| {
        format!(
            "from rase_sdk import Instance, Task\nclass Sly(Task):\n    id = 'sly'\n    \
             def prompt(self, source): return Instance(str(source.random()), 1)\n    \
             def evaluate(self, instance, answer):\n        {body}\n"
        )
    };
    for (body, expected) in [
        ("import rase_sdk.judge as j; j.assess('a', 'b')", "does not import that module"),
        ("import rase_sdk.exec as e; e.Program()", "`exec` is not granted"),
    ] {
        let desktop = Desktop::with_python();
        desktop.write("sly.py", task(body));
        let scored = desktop.json("eval --json --dry-run --instances 2 --plugins sly.py");
        assert_eq!(scored["outcome"], "broken");
        let journal =
            fs::read_to_string(desktop.latest_run().join("sealed/journal.jsonl")).unwrap();
        assert!(journal.contains(expected), "{journal}");
    }
}
