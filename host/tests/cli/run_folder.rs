//! What a run prints and leaves behind.

use std::fs;

use rase_core::Digest;
use rase_record::{Event, Stratification, read_journal};
use rase_report::{History, Summary};
use serde_json::{Value, json};

use crate::support::{Desktop, dry_run, dry_run_with_python};

#[test]
fn the_classic_suite_leaves_the_documented_folder() {
    let (_desktop, run) = dry_run_with_python("--plugins $PLUGINS --generations 3");
    let summary = run.summary();
    for key in [
        "total_tokens",
        "duration_seconds",
        "final_best_score",
        "improvement_over_baseline",
        "accepted",
    ] {
        assert!(summary[key].is_number(), "{key}");
    }
    assert_eq!((&summary["format_version"], &summary["suite"]), (&json!(1), &json!("rase")));
    assert_eq!(summary["generation_scores"].as_array().unwrap().len(), 4);
    assert_eq!(summary["generation_success_rates"].as_array().unwrap().len(), 4);
    assert_eq!(summary["python_runtime"], json!(crate::support::python_runtime().digest));
    let keys: Vec<&String> = summary["sealed"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["baseline", "final", "gain", "low", "high", "n"]);
    assert!(run.text(summary["best_artifact"].as_str().unwrap()).contains("helpful assistant"));

    for number in 0..=3 {
        let generation = run.json(&format!("generation_{number}.json"));
        assert_eq!(generation["score"], summary["generation_scores"][number]);
        if number == 0 {
            assert_eq!(generation["tasks"].as_object().unwrap().len(), 8);
            assert!(generation["transfer"].is_object());
        } else if generation["transfer"].is_object() {
            assert_eq!(generation["change"]["leader_changed"], true);
        }
        assert_eq!(generation["proposals"].as_array().unwrap().len() >= 3, number > 0);
        assert!(generation["trajectories"][0]["judgement"]["verdict"]["feedback"].is_string());
    }
    for line in
        ["Baseline:", "Result:", "95% interval", "Stopped:  at the generation cap", "Folder:"]
    {
        assert!(run.stdout.contains(line), "{line}");
    }
    assert!(run.stderr.starts_with("Backend:") && run.stderr.contains("\nTime:"));
}

#[test]
fn every_output_of_a_dry_run_says_that_it_is_simulated() {
    let (_desktop, run) = dry_run("--suite starter");
    assert!(
        run.stdout.contains("SIMULATED")
            && run.stderr.lines().next().unwrap().contains("SIMULATED")
    );
    assert!(run.text("report.html").contains("<h1>Simulated run"));
    assert!(run.summary()["best_artifact"].as_str().unwrap().contains("simulated"));
    for name in ["summary.json", "generation_1.json"] {
        assert_eq!(run.json(name)["simulated"], true);
    }
}

#[test]
fn the_summary_follows_from_the_journal_alone() {
    let (_desktop, run) = dry_run("--suite starter --json");
    let Event::Started { setup, .. } = run.events().remove(0) else { panic!() };
    let mut history = History::new(*setup);
    let entries = read_journal(run.text("journal.jsonl").as_bytes()).unwrap();
    entries.iter().for_each(|entry| history.apply(entry));
    assert_eq!(json!(Summary::of(&history)), run.summary());
    let mut printed: Value = serde_json::from_str(&run.stdout).unwrap();
    assert!(printed.as_object_mut().unwrap().remove("run_folder").is_some());
    assert_eq!(printed, run.summary());

    let Some(Event::Finished { result, pairs, sealed_head, .. }) = run.events().pop() else {
        panic!()
    };
    assert_eq!(result, Stratification::result(Some(Stratification::Task), &pairs, false));
    let last_line: Value =
        serde_json::from_str(run.text("sealed/journal.jsonl").lines().last().unwrap()).unwrap();
    assert_eq!(last_line["hash"].as_str().unwrap().parse::<Digest>(), Ok(sealed_head));
}

#[test]
fn an_evolved_skill_starts_another_run_with_its_examples() {
    let (desktop, first) = dry_run("--suite starter");
    let text = first.folder.join(first.summary()["best_artifact"].as_str().unwrap());
    let exact = text.with_extension("json");
    let skill: rase_core::Artifact = serde_json::from_slice(&fs::read(&exact).unwrap()).unwrap();
    assert!(!skill.examples.is_empty());
    for file in [text, exact] {
        let second = desktop
            .run(&format!("--dry-run --suite starter --generations 0 --skill {}", file.display()));
        let Event::Started { setup, .. } = second.events().remove(0) else { panic!() };
        assert_eq!(setup.baseline, skill);
    }
}

#[test]
fn text_stays_text_in_the_page_and_the_terminal() {
    let desktop = Desktop::new();
    desktop.write(
        "skill.md",
        "</pre><script>alert(1)</script> {{ 7 * 7 }} \u{1b}[2J\u{1b}]0;title\u{7}",
    );
    let run = desktop.run("--dry-run --suite starter --skill skill.md");
    assert!(
        !run.text("report.html").contains("<script>")
            && run.text("report.html").contains("&lt;script&gt;")
    );
    assert!(run.stdout.contains("{{ 7 * 7 }} \\u{1b}[2J"));
    assert!(!(run.stdout + &run.stderr).contains(['\u{1b}', '\u{7}', '\r']));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Desktop::new().command("tasks").stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
