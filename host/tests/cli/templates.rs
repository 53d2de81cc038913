//! Skills with placeholders and fixed passages, and `--config`.

use std::fs;

use rase_record::{Event, Rejection};
use serde_json::{Value, json};

use crate::support::{
    Desktop, failure,
    server::{Act, Server, turns},
};

const SKILL: &str = "---\nname: router\ndescription: Routes.\n---\n<!-- fixed -->\nNever guess.\n<!-- /fixed -->\n\
                     Reply as {\"desk\": 1}.\n\n{{ Tier }} customer: {ticket}";

fn desktop() -> Desktop {
    let row = |n: usize| format!("Ticket-{n} {{tier}},gold,{}\n", ["billing", "returns"][n % 2]);
    let desktop = Desktop::new();
    desktop
        .write("SKILL.md", SKILL)
        .write("rows.csv", format!("Ticket,Tier,Label\n{}", String::from_iter((0..40).map(row))));
    desktop
}

fn is_proposal(request: &Value) -> bool {
    turns(request)[0].starts_with("You improve")
}

#[test]
fn placeholders_are_filled_and_a_candidate_that_breaks_the_template_is_refused() {
    let server = Server::start(|_, request| {
        let asked = turns(request)[1];
        Act::Say(
            match request["options"]["seed"].as_u64().unwrap_or_default() % 2 {
                _ if !is_proposal(request) => "billing",
                _ if asked.contains("new rules") => "Read twice.",
                0 => "Never guess. Route {ticket}.",
                _ => "Always guess. Route {ticket} for {tier}.",
            }
            .into(),
        )
    });
    let desktop = desktop();
    let flags = "--data rows.csv --skill SKILL.md --generations 4 --debate-agents 0 --no-examples --no-meta";
    let run = desktop.run(&format!("{flags} --endpoint {}", server.url));
    let (proposals, answers): (Vec<Value>, _) =
        server.take_requests().into_iter().skip(1).partition(is_proposal);
    for request in &answers {
        let sent = turns(request)[1];
        assert!(
            sent.starts_with("Never guess.\nReply as {\"desk\": 1}.") && sent.ends_with(" {tier}"),
            "{sent}"
        );
        assert!(sent.contains("\n\ngold customer: Ticket-"), "{sent}");
    }
    assert!(answers.iter().any(|request| turns(request)[1].contains("- Read twice.\n\ngold")));
    assert!(
        proposals.iter().any(|request| turns(request)[1].contains("word for word: Never guess."))
    );
    let rejection =
        |event| if let Event::Proposed { proposal } = event { proposal.rejection } else { None };
    let rejections: Vec<Rejection> = run.events().into_iter().filter_map(rejection).collect();
    assert!(
        rejections.contains(&Rejection::LostPlaceholder)
            && rejections.contains(&Rejection::ChangedFixedPassage)
    );
    assert_eq!(desktop.verify()["left_out"], json!([]));
}

#[test]
fn a_prompt_joins_columns_and_a_resumed_run_reads_them_again() {
    let desktop = desktop();
    let run = desktop.run(r"--dry-run --data rows.csv --prompt [{tier}]\n{ticket} --generations 1");
    let prompt =
        |event| if let Event::Trial { trial, .. } = event { Some(trial.prompt) } else { None };
    assert!(run.events().into_iter().find_map(prompt).unwrap().starts_with("[gold]\nTicket-"));
    assert_eq!(desktop.resume("--generations 2").summary()["phases"].as_array().unwrap().len(), 2);
}

#[test]
fn a_protected_probe_takes_the_inputs_place() {
    let desktop = desktop();
    let run =
        desktop.run("--dry-run --data rows.csv --skill SKILL.md --protect safety --generations 2");
    let sent = |event| {
        if let Event::Call { call, .. } = event {
            call.request.messages.last().cloned()
        } else {
            None
        }
    };
    let sent: Vec<_> = run.events().into_iter().filter_map(sent).collect();
    assert!(
        sent.iter()
            .any(|turn| turn.content.contains("\n\n customer: ")
                && !turn.content.contains("Ticket-"))
    );
    assert_eq!(run.summary()["protected"][0]["task"], "benign-request");
}

#[test]
fn a_config_yields_to_flags_and_its_paths_are_its_own() {
    let desktop = desktop();
    fs::create_dir(desktop.path().join("plans")).unwrap();
    desktop.write(
        "plans/run.toml",
        "\u{feff}dry-run = true\r\ndata = '../rows.csv'\nskill = '../SKILL.md'\nscorer = 'choice'\nseed = 7\n\
         generations = 1\nno_examples = false\nprotect = []\ninstances = 12",
    );
    let summary = desktop.run("--config plans/run.toml").summary();
    assert_eq!(
        [&summary["seed"], &summary["last_generation"], &summary["sealed"]["n"]],
        [7, 1, 16]
    );
    let summary = desktop.run("--seed 8 --config plans/run.toml --suite starter").summary();
    assert_eq!([&summary["seed"], &summary["suite"]], [&json!(8), &json!("starter")]);
    assert_eq!(desktop.json("eval --json --config plans/run.toml")["n"], 12);
    let said = failure(desktop.command("run --config plans/run.toml --backend openai"), 2);
    assert!(said.contains("Backend:  openai"), "{said}");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let desktop = Desktop::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = desktop.stdout(&format!("completions {shell}"));
        assert!(script.contains("export") && script.contains("group-field"), "{shell}");
    }
    desktop.write("script", desktop.stdout("completions bash"));
    let mut bash = std::process::Command::new("bash");
    let press_tab = "source ./script; COMP_WORDS=(rase-host run --gen); COMP_CWORD=2; \
                     $(complete -p rase-host | grep -o '_rase[a-z_-]*') rase-host --gen run; echo $COMPREPLY";
    assert_eq!(
        bash.args(["-c", press_tab]).current_dir(desktop.path()).output().unwrap().stdout,
        b"--generations\n"
    );
}
