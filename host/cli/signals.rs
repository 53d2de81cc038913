//! Turns the signals that ask a process to stop into a cancellation.

use rase::{CancellationToken, Error, Result};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// Returns a token that SIGINT or SIGTERM cancels. Neither ends the process from here on.
pub fn cancellation() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::failed)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::failed)?;
    // With a handler for this signal, a limit on file size is an error and not a sudden death.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw())));
    let token = CancellationToken::new();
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
