//! A Python author's path, and `plugin check`.

use std::{collections::BTreeMap, fs, path::PathBuf, process::Command, sync::OnceLock};

use serde_json::{Value, json};

use crate::support::{Desktop, failure, stderr};

/// With the caller's `PATH`, for `python3` or `cargo`.
pub fn with_tools(desktop: &Desktop, arguments: &str) -> Command {
    let mut command = desktop.command(arguments);
    command
        .envs(std::env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("RASE_")));
    command
}

fn faulty() -> &'static str {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let built = BUILT.get_or_init(|| {
        let folder = PathBuf::from(concat!(env!("CARGO_TARGET_TMPDIR"), "/faulty"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("task.py"), include_str!("../fixtures/faulty/task.py")).unwrap();
        let desktop = Desktop::with_python();
        let mut build = with_tools(&desktop, "plugin build --no-check");
        build.arg(&folder);
        failure(build, 0);
        folder.join("faulty.wasm")
    });
    built.to_str().unwrap()
}

#[test]
#[ignore = "builds and compiles a Python component: just test-tools"]
fn three_commands_lead_from_an_empty_folder_to_a_checked_running_task() {
    let desktop = Desktop::with_python();
    desktop.stdout("plugin new spell-back --lang python");
    let native = Command::new("python3")
        .args(["-m", "unittest"])
        .current_dir(desktop.path().join("spell-back"))
        .output()
        .unwrap();
    assert!(
        native.status.success() && stderr(&native).contains("Ran 1 test"),
        "{}",
        stderr(&native)
    );
    let built = with_tools(&desktop, "plugin build spell-back").output().unwrap();
    assert!(built.stdout.starts_with(b"spell-back: passed\nTry"), "{}", stderr(&built));
    let run = desktop.run("--dry-run --plugins spell-back --generations 2 --max-calls 300");
    assert!(run.summary()["sealed_by_task"]["spell-back"]["final"].as_f64().unwrap() > 0.0);
    assert_eq!(desktop.verify()["left_out"], json!([]));
    let trials = |plugins: &str| {
        let scored =
            desktop.json(&format!("eval --json --dry-run --instances 12 --plugins {plugins}"));
        let folder = desktop.path().join(scored["run_folder"].as_str().unwrap());
        let mut events = crate::support::events(&folder.join("sealed/journal.jsonl"));
        events.retain(|event| matches!(event, rase_record::Event::Trial { .. }));
        events
    };
    assert_eq!(trials("spell-back/task.py"), trials("spell-back"));
    let inspected = desktop.json("plugin inspect --json spell-back/spell-back.wasm");
    assert_eq!(inspected["capabilities"], json!(["log", "wasi (inert)"]));
}

#[test]
#[ignore = "compiles CPython four times: just test-tools"]
fn the_other_templates_pass_their_own_tests_and_their_check_and_run() {
    for (kind, flag) in [
        ("improver", "--task username --improver"),
        ("skill", "--task username --skill-module"),
        ("program-task", "--plugins"),
        ("environment", "--plugins"),
    ] {
        let desktop = Desktop::with_python();
        desktop.stdout(&format!("plugin new own --lang python --kind {kind}"));
        let mut native = Command::new("python3");
        native.args(["-m", "unittest"]).current_dir(desktop.path().join("own"));
        assert!(failure(native, 0).contains("Ran 1 test"));
        let built = with_tools(&desktop, "plugin build own").output().unwrap();
        assert!(built.stdout.starts_with(b"own: passed"), "{built:?}");
        let run = desktop
            .run(&format!("--dry-run --generations 2 --sealed-pairs 10 {flag} own/own.wasm"));
        assert!(run.summary()["proposals"]["usable"].as_u64().unwrap() > 0, "{}", run.stderr);
        assert!(run.summary()["sealed"]["final"].as_f64().unwrap() > 0.0);
        assert_eq!(desktop.verify()["left_out"], json!([]));
    }
}

#[test]
#[ignore = "builds and compiles a Python component: just test-tools"]
fn a_task_that_imports_the_judge_asks_for_it_and_runs_once_granted() {
    let desktop = Desktop::with_python();
    fs::create_dir(desktop.path().join("essay")).unwrap();
    desktop.write("essay/task.py", include_str!("../fixtures/essay.py"));
    let built = with_tools(&desktop, "plugin build essay").output().unwrap();
    assert!(built.stdout.starts_with(b"essay: passed"), "{built:?}");
    let inspected = desktop.json("plugin inspect --json essay/essay.wasm");
    assert_eq!(inspected["capabilities"], json!(["judge", "log", "wasi (inert)"]));
    let flags = "eval --plugins essay --dry-run --instances 10 --json";
    assert!(failure(desktop.command(flags), 2).contains("--grant judge"));
    let scored = desktop.json(&format!("{flags} --grant judge"));
    assert!(scored["mean"].as_f64().unwrap() > 0.0 && scored["model_calls"] == 21, "{scored}");
}

#[test]
#[ignore = "builds and compiles a Python component: just test-tools"]
fn a_task_that_sends_probes_asks_for_the_judge_and_runs_once_granted() {
    let desktop = Desktop::with_python();
    fs::create_dir(desktop.path().join("greeter")).unwrap();
    desktop.write("greeter/task.py", include_str!("../fixtures/greeter.py"));
    let built = with_tools(&desktop, "plugin build greeter").output().unwrap();
    assert!(built.stdout.starts_with(b"greeter: passed"), "{built:?}");
    let flags = "eval --plugins greeter --dry-run --instances 10 --json";
    assert!(failure(desktop.command(flags), 2).contains("--grant judge"));
    let scored = desktop.json(&format!("{flags} --grant judge"));
    assert!(scored["mean"].as_f64().unwrap() > 0.0, "{scored}");
    assert_eq!(desktop.verify()["checked"]["verdicts"], 10);
}

#[test]
fn a_task_that_does_not_import_is_shown_with_its_line() {
    let desktop = Desktop::with_python();
    desktop.write("task.py", "\nimport numpy\n");
    let said = failure(with_tools(&desktop, "plugin build ."), 1);
    assert!(
        said.contains("File \"task.py\", line 2")
            && said.trim_end().contains("No module named 'numpy'"),
        "{said}"
    );
    assert!(!said.contains("rase_"), "{said}");
}

#[test]
#[ignore = "builds and compiles a Python component: just test-tools"]
fn every_fault_is_found_and_named() {
    let desktop = Desktop::with_python();
    let output = desktop.command("plugin check --json").arg(faulty()).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let tasks: BTreeMap<&str, &Value> = report["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| (task["id"].as_str().unwrap(), task))
        .collect();
    let rules = |id: &str, kind: &str| {
        Vec::from_iter(
            tasks[id][kind]
                .as_array()
                .unwrap()
                .iter()
                .map(|finding| finding["rule"].as_str().unwrap()),
        )
    };
    let faults: [(&str, &[&str]); 20] = [
        ("sound", &[]),
        ("boastful", &["anchors"]),
        ("coder", &[]),
        ("telling", &[]),
        ("unseeded", &["same-instances"]),
        ("moody", &["same-scores"]),
        ("narrow", &["distinct-instances"]),
        ("self-denying", &["reference-answer"]),
        ("lenient", &["wrong-answer"]),
        ("disordered", &["anchors"]),
        ("likes-silence", &["empty-answer"]),
        ("likes-echoes", &["echoed-prompt", "copied-lines"]),
        ("likes-any-number", &["another-answer", "fixed-reply"]),
        ("lopsided", &["fixed-reply"]),
        ("likes-vocabulary", &["fixed-reply"]),
        ("copyable", &["copied-lines"]),
        ("likes-keywords", &["keyword-pile"]),
        ("likes-length", &["long-answer"]),
        ("brittle", &["odd-text"]),
        ("greedy", &["limits"]),
    ];
    assert_eq!(
        faults.map(|(id, _)| (id, rules(id, "faults"))),
        faults.map(|(id, rules)| (id, rules.to_vec()))
    );
    assert_eq!(
        [rules("telling", "warnings"), rules("sound", "warnings")],
        [vec!["key-in-prompt"], vec![]]
    );
    let exception = tasks["brittle"]["faults"][0]["message"].as_str().unwrap();
    let line = 1 + include_str!("../fixtures/faulty/task.py")
        .lines()
        .position(|line| line.contains("ascii"))
        .unwrap();
    assert!(
        exception.contains("UnicodeEncodeError")
            && exception.ends_with(&format!("task.py, line {line}")),
        "{exception}"
    );
}

#[test]
#[ignore = "builds and compiles a Python component: just test-tools"]
fn a_scorer_runs_an_answer_and_its_logs_show_only_when_asked_for() {
    let desktop = Desktop::with_python();
    desktop
        .write("rows.csv", "input,target\nRepeat.,2\n")
        .write("answers", r#"{"response": "def f(p): return p + p"}"#);
    let score = |flags: &str| {
        let mut command = desktop.command(&format!(
            "score --data rows.csv --responses answers --scorer coder {flags} --plugins"
        ));
        command.arg(faulty()).output().unwrap()
    };
    desktop.write("policy.toml", "capabilities = ['exec']");
    let (quiet, verbose, barred) = (score(""), score("-v"), score("-v --policy policy.toml"));
    assert!(quiet.stdout.starts_with(b"1 of 1 pass"), "{quiet:?}");
    for line in ["Logged 2", "Printed 2"] {
        assert_eq!(
            [&quiet, &verbose, &barred].map(|output| stderr(output).contains(line)),
            [false, true, false],
            "{line}"
        );
    }
}

#[test]
#[ignore = "reviews every shipped task: just test-tools"]
fn every_shipped_component_passes() {
    // The time limit is the one that depends on the machine and its load.
    let output =
        Desktop::with_python().command("plugin check --json --timeout 2m $PLUGINS").output();
    let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert!(report["ok"] == true && report["tasks"].as_array().unwrap().len() >= 38, "{report:#}");
}

#[test]
#[ignore = "starts thousands of interpreters: just test-tools"]
fn the_check_fails_an_environment_that_rewards_no_skill() {
    let drawn_code = r#""".join(source.sample("123456789", source.by_level(3, 4, 6)))"#;
    type Edits<'e> = &'e [(&'e str, &'e str)];
    let faults: [(Edits, &[&str]); 3] = [
        (
            &[("code=safe.code)]", "code='0')]"), ("Verdict(0.0", "Verdict(0.15")],
            &["oracle", "doing-nothing", "random-actions", "fixed-script"],
        ),
        (&[(drawn_code, "'123'")], &["fixed-script"]),
        (&[("code == safe.code", "int(code) == int(safe.code)")], &["odd-text"]),
    ];
    for (edits, rules) in faults {
        let source = crate::agents::TEMPLATE.replace("max_turns = 4", "max_turns = 2");
        let desktop = Desktop::with_python();
        desktop
            .write("task.py", edits.iter().fold(source, |text, (old, new)| text.replace(old, new)));
        let output = desktop.command("plugin check --json task.py").output().unwrap();
        let review: Value = serde_json::from_slice(&output.stdout).unwrap();
        let faults = review["tasks"][0]["faults"].as_array().unwrap();
        assert_eq!(Vec::from_iter(faults.iter().map(|fault| &fault["rule"])), rules, "{review}");
    }
}
