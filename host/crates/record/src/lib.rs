//! What a run leaves on disk.
//!
//! The journal is the run: a hash-chained list of [`Event`]s. Every other file of the
//! [`RunFolder`] is derived from it. The types here are a stored format, so a change to one needs
//! a new [`FORMAT_VERSION`] unless old journals still read.

mod event;
mod folder;
mod journal;
mod setup;

pub use event::{
    DebateTurn, Event, FailureMode, GateTest, ImproverVersion, MetaTrial, Method, Placing,
    Proposal, Rejection, ScoredPair, Stage, StopReason,
};
pub use folder::{RunFolder, WriteError};
pub use journal::{ChainError, Entry, Journal, read_journal};
pub use setup::{DataSet, FrozenTask, GateRule, Plan, Settings, Setup};

pub const FORMAT_VERSION: u32 = 1;
