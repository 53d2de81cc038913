//! A MolP2SBench release, on records made up for the purpose.

use std::{collections::HashSet, fs};

use rase_record::Event;
use serde_json::{Value, json};

use crate::support::{
    Desktop, failure,
    server::{Act, Server, turns},
    text_under,
};

/// The dipole's first digit is the index of the candidate that has it. Each scaffold has two records.
fn release(scaffolds: usize) -> Desktop {
    let desktop = Desktop::new();
    for property in ["dipole", "gap"] {
        fs::create_dir_all(desktop.path().join("release/data").join(property)).unwrap();
        for (view, dipole_shift, label_shift) in
            [("correct", 0, 0), ("shuffled", 1, 0), ("counterfactual", 2, 2)]
        {
            let (mut records, mut labels) = (String::new(), Vec::new());
            for n in 0..2 * scaffolds {
                let chain = format!("{}O", "C".repeat(n / 2 + 1));
                let id = format!("{}-{n}", if label_shift == 0 { "true" } else { "other" });
                let record = json!({
                    "record_id": id,
                    "masked_smiles": format!("[*:1]{chain}"),
                    "mask": { "level": "functional_group", "attachment_count": 1 },
                    "properties": { "dipole": format!("{}.{n}{dipole_shift}", (n + dipole_shift) % 3) },
                    "candidate_completed_smiles": (["C", "N", "F"].map(|atom| format!("{atom}{chain}{}", n % 2))),
                });
                records += &format!("{record}\n");
                labels.insert(
                    0,
                    json!({ "record_id": id, "label": (n + label_shift) % 3 }).to_string(),
                );
            }
            let stem = format!("release/data/{property}/{view}");
            desktop
                .write(&format!("{stem}.jsonl"), records)
                .write(&format!("{stem}.labels.jsonl"), labels.join("\n"));
        }
    }
    desktop
}

/// Reads the property under a skill that says so. Otherwise it goes by the structure alone.
fn chemist(_: usize, request: &Value) -> Act {
    let [skill, prompt] = turns(request);
    let dipole = prompt.split_once("\"dipole\":\"").map_or("0", |(_, rest)| &rest[..1]);
    let index = if skill.contains("Read") { dipole } else { "0" };
    Act::Say(format!("{{\"selected_candidate_index\": {index}}}"))
}

#[test]
fn the_controls_tell_a_model_that_reads_properties_from_one_that_guesses() {
    let (desktop, server) = (release(12), Server::start(chemist));
    let flags = format!("--data release --property dipole --endpoint {} --json", server.url);
    desktop.write("guess", "Guess.").write("read", "Read.");
    let result = desktop.json(&format!("eval --skill guess --skill read {flags}"));
    let mean = |view: &str, what: &str, side: &str| {
        result["controls"][view][what][side]["mean"].as_f64().unwrap()
    };
    assert_eq!((&result["n"], &result["second"]["mean"]), (&json!(12), &json!(1.0)));
    assert_eq!(
        [mean("shuffled", "drop", "final"), mean("counterfactual", "score", "final")],
        [1.0, 1.0]
    );
    assert_eq!(mean("shuffled", "drop", "baseline"), 0.0);
    assert!(mean("counterfactual", "score", "baseline") < 0.7);
}

#[test]
fn a_scaffold_stays_in_one_split_with_all_its_views() {
    let desktop = release(20);
    let run = desktop.run("--dry-run --data release/data/gap --generations 1");
    let scaffolds = |events: Vec<Event>| -> HashSet<String> {
        let group =
            |event| if let Event::Trial { instance, .. } = event { instance.group } else { None };
        events.into_iter().filter_map(group).collect()
    };
    let (trained, sealed) = (scaffolds(run.events()), scaffolds(run.sealed_events()));
    assert_eq!((trained.len(), sealed.len()), (12, 8));
    let shared = text_under(&run.folder, "sealed");
    assert!(sealed.iter().all(|scaffold| !shared.contains(scaffold)));
    assert_eq!(run.summary()["controls"]["shuffled"]["drop"]["final"]["n"], 8);
    for finding in ["with the true properties", "drop with shuffled", "follow counterfactual"] {
        assert!(run.stdout.contains(finding), "{finding}");
    }
    assert_eq!(desktop.verify()["left_out"], json!([]));
}

#[test]
fn what_a_release_lacks_is_named() {
    let desktop = release(6);
    let refusal = |data: &str| failure(desktop.command(&format!("run --dry-run --data {data}")), 2);
    assert!(refusal("release").contains("[dipole, gap]. Choose one with --property"));
    desktop
        .write("release/data/gap/shuffled.labels.jsonl", r#"{"record_id": "true-0", "label": 0}"#);
    assert!(
        refusal("release --property gap")
            .contains("shuffled.jsonl, line 2: shuffled.labels.jsonl has no label")
    );
}
