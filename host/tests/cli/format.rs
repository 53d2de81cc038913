//! The stored format: its schemas, and a recorded run that every later version must open.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    experiment::untimed,
    support::{Desktop, FIXTURES},
};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn the_published_schemas_are_those_of_the_types() {
    for (name, schema) in rase_report::schemas() {
        let path = format!("{ROOT}/docs/schemas/{name}");
        if std::env::var_os("INSTA_UPDATE").is_some_and(|value| value == "always") {
            fs::write(&path, format!("{schema:#}\n")).unwrap();
        }
        let published: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert!(published == schema, "{name} is stale. Run the tests with INSTA_UPDATE=always");
    }
}

/// The fixture is never recorded again. A new format gets one of its own beside it.
#[test]
fn a_run_of_format_1_verifies_and_its_reports_are_derived_again() {
    let desktop = Desktop::new();
    fs::create_dir(desktop.path().join("results")).unwrap();
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(format!("{ROOT}/host/tests/fixtures/format-1"));
    assert!(copy.arg(desktop.path().join("results/run_1")).status().unwrap().success());
    let stored = fs::read(desktop.latest_run().join("summary.json")).unwrap();
    let stored: Value = serde_json::from_slice(&stored).unwrap();

    let verified = desktop.verify();
    assert_eq!(verified["hash"], stored["journal_hash"]);
    let unchecked = "generation_0.json, generation_1.json, generation_2.json, report.html, summary.json, \
                     which another version derived";
    assert_eq!(verified["left_out"], json!([unchecked]));
    assert_eq!(verified["checked"]["sealed_tests"], 2);
    fs::remove_file(desktop.latest_run().join("summary.json")).unwrap();
    let derived = desktop.resume("").summary();
    for key in ["outcome", "sealed", "best_artifact", "generation_scores", "total_tokens"] {
        assert_eq!(derived[key], stored[key], "{key}");
    }
}

/// It fails if a new setting changes the fingerprints of stored runs, or the statistics move.
#[test]
fn the_published_pilot_merges_to_its_findings_again() {
    let desktop = Desktop::new();
    let (stored, copied) = (Path::new(ROOT).join("results/pilot"), desktop.path().join("pilot"));
    assert!(Command::new("cp").arg("-R").args([&stored, &copied]).status().unwrap().success());
    fs::remove_file(copied.join("report.html")).unwrap();
    desktop.write("pilot.toml", fs::read(format!("{ROOT}/examples/pilot.toml")).unwrap());
    desktop.stdout("experiment pilot.toml --merge --out pilot");
    let findings = untimed(&copied);
    desktop.write("findings.json", fs::read(format!("{FIXTURES}/pilot-findings.json")).unwrap());
    assert_eq!(findings, untimed(desktop.path()));
    let page = |folder: &Path| fs::read_to_string(folder.join("report.html")).unwrap();
    assert!(page(&copied) == page(&stored), "the committed report.html is stale. Merge again");

    let forecast = &desktop.json("experiment pilot.toml --plan --json")["forecast"];
    let number = |value: &Value| value.as_f64().unwrap();
    let calls = number(&forecast["calls"]) + number(&forecast["recursion_calls"]);
    let guessed = number(&forecast["tokens"]) / calls;
    let spent = number(&findings["total_tokens"]) / number(&findings["model_calls"]);
    assert!((0.7..1.4).contains(&(guessed / spent)), "{guessed} tokens a call, for {spent}");
}
