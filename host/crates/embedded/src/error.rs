//! Errors that both downloading and loading a model can meet.

use std::path::Path;

use rase_model::ModelError;

pub(crate) fn path_error(path: &Path, error: &std::io::Error) -> ModelError {
    ModelError::Setup(format!(
        "cannot use {}: {error}. Check its permissions and free space; RASE_CACHE_DIR moves the cache",
        path.display()
    ))
}
