//! `launch.json`: how a run reached its model and its files.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How a run reached its model and its files. Only `resume` reads this. It is outside the hash
/// chain, because it holds this machine's paths and addresses. It never holds a credential.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Launch {
    /// The directory that the other paths are relative to.
    pub directory: PathBuf,
    pub backend: String,
    pub model: Option<String>,
    pub improver_model: Option<String>,
    #[serde(default)]
    pub judge_model: Option<String>,
    pub gguf_path: Option<PathBuf>,
    pub endpoint: Option<String>,
    pub gpu_layers: Option<u32>,
    pub context: Option<u32>,
    pub request_timeout_seconds: f64,
    pub retries: u32,
    pub offline: bool,
    pub plugins: Vec<PathBuf>,
    pub data: Option<PathBuf>,
    #[serde(default)]
    pub held_out_data: Option<PathBuf>,
    #[serde(default)]
    pub sealed_data: Option<PathBuf>,
    /// The files that `improve` read.
    #[serde(default)]
    pub inputs: Vec<PathBuf>,
    /// The path to which an improved document is written.
    #[serde(default)]
    pub out: Option<PathBuf>,
    /// The file that `--policy` named.
    #[serde(default)]
    pub policy: Option<PathBuf>,
    /// The flags that say how to read the rows, keyed by name.
    #[serde(default)]
    pub row_flags: Map<String, Value>,
    /// The name of the environment variable that holds the solver's key.
    #[serde(default)]
    pub key_env: Option<String>,
    /// The maximum number of requests a minute to the solver's server.
    #[serde(default)]
    pub rpm: Option<u32>,
    #[serde(default)]
    pub improver: RoleServer,
    #[serde(default)]
    pub judge: RoleServer,
}

/// How the server of the improver or the judge differs from the solver's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoleServer {
    pub backend: Option<String>,
    pub endpoint: Option<String>,
    pub key_env: Option<String>,
    pub rpm: Option<u32>,
}
