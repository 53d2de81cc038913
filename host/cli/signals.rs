//! Turns the signals that ask a process to stop into a cancellation.

use std::{env, io, thread};

use rase::{CancellationToken, Error, Result};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// A parent that sets this holds the other end of standard input. The system closes it however the
/// parent ends, so its child stops even after a `kill -9`.
pub const STOP_WITH_PARENT: &str = "RASE_STOP_WITH_PARENT";

/// Returns a token that SIGINT, SIGTERM or the end of such a parent cancels. Neither signal ends the
/// process from here on.
pub fn cancellation() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::failed)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::failed)?;
    // With a handler for this signal, a limit on file size is an error and not a sudden death.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw())));
    let token = CancellationToken::new();
    if env::var_os(STOP_WITH_PARENT).is_some() {
        let orphaned = token.clone();
        thread::spawn(move || {
            drop(io::copy(&mut io::stdin(), &mut io::sink()));
            orphaned.cancel();
        });
    }
    let cancelled = token.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        cancelled.cancel();
    });
    Ok(token)
}
