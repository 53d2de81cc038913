//! Every refusal that a user can meet, word for word.

use std::{fs, net::TcpListener};

use serde_json::json;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

use crate::support::{Desktop, component, stderr, sums};

/// Each must exit with 2, print no result and leave no run.
fn transcript(desktop: &Desktop, address: &str, commands: &[&str]) -> String {
    let refusal = |arguments: &&str| {
        let output = desktop.command(&arguments.replace("$SERVER", address)).output().unwrap();
        let said = stderr(&output).replace(address, "$SERVER");
        assert_eq!(
            (output.status.code(), output.stdout.len()),
            (Some(2), 0),
            "{arguments}: {said}"
        );
        assert_eq!(fs::read_dir(desktop.path().join("results")).map_or(0, Iterator::count), 0);
        let is_news = |line: &&str| {
            !line.is_empty() && !line.starts_with("Backend:") && !line.starts_with("For more")
        };
        // Error numbers differ between systems.
        let said =
            said.replace("(os error 111)", "(os error N)").replace("(os error 61)", "(os error N)");
        format!(
            "$ rase-host {arguments}\n{}\n",
            said.lines().filter(is_news).collect::<Vec<_>>().join("\n")
        )
    };
    commands.iter().map(refusal).collect::<Vec<_>>().join("\n")
}

#[test]
fn documents_and_judges() {
    let desktop = Desktop::new();
    let lens = include_str!("../../crates/data/builtin/lenses/minto.toml");
    desktop
        .write("draft.md", "A draft.")
        .write("taken.md", "Mine.")
        .write("empty.md", " \n")
        .write("picture.png", b"\x89PNG\r\n\x1a\n\0\0")
        .write("noise.bin", b"\x01\x02\xff\x03")
        .write("letter.docx", b"PK\x03\x04")
        .write("long.md", "Many words. ".repeat(2000))
        .write("huge.md", "x".repeat(300_000))
        .write("three.toml", lens.rsplit_once("[[dimensions]]").unwrap().0)
        .write("misspelt.toml", lens.replacen("middle =", "midle =", 1))
        .write("twice.toml", lens.replace("answer first", "Economy"))
        .write("rows", sums(20));
    std::os::unix::fs::symlink("draft.md", desktop.path().join("link.md")).unwrap();
    let improve = |rest| format!("improve --dry-run --intent Inform {rest}");
    let commands = [
        "empty.md --lens minto",
        "picture.png --lens minto",
        "noise.bin --lens minto",
        "letter.docx --lens minto",
        "absent.md --lens minto",
        "long.md --lens minto",
        "huge.md --lens minto",
        "draft.md --lens minto --facts empty.md",
        "draft.md",
        "draft.md --lens mint",
        "draft.md --lens three.toml",
        "draft.md --lens misspelt.toml",
        "draft.md --lens twice.toml",
        "draft.md --lens minto --out link.md --force",
        "draft.md --lens minto --out taken.md",
        "draft.md --lens minto --out .",
        "draft.md --lens minto --out new/",
        "draft.md --lens minto --out taken.md/below.md",
        "draft.md --lens minto --until 101",
        "draft.md --lens minto --max-calls 5",
    ]
    .map(improve);
    let others = [
        "improve draft.md --lens minto --dry-run",
        "improve draft.md --lens minto --intent Inform --counterfactual --backend embedded --offline",
        "run --dry-run --data rows --lens minto",
        "run --dry-run --data rows --scorer document",
        "replay absent",
    ];
    let commands = Vec::from_iter(commands.iter().map(String::as_str).chain(others));
    insta::assert_snapshot!(transcript(&desktop, "$SERVER", &commands));
}

#[test]
fn strategies_modules_and_programs() {
    let desktop = Desktop::with_python();
    for name in ["starter", "majority-vote"] {
        desktop.write(
            &format!("{name}.wasm"),
            fs::read(format!("{}/{name}.wasm", crate::support::PLUGINS)).unwrap(),
        );
    }
    desktop.write("prose.py", "Be brief.").write("half.py", "def cover(): ...\n# EVOLVE-BLOCK-END");
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &[
            "run --dry-run --strategy selfrefine",
            "run --dry-run --improver starter.wasm",
            "run --dry-run --improver majority-vote",
            "run --dry-run --skill-module vote",
            "run --dry-run --plugins majority-vote.wasm",
            "run --dry-run --improver prose.py",
            "run --dry-run --harness prose.py",
            "run --dry-run --calls-per-instance 2",
            "run --dry-run --skill-module majority-vote --max-calls 100",
            "run --dry-run --task programs",
            "run --dry-run --task set-cover --skill prose.py",
            "run --dry-run --task set-cover --skill half.py",
            "run --dry-run --task set-cover --skill-module majority-vote",
        ]
    ));
}

#[test]
fn flags() {
    let desktop = Desktop::with_python();
    desktop.write("file", "text");
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &[
            "run --dry-run --generations -1",
            "run --dry-run --population 0",
            "run --dry-run --debate-agents 99",
            "run --dry-run --split 60/0/40",
            "run --dry-run --data file --split 60/40",
            "run --dry-run --data file --split 80/20/0",
            "run --dry-run --data file --sealed-data file --split 60/0/40",
            "run --dry-run --max-skill-tokens 5",
            "run --dry-run --alpha 1",
            "run --dry-run --temperature NaN",
            "run --dry-run --max-time soon",
            "run --dry-run --level extreme",
            "run --dry-run --fuel 0",
            "exec file --memory lots",
            "exec absent.py",
            "run --backend gpt",
            "run --dry-run --max-calls 10",
            "run --dry-run --max-tokens 100",
            "run --dry-run --suite classic",
            "run --dry-run --task usernames",
            "run --dry-run --suite rase --task username",
            "run --dry-run --log-dir file/results",
            "run --backend ollama --gguf-path file",
            "run --backend llamacpp --gguf-path absent.gguf",
            "run --backend llamacpp --gguf-path file",
            "run --backend openai",
            "run --backend anthropic",
            "run --backend anthropic --temperature 1.5",
            "run --dry-run --suite starter --protect usernames",
            "run --dry-run --protect username --gate greedy",
            "run --dry-run --protect username --protect-margin 0",
            "run --dry-run --task username --transfer username",
            "run --dry-run --task username --transfer starter",
            "run --dry-run --data file --level auto",
            "run --dry-run --sealed-pairs 2000",
            "resume absent",
            "verify .",
            "verify . --expect 12ab",
        ]
    ));
}

#[test]
fn components() {
    let desktop = Desktop::new();
    let sound = component::task("username", "(f64.const 1)");
    fs::create_dir(desktop.path().join("empty")).unwrap();
    fs::File::create(desktop.path().join("huge.wasm")).unwrap().set_len(65 << 20).unwrap();
    let greedy = r#"(component (import "wasi:http/outgoing-handler@0.2.0" (instance)))"#;
    desktop
        .write("notes.wasm", "some notes")
        .write("core.wasm", wat::parse_str("(module)").unwrap())
        .write("other.wasm", wat::parse_str("(component)").unwrap())
        .write("greedy.wasm", wat::parse_str(greedy).unwrap())
        .write("cut.wasm", &sound[..9])
        .write(
            "newer.wasm",
            wat::parse_str(
                greedy.replace("wasi:http/outgoing-handler@0.2.0", "rase:plugin/judge@1.3.0"),
            )
            .unwrap(),
        )
        .write(
            "endless.wasm",
            component::task_with(
                "slow",
                "(f64.const 1)",
                "(func $spin (loop (br 0))) (start $spin)",
            ),
        )
        .write(
            "slow.wasm",
            component::task_with(
                "slow",
                "(f64.const 1)",
                &format!(
                    "(func {})",
                    "(if (global.get $calls) (then (loop (br_if 0 (global.get $free)))))"
                        .repeat(100_000)
                ),
            ),
        )
        .write("misnamed.wasm", component::task("../Up", "(f64.const 1)"))
        .write("mine.wasm", &sound)
        .write("yours.wasm", component::task("username", "(f64.const 0)"));
    let files = ["absent", "notes", "core", "other", "greedy", "newer", "cut", "huge", "misnamed"];
    let mut commands = files.map(|file| format!("run --dry-run --plugins {file}.wasm")).to_vec();
    commands.extend(
        [
            "run --dry-run --plugins slow.wasm --compile-timeout 50ms",
            "run --dry-run --plugins endless.wasm --fuel 1e8",
            "run --dry-run --plugins empty",
            "run --dry-run --plugins mine.wasm --plugins yours.wasm",
            "run --dry-run --plugins mine.wasm --suite starter",
            "run --dry-run --plugins $PLUGINS/reasoning.wasm",
            "plugin new My_Task --lang rust",
            "plugin build empty",
            "plugin inspect notes.wasm",
            "plugin push mine.wasm my-task",
            "plugin pull",
        ]
        .map(str::to_owned),
    );
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &commands.iter().map(String::as_str).collect::<Vec<_>>()
    ));
}

#[test]
fn files() {
    let desktop = Desktop::with_python();
    desktop
        .write("empty", "\n")
        .write("rows", sums(20))
        .write("few", sums(3))
        .write("csv", "question,answer\n1 + 1?,2\n")
        .write("gap", sums(2) + "{\"question\": \"Why?\", \"answer\": null}\n")
        .write("words", sums(12) + "{\"question\": \"Why?\", \"answer\": \"because\"}\n")
        .write("wide", format!("{{\"question\": \"{}\"}}", "x".repeat(2 << 20)))
        .write("one", "{\"response\": \"7\"}\n")
        .write("untested", "{\"prompt\": \"def f():\", \"test\": \"pass\", \"entry_point\": \"f\"}")
        .write("long", "word ".repeat(2000));
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &[
            "run --dry-run --data absent",
            "run --dry-run --data empty",
            "run --dry-run --data few",
            "run --dry-run --data gap",
            "run --dry-run --data wide",
            "run --dry-run --data words --scorer number",
            "run --dry-run --data rows --scorer fuzzy",
            "run --dry-run --data rows --input-field q",
            "run --dry-run --data rows --input-field answer",
            "score --data rows --responses one",
            "score --data rows --responses rows",
            "score --data rows --responses csv",
            "score --data untested --responses one",
            "run --dry-run --skill empty",
            "run --dry-run --skill wide",
            "run --dry-run --skill long --context 512",
            "run --dry-run --system absent",
        ]
    ));
}

#[test]
fn ambiguous_and_oversized_data() {
    let desktop = Desktop::new();
    crate::formats::write_ambiguous_and_oversized_files(&desktop);
    let mut names: Vec<_> =
        fs::read_dir(desktop.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let commands: Vec<String> =
        names.iter().map(|name| format!("run --dry-run --data {}", name.display())).collect();
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &Vec::from_iter(commands.iter().map(String::as_str))
    ));
}

#[test]
fn skills_and_configs() {
    let desktop = Desktop::with_python();
    desktop
        .write("rows", sums(20))
        .write("typo.md", "Answer {qestion}.")
        .write("leak.md", "Reply with {answer}.")
        .write("half.md", "---\nname: a\n---\nAdd.\n<fixed>Be exact.")
        .write("bare.md", "---\nname: a\n---\n")
        .write("misspelt.toml", "seed = 1\ngeneration = 3")
        .write("unknown.toml", "xyz = 3")
        .write("value.toml", "\n\nalpha = 7")
        .write("switch.toml", "dry_run = 'yes'")
        .write("section.toml", "[model]\nthink = true")
        .write("broken.toml", "seed = 1\nmodel = qwen");
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &[
            "run --dry-run --data rows --skill typo.md",
            "run --dry-run --data rows --skill leak.md",
            "run --dry-run --skill half.md",
            "run --dry-run --skill bare.md",
            "run --dry-run --data rows --prompt plain",
            "run --dry-run --data rows --group-field family",
            "run --dry-run --data .",
            "run --dry-run --config misspelt.toml",
            "run --dry-run --config unknown.toml",
            "run --dry-run --config value.toml",
            "run --dry-run --config switch.toml",
            "run --dry-run --config section.toml",
            "run --dry-run --config broken.toml",
            "eval --dry-run --skill typo.md --level auto",
            "eval --dry-run --skill typo.md --instances 5000",
            "eval --dry-run --skill typo.md --skill typo.md leak.md",
            "export absent --format text",
        ]
    ));
}

#[test]
fn no_server() {
    // The listener's other end: a port that this test holds, and on which nothing accepts.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    insta::assert_snapshot!(transcript(
        &Desktop::with_python(),
        &format!("http://{}", held.local_addr().unwrap()),
        &[
            "run --backend ollama --endpoint $SERVER",
            "run --backend llamacpp --endpoint $SERVER",
            "run --backend openai --endpoint $SERVER/v1",
            "run --backend openai --endpoint nowhere",
        ]
    ));
}

#[tokio::test]
async fn unknown_models() {
    let server = MockServer::start().await;
    for (route, body) in [
        ("/api/tags", json!({"models": [{"name": "small:1b"}, {"name": "large:latest"}]})),
        ("/v1/models", json!({"data": [{"id": "small"}, {"id": "large"}]})),
        ("/one/v1/models", json!({"data": [{"id": "small"}]})),
        ("/props", json!({"default_generation_settings": {"n_ctx": 2048}})),
    ] {
        Mock::given(path(route))
            .respond_with(ResponseTemplate::new(200).set_body_json(body))
            .mount(&server)
            .await;
    }
    insta::assert_snapshot!(transcript(
        &Desktop::with_python(),
        &server.uri(),
        &[
            "run --endpoint $SERVER",
            "run --endpoint $SERVER --model large --improver-model huge",
            "run --endpoint $SERVER --model large --think",
            "run --backend llamacpp --endpoint $SERVER --model huge",
            "run --backend llamacpp --endpoint $SERVER --context 4096",
            "run --backend openai --endpoint $SERVER",
            "run --backend openai --endpoint $SERVER/v1",
            "run --backend openai --endpoint $SERVER/one/v1 --model huge",
        ]
    ));
    let requests = server.received_requests().await.unwrap();
    assert!(requests.iter().all(|request| !request.url.path().contains("chat")));
}

#[cfg(feature = "embedded")]
#[test]
fn embedded_models() {
    let desktop = Desktop::with_python();
    for folder in ["bare", "bert"] {
        fs::create_dir(desktop.path().join(folder)).unwrap();
    }
    desktop.write("file.gguf", "text").write("bert/config.json", r#"{"model_type": "bert"}"#);
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &[
            "run --offline --backend embedded --model nobody/nothing",
            "run --offline --backend embedded --model qwen2.5:7b",
            "run --offline --backend embedded --model bare",
            "run --offline --backend embedded --model bert",
            "run --offline --gguf-path file.gguf",
            "run --offline --gguf-path absent.gguf",
        ]
    ));
}

#[test]
fn experiments() {
    let desktop = Desktop::with_python();
    let files = [
        ("misspelt", "seeds = 3\narm = ['full']"),
        ("no-arm", "arms = [\n  'full',\n  'fixed_improver',\n]"),
        ("one-arm", "arms = 'full'"),
        ("twice", "arms = ['full', { name = 'Full', no-meta = true }]"),
        ("escaping", "arms = [{ name = '../up' }]"),
        ("nameless", "[[arms]]\npopulation = 2"),
        ("unequal", "[[arms]]\nname = 'rich'\nmax-calls = 9000"),
        ("own-model", "[[arms]]\nname = 'big'\nmodel = 'big'"),
        ("own-suite", "[[models]]\nmodel = 'big'\nsuite = 'safety'"),
        ("seed", "seed = 3"),
        ("seeds", "seeds = [1, 1]"),
        ("endless", "seeds = 9_000_000_000_000"),
        ("level", "level = 'auto'"),
        ("starts", "[recursion]\nstarts = 0"),
        ("late-key", "[recursion]\nstarts = 1\nsuite = 'starter'"),
        ("array", "[slurm]\narray = '0-3'"),
        ("poor", "max-calls = 12"),
        ("no-skill", "arms = ['full', { skill = 'mine.md' }]"),
        ("poor-start", "[recursion]\nmax-calls = 12"),
        ("twins", "strategy = 'gepa'"),
        ("label", "models = [{ name = 'llama3' }]"),
        ("list", "model = ['a', 'b']"),
        ("fallen", "[slurm]\ntime = 5\nseeds = 3"),
        ("replaced", "model = 'a'\nmodels = ['b', 'c']"),
        ("idle-key", "arms = [{ skill = 'mine.md', strategy = 'gepa' }]"),
        ("unused-start", "[recursion]\nstarts = 1\nskills = ['a.md', 'b.md']"),
        ("no-start", "[recursion]\nskills = ['a.md']"),
        ("fine", "suite = 'starter'"),
    ];
    files.iter().for_each(|(name, text)| _ = desktop.write(&format!("{name}.toml"), text));
    let mut commands =
        Vec::from_iter(files.iter().map(|(name, _)| format!("experiment {name}.toml")));
    let fine = commands.pop().unwrap();
    commands.extend(
        ["--cell 20", "--merge", "--out .", "--plan --slurm"]
            .map(|flags| format!("{fine} {flags}")),
    );
    commands.extend(["experiment absent.toml", "analyze .", "analyze absent"].map(str::to_owned));
    let commands = Vec::from_iter(commands.iter().map(String::as_str));
    let here = desktop.path().canonicalize().unwrap();
    insta::assert_snapshot!(
        transcript(&desktop, "$SERVER", &commands).replace(here.to_str().unwrap(), ".")
    );
}

#[test]
fn a_second_skill_that_would_tilt_the_comparison() {
    let desktop = Desktop::new();
    let turn = |role, content: &str| json!({"role": role, "content": content});
    let shown =
        (0..12).flat_map(|n| [turn("user", &format!("Row-{n}: {n} + 7?")), turn("assistant", "1")]);
    let taught = Vec::from_iter([turn("system", "Add.")].into_iter().chain(shown));
    let framed = json!([turn("system", "Add."), turn("user", "Sum: {question}")]);
    desktop.write("sums.jsonl", sums(100)).write("plain.md", "Answer.");
    desktop.write("bound.md", "Answer. <fixed>Never\nguess.</fixed>");
    desktop
        .write("taught.json", json!(taught).to_string())
        .write("framed.json", framed.to_string());
    insta::assert_snapshot!(transcript(
        &desktop,
        "$SERVER",
        &[
            "run --dry-run --data sums.jsonl --challenger taught.json",
            "run --dry-run --data sums.jsonl --challenger framed.json",
            "eval --dry-run --data sums.jsonl --skill plain.md framed.json",
            "run --dry-run --data sums.jsonl --skill bound.md --challenger plain.md",
        ]
    ));
}
