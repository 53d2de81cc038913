//! Spreading sandbox calls over the cores.

use std::sync::LazyLock;

use futures::{StreamExt, stream};

/// Each job may hold several guests' memory, so their number is kept small.
const MAX_CONCURRENT_JOBS: usize = 4;

/// The number of cores. It is cached, because looking it up reads several files.
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Runs the jobs in parallel, and returns their results in the order of the jobs.
pub async fn in_parallel<T: Send + 'static>(
    jobs: impl IntoIterator<Item = impl Future<Output = T> + Send + 'static>,
) -> Vec<T> {
    let numbered = jobs.into_iter().enumerate();
    let spawned =
        stream::iter(numbered).map(|(index, job)| tokio::spawn(async move { (index, job.await) }));
    let joined: Vec<_> = spawned.buffer_unordered(CORES.min(MAX_CONCURRENT_JOBS)).collect().await;
    let rethrow = |error: tokio::task::JoinError| std::panic::resume_unwind(error.into_panic());
    let mut results: Vec<(usize, T)> =
        joined.into_iter().map(|done| done.unwrap_or_else(rethrow)).collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
