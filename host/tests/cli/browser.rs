//! `report.html`, in a real Chromium.

use std::{fs, path::Path};

use rase_record::Event;
use serde_json::Value;

use crate::support::{
    Desktop,
    chromium::Chromium,
    dry_run_with_python, eventually,
    server::{Act, Server, learner},
    sums,
};

const HOSTILE: &str =
    "</script></pre></svg><!--<script>document.title='x'</script><img src=gone onerror=alert(1)>";
const ENTER: &str = "\u{e007}";
const END: &str = "\u{e010}";
const RIGHT: &str = "\u{e014}";

fn text_of(browser: &Chromium, selector: &str) -> String {
    browser
        .evaluate(&format!("document.querySelector({selector:?}).textContent"))
        .as_str()
        .unwrap()
        .to_owned()
}

/// It asks for nothing, raises no error, and fits a desk and a telephone in both schemes.
fn assert_sound(browser: &Chromium, page: &Path) {
    browser.log("performance");
    for (width, scheme, paper) in
        [(1280, "light", "rgb(255, 255, 255)"), (360, "dark", "rgb(18, 22, 29)")]
    {
        browser.emulate(width, scheme);
        browser.open(page);
        browser.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)");
        assert_eq!(browser.evaluate("getComputedStyle(document.body).backgroundColor"), paper);
        assert_eq!(
            browser.evaluate("document.documentElement.scrollWidth <= innerWidth"),
            true,
            "{page:?} at {width}"
        );
        assert!(browser.evaluate("document.querySelectorAll('figcaption button').length") != 0);
        assert_eq!(
            browser.evaluate(
                "/NaN|undefined|Infinity/.test(document.querySelector('main').innerText)"
            ),
            false
        );
    }
    assert_eq!(browser.log("browser"), [""; 0]);
    let messages = browser
        .log("performance")
        .into_iter()
        .map(|entry| serde_json::from_str::<Value>(&entry).unwrap()["message"].take());
    let requests = messages.filter(|message| message["method"] == "Network.requestWillBeSent");
    let urls = Vec::from_iter(
        requests.map(|request| request["params"]["request"]["url"].as_str().unwrap().to_owned()),
    );
    assert!(
        !urls.is_empty()
            && urls.iter().all(|url| url.ends_with("report.html") || url.starts_with("data:")),
        "{urls:?}"
    );
}

#[test]
#[ignore = "needs chromium and chromium-driver"]
fn a_models_text_stays_text_and_the_keyboard_works_every_control() {
    let server = Server::start(|_, request| match learner(request) {
        Act::Say(text) => Act::Say(format!("{HOSTILE} {text}")),
        other => other,
    });
    let desktop = Desktop::new();
    desktop.write("sums.jsonl", sums(200).replace('?', &format!("? {HOSTILE}")));
    let run = desktop.run(&format!("--data sums.jsonl --generations 3 --endpoint {}", server.url));
    let (browser, page) = (Chromium::start(desktop.path()), run.folder.join("report.html"));
    assert_sound(&browser, &page);
    assert_eq!(
        browser.evaluate("[document.scripts.length, document.images.length]"),
        serde_json::json!([2, 0])
    );
    for part in ["#trials", "#generations + details"] {
        assert!(text_of(&browser, part).contains(HOSTILE), "{part}");
    }
    for event in run.sealed_events() {
        if let Event::Trial { instance, .. } = event {
            assert!(
                !run.text("report.html")
                    .contains(instance.prompt.split_inclusive(':').next().unwrap())
            );
        }
    }

    browser.emulate(1280, "light");
    browser.open(&page);
    let on_first_screen = "['h1', '.headline', '.facts', 'header pre'].every(part => document.querySelector(part).getBoundingClientRect().bottom < innerHeight)";
    assert_eq!(browser.evaluate(on_first_screen), true);

    let trials = Vec::from_iter(run.events().into_iter().filter_map(|event| match event {
        Event::Trial { trial, .. } => Some(trial),
        _ => None,
    }));
    browser.press("select[name=result]", "failed");
    browser.press("input[name=text]", "row-1");
    let matching =
        trials.iter().filter(|trial| !trial.succeeded() && trial.prompt.contains("Row-1")).count();
    assert!(matching > 0);
    assert_eq!(
        text_of(&browser, "#matches"),
        format!("{matching} of {} trajectories", trials.len())
    );

    browser.press("#routine", " ");
    browser.press("#position", RIGHT);
    browser.press("#later", ENTER);
    assert!(text_of(&browser, "#event").starts_with(&format!("Event 3 of {}", run.events().len())));
    browser.press("#position", END);
    assert!(text_of(&browser, "#event").contains("finished: "));

    browser.press("svg a", ENTER);
    eventually(|| {
        (browser.evaluate("document.activeElement.parentElement.id") == "proposal-1-0")
            .then_some(())
    });
    assert_eq!(
        browser.evaluate("document.querySelector('#proposal-1-0 pre').checkVisibility()"),
        true
    );

    browser.press("figcaption button", ENTER);
    let saved = desktop.path().join("the-leaders-score.svg");
    eventually(|| fs::read_to_string(&saved).ok().filter(|text| text.ends_with("</svg>")));
    browser.open(&saved);
    assert_eq!(
        browser.evaluate(
            "[document.documentElement.tagName, document.querySelectorAll('circle').length]"
        ),
        serde_json::json!(["svg", 5])
    );
}

#[test]
#[ignore = "needs chromium and chromium-driver"]
fn programs_documents_evaluations_unfinished_runs_and_experiments_get_a_sound_page() {
    let (desktop, run) = dry_run_with_python("--generations 3");
    let browser = Chromium::start(desktop.path());
    assert_sound(&browser, &run.folder.join("report.html"));
    assert!(text_of(&browser, "figure svg").contains("(simulated)"));

    let program = desktop.run("--dry-run --task bin-packing --generations 1 --population 2 --sealed-pairs 10 --gate greedy");
    assert_sound(&browser, &program.folder.join("report.html"));
    desktop.write("draft.md", "We ship soon.");
    let document =
        desktop.finish(desktop.command("improve draft.md --dry-run --intent Inform --lens minto"));
    assert_sound(&browser, &document.folder.join("report.html"));
    assert!(text_of(&browser, "header").contains("opinion"));
    let scored = desktop.json("eval --dry-run --suite starter --json");
    assert_sound(
        &browser,
        &desktop.path().join(scored["run_folder"].as_str().unwrap()).join("report.html"),
    );

    let server =
        Server::start(
            |number, request| {
                if number < 80 { learner(request) } else { Act::Status(500, "down".into()) }
            },
        );
    desktop.write("sums.jsonl", sums(200));
    crate::support::failure(
        desktop.command(&format!("run --data sums.jsonl --retries 0 --endpoint {}", server.url)),
        1,
    );
    assert_sound(&browser, &desktop.latest_run().join("report.html"));
    assert_eq!(text_of(&browser, "h1"), "unfinished");

    desktop.write("x.toml", "suite = 'starter'\nseeds = 2");
    desktop.stdout("experiment x.toml --dry-run");
    assert_sound(&browser, &desktop.path().join("results/x-simulated/report.html"));
    browser.press("table a", ENTER);
    eventually(|| {
        browser
            .evaluate("document.title")
            .as_str()
            .unwrap()
            .starts_with("Simulated run")
            .then_some(())
    });
}
