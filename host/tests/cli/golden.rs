//! Recorded runs that pin what the loop does, and the flags of every command.
//!
//! The recordings of the current `LOOP_VERSION` are in `fixtures/loop-N`. A change to the loop
//! fails these tests until that version is raised. `RASE_RECORD_GOLDEN=1` then records whatever is
//! missing, and never replaces a recording.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use rase_core::Digest;
use rase_engine::LOOP_VERSION;
use rase_record::{Chain, Event, RunFolder, read_journal};
use serde_json::{Value, json};

use crate::support::{Desktop, FIXTURES, copy_folder, events, python_runtime, sums};

const CHAINS: [Chain; 2] = [Chain::Main, Chain::Sealed];
const TASK: &str = "--plugins reverse.wasm";
const DRAFT: &str =
    "Hello,\n\nWe sell a tool that sorts support tickets. It could help your team.\n";
const IMPROVE: &str = "improve draft.md --dry-run --intent reply --lens challenger";
const RAISE: &str = "The loop has changed. Undo the change, or raise LOOP_VERSION and record again";

fn with_inputs(desktop: Desktop) -> Desktop {
    let task = fs::read(format!("{FIXTURES}/contract-1.0.0/reverse.wasm")).unwrap();
    desktop.write("reverse.wasm", task).write("rows.jsonl", sums(60)).write("draft.md", DRAFT);
    desktop.write("a.md", "Answer the question.").write("b.md", "Answer briefly, and check it.");
    desktop
}

/// Runs `command` and returns the folder of its run.
fn make(desktop: &Desktop, command: &str) -> PathBuf {
    let result = desktop.json(&format!("{command} --json"));
    desktop.path().join(result["run_folder"].as_str().unwrap())
}

/// The path of a recording, which `record` makes if it is missing and recording is on.
fn recording(name: &str, record: impl FnOnce(&Path)) -> PathBuf {
    let path = PathBuf::from(format!("{FIXTURES}/loop-{LOOP_VERSION}/{name}"));
    if !path.exists() && env::var_os("RASE_RECORD_GOLDEN").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        record(&path);
    }
    assert!(
        path.exists(),
        "{} is missing. Run the tests with RASE_RECORD_GOLDEN=1",
        path.display()
    );
    path
}

/// What a run decided and asked, without its times, its notes and the details of its machine.
pub fn decisions(run: &Path) -> Vec<Value> {
    let (mut steps, mut calls) = (Vec::new(), Vec::new());
    for event in CHAINS.iter().flat_map(|chain| events(&run.join(chain.file()))) {
        match event {
            // Calls are journalled in the order in which their replies arrive.
            Event::Call { key, reply, .. } => calls.push(json!([key, reply])),
            Event::Started { mut setup, .. } => {
                setup.plan.notes.clear();
                steps.push(json!([setup.settings, setup.plan, setup.baseline, setup.data]));
            }
            Event::Remarked { remark } => steps.push(json!(remark.kind)),
            Event::Finished { outcome, result, pairs, controls, nearest_row, .. } => {
                steps.push(json!([outcome, result, pairs, controls, nearest_row]));
            }
            Event::Forecast { .. }
            | Event::Noted { .. }
            | Event::SealedCall { .. }
            | Event::Aborted { .. }
            | Event::Resumed { .. } => {}
            step => steps.push(json!(step)),
        }
    }
    calls.sort_by_key(Value::to_string);
    [steps, calls].concat()
}

fn assert_same_decisions(run: &Path, golden: &Path) {
    let (ours, recorded) = (decisions(run), decisions(golden));
    for (ours, recorded) in ours.iter().zip(&recorded) {
        assert_eq!(ours, recorded, "{RAISE}");
    }
    assert_eq!(ours.len(), recorded.len(), "{RAISE}");
}

/// Replaces the journals of `run` with the first `lines` entries of `golden`, as a kill leaves them.
fn install_cut_copy(golden: &Path, run: &Path, lines: usize) {
    let entries = read_journal(&fs::read(golden.join(Chain::Main.file())).unwrap()).unwrap();
    let entries = &entries[..lines];
    let sealed = fs::read_to_string(golden.join(Chain::Sealed.file())).unwrap();
    let sealed_calls = entries.iter().filter(|e| matches!(e.event, Event::SealedCall { .. }));
    let mut owed_calls = sealed_calls.count();
    let last_end = entries.iter().rev().find_map(|entry| match entry.event {
        Event::Finished { sealed_head, .. } => Some(sealed_head),
        _ => None,
    });
    let mut is_in_ended_test = last_end.is_some();
    let mut kept = String::new();
    for (line, entry) in sealed.split_inclusive('\n').zip(read_journal(sealed.as_bytes()).unwrap())
    {
        if owed_calls == 0 && !is_in_ended_test {
            break;
        }
        kept += line;
        owed_calls -= usize::from(matches!(entry.event, Event::Call { .. }));
        is_in_ended_test &= Some(entry.hash) != last_end;
    }
    fs::write(run.join(Chain::Sealed.file()), kept).unwrap();
    fs::write(run.join(Chain::Main.file()), "").unwrap();

    let mut folder = RunFolder::open(run).unwrap();
    folder.lock().unwrap();
    let mut journal = folder.journal(Chain::Main, |_| Ok(())).unwrap();
    for entry in entries {
        let event = match entry.event.clone() {
            // Each machine builds a Python runtime of its own.
            Event::Started { mut setup, .. } if setup.python_runtime.is_some() => {
                setup.python_runtime = Some(python_runtime().digest);
                setup.started()
            }
            event => event,
        };
        journal.append_at(entry.elapsed_ms, event).unwrap();
    }
}

/// Checks a new run of `command` against its recording, and then cut copies of the recording.
/// `extension` holds the larger budgets that the run is resumed with.
fn check(name: &str, command: &str, extension: Option<&str>) {
    let desktop =
        with_inputs(if name == "program" { Desktop::with_python() } else { Desktop::new() });
    let run = make(&desktop, command);
    let resume = |flags: &str| desktop.stdout(&format!("resume {} {flags}", run.display()));
    extension.map(resume);
    let golden = recording(name, |path| {
        fs::create_dir_all(path.join("sealed")).unwrap();
        for chain in CHAINS {
            fs::copy(run.join(chain.file()), path.join(chain.file())).unwrap();
        }
    });
    assert_same_decisions(&run, &golden);

    let recorded = events(&golden.join(Chain::Main.file()));
    let extended_at = recorded.iter().position(|event| matches!(event, Event::Resumed { .. }));
    for lines in [recorded.len() / 4, recorded.len() * 2 / 3, recorded.len() - 2] {
        install_cut_copy(&golden, &run, lines);
        resume("");
        extension.filter(|_| extended_at.is_some_and(|at| lines <= at)).map(resume);
        assert_same_decisions(&run, &golden);
    }
}

#[test]
fn a_skill() {
    let flags =
        "--generations 2 --population 2 --debate-agents 2 --max-calls 150 --sealed-pairs 10";
    check("skill", &format!("run --dry-run {TASK} {flags}"), None);
}

#[test]
fn rows() {
    check("rows", "run --dry-run --data rows.jsonl --generations 1 --max-calls 130", None);
}

#[test]
fn a_program() {
    // Feedback gives the share of fuel used, which on this task is 0% with every build of the runtime.
    let flags = "--generations 1 --population 1 --sealed-pairs 10 --gate greedy";
    check(
        "program",
        &format!("run --dry-run --task symbolic-regression --level easy {flags}"),
        None,
    );
}

#[test]
fn a_document() {
    check("document", &format!("{IMPROVE} --loops 3"), None);
}

#[test]
fn an_eval() {
    check("eval", &format!("eval --dry-run {TASK} --skill a.md b.md --instances 12"), None);
}

#[test]
fn an_extended_run() {
    let command = format!("run --dry-run {TASK} --generations 1 --max-calls 60");
    check("extended", &command, Some("--generations 2 --max-calls 130"));
}

#[test]
fn a_run_that_a_budget_stopped() {
    let command = format!("run --dry-run {TASK} --generations 9 --max-tokens 14000");
    check("stopped", &command, None);
}

/// Whole journals of these would be large, so each is pinned by the hash of its decisions.
#[test]
fn every_strategy_and_the_rarer_paths_of_the_loop() {
    let desktop = with_inputs(Desktop::new());
    let search = format!("run --dry-run {TASK} --generations 3 --population 2 --sealed-pairs 10");
    let strategies = rase_engine::strategies().iter().map(|info| format!("--strategy {}", info.id));
    let proposers = strategies.chain(["--improver one-fault-at-a-time".to_owned()]);
    let with_each = proposers.flat_map(|flag| {
        [format!("{search} --gate greedy {flag}"), format!("{IMPROVE} --loops 3 {flag}")]
    });
    let others = [
        format!("run --dry-run {TASK} --generations 12 --population 2 --max-calls 2000"),
        format!("run --dry-run {TASK} --challenger b.md --max-calls 100"),
        format!("run --dry-run {TASK} --width 48 --max-calls 600"),
        "run --dry-run --data rows.jsonl --max-calls 400".to_owned(),
        format!("{search} --level auto --no-feedback"),
        format!("{search} --skill-module majority-vote --max-calls 400"),
        "run --dry-run --task username --protect due-date --transfer destination --generations 1"
            .to_owned(),
    ];
    let line = |command: String| {
        format!("{} {command}\n", Digest::of(&decisions(&make(&desktop, &command))).short())
    };
    let lines = String::from_iter(with_each.chain(others).map(line));
    let golden = recording("hashes.txt", |path| fs::write(path, &lines).unwrap());
    assert_eq!(lines, fs::read_to_string(golden).unwrap(), "{RAISE}");
}

/// These two were made by the first release, and are never recorded again.
#[test]
fn runs_of_format_1_resume_extend_and_verify() {
    for name in ["eval", "interrupted"] {
        let desktop = with_inputs(Desktop::new());
        let run = desktop.path().join("run");
        copy_folder(&Path::new(FIXTURES).join("format-1-resumable").join(name), &run);
        let before = fs::read_to_string(run.join(Chain::Main.file())).unwrap();
        desktop.stdout("resume run");
        if name == "interrupted" {
            let extended = desktop.json("resume run --generations 4 --max-calls 400 --json");
            assert_eq!(extended["sealed"]["n"], 10);
        }
        assert!(fs::read_to_string(run.join(Chain::Main.file())).unwrap().starts_with(&before));
        assert_eq!(desktop.json("verify run --json")["ok"], true, "{name}");
    }
}

/// The flags and arguments that `--help` shows for `command` and for each of its subcommands.
fn flags_of(desktop: &Desktop, command: &str) -> Vec<String> {
    let help = desktop.stdout(&format!("{command} -h"));
    let (mut flags, mut subcommands, mut section) = (Vec::<String>::new(), Vec::new(), "");
    // A wrapped line is indented further than the line that it continues.
    let unwrapped =
        help.lines().fold(String::new(), |all, line| match line.starts_with("       ") {
            true => format!("{all} {}", line.trim()),
            false => format!("{all}\n{line}"),
        });
    for line in unwrapped.lines().filter(|line| !line.is_empty()) {
        let mut words = line.split_whitespace();
        if !line.starts_with(' ') {
            section = line;
        } else if section == "Commands:" {
            subcommands.extend(words.next().filter(|name| *name != "help"));
        } else {
            let usage = words.take_while(|word| {
                word.starts_with(['-', '<'])
                    || word.starts_with('[') && *word == word.to_uppercase()
            });
            let lists = ["[possible values: ", "[alias"]
                .map(|opening| line[line.find(opening)?..].split_inclusive(']').next());
            let parts = command.split_whitespace().chain(usage).chain(lists.into_iter().flatten());
            flags.push(Vec::from_iter(parts).join(" "));
        }
    }
    for name in subcommands {
        flags.extend(flags_of(desktop, &format!("{command} {name}")));
    }
    flags
}

#[test]
fn every_released_flag_is_still_there() {
    let desktop = with_inputs(Desktop::new());
    let flags = flags_of(&desktop, "");
    let path = Path::new(FIXTURES).join("flags.txt");
    let pinned = fs::read_to_string(&path).unwrap_or_default();
    let gone = Vec::from_iter(pinned.lines().filter(|flag| !flags.iter().any(|own| own == flag)));
    assert_eq!(gone, [""; 0], "scripts depend on these");
    let new = Vec::from_iter(flags.iter().filter(|flag| !pinned.lines().any(|own| own == *flag)));
    if env::var_os("RASE_RECORD_GOLDEN").is_some() {
        let lines = pinned.lines().chain(new.iter().map(|flag| flag.as_str()));
        return fs::write(path, String::from_iter(lines.flat_map(|line| [line, "\n"]))).unwrap();
    }
    assert_eq!(new, [""; 0], "pin the new flags with RASE_RECORD_GOLDEN=1");

    // `--help` does not show these spellings.
    desktop.stdout(&format!("{IMPROVE} --generations 0"));
    desktop.stdout("eval --dry-run --data rows.jsonl --decimal . --instances 1");
}
