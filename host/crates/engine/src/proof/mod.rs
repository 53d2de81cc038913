//! The tests on held-out instances that make a leader the champion.

mod gate;

pub(crate) use gate::{Evaluator, Finalist, Gate, GateState};
