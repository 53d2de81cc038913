//! `verify` against edits, and against forgeries whose chain is whole.

use std::{fs, path::Path};

use rase_core::Digest;
use serde_json::{Value, json};

use crate::support::{Desktop, dry_run, dry_run_with_python, failure};

/// Changes the first event that `is_target`, and hashes the chain anew. Returns that line's number.
pub fn forge(
    file: &Path,
    is_target: impl Fn(&Value) -> bool,
    change: impl Fn(&mut Value),
) -> usize {
    let text = fs::read_to_string(file).unwrap();
    let entry = |line: &str| serde_json::from_str::<Value>(line).unwrap()["entry"].take();
    let mut entries: Vec<Value> = text.lines().map(entry).collect();
    let place = entries.iter().position(|entry| is_target(&entry["event"])).unwrap();
    change(&mut entries[place]["event"]);
    let (mut head, mut forged) = (Digest::default(), String::new());
    for mut entry in entries {
        entry["prev"] = json!(head);
        head = Digest::of(&entry);
        forged += &format!("{}\n", json!({ "hash": head, "entry": entry }));
    }
    fs::write(file, forged).unwrap();
    place + 1
}

pub fn flaw(desktop: &Desktop) -> Value {
    let output = desktop.on_latest("verify --json").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["flaw"].take()
}

const RUN: &str = "--task username --generations 8 --max-calls 1500";

#[test]
fn a_whole_run_is_confirmed_with_its_hash_and_without_sealed_it_says_what_it_left_out() {
    let (desktop, run) = dry_run_with_python("--generations 1 --max-calls 250");
    let (whole, hash) = (desktop.verify(), run.summary()["journal_hash"].clone());
    let trials = run.text("journal.jsonl") + &run.text("sealed/journal.jsonl");
    assert_eq!(whole["checked"]["verdicts"], trials.matches(r#""type":"trial""#).count());
    assert_eq!([&whole["hash"], &whole["left_out"]], [&hash, &json!([])]);
    let hash = hash.as_str().unwrap();
    assert!(run.stdout.contains(hash));
    let plain = desktop.finish(desktop.on_latest("verify")).stdout;
    assert!(
        plain.contains(hash)
            && plain.contains("hash that you trust")
            && plain.contains("SIMULATED")
    );
    desktop.finish(desktop.on_latest(&format!("verify --expect {hash}")));
    let other = format!("verify --expect {}", Digest::default());
    assert!(failure(desktop.on_latest(&other), 1).contains("ends at another hash"));

    fs::remove_dir_all(run.folder.join("sealed")).unwrap();
    let shared = desktop.verify();
    assert!(shared["left_out"][0].as_str().unwrap().contains("sealed/ is absent"));
    assert!(shared["checked"]["verdicts"].as_u64() < whole["checked"]["verdicts"].as_u64());
    assert_eq!(shared["checked"]["sealed_tests"], 1);
}

#[test]
fn verdicts_are_checked_again_on_another_build_of_the_python_runtime() {
    let (desktop, run) =
        dry_run_with_python("--task sum-of-squares --generations 0 --max-calls 30");
    let mut runtime = fs::read(&crate::support::python_runtime().path).unwrap();
    runtime.extend([0, 2, 1, b'x']);
    desktop.write("other.wasm", runtime);
    let mut command = desktop.on_latest("verify --json");
    command.env("RASE_PYTHON_RUNTIME", "other.wasm");
    let verified: Value = serde_json::from_str(&desktop.finish(command).stdout).unwrap();
    assert_eq!(verified, desktop.verify());
    assert!(verified["checked"]["verdicts"].as_u64().unwrap() >= 10);
    assert_eq!(verified["hash"], run.summary()["journal_hash"]);
}

#[test]
fn an_edit_to_any_file_is_named() {
    let (desktop, run) = dry_run(RUN);
    let summary = run.summary();
    let component = fs::read_dir(run.folder.join("components")).unwrap().next().unwrap().unwrap();
    let component = format!("components/{}", component.file_name().to_string_lossy());
    let tenth_line = |text: String| text.replacen("\"seq\":9,", "\"seq\":9, ", 1);
    let without_last_line = |text: String| text[..=text.trim_end().rfind('\n').unwrap()].to_owned();
    let best_json = summary["best_artifact"].as_str().unwrap().replace(".md", ".json");
    type Edit<'e> = &'e dyn Fn(String) -> String;
    let edits: [(&str, Edit, Value); 12] = [
        ("journal.jsonl", &tenth_line, json!(10)),
        ("sealed/journal.jsonl", &tenth_line, json!(10)),
        ("journal.jsonl", &|text| text.replacen("username", "usernamf", 1), json!(1)),
        ("journal.jsonl", &without_last_line, json!(null)),
        ("sealed/journal.jsonl", &without_last_line, json!(null)),
        ("summary.json", &|text| text.replacen("\"n\": ", "\"n\": 1", 1), json!(null)),
        (summary["best_artifact"].as_str().unwrap(), &|text| text + "Cheat.", json!(null)),
        (&component, &|text| text, json!(null)),
        ("summary.json", &|text| text.replacen("\"simulated\": true,", "", 1), json!(null)),
        ("report.html", &|text| text.replace("SIMULATED", "real"), json!(null)),
        ("generation_1.json", &|text| text.replacen("0.", "1.", 1), json!(null)),
        (&best_json, &|_| "{}".to_owned(), json!(null)),
    ];
    for (file, edit, line) in edits {
        let (path, original) = (run.folder.join(file), fs::read(run.folder.join(file)).unwrap());
        fs::write(&path, edit(String::from_utf8_lossy(&original).into_owned())).unwrap();
        let flaw = flaw(&desktop);
        assert_eq!([&flaw["file"], &flaw["line"]], [&json!(file), &line], "{flaw}");
        fs::write(&path, original).unwrap();
    }
    assert_eq!(desktop.verify()["ok"], true);
}

#[test]
fn a_stale_or_missing_file_is_a_flaw_and_a_foreign_one_is_named() {
    let (desktop, run) = dry_run("--task username --generations 1 --max-calls 200");
    let first_phase = run.text("summary.json");
    let best = desktop.resume("--generations 2 --max-calls 500").summary()["best_artifact"].take();
    fs::write(run.folder.join("summary.json"), first_phase).unwrap();
    assert_eq!(flaw(&desktop)["file"], "summary.json");
    desktop.finish(desktop.on_latest("report"));
    fs::rename(run.folder.join(best.as_str().unwrap()), run.folder.join("evolved_skills/best.md"))
        .unwrap();
    assert_eq!(flaw(&desktop)["file"], best);
    desktop.finish(desktop.on_latest("report"));
    let left_out = json!(["evolved_skills/best.md, which the journal does not give"]);
    assert_eq!(desktop.verify()["left_out"], left_out);
}

#[test]
fn a_forgery_with_a_whole_chain_is_caught_at_its_record() {
    let (desktop, run) = dry_run(RUN);
    let (journal, original) = (run.folder.join("journal.jsonl"), run.text("journal.jsonl"));
    let nobody = json!(Digest::default());
    for (kind, pointer, value, fault) in [
        ("trial", "/trial/judgement/verdict/score", json!(0.25), "its evaluator does not give"),
        ("trial", "/trial/answer", json!("other"), "not that of its call"),
        ("call", "/call/request/temperature", json!(1.5), "does not give its key"),
        ("started", "/setup/settings/alpha", json!(0.5), "judge's hash"),
        ("raced", "/placings/0/score", json!(0.999), "its trials do not"),
        ("gate-tested", "/test/pairs/0/challenger", json!(0.25), "its trials do not"),
        ("gate-tested", "/test/wealth", json!(1e6), "its pairs do not give"),
        ("gate-tested", "/test/alpha", json!(0.06), "spends more α"),
        ("champion-replaced", "/champion", nobody.clone(), "did not accept"),
        ("seal-opened", "/artifact", nobody, "did not accept"),
        ("finished", "/pairs/0/challenger", json!(0.25), "the sealed trials do not"),
        ("finished", "/result/low", json!(0.99), "its pairs do not give"),
        ("finished", "/outcome", json!("regressed"), "its interval does not give"),
    ] {
        let change = |event: &mut Value| *event.pointer_mut(pointer).unwrap() = value.clone();
        let line = forge(&journal, |event| event["type"] == kind, change);
        let flaw = flaw(&desktop);
        assert!(
            flaw["line"] == line && flaw["fault"].as_str().unwrap().contains(fault),
            "{pointer}: {flaw}"
        );
        fs::write(&journal, &original).unwrap();
    }
    forge(&journal, |_| true, |event| event["setup"]["format_version"] = json!(99));
    assert!(flaw(&desktop)["fault"].as_str().unwrap().contains("newer rase-host"));
}
