//! A skill's folder goes into a run whole, and comes out whole.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use serde_json::json;

use crate::{
    agents::{TEMPLATE, play, results},
    support::{
        Desktop, failure,
        server::{Act, Server, turns},
        text_under,
    },
    verify::forge,
};

const FILES: [(&str, &[u8]); 7] = [
    (
        "SKILL.md",
        b"---\r\nname: safes\r\ndescription: Opens safes.\r\n---\r\nRead references/codes.md.\r\n",
    ),
    ("references/codes.md", b"Notes hold codes.\n"),
    ("references/old.txt", b"\xef\xbb\xbfKept\r\nas it is"),
    (
        "scripts/flip.py",
        b"import sys\nfrom lib.text import flip\nprint(flip(sys.argv[1] + sys.stdin.read()))\n",
    ),
    ("scripts/lib/text.py", b"def flip(text):\n    return text[::-1]\n"),
    ("assets/logo.png", b"\x89PNG\r\n\x00\xff"),
    (".env", b"PASSWORD=swordfish"),
];

fn desktop() -> Desktop {
    let desktop = Desktop::with_python();
    for (path, bytes) in FILES {
        fs::create_dir_all(desktop.path().join("safes").join(path).parent().unwrap()).unwrap();
        desktop.write(&format!("safes/{path}"), bytes);
    }
    fs::set_permissions(
        desktop.path().join("safes/scripts/flip.py"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    desktop.write("task.py", TEMPLATE);
    desktop
}

/// The paths of the given files that the exported folder does not have byte for byte.
fn changed(folder: &Path) -> Vec<&'static str> {
    let differs = |(path, bytes): &(&str, &[u8])| fs::read(folder.join(path)).unwrap() != *bytes;
    FILES.into_iter().filter(differs).map(|(path, _)| path).collect()
}

#[test]
fn an_agent_reads_references_and_runs_scripts_without_using_up_its_turns() {
    let desktop = desktop();
    desktop.write("safes/references/long.md", "A line.\n".repeat(1500));
    let replies = [
        "read_reference('codes.md')",
        "read_reference('references/long.md', 2)",
        "run_script('scripts/flip.py', ['12'], stdin='3')",
        "run_script('flip.py')",
        "run_script('show.py')",
    ];
    desktop.write(
        "safes/scripts/show.py",
        "import os\nprint(os.listdir(), open('references/codes.md').read())",
    );
    let (_, trial) = play(&desktop, "--skill safes", &replies);
    let told = results(&trial);
    assert_eq!(told[0], "Notes hold codes.");
    assert!(told[1].ends_with("(This is page 2 of 2.)"), "{}", told[1]);
    assert_eq!(told[2], "321");
    assert!(
        told[3].contains("\"scripts/flip.py\", line 3") && told[3].ends_with("out of range"),
        "{}",
        told[3]
    );
    assert_eq!(told[4], "['references', 'tmp'] Notes hold codes.");
    assert_eq!(told.len(), 8);
    assert_eq!(desktop.verify()["left_out"], json!([]));
}

#[test]
fn neither_tool_reaches_outside_the_folder() {
    let desktop = desktop();
    let outside = desktop.path().join("secret.md");
    desktop.write("secret.md", "swordfish");
    desktop.write("safes/scripts/pry.py", format!("print(open({outside:?}).read())"));
    desktop.write("safes/scripts/ask.py", "from model import ask\nprint(ask('Hello?'))");
    desktop.write("safes/scripts/spin.py", "while True: pass");
    let absolute = format!("read_reference({outside:?})");
    let replies = [
        "read_reference('../secret.md')",
        &absolute,
        "read_reference('.env')",
        "run_script('../task.py')",
        "run_script('pry.py')",
        "run_script('ask.py')",
        "run_script('spin.py')",
    ];
    let (_, trial) = play(&desktop, "--skill safes --fuel 3e9", &replies);
    let expected = [
        "no such file",
        "no such file",
        "no such file",
        "no such script",
        "Error",
        "Traceback",
        "out of fuel",
    ];
    results(&trial)
        .iter()
        .zip(expected)
        .for_each(|(told, part)| assert!(told.contains(part), "{told}"));
    assert!(!trial.answer.contains("swordfish"));
    assert_eq!(trial.cost.calls, 8);
}

#[test]
fn the_search_changes_a_reference_and_the_export_has_every_other_file_as_it_was() {
    let server = Server::start(|_, request| {
        let ([system, last], all) = (turns(request), request["messages"].to_string());
        let digits = |text: &str| String::from_iter(text.chars().filter(char::is_ascii_digit));
        Act::Say(match request["messages"].as_array().unwrap().len() / 2 {
            _ if last.contains("in the file references/codes.md") => {
                "Reverse every note.".to_owned()
            }
            _ if !system.contains("these tools") => "Be careful.".to_owned(),
            1 => "read_reference('references/codes.md')".to_owned(),
            2 => format!(
                "read_note({})",
                digits(request["messages"][1]["content"].as_str().unwrap())
            ),
            _ if all.contains("Reverse every") => {
                format!("enter({:?})", String::from_iter(digits(last).chars().rev()))
            }
            _ => format!("enter({:?})", digits(last)),
        })
    });
    let desktop = desktop();
    let flags = "--plugins task.py --skill safes --model smol:1.7b --no-examples --generations 1 --population 1 --max-calls 400";
    let run = desktop.run(&format!("{flags} --endpoint {}", server.url));
    assert_eq!(run.summary()["outcome"], "improved", "{}", run.stdout);
    fs::remove_dir_all(desktop.path().join("safes")).unwrap();
    desktop.assert_resumes_and_verifies(&run);

    desktop.finish(desktop.on_latest("export --format skill"));
    let folder = desktop.path().join("safes");
    assert_eq!(changed(&folder), ["references/codes.md"]);
    let reference = fs::read_to_string(folder.join("references/codes.md")).unwrap();
    assert_eq!(reference, "Notes hold codes.\n- Reverse every note.\n");
    assert_ne!(
        fs::metadata(folder.join("scripts/flip.py")).unwrap().permissions().mode() & 0o100,
        0
    );

    let alone =
        fs::read_dir(run.folder.join("evolved_skills")).unwrap().next().unwrap().unwrap().path();
    let error = failure(desktop.command(&format!("eval --dry-run --skill {}", alone.display())), 2);
    assert!(error.contains("without the files of its folder"), "{error}");

    desktop.finish(desktop.on_latest("export --format run --redact --out shared"));
    let shared = text_under(&desktop.path().join("shared"), "none");
    for text in ["swordfish", "Reverse every", "codes.md", "flip", "read_note"] {
        assert!(!shared.contains(text), "{text}");
    }
}

#[test]
fn a_task_of_one_turn_says_that_references_are_not_shown_and_still_exports_them() {
    let desktop = desktop();
    let run = desktop.run("--dry-run --task username --skill safes --generations 4");
    assert!(run.stderr.contains("references are not shown"), "{}", run.stderr);
    desktop.finish(desktop.on_latest("export --format skill --out copy/safes"));
    assert_eq!(changed(&desktop.path().join("copy/safes")), ["SKILL.md"]);

    let error = failure(desktop.on_latest("export --format skill"), 2);
    assert!(error.contains("SKILL.md exists"), "{error}");
    assert_eq!(changed(&desktop.path().join("safes")), [""; 0]);

    forge(
        &run.folder.join("journal.jsonl"),
        |_| true,
        |event| {
            let files = &mut event["setup"]["settings"]["skill_folders"][0]["files"];
            files["../escaped"] = files[".env"].clone();
        },
    );
    let error = failure(desktop.on_latest("export --format skill --out other/safes"), 2);
    assert!(error.contains("lies outside its folder"), "{error}");
    assert!(!desktop.path().join("other").exists());
}

#[test]
fn links_and_large_folders_are_refused() {
    let refusal = |prepare: &dyn Fn(&Path)| {
        let desktop = desktop();
        prepare(&desktop.path().join("safes"));
        let error = failure(desktop.command("run --dry-run --task username --skill safes"), 2);
        assert!(error.contains("give safes/SKILL.md for the instructions alone"), "{error}");
        desktop.run("--dry-run --task username --skill safes/SKILL.md --generations 0");
        error
    };
    assert!(
        refusal(&|folder| symlink("../../task.py", folder.join("references/out.md")).unwrap())
            .contains("out.md is a link")
    );
    assert!(refusal(&|folder| symlink("..", folder.join("up")).unwrap()).contains("up is a link"));
    let large =
        |folder: &Path| fs::File::create(folder.join("big")).unwrap().set_len(8 << 20).unwrap();
    assert!(refusal(&large).contains("over 8 MiB or 1000 files"));
}
