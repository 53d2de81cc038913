//! `analyze`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Desktop, dry_run, dry_run_with_python, failure};

/// As the Python RASE-Bench writes it.
const SEVEN_KEYS: &str = r#"{
  "model_name": "qwen2.5:7b", "total_tokens": 40000, "duration_seconds": 600.0,
  "final_best_score": 0.75, "improvement_over_baseline": 0.5,
  "generation_scores": [0.25, 0.75, 0.75, 0.75], "generation_success_rates": [0, 0.5, 0.5, 0.5]
}"#;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn its_figures_are_those_of_the_runs_own_files() {
    let (desktop, run) = dry_run_with_python("--generations 4 --no-examples");
    let (summary, all) = (run.summary(), desktop.json("analyze results --json --details"));
    let found = &all["runs"][0];
    assert_eq!([&found["sealed"], &found["outcome"]], [&summary["sealed"], &summary["outcome"]]);
    let points = found["generations"].as_array().unwrap();
    assert_eq!(points.len(), summary["generation_scores"].as_array().unwrap().len());
    for (point, score) in points.iter().zip(summary["generation_scores"].as_array().unwrap()) {
        let (value, ends) = (number(&point["score"]["value"]), &point["score"]["interval"]);
        assert!(
            (value - number(score)).abs() < 1e-9
                && number(&ends[0]) <= value
                && value <= number(&ends[1])
        );
    }
    let rate = 1e4 * number(&summary["sealed"]["gain"]) / number(&summary["total_tokens"]);
    assert!((number(&found["sealed_gain_per_10k_tokens"]["value"]) - rate).abs() < 1e-9);
    let splits = &found["splits"];
    let gap = number(&splits["training"]["value"]) - number(&summary["sealed"]["final"]);
    assert!((number(&splits["gap_to_sealed"]["value"]) - gap).abs() < 1e-9);

    let (tallies, candidates) = (
        found["proposals"].as_array().unwrap(),
        found["details"]["candidates"].as_array().unwrap(),
    );
    let total = |key: &str, origins: &[&str]| -> u64 {
        let chosen =
            tallies.iter().filter(|tally| origins.iter().any(|one| tally["origin"] == *one));
        chosen.map(|tally| tally[key].as_u64().unwrap()).sum()
    };
    assert_eq!(total("proposed", &["debated", "undebated"]), summary["proposals"]["written"]);
    let wins = candidates
        .iter()
        .filter(|one| one["gain_over_parent"].as_f64().is_some_and(|gain| gain > 1e-9));
    let beat_parent = total("beat_parent", &["debated", "undebated", "unwritten"]);
    assert_eq!(beat_parent, wins.count() as u64);
    assert_ne!(beat_parent, 0);
    let shown = desktop.stdout("analyze results --details");
    for part in [
        "SIMULATED",
        "Plateau:",
        "Training score minus this",
        "Better than it",
        "Test result",
        "Over its parent",
    ] {
        assert!(shown.contains(part), "{part}: {shown}");
    }
}

#[test]
fn a_run_that_was_killed_in_the_middle_of_a_line_is_read_and_left_as_it_is() {
    let (desktop, run) = dry_run("--suite starter");
    let journal = run.text("journal.jsonl");
    let cut = &journal.as_bytes()[..journal.find(r#""search-ended""#).unwrap()];
    fs::write(run.folder.join("journal.jsonl"), cut).unwrap();
    fs::remove_dir_all(run.folder.join("sealed")).unwrap();
    let shown = desktop.stdout("analyze results");
    assert!(
        shown.contains("unfinished")
            && shown.contains("Training score")
            && !shown.contains("test instances")
    );
    assert_eq!(fs::read(run.folder.join("journal.jsonl")).unwrap(), cut);
}

#[test]
fn scoring_one_skill_compares_nothing() {
    let desktop = Desktop::new();
    desktop.stdout("eval --dry-run --suite starter");
    assert!(desktop.stdout("analyze results").contains("Outcome:  untested"));
}

#[test]
fn the_python_summary_is_read_and_claims_nothing() {
    let desktop = Desktop::new();
    desktop.write("summary.json", format!("\u{feff}{SEVEN_KEYS}"));
    insta::assert_snapshot!(desktop.stdout("analyze summary.json"));
    let found = &desktop.json("analyze . --json")["runs"][0];
    assert_eq!(
        [&found["outcome"], &found["training_gain_per_10k_tokens"]],
        [&Value::Null, &json!(0.125)]
    );
    assert_eq!(found["plateau"], json!({"last_rise": 1, "levelled_off": true}));

    desktop.write("other.json", "{\n\"name\": 1}");
    assert!(
        failure(desktop.command("analyze other.json"), 2)
            .contains("other.json, line 2: this is no run's summary")
    );
}

#[test]
fn a_score_that_python_wrote_as_nan_is_unknown() {
    let desktop = Desktop::new();
    desktop.write("summary.json", SEVEN_KEYS.replace("0.25, 0.75,", "0.25, NaN,"));
    let points = &desktop.json("analyze . --json")["runs"][0]["generations"];
    assert_eq!([&points[1]["score"], &points[1]["gain"]], [&Value::Null; 2]);
    assert_eq!(points[2]["gain"]["value"], 0.5);
}

#[test]
fn a_comparison_warns_only_where_the_evaluators_differ() {
    let (desktop, _) = dry_run("--suite starter");
    desktop.run("--dry-run --suite starter --seed 2 --no-meta");
    let alike = desktop.stdout("analyze results");
    assert!(
        alike.lines().count() == 3 && alike.contains("Hardware") && alike.contains(" core"),
        "{alike}"
    );

    desktop.run("--dry-run --suite starter --level easy");
    desktop.write("python.json", SEVEN_KEYS.replace("qwen", "\\u001b[2Jqwen"));
    let shown = desktop.stdout("analyze results python.json");
    for part in [
        "They differ in: level",
        "names no evaluators",
        "simulated runs stand beside",
        "\\u{1b}[2Jqwen",
    ] {
        assert!(shown.contains(part), "{part}: {shown}");
    }
}
