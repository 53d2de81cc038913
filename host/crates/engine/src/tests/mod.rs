//! Tests that drive the engine in process, with a fake task and a fake model.

mod gate;
mod plan;
mod resume;
mod run;
mod selection;
mod support;
