//! Spreading sandbox calls over the cores.

use std::sync::LazyLock;

use futures::{StreamExt, stream};

/// Each job may hold several guests' memory, so their number is kept small.
const MOST_AT_ONCE: usize = 4;

/// Finding this out reads several files.
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// The results, in the jobs' order.
pub async fn in_parallel<T: Send + 'static>(
    jobs: impl IntoIterator<Item = impl Future<Output = T> + Send + 'static>,
) -> Vec<T> {
    let numbered = jobs.into_iter().enumerate();
    let spawned =
        stream::iter(numbered).map(|(place, job)| tokio::spawn(async move { (place, job.await) }));
    let joined: Vec<_> = spawned.buffer_unordered(CORES.min(MOST_AT_ONCE)).collect().await;
    let rethrow = |error: tokio::task::JoinError| std::panic::resume_unwind(error.into_panic());
    let mut results: Vec<(usize, T)> =
        joined.into_iter().map(|done| done.unwrap_or_else(rethrow)).collect();
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}
