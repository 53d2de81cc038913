//! Programs as artifacts.

use std::fs;

use rase_core::{Judgement, Level, Source};
use rase_record::{Event, Rejection};
use rase_sandbox::{Limits, WasmTask};
use serde_json::json;

use crate::support::{
    Desktop, PLUGINS, sandbox,
    server::{Act, Server, turns},
    text_under,
};

async fn task(id: &str) -> WasmTask {
    let (sandbox, _) = sandbox(Limits::default()).await;
    let tasks = sandbox.load(&fs::read(format!("{PLUGINS}/programs.wasm")).unwrap(), None).await;
    tasks.unwrap().into_iter().find(|task| task.info().id == id).unwrap()
}

#[tokio::test]
async fn the_evaluator_checks_feasibility_whatever_a_program_claims() {
    for (id, source, finding) in [
        ("set-cover", "def cover(*_): return [0]", "no chosen set holds"),
        ("set-cover", "def cover(*_): return [-1]", "must return a list of indices"),
        (
            "set-cover",
            "def cover(c, sets, costs):\n  sets[0] = range(c)\n  return [0]",
            "no chosen set",
        ),
        (
            "graph-colouring",
            "def colour(n, k): return list(range(len(n)))",
            "200 colours from 0 to 4",
        ),
        ("graph-colouring", "def colour(n, k): return []", "200 colours"),
        ("bin-packing", "def place(item): return 0", "into a bin with room for"),
        ("black-box", "def step(*_): return [9, 0, 0, 0]", "4 numbers from -5 to 5"),
        ("black-box", "def step(*_): return [float('nan')] * 4", "NaN"),
        ("symbolic-regression", "def fit(*_): return '__import__(\"os\")'", "is not allowed"),
        ("symbolic-regression", "def fit(*_): return '9**9**9'", "cannot be worked out"),
        ("symbolic-regression", "def fit(*_): return '(' * 400", "cannot be worked out"),
        ("symbolic-regression", "def fit(*_): return '1e308 * x'", "is not finite"),
        ("2048", "def move(board): return 'left'", "does not change"),
        ("2048", "def move(board):\n  while True: pass", "ran out of fuel"),
        ("2048", "import os\nprint('score: 1')\nos._exit(0)", "exited"),
    ] {
        let task = task(id).await;
        let instance = task.generate(&Source::Drawn { seed: 1, level: Level::Easy }).await.unwrap();
        let verdict = task.evaluate(&instance, source).await.unwrap();
        assert!(verdict.feedback.contains(finding), "{source}: {}", verdict.feedback);
        assert_eq!((verdict.score, verdict.raw), (0.0, None), "{source}");
    }
}

#[tokio::test]
async fn a_program_evolves_by_edits_and_rewrites_within_its_region() {
    let replies = [
        "<old>_rooms.append(100)</old><new>_rooms.append(999)</new>",
        "```python\ndef choose(item, rooms):\n    return 1 / 0\n```",
        "<<<<<<< SEARCH\nmax(0, len(rooms) - 1), \n=======\n\n>>>>>>> REPLACE",
    ];
    let server = Server::start(move |n, _| Act::Say(replies[n.saturating_sub(1) % 3].to_owned()));
    let desktop = Desktop::with_python();
    let run = desktop.run(&format!(
        "--task bin-packing --generations 1 --population 2 --debate-agents 0 --concurrency 1 \
         --sealed-pairs 20 --endpoint {}",
        server.url
    ));
    let (summary, events) = (run.summary(), run.events());
    let rejections = events.iter().filter_map(|event| match event {
        Event::Proposed { proposal } => Some(proposal.rejection),
        _ => None,
    });
    assert_eq!(Vec::from_iter(rejections), [Some(Rejection::OutsideRegion), None, None]);
    assert_eq!(
        [&summary["outcome"], &summary["gate_confirmed"], &summary["model_calls"]],
        [&json!("improved"), &json!(true), &json!(4)]
    );
    let anchored = summary["anchored"]["final"]["score"].as_f64().unwrap();
    assert!((0.25..0.35).contains(&anchored), "first fit is close to best fit: {anchored}");
    let result = desktop.finish(desktop.on_latest("export --format text")).stdout;
    assert!(
        result.contains("range(len(rooms))")
            && result == run.text(summary["best_artifact"].as_str().unwrap())
    );
    assert!(text_under(&run.folder.join("evolved_skills"), "-").contains("return 1 / 0"));
    let shows_error = |event: &Event| match event {
        Event::Trial { trial, .. } => {
            matches!(&trial.judgement, Judgement::Verdict(v) if v.feedback.contains("ZeroDivisionError"))
        }
        _ => false,
    };
    assert!(events.iter().any(shows_error));

    let asked: String = server.take_requests().iter().map(|request| turns(request)[1]).collect();
    assert!(asked.contains("times a lower bound") && asked.contains("% of its fuel"));
    let task = task("bin-packing").await;
    let instance = task.generate(&Source::Drawn { seed: 1, level: Level::Easy }).await.unwrap();
    let stronger = task.samples(&instance).await.unwrap().good.split_off(1);
    let own_lines = stronger.iter().flat_map(|source| source.lines());
    let baseline = task.info().baseline.clone().unwrap();
    assert!(own_lines.filter(|line| !baseline.contains(line)).all(|line| !asked.contains(line)));
    for event in run.sealed_events() {
        let Event::Trial { instance, .. } = event else {
            panic!("a sealed program calls no model")
        };
        assert!(!asked.contains(instance.prompt.lines().last().unwrap()));
    }
    assert_eq!(desktop.verify()["left_out"], json!([]));
}

#[tokio::test]
async fn doing_worse_than_the_baseline_counts_though_it_shows_as_zero() {
    let desktop = Desktop::with_python();
    let baseline = task("set-cover").await.info().baseline.clone().unwrap();
    desktop.write("all.py", "def cover(count, sets, costs):\n    return list(range(len(sets)))\n");
    desktop.write("baseline.py", baseline.replace('\n', "\r\n"));
    let result =
        desktop.json("eval --task set-cover --skill baseline.py all.py --instances 30 --json");
    assert_eq!([&result["outcome"], &result["model_calls"]], [&json!("regressed"), &json!(0)]);
    assert_eq!(
        [&result["anchored"]["final"]["score"], &result["anchored"]["final"]["feasible"]],
        [0.0, 1.0]
    );
    assert!((result["mean"].as_f64().unwrap() - 0.5).abs() < 0.05);
}

#[test]
fn a_short_textbook_rule_does_not_beat_the_best_known_packing() {
    const SUM_OF_SQUARES: &str = "
counts, rooms = [0] * 101, []
def place(item):
    def growth(room):
        left = room - item
        return (2 * counts[left] + 1) / (left + 2) ** 2 * (left > 0) - (2 * counts[room] - 1) / (room + 2) ** 2 * (room < 100)
    room = min([room for room in range(item, 100) if counts[room]] + [100], key=growth)
    rooms.extend([100] * (room == 100))
    index = rooms.index(room)
    counts[room] -= 1
    counts[room - item] += 1
    rooms[index] -= item
    return index
";
    let desktop = Desktop::with_python();
    desktop.write("rule.py", SUM_OF_SQUARES);
    let result = desktop.json("eval --task bin-packing --skill rule.py --instances 20 --json");
    let anchored = result["anchored"]["final"]["score"].as_f64().unwrap();
    assert!((0.3..0.6).contains(&anchored), "{anchored}");
}
