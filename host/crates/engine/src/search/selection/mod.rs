//! Decides which candidate runs on which training instance, and which is the best.
//!
//! Every trial goes into one [`Table`]. An item response model ([`irt`]) turns it into an estimate
//! of each candidate, and [`wave`] spends the next calls where those estimates are most in doubt.

mod irt;
mod pool;
mod steps;
mod table;
mod wave;

pub(crate) use irt::Normal;
pub(crate) use table::{Entry, Origin, Table};
pub(crate) use wave::{Wave, WaveRequest};
