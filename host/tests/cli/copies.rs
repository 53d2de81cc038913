//! A test's rows are new: not near-copies of training rows, not quoted, and not tried before.

use std::collections::HashSet;

use rase_record::Event;
use serde_json::json;

use crate::support::{
    Desktop, failure,
    server::{Server, learner},
    stderr, sums,
};

fn keys(events: Vec<Event>) -> HashSet<String> {
    let key =
        |event| if let Event::Trial { instance, .. } = event { Some(instance.key) } else { None };
    events.into_iter().filter_map(key).collect()
}

#[test]
fn near_copies_stay_in_one_split() {
    let forms = ["Code {}?", "code {}!!", "RE: Code {}", "Hi Sam,\nCode {}?\nThanks,\nAna"];
    let rows = (0..50).flat_map(|n| {
        forms.map(|form| json!({"input": form.replace("{}", &n.to_string()), "target": n}))
    });
    let desktop = Desktop::new();
    desktop.write("rows", String::from_iter(rows.map(|row| format!("{row}\n"))));
    let run = desktop.run("--dry-run --data rows --generations 2");
    assert!(run.stderr.contains("150 of the rows are near-copies"), "{}", run.stderr);
    let (trained, sealed) = (keys(run.events()), keys(run.sealed_events()));
    assert_eq!(sealed.len(), 20);
    assert!(trained.is_disjoint(&sealed));
    desktop.assert_resumes_and_verifies(&run);
}

#[test]
fn a_skill_is_not_tested_on_rows_that_it_quotes() {
    let quotes = (0..30).map(|n| format!("Q: row-{n} - {n} + 7\nA: {}\n", n + 7));
    let desktop = Desktop::new();
    desktop.write("rows", sums(100)).write("mine.md", String::from_iter(quotes));
    assert_eq!(desktop.json("eval --dry-run --data rows --skill mine.md --json")["n"], 70);
    let said = failure(desktop.command("run --dry-run --data rows --challenger mine.md"), 2);
    assert!(said.contains("the challenger quotes"), "{said}");
}

#[test]
fn unseen_rows_are_found_by_their_text_in_any_order() {
    let desktop = Desktop::new();
    let reversed = String::from_iter(sums(100).split_inclusive('\n').rev());
    desktop.write("rows", sums(100)).write("reversed", reversed);
    let run = desktop.run("--dry-run --data rows --generations 1");
    let seen = keys(run.events());
    let flags =
        format!("eval --dry-run --data reversed --json --unseen-by {}", run.folder.display());
    let folder = desktop.path().join(desktop.json(&flags)["run_folder"].as_str().unwrap());
    let scored = keys(crate::support::events(&folder.join("sealed/journal.jsonl")));
    assert!(scored.is_disjoint(&seen));
    assert_eq!(scored.len() + seen.len(), 100);
}

#[test]
fn runs_on_the_same_sealed_rows_are_counted() {
    const WARNING: &str = "2 runs in this folder were tested on the same instances";
    let (desktop, server) = (Desktop::new(), Server::start(|_, request| learner(request)));
    desktop.write("rows", sums(30)).write("mine.md", "Mind the sum.");
    let flags = format!("--data rows --challenger mine.md --endpoint {}", server.url);
    assert!(!desktop.run(&format!("{flags} --sealed-seed 1")).stderr.contains("same instances"));
    assert!(!desktop.run(&flags).stderr.contains("same instances"));
    let again = desktop.run(&flags);
    assert!(again.stderr.contains(WARNING), "{}", again.stderr);
    assert!(desktop.stdout("analyze results --json").contains(WARNING));
    let said = stderr(&desktop.on_latest("export --format messages").output().unwrap());
    assert!(said.contains(WARNING), "{said}");
}
