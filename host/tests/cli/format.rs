//! The stored format: its schemas, and a recorded run that every later version must open.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::Desktop;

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
    assert_eq!([&verified["hash"], &verified["left_out"]], [&stored["journal_hash"], &json!([])]);
    assert_eq!(verified["checked"]["sealed_tests"], 2);
    fs::remove_file(desktop.latest_run().join("summary.json")).unwrap();
    let derived = desktop.resume("").summary();
    for key in ["outcome", "sealed", "best_artifact", "generation_scores", "total_tokens"] {
        assert_eq!(derived[key], stored[key], "{key}");
    }
}
