//! The embedded backend, mostly on tiny models that the tests write.

mod hub;
mod logits;
mod replies;
mod support;
