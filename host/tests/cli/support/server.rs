//! A deterministic Ollama on a plain socket, which can fail in ways that a mock library cannot.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use rase_core::Digest;
use serde_json::{Value, json};

pub enum Act {
    Say(String),
    /// As if cut off by the token cap.
    SayCut(String),
    Status(u16, String),
    Reset,
    /// Until the client hangs up.
    Stall,
}

type Script = dyn Fn(usize, &Value) -> Act + Send + Sync;

pub struct Server {
    pub url: String,
    pub digest: Arc<Mutex<String>>,
    requests: Arc<Mutex<Vec<Value>>>,
}

/// The first and the last turn of a request.
pub fn turns(request: &Value) -> [&str; 2] {
    let turns = request["messages"].as_array().unwrap();
    [&turns[0], &turns[turns.len() - 1]].map(|turn| turn["content"].as_str().unwrap())
}

/// The `n` of a question such as `Row-5: 5 + 7?`.
pub fn addend(request: &Value) -> Option<u64> {
    turns(request)[1].strip_prefix("Row-")?.split(':').next()?.parse().ok()
}

/// Adds more reliably with each rule and each worked example.
pub fn learner(request: &Value) -> Act {
    let Some(n) = addend(request) else {
        return Act::Say(format!("Mind point {}.", Digest::of(request).short()));
    };
    let shown = request["messages"].as_array().unwrap().len() - 2;
    let ability =
        0.3 + 0.15 * turns(request)[0].matches("Mind").count() as f64 + 0.02 * shown as f64;
    let is_right = Digest::of(&request["messages"]).as_fraction() < ability;
    Act::Say(if is_right { n + 7 } else { 1 }.to_string())
}

impl Server {
    /// `script` gets each chat request, and how many came before it.
    pub fn start(script: impl Fn(usize, &Value) -> Act + Send + Sync + 'static) -> Self {
        Self::serving(None, script)
    }

    /// The server lists these models, in place of its usual ones.
    pub fn with_listing(
        listing: &'static str,
        script: impl Fn(usize, &Value) -> Act + Send + Sync + 'static,
    ) -> Self {
        Self::serving(Some(listing), script)
    }

    fn serving(
        listing: Option<&'static str>,
        script: impl Fn(usize, &Value) -> Act + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, digest: Arc::default(), requests: Arc::default() };
        let (digest, requests) = (server.digest.clone(), server.requests.clone());
        let script: Arc<Script> = Arc::new(script);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, digest, requests) = (script.clone(), digest.clone(), requests.clone());
                thread::spawn(move || serve(stream, &*script, listing, &digest, &requests));
            }
        });
        server
    }

    /// Those since the last call.
    pub fn take_requests(&self) -> Vec<Value> {
        let mut requests = self.requests.lock().unwrap();
        requests.iter_mut().filter(|request| !request.is_null()).map(Value::take).collect()
    }
}

fn serve(
    mut stream: TcpStream,
    script: &Script,
    listing: Option<&str>,
    digest: &Mutex<String>,
    requests: &Mutex<Vec<Value>>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let headers = head.to_lowercase();
        let length = headers.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let act = if head.starts_with("POST /api/chat") {
            let request: Value = serde_json::from_slice(&body).unwrap();
            let number = {
                let mut requests = requests.lock().unwrap();
                requests.push(request.clone());
                requests.len() - 1
            };
            script(number, &request)
        } else if let Some(listing) = listing {
            Act::Status(200, listing.to_owned())
        } else {
            let model = |name| json!({"name": name, "digest": *digest.lock().unwrap()});
            Act::Status(
                200,
                json!({"models": (["qwen2.5:7b", "gone:latest", "smol:1.7b"].map(model))})
                    .to_string(),
            )
        };
        let said = |text: String, reason: &str| {
            let (prompt, reply) = (body.len() / 4, text.len() / 4 + 1);
            json!({
                "message": {"content": text}, "done": true, "done_reason": reason,
                "prompt_eval_count": prompt, "eval_count": reply,
            })
        };
        let (status, text) = match act {
            Act::Say(text) => (200, said(text, "stop").to_string()),
            Act::SayCut(text) => (200, said(text, "length").to_string()),
            Act::Status(status, text) => (status, text),
            Act::Reset => {
                return Ok(rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO))?);
            }
            Act::Stall => return reader.read(&mut [0]).map(drop),
        };
        let response =
            format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{text}", text.len());
        stream.write_all(response.as_bytes())?;
    }
}
