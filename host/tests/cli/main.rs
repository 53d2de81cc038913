//! Tests that drive the real binary and real components. One binary, so that it links once.

mod coding;
mod data;
mod live;
mod python;
mod python_runtime;
mod python_tests;
mod refusals;
mod run_folder;
mod sandbox;
mod search;
mod servers;
mod support;
mod tasks;
