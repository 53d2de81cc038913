//! What the end of a run tells its user.

use std::fs;

use crate::support::{
    Desktop, dry_run,
    server::{Act, Server, learner, turns},
    sums,
};

#[test]
fn a_run_ends_with_its_change_and_a_next_step_that_works() {
    let (server, desktop) = (Server::start(|_, request| learner(request)), Desktop::new());
    let long = String::from_iter((0..200).map(|line| format!("Standing rule {line}.\n")));
    desktop.write("sums.jsonl", sums(200)).write("long.md", long);
    let flags = "--data sums.jsonl --skill long.md --no-examples --model smol:1.7b --max-calls 500";
    let run = desktop.run(&format!("--endpoint {} {flags}", server.url));

    assert!(run.stdout.contains("Standing rule 199.\n  + | - Mind point"), "{}", run.stdout);
    assert!(!run.stdout.contains("Standing rule 100."));
    let next = run.stdout.lines().next_back().unwrap();
    let command = next.split('`').nth(1).unwrap().strip_prefix("rase-host ").unwrap();
    assert!(desktop.stdout(command).contains("Mind point"));
    assert_eq!(desktop.finish(desktop.on_latest("show")).stdout, run.stdout);

    let page = run.text("report.html");
    let first_screen = page.split(r#"aria-labelledby="change""#).nth(1).unwrap();
    assert!(first_screen.find("Mind point").unwrap() < 300);
    assert_eq!(page.split("</header>").next().unwrap().matches("decides alone").count(), 1);
}

#[test]
fn a_report_refreshes_only_while_its_run_is_going() {
    let (desktop, run) = dry_run("--task username --generations 2");
    assert!(!run.text("report.html").contains(r#"http-equiv="refresh""#));
    let journal = run.text("journal.jsonl");
    let cut = journal[..journal.find(r#""search-ended""#).unwrap()].rfind('\n').unwrap();
    fs::write(run.folder.join("journal.jsonl"), &journal[..=cut]).unwrap();
    desktop.finish(desktop.on_latest("report"));
    assert!(run.text("report.html").contains(r#"http-equiv="refresh""#));
}

#[test]
fn a_labelled_task_lists_its_commonest_confusions() {
    let server = Server::start(|_, request| {
        Act::Say(if turns(request)[1].contains("wolf") { "Wolf." } else { "Cat." }.to_owned())
    });
    let row = |n: usize| format!("Photo {n} of a {0},{0}\n", ["cat", "lynx", "wolf"][n % 3]);
    let desktop = Desktop::new();
    desktop.write("rows.csv", format!("text,label\n{}", String::from_iter((0..60).map(row))));
    let run = desktop.run(&format!("--endpoint {} --data rows.csv --generations 1", server.url));
    let line = run.stdout.lines().find(|line| line.starts_with("Mistakes:")).unwrap();
    assert_eq!(line, "Mistakes: in training, most often `cat` for `lynx` (12)");
    assert!(run.text("report.html").contains("<tr><td>lynx<td>cat<td>12"));
}

#[test]
fn an_experiment_ends_with_a_next_step_and_is_analysed_by_arm() {
    let desktop = Desktop::new();
    let design = "task = ['username']\ngenerations = 1\nmax-calls = 150\nseeds = [1, 2]\n\
                  arms = ['self-refine', 'reflexion']\n";
    desktop.write("pair.toml", design);
    let printed = desktop.stdout("experiment pair.toml --dry-run");
    assert!(printed.contains(".seed-1:\nThe skill"), "{printed}");
    assert!(printed.lines().next_back().unwrap().starts_with("Next:"), "{printed}");

    let analysed = desktop.json("analyze results --json");
    let arms = analysed["experiments"][0]["arms"].as_array().unwrap();
    assert_eq!(Vec::from_iter(arms.iter().map(|arm| &arm["arm"])), ["self-refine", "reflexion"]);
    assert_eq!(arms[0]["performance"]["values"].as_array().unwrap().len(), 2);
    assert!(desktop.stdout("analyze results").starts_with("results/pair-simulated, by arm:\nArm"));
}
