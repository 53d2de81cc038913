//! Real Python in the sandbox, through `rase-host exec`.

use std::{fs, io::Write, net::TcpListener, path::Path, process::Stdio};

use rase_sandbox::{Limits, Sandbox};
use serde_json::Value;

use crate::support::{Desktop, PYTHON_CACHE, python_runtime, stderr};

fn exec_on(desktop: &Desktop, source: &str, flags: &str) -> Value {
    let mut command =
        desktop.write("main.py", source).command(&format!("exec main.py --json {flags}"));
    let output = command.env("SECRET_TOKEN", "hunter2").output().unwrap();
    let result: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", stderr(&output)));
    assert_eq!(output.status.code(), Some((result["status"] != "ok").into()), "{result}");
    result
}

fn exec(source: &str, flags: &str) -> Value {
    exec_on(&Desktop::with_python(), source, flags)
}

fn printed(source: &str) -> String {
    let result = exec(source, "--timeout 5m");
    assert_eq!(result["status"], "ok", "{result}");
    result["stdout"].as_str().unwrap().trim_end().to_owned()
}

#[test]
fn the_standard_library_is_there() {
    let source = "
import array, base64, bisect, collections.abc, copy, csv, dataclasses, datetime, decimal, difflib
import enum, fractions, functools, hashlib, heapq, io, itertools, json, math, operator, pickle, re
import statistics, string, struct, textwrap, typing, unicodedata, unittest, uuid, xml.etree.ElementTree

@dataclasses.dataclass
class Point:
    x: int

print(hashlib.md5(b'a').hexdigest()[:6], pickle.loads(pickle.dumps(Point(1))), 'é'.encode('cp1252'))
print(datetime.datetime.strptime('2 May 2020', '%d %b %Y').date(), decimal.Decimal(1) / 8, __name__)";
    assert_eq!(printed(source), "0cc175 Point(x=1) b'\\xe9'\n2020-05-02 0.125 __main__");
}

#[test]
fn a_package_is_refused_with_the_reason() {
    let result = exec_on(&Desktop::with_default_python(), "import torch", "");
    assert!(
        result["stderr"].as_str().unwrap().contains("'torch': only the standard library"),
        "{result}"
    );
}

#[test]
fn a_traceback_shows_the_programs_own_lines_and_no_others() {
    let result = exec("print('before')\ndef f(x):\n    return 1 / x\nf(0)\n", "");
    assert_eq!([&result["status"], &result["stdout"]], ["error", "before\n"]);
    let traceback = result["stderr"].as_str().unwrap();
    let frames: Vec<&str> = traceback.lines().filter(|line| line.starts_with("  File")).collect();
    assert_eq!(
        frames,
        [r#"  File "main.py", line 4, in <module>"#, r#"  File "main.py", line 3, in f"#]
    );
    assert!(traceback.contains("return 1 / x") && traceback.ends_with("division by zero\n"));
    assert!(exec("\ndef f(:", "")["stderr"].as_str().unwrap().contains("\"main.py\", line 2"));
}

#[test]
fn recursion_reaches_pythons_usual_limit() {
    for decorator in ["", "@functools.lru_cache(maxsize=None)", "@functools.lru_cache(maxsize=64)"]
    {
        let source =
            format!("import functools\n{decorator}\ndef down(n): return n and 1 + down(n - 1)\n");
        assert_eq!(printed(&format!("{source}print(down(995))")), "995");
        assert!(
            exec(&format!("{source}down(2000)"), "")["stderr"]
                .as_str()
                .unwrap()
                .contains("RecursionError")
        );
    }
}

#[test]
fn fuel_and_randomness_repeat_exactly() {
    let source = "import os, random, time, uuid\nprint(random.random(), os.urandom(4), uuid.uuid4(), time.time(), set('abcdef'))";
    let first = exec(source, "");
    assert!(first["status"] == "ok" && first["fuel"].as_u64().unwrap() > 10_000);
    assert_eq!(first, exec(source, "--fuel 1e9 --memory 100MiB"));
}

#[test]
fn standard_input_is_passed_through_and_its_pace_changes_no_fuel() {
    let desktop = Desktop::with_python();
    desktop.write("sum.py", "import sys\nprint(int(input()) + sum(map(int, sys.stdin)))");
    let [whole, dribbled] = [1 << 20, 4000].map(|piece| {
        let mut command = desktop.command("exec sum.py --json --timeout 5m");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        for bytes in "12\n".repeat(40_000).as_bytes().chunks(piece) {
            input.write_all(bytes).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        drop(input);
        serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap()
    });
    assert_eq!(whole["stdout"], "480000\n");
    assert_eq!(whole, dribbled);
}

#[test]
fn one_long_print_arrives_whole_or_meets_the_limit() {
    assert_eq!(printed("print('x' * 900_000)").trim_end().len(), 900_000);
    assert_eq!(exec("print('x' * 2_000_000)", "")["status"], "output-limit");
}

#[test]
fn exits_have_their_usual_meaning() {
    for (call, status) in [
        ("sys.exit()", "ok"),
        ("sys.exit(3)", "error"),
        ("os._exit(0)", "ok"),
        ("os._exit(3)", "error"),
    ] {
        let result = exec(&format!("import os, sys\nprint(1)\n{call}\nprint(2)"), "");
        assert_eq!([&result["status"], &result["stdout"]], [status, "1\n"], "{call}");
    }
}

#[test]
fn each_limit_ends_a_program_that_resists_and_is_named() {
    for (body, flags, status, named) in [
        ("pass", "--fuel 1e8", "out-of-fuel", "--fuel"),
        ("time.time()", "--fuel 1e8", "out-of-fuel", "--fuel"),
        ("pass", "--fuel 1e18 --timeout 1s", "timeout", "--timeout"),
        ("time.sleep(3600)", "--timeout 1s", "timeout", "--timeout"),
        ("select.select([], [], [], 0.001)", "--timeout 1s", "timeout", "--timeout"),
        ("kept.append(bytearray(10**9))", "", "out-of-memory", "--memory"),
        ("kept.append(bytearray(10**6))", "--memory 100MiB", "out-of-memory", "100 MiB"),
        ("print('x' * 100)", "--timeout 5m", "output-limit", "--max-output"),
        ("os.write(2, b'x' * 10**7)", "--max-output 1KiB", "output-limit", "1 KiB"),
        ("open('f', 'ab').write(bytes(10**6))", "--memory 100MiB", "out-of-memory", "100 MiB"),
        ("open('f', 'w').truncate(2**40)", "", "out-of-memory", "--memory"),
        ("kept.append(os.mkdir(str(len(kept))))", "--timeout 5m", "out-of-memory", "--memory"),
        ("kept.append(open('f', 'wb', buffering=0))", "", "error", "too many handles"),
        (
            "f = open('f', 'w'); f.truncate(10**8); f.truncate(0)",
            "--timeout 1s",
            "timeout",
            "--timeout",
        ),
        ("os.urandom(10**8)", "--timeout 1s", "timeout", "--timeout"),
    ] {
        let source = format!(
            "import os, select, time\nkept = []\nwhile True:\n  try:\n    {body}\n  except BaseException:\n    pass"
        );
        let result = exec(&source, flags);
        let last_line = result["stderr"].as_str().unwrap().lines().last().unwrap_or_default();
        assert!(
            result["status"] == status && last_line.contains(named),
            "{body}: {} {last_line}",
            result["status"]
        );
        assert!(result["stdout"].as_str().unwrap().len() <= 1 << 20);
    }
}

#[test]
fn recursion_without_a_limit_ends_as_an_error() {
    for source in [
        "import functools, sys\nsys.setrecursionlimit(10**9)\n@functools.cache\ndef f(n): return f(n + 1)\nf(0)",
        "nest = []\nfor _ in range(10**6): nest = [nest]\nrepr(nest)",
    ] {
        let result = exec(source, "--timeout 5m");
        assert!(
            ["error", "out-of-memory", "out-of-fuel"].contains(&result["status"].as_str().unwrap()),
            "{}",
            result["status"]
        );
    }
}

#[test]
fn nothing_outside_can_be_reached() {
    let desktop = Desktop::with_python();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let (port, udp_port) =
        (listener.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    let folder = desktop.write("secret.txt", "hunter2").path().display().to_string();
    for attempt in [
        format!("import socket; socket.create_connection(('127.0.0.1', {port}))"),
        format!("import socket; socket.socket().connect(('127.0.0.1', {port}))"),
        format!(
            "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"
        ),
        "import socket; socket.socket().bind(('127.0.0.1', 0))".to_owned(),
        "import socket; print(socket.getaddrinfo('localhost', None))".to_owned(),
        "print(open('secret.txt').read())".to_owned(),
        format!("print(open('{folder}/secret.txt').read())"),
        format!("open('{folder}/made', 'w').write('x')"),
        "import os; print(os.listdir('/etc'))".to_owned(),
        "import os; print(os.listdir('tmp/../..'))".to_owned(),
        format!("import os; os.symlink('{folder}/secret.txt', 'link')"),
        "import os; print(os.environ['SECRET_TOKEN'])".to_owned(),
        format!("import os; os.system('touch {folder}/made')"),
        format!("import subprocess; subprocess.run(['touch', '{folder}/made'])"),
        "import os; os.fork()".to_owned(),
        format!("import ctypes; ctypes.CDLL(None).system(b'touch {folder}/made')"),
        "from wit_world.imports import relay; relay.call_candidate('[]')".to_owned(),
    ] {
        let result = exec_on(&desktop, &attempt, "");
        assert_eq!([&result["status"], &result["stdout"]], ["error", ""], "{attempt}: {result}");
    }
    assert_eq!(printed("import os; print(dict(os.environ))"), "{}");
    assert_eq!(fs::read_dir(desktop.path()).unwrap().count(), 2);
    listener.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && udp.recv(&mut [0]).is_err());
}

#[test]
fn a_programs_output_cannot_steer_the_terminal() {
    let desktop = Desktop::with_python();
    let source = "import sys\nprint('a\\x1b[2J\\x9bb\\r')\nsys.exit('\\x1b]0;title\\x07')";
    let output = desktop.write("loud.py", source).command("exec loud.py").output().unwrap();
    assert_eq!(output.stdout, b"a\\u{1b}[2J\\u{9b}b\r\n");
    assert_eq!(
        (stderr(&output).as_str(), output.status.code()),
        ("\\u{1b}]0;title\\u{7}\n", Some(1))
    );
    let json = desktop.command("exec loud.py --json").output().unwrap().stdout;
    assert!(
        json.is_ascii()
            && serde_json::from_slice::<Value>(&json).unwrap()["stdout"] == "a\u{1b}[2J\u{9b}b\r\n"
    );
}

#[test]
fn scratch_files_work_as_on_a_disk() {
    let source = "
import os, pathlib, shutil, tempfile, zipfile
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, 'a', 'b.txt')
    path.parent.mkdir()
    path.write_text('one')
    with path.open('a') as file: file.write(' two')
    with path.open('r+') as file: file.seek(1); file.write('N'); file.truncate(6)
    shutil.copy(path, 'copy.txt')
    os.replace('copy.txt', 'moved.txt')
    for n in range(300): open(f'{folder}/{n}', 'w').close()
    print(open('moved.txt').read(), path.stat().st_size, len(os.listdir(folder)))
with tempfile.TemporaryFile() as file:
    file.write(b'x' * 20_000_000); file.seek(-2, 2); print(file.read())
with zipfile.ZipFile('a.zip', 'w') as archive: archive.write('moved.txt')
print(os.listdir(), os.listdir('/tmp'))";
    assert_eq!(printed(source), "oNe tw 6 301\nb'xx'\n['a.zip', 'moved.txt', 'tmp'] []");
}

#[test]
fn the_clock_follows_fuel_so_a_deadline_stops_a_search_at_the_same_step() {
    let source = "
import time
start, steps = time.time(), 0
while time.time() < start + 0.2: steps += 1
before = time.perf_counter()
time.sleep(0.05)
print(steps, round(time.perf_counter() - before, 2))";
    let first = exec(source, "--timeout 5m");
    assert!(first["stdout"].as_str().unwrap().ends_with(" 0.05\n"), "{first}");
    assert!((2e8..2.1e8).contains(&first["fuel"].as_f64().unwrap()), "{first}");
    assert_eq!(first, exec(source, "--timeout 5m"));
}

#[tokio::test]
async fn the_python_of_an_older_run_has_no_files_and_a_stopped_clock() {
    let (limits, cache) = (Limits::default(), Path::new(PYTHON_CACHE).join("components"));
    let sandbox = Sandbox::new(limits, Some(&cache)).without_files_or_clock();
    let python = sandbox.load_python(python_runtime(), || ()).await.unwrap();
    let mut program = python.start(limits, None).await;
    let source = "import os, time\nprint(time.time(), time.perf_counter(), os.path.exists('/tmp'))";
    program.run_script("main.py", source).await.value.unwrap();
    assert_eq!(program.stdout(), "0.0 0.0 False\n");
}
