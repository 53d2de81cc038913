//! Requests and replies as JSON Lines, over the pipes of a child or of this process's parent.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, MutexGuard, mpsc},
    thread,
    time::{Duration, Instant},
};

use rase_core::text::clip;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Notify, PARENT};

const MAX_LINE_BYTES: u64 = 8 << 20;
const MAX_PRINTED_LINE_LEN: usize = 1000;
/// A child has this long to end by itself, once its input is closed.
const EXIT_GRACE: Duration = Duration::from_secs(2);
const ENDED: &str =
    "the application ended before it replied. Check --app, and its own errors above";

#[derive(Default)]
struct Waiting {
    last_id: u64,
    replies: HashMap<u64, oneshot::Sender<Value>>,
    /// Why no more replies will come.
    end: Option<String>,
}

pub(super) struct Connection {
    requests: mpsc::Sender<String>,
    waiting: Arc<Mutex<Waiting>>,
    /// It is dropped after `requests`, which closes the child's input.
    _child: Option<ChildGroup>,
}

impl Connection {
    pub fn open(command: &str, notify: Notify) -> Result<Self, String> {
        if command == PARENT {
            return Ok(Self::over(io::stdout(), io::stdin(), None, notify));
        }
        let mut shell = Command::new("/bin/sh");
        // In a group of its own, the child is spared a Ctrl-C, which it would report as a failed trial.
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut child =
            shell.spawn().map_err(|error| format!("cannot start the application: {error}"))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self::over(input, output, Some(ChildGroup(child)), notify))
    }

    fn over(
        mut input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
        child: Option<ChildGroup>,
        notify: Notify,
    ) -> Self {
        let (requests, lines) = mpsc::channel::<String>();
        // A write fails only if the application has ended, which the reader reports.
        thread::spawn(move || {
            lines.iter().try_for_each(|line| input.write_all(line.as_bytes()).and(input.flush()))
        });
        let waiting = Arc::<Mutex<Waiting>>::default();
        let shared = waiting.clone();
        thread::spawn(move || {
            let end = read_replies(BufReader::new(output), &shared, &notify);
            *lock(&shared) = Waiting { end: Some(end), ..Waiting::default() };
        });
        Self { requests, waiting, _child: child }
    }

    /// Sends `request` with a new id, and returns the reply that has that id.
    pub async fn exchange(&self, mut request: Value) -> Result<Value, String> {
        let (sender, reply) = oneshot::channel();
        {
            let mut waiting = lock(&self.waiting);
            waiting.end.clone().map_or(Ok(()), Err)?;
            let id = waiting.last_id + 1;
            (waiting.last_id, request["id"]) = (id, id.into());
            waiting.replies.insert(id, sender);
        }
        drop(self.requests.send(format!("{request}\n")));
        reply.await.map_err(|_| lock(&self.waiting).end.clone().unwrap_or_default())
    }
}

fn lock(waiting: &Mutex<Waiting>) -> MutexGuard<'_, Waiting> {
    waiting.lock().expect("nothing panics under this lock")
}

/// Hands out replies until there can be no more, and returns the reason.
fn read_replies(mut output: impl BufRead, waiting: &Mutex<Waiting>, notify: &Notify) -> String {
    loop {
        let mut line = Vec::new();
        match output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => return ENDED.to_owned(),
            Ok(length) if length as u64 == MAX_LINE_BYTES => {
                let limit = MAX_LINE_BYTES >> 20;
                return format!(
                    "the application wrote a line of over {limit} MiB. Shorten its trace"
                );
            }
            Ok(_) => {}
        }
        let line = String::from_utf8_lossy(&line);
        let shown = || clip(line.trim_end(), MAX_PRINTED_LINE_LEN);
        let reply = match serde_json::from_str::<Value>(&line) {
            Ok(reply) => reply,
            Err(error) if line.starts_with("{\"") && line.contains("\"id\"") => {
                return format!("the application's reply is not JSON ({error}):\n{}", shown());
            }
            Err(_) => Value::Null,
        };
        let sender = reply["id"].as_u64().and_then(|id| lock(waiting).replies.remove(&id));
        match sender {
            Some(sender) => drop(sender.send(reply)),
            // Programs and their libraries print, and that must not end a run.
            None => notify(&shown()),
        }
    }
}

/// A child, which is ended with all that it started when this is dropped.
struct ChildGroup(Child);

impl Drop for ChildGroup {
    fn drop(&mut self) {
        let deadline = Instant::now() + EXIT_GRACE;
        while let Ok(None) = self.0.try_wait() {
            if Instant::now() > deadline {
                let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}
