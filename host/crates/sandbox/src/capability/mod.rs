//! What a guest may ask of the host, one file for each. A guest has a capability only if it
//! imports the interface and its kind of guest is linked with it.

pub(crate) mod exec;
pub(crate) mod judge;
pub(crate) mod log;
pub(crate) mod model;
pub(crate) mod probe;
pub(crate) mod relay;
pub(crate) mod services;
