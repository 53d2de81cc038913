//! A guest's standard streams: output is kept up to a limit, and input comes in fixed blocks.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use wasmtime_wasi::{
    async_trait,
    cli::{IsTerminal, StdinStream, StdoutStream},
    p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult},
};

use crate::Limit;

const BLOCK_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Channel {
    Out,
    Error,
    Log,
}

/// All that one guest writes, under one limit.
#[derive(Clone)]
pub(crate) struct Output {
    written: Arc<Mutex<[Vec<u8>; 3]>>,
    limit: usize,
}

impl Output {
    pub fn new(limit: usize) -> Self {
        Self { written: Arc::default(), limit }
    }

    /// Appends as much of `bytes` as fits, and returns an error if that is not all.
    pub fn write(&self, channel: Channel, bytes: &[u8]) -> Result<(), Limit> {
        let mut written = self.written();
        let room = self.limit - written.iter().map(Vec::len).sum::<usize>();
        written[channel as usize].extend_from_slice(&bytes[..bytes.len().min(room)]);
        if bytes.len() > room { Err(Limit::Output(self.limit)) } else { Ok(()) }
    }

    pub fn text(&self, channel: Channel) -> String {
        String::from_utf8_lossy(&self.written()[channel as usize]).into_owned()
    }

    pub fn stream(&self, channel: Channel) -> impl StdoutStream + 'static {
        Writer { output: self.clone(), channel }
    }

    fn written(&self) -> MutexGuard<'_, [Vec<u8>; 3]> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
struct Writer {
    output: Output,
    channel: Channel,
}

impl IsTerminal for Writer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Writer {
    /// Only WASI 0.3 would ask for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

impl OutputStream for Writer {
    /// Exceeding the limit is a trap, because a guest could catch the error of a closed stream.
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.output.write(self.channel, &bytes).map_err(|limit| StreamError::Trap(limit.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    /// Python drops the rest of a short write, so every write within the limit is accepted whole.
    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(self.output.limit.saturating_add(1).max(BLOCK_BYTES))
    }
}

/// A guest's standard input. The guest sees whole blocks however the bytes arrive, so its fuel
/// count is repeatable.
#[derive(Clone)]
pub struct Input(Arc<tokio::sync::Mutex<Blocks>>);

struct Blocks {
    source: Pin<Box<dyn AsyncRead + Send>>,
    arriving: Vec<u8>,
    arrived: Bytes,
    ended: bool,
}

impl Input {
    /// Nothing is read until the guest asks.
    pub fn new(source: impl AsyncRead + Send + 'static) -> Self {
        let (source, arriving, arrived) = (Box::pin(source), Vec::new(), Bytes::new());
        Self(Arc::new(Blocks { source, arriving, arrived, ended: false }.into()))
    }

    /// Waits for up to `size` bytes. None are returned at the end.
    pub(crate) async fn next_bytes(&mut self, size: usize) -> Bytes {
        self.ready().await;
        InputStream::read(self, size).unwrap_or_default()
    }
}

impl IsTerminal for Input {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdinStream for Input {
    /// Only WASI 0.3 would ask for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        Box::new(tokio::io::empty())
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for Input {
    async fn ready(&mut self) {
        let Blocks { source, arriving, arrived, ended } = &mut *self.0.lock().await;
        if arrived.is_empty() && !*ended {
            let wanted = BLOCK_BYTES - arriving.len();
            let read = source.take(wanted as u64).read_to_end(arriving).await;
            *ended = read.map_or(true, |count| count < wanted);
            *arrived = std::mem::take(arriving).into();
        }
    }
}

impl InputStream for Input {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let Ok(mut blocks) = self.0.try_lock() else { return Ok(Bytes::new()) };
        if blocks.ended && blocks.arrived.is_empty() {
            return Err(StreamError::Closed);
        }
        let size = size.min(blocks.arrived.len());
        Ok(blocks.arrived.split_to(size))
    }
}
