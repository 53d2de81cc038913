//! `export` and `eval`.

use std::{collections::HashSet, fs};

use rase_record::{Event, Stage};
use serde_json::{Value, json};

use crate::{
    data::markers,
    support::{
        Desktop, Finished, failure,
        server::{Act, Server, addend, learner, turns},
        sums, text_under,
    },
};

/// Gets every sum right under a skill with a rule added, or with worked examples, but for row 3.
/// The baseline gets every fourth.
fn pupil(_: usize, request: &Value) -> Act {
    let is_taught =
        turns(request)[0].contains("Mind") || request["messages"].as_array().unwrap().len() > 2;
    match addend(request) {
        Some(n) if n % 10 == 3 => Act::Say("=HYPERLINK(\"x\") Thinking-aloud".into()),
        Some(n) if is_taught != (n % 4 == 0) => Act::Say((n + 7).to_string()),
        Some(_) => Act::Say("-1".into()),
        None => Act::Say("Mind ``` the --- carry.".into()),
    }
}

fn improved(flags: &str) -> (Desktop, Finished, Server) {
    let (desktop, server) = (Desktop::new(), Server::start(pupil));
    desktop
        .write("sums.jsonl", sums(200))
        .write("start.md", "---\nname: adder\ndescription: \"Adds --- well: yes\"\n---\n@Add.");
    let run = desktop.run(&format!(
        "--data sums.jsonl --skill start.md --generations 1 --endpoint {} {flags}",
        server.url
    ));
    assert_eq!(run.summary()["outcome"], "improved");
    (desktop, run, server)
}

/// The last request that was made with the result, and not with the baseline.
fn last_with_result(server: &Server) -> Value {
    let is_result =
        |request: &Value| turns(request)[0] != "@Add." || request["messages"][2].is_object();
    server.take_requests().into_iter().rfind(is_result).unwrap()
}

/// Its standard output and error.
fn export(desktop: &Desktop, flags: &str) -> (String, String) {
    let exported = desktop.finish(desktop.on_latest(&format!("export {flags}")));
    (exported.stdout, exported.stderr)
}

fn is_confirmed(notice: &str) -> bool {
    assert!(notice.contains("Review it before use"), "{notice}");
    assert_ne!(
        notice.contains("gain is confirmed"),
        notice.contains("gain is not confirmed"),
        "{notice}"
    );
    notice.contains("gain is confirmed")
}

#[test]
fn a_skill_without_examples_is_exported_as_it_was_tested() {
    let (desktop, _, server) = improved("--no-examples");
    let tested = turns(&last_with_result(&server))[0].to_owned();
    let (text, notice) = export(&desktop, "--format text");
    assert!(text == format!("{tested}\n") && is_confirmed(&notice), "{text}");

    export(&desktop, "--format skill");
    let skill = fs::read_to_string(desktop.path().join("adder/SKILL.md")).unwrap();
    let [_, matter, body] = skill.splitn(3, "---").collect::<Vec<_>>()[..] else {
        panic!("{skill}")
    };
    let card: Value = serde_saphyr::from_str(matter).unwrap();
    assert_eq!([&card["name"], &card["description"]], ["adder", "Adds --- well: yes"]);
    assert!(body.trim() == tested && is_confirmed(card["metadata"]["notice"].as_str().unwrap()));
    export(&desktop, "--format skill --out Not_A_Name");
    assert!(desktop.path().join("Not_A_Name/adder/SKILL.md").is_file());

    let (okf, _) = export(&desktop, "--format okf");
    let card: Value = serde_saphyr::from_str(okf.split("---").nth(1).unwrap()).unwrap();
    assert_eq!((&card["type"], &card["generated"]["at"]), (&json!("Skill"), &card["timestamp"]));
    assert!(is_confirmed(
        okf.split_once(&format!("````text\n{tested}\n````\n\n# Provenance")).unwrap().1
    ));
}

#[test]
fn flattened_examples_are_unconfirmed_and_chat_turns_are_not() {
    let (desktop, run, server) = improved("--no-retrieval --debate-agents 0 --population 1");
    let mut tested = last_with_result(&server)["messages"].take();
    tested.as_array_mut().unwrap().pop();
    let exported: Value = serde_json::from_str(&export(&desktop, "--format messages").0).unwrap();
    assert_eq!([&exported["messages"], &exported["confirmed"]], [&tested, &json!(true)]);
    for format in ["text", "skill", "okf"] {
        assert!(!is_confirmed(&export(&desktop, &format!("--format {format}")).1), "{format}");
    }

    // This model learns nothing from flattened examples, and `eval` shows it on rows that are new to both.
    export(&desktop, "--format messages --out turns.json");
    let flags = format!("--json --data sums.jsonl --endpoint {}", server.url);
    let result = desktop.json(&format!(
        "eval --skill turns.json adder --unseen-by {} {flags}",
        run.folder.display()
    ));
    let seen =
        [Stage::Race, Stage::Review].into_iter().flat_map(|stage| markers(run.events(), stage));
    let shown = tested
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|turn| turn["content"].as_str()?.split_inclusive(':').next());
    let shown = shown.filter(|marker| marker.starts_with("Row-")).map(str::to_owned);
    let unseen = 200 - HashSet::<String>::from_iter(seen.chain(shown)).len();
    assert_eq!([&result["n"], &result["outcome"]], [&json!(unseen), &json!("regressed")]);
    assert_eq!(desktop.json(&format!("eval --skill adder {flags}"))["n"], 196);
    let alone = desktop.json(&format!("eval --skill turns.json {flags}"));
    assert_eq!(
        [&alone["n"], &alone["model_calls"], &alone["comparison"]],
        [&json!(196), &json!(197), &Value::Null]
    );
    assert!(
        alone["low"].as_f64() < alone["mean"].as_f64()
            && alone["mean"].as_f64() < alone["high"].as_f64()
    );
    assert_eq!(
        desktop.json(&format!("verify --json {}", alone["run_folder"].as_str().unwrap()))["left_out"],
        json!([])
    );
}

#[test]
fn the_table_tells_each_rows_fate_and_runs_no_formula() {
    let (desktop, run, _) = improved("--no-examples --population 1");
    let (csv, _) = export(&desktop, "--format csv");
    let lines: Vec<_> =
        csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert!(lines.iter().flatten().all(|cell| !cell.starts_with(['=', '+', '-', '@'])));
    assert!(is_confirmed(&lines[0][3]) && lines[1][3].starts_with("'@Add."));
    let rows: Vec<_> = lines.iter().filter(|line| !line[1].is_empty()).collect();
    for line in &rows {
        let number: usize = line[1].parse().unwrap();
        let fate = match number - 1 {
            n if n % 10 == 3 => "always-failed",
            n if n % 4 == 0 => "broken",
            _ => "mended",
        };
        assert_eq!((&line[0], line[3].starts_with(&format!("Row-{}:", number - 1))), (fate, true));
        let listed = run.summary()["training_rows"][fate.replace('-', "_")].take();
        assert!(listed.as_array().unwrap().contains(&json!(number)));
    }
    assert_eq!(rows.len(), 30);
}

#[test]
fn no_export_holds_sealed_text_and_a_redacted_one_no_text_at_all() {
    let (desktop, run, _) = improved("");
    fs::create_dir(desktop.path().join("out")).unwrap();
    for format in [
        "text",
        "messages",
        "okf",
        "csv",
        "skill --out out/adder",
        "run --out out/whole",
        "run --redact --out out/bare",
    ] {
        export(
            &desktop,
            &format!(
                "--format {format}{}",
                if format.contains("--out") { "" } else { " --out out" }
            ),
        );
    }
    let all = text_under(&desktop.path().join("out"), "nothing");
    let sealed = markers(run.sealed_events(), Stage::Seal);
    assert!(sealed.len() == 80 && sealed.iter().all(|marker| !all.contains(marker)));

    let words = ["Row-", "Thinking-aloud", "carry", "@Add", "sums.jsonl", "adder"];
    let [whole, bare] =
        ["whole", "bare"].map(|name| text_under(&desktop.path().join("out").join(name), "nothing"));
    assert_eq!(words.map(|word| [whole.contains(word), bare.contains(word)]), [[true, false]; 6]);
    let [whole, bare] =
        ["whole", "bare"].map(|name| desktop.json(&format!("verify --json out/{name}")));
    assert_eq!(
        [&whole["hash"], &bare["outcome"]],
        [&run.summary()["journal_hash"], &json!("improved")]
    );
    assert_eq!([&bare["checked"]["races"], &bare["checked"]["verdicts"]], [2, 0]);
    assert!(failure(desktop.command("resume out/bare"), 2).contains("redacted"));
}

#[test]
fn an_export_claims_no_gain_that_is_simulated_and_replaces_no_file() {
    let desktop = Desktop::new();
    desktop.write("mine.md", "Mine.").run("--dry-run --suite starter");
    assert!(
        export(&desktop, "--format messages").1.contains("not confirmed: the run is SIMULATED")
    );
    assert!(
        failure(desktop.on_latest("export --format text --out mine.md"), 2).contains("--force")
    );
    assert!(
        failure(desktop.on_latest("export --format run --out results"), 2).contains("is in use")
    );
    assert_eq!(fs::read(desktop.path().join("mine.md")).unwrap(), b"Mine.");
}

#[test]
fn an_evaluation_that_was_stopped_goes_on() {
    let server = Server::start(|number, request| match number {
        30 => Act::Status(401, "no".into()),
        _ => learner(request),
    });
    let desktop = Desktop::new();
    desktop.write("sums.jsonl", sums(50)).write("skill", "Add.");
    let said = failure(
        desktop.command(&format!("eval --skill skill --data sums.jsonl --endpoint {}", server.url)),
        2,
    );
    let result = desktop.json(&format!("{} --json", said.rsplit_once("rase-host ").unwrap().1));
    assert_eq!((&result["n"], server.take_requests().len()), (&json!(50), 52));
}

#[test]
fn a_redacted_run_lacks_the_datas_hash() {
    let desktop = Desktop::new();
    let run = desktop.write("rows", sums(20)).run("--dry-run --data rows --generations 1");
    let Event::Started { setup, .. } = run.events().remove(0) else { panic!("it has no start") };
    export(&desktop, "--format run --redact --out bare");
    let bare = text_under(&desktop.path().join("bare"), "nothing");
    assert!(bare.contains("started") && !bare.contains(&setup.data.unwrap().digest.to_string()));
}
