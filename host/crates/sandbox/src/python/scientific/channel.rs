//! The file descriptor through which the host and the bridge exchange JSON.
//!
//! It stands in for the `runtime` world's interfaces. The bridge reads a step's request and writes
//! its reply. In between, it may write a call of its own, which is served when it reads again.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use wasmtime::Result;

use crate::{
    Limit,
    guest::Guest,
    wit::{
        runtime::rase::plugin::relay::Host as _,
        skill::rase::plugin::model::{Host as _, Request},
    },
};

#[derive(Default)]
pub(crate) struct Channel {
    unread: Bytes,
    written: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Import {
    CallCandidate(String),
    Ask(Vec<Request>),
    CallsLeft,
}

impl Channel {
    pub(super) fn with_request(request: &Value) -> Self {
        Self { unread: request.to_string().into(), written: Vec::new() }
    }

    pub(super) fn take_written(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.written)
    }
}

impl Guest {
    pub(super) fn write_channel(&mut self, bytes: &[u8]) -> Result<(), Limit> {
        let limit = self.limits.crossing();
        if self.channel.written.len() + bytes.len() > limit {
            return Err(Limit::Crossing(limit));
        }
        self.channel.written.extend(bytes);
        Ok(())
    }

    pub(super) async fn read_channel(&mut self, length: usize) -> Result<Bytes> {
        if !self.channel.written.is_empty() {
            let response = match serde_json::from_slice(&self.channel.take_written())? {
                Import::CallCandidate(arguments) => {
                    json!(self.relay.call_candidate(arguments).await?)
                }
                Import::Ask(requests) => json!(self.ask(requests)?),
                Import::CallsLeft => json!(self.calls_left()?),
            };
            self.channel = Channel::with_request(&response);
        }
        Ok(self.channel.unread.split_to(length.min(self.channel.unread.len())))
    }
}
