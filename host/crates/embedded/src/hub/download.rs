//! Downloads the files of one commit, and checks their hashes.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use rase_core::Digest;
use rase_model::{
    AllowedEndpoints, ModelError,
    http::{client_for, root_cause},
};
use reqwest::{Client, Response, StatusCode, Url, header::HeaderMap, redirect};

use super::{CONFIG, Repository, is_name};
use crate::{Options, error::path_error};

const MAX_ATTEMPTS: u32 = 4;
const MAX_REDIRECTS: usize = 8;
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const MIN_BYTES_FOR_PROGRESS: u64 = 16 << 20;

pub(super) struct Downloader<'a> {
    client: Client,
    options: &'a Options,
    hub: Url,
    id: &'a str,
    revision: String,
    pub folder: PathBuf,
}

/// A file as it starts to arrive, with what the hub said of it before any redirect.
struct Located {
    response: Response,
    commit: Option<String>,
    digest: Option<Digest>,
}

impl<'a> Downloader<'a> {
    /// Asks which commit the revision is now, so that a change on the hub cannot mix two.
    pub async fn pinned(
        options: &'a Options,
        Repository { id, revision }: Repository<'a>,
        downloads: &Path,
    ) -> Result<Self, ModelError> {
        let hub = Url::parse(&options.hub.endpoint)
            .map_err(|error| ModelError::Setup(format!("HF_ENDPOINT is no address: {error}")))?;
        let client = client_for(&hub, &AllowedEndpoints::default()).read_timeout(READ_TIMEOUT);
        let client = client.redirect(redirect::Policy::none()).build();
        let client = client.map_err(|error| ModelError::Fatal(root_cause(&error)))?;
        let (revision, folder) = (revision.to_owned(), PathBuf::new());
        let mut downloader = Self { client, options, hub, id, revision, folder };
        let located = downloader.with_retries(CONFIG, || downloader.locate(CONFIG, 0)).await?;
        downloader.revision = located.commit.unwrap_or(downloader.revision);
        downloader.folder = downloads.join(&downloader.revision);
        fs::create_dir_all(&downloader.folder).map_err(|error| path_error(downloads, &error))?;
        Ok(downloader)
    }

    pub async fn require(&self, name: &str) -> Result<(), ModelError> {
        if self.fetch(name).await? {
            return Ok(());
        }
        Err(ModelError::Setup(format!(
            "the hub offers no {name} of `{}`. Check --model; a gated model also needs HF_TOKEN",
            self.options.model
        )))
    }

    /// Downloads one file. Returns `false` if the hub has no such file or denies access.
    pub async fn fetch(&self, name: &str) -> Result<bool, ModelError> {
        self.with_retries(name, || self.fetch_once(name)).await
    }

    async fn with_retries<T, F: Future<Output = Result<T, ModelError>>>(
        &self,
        name: &str,
        attempt: impl Fn() -> F,
    ) -> Result<T, ModelError> {
        let mut attempts = 1;
        loop {
            match attempt().await {
                Err(ModelError::Transient { .. }) if attempts < MAX_ATTEMPTS => attempts += 1,
                Err(ModelError::Transient { message, .. }) => {
                    return Err(ModelError::Fatal(format!(
                        "cannot download {name} of {}: {message}. Run the command again to \
                         continue, or give a folder or a GGUF file with --model",
                        self.options.model
                    )));
                }
                result => return result,
            }
            tokio::time::sleep(Duration::from_millis(250 << attempts)).await;
        }
    }

    /// Requests a file from byte `start`. Redirects are followed here, because only the hub's own
    /// response has the file's hash, and only the hub may see the token.
    async fn locate(&self, name: &str, start: u64) -> Result<Located, ModelError> {
        let Self { hub, id, revision, .. } = self;
        let path = format!("{}/{id}/resolve/{revision}/{name}", hub.path().trim_end_matches('/'));
        let unusable = |_| ModelError::transient("the hub gave an unusable address");
        let (mut url, mut commit, mut digest) = (hub.join(&path).map_err(unusable)?, None, None);
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.client.get(url.clone());
            if start > 0 {
                request = request.header("range", format!("bytes={start}-"));
            }
            if let Some(token) =
                self.options.hub.token.as_ref().filter(|_| url.origin() == hub.origin())
            {
                request = request.bearer_auth(token);
            }
            let response =
                request.send().await.map_err(|e| ModelError::transient(root_cause(&e)))?;
            let (status, headers) = (response.status(), response.headers());
            commit = commit.or(header(headers, "x-repo-commit")
                .filter(|text| is_name(text))
                .map(str::to_owned));
            digest = digest.or(stated_digest(headers));
            match header(headers, "location").filter(|_| status.is_redirection()) {
                Some(location) => url = url.join(location).map_err(unusable)?,
                None if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                    return Err(ModelError::transient(format!("the hub answered {status}")));
                }
                None => return Ok(Located { response, commit, digest }),
            }
        }
        Err(ModelError::transient("the hub redirects without end"))
    }

    async fn fetch_once(&self, name: &str) -> Result<bool, ModelError> {
        let (target, part) = (self.folder.join(name), self.folder.join(format!("{name}.part")));
        if target.is_file() {
            return Ok(true);
        }
        let downloaded = fs::metadata(&part).map_or(0, |metadata| metadata.len());
        let Located { response, digest: expected, .. } = self.locate(name, downloaded).await?;
        let start_over = |cause: &str| {
            let _ = fs::remove_file(&part);
            Err(ModelError::transient(cause))
        };
        let kept = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT => downloaded,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                return Ok(false);
            }
            StatusCode::RANGE_NOT_SATISFIABLE => return start_over("the file changed"),
            status => return Err(ModelError::transient(format!("the hub answered {status}"))),
        };
        self.receive(response, name, &part, kept).await?;
        if let Some(expected) = expected {
            let digest = fs::File::open(&part).and_then(Digest::of_reader);
            if digest.map_err(|error| path_error(&part, &error))? != expected {
                return start_over("its hash is not the one that the hub gave");
            }
        }
        fs::rename(&part, &target).map_err(|error| path_error(&target, &error))?;
        Ok(true)
    }

    async fn receive(
        &self,
        mut response: Response,
        name: &str,
        part: &Path,
        kept: u64,
    ) -> Result<(), ModelError> {
        let unwritable = |error| path_error(part, &error);
        let mut file =
            fs::File::options().create(true).append(true).open(part).map_err(unwritable)?;
        file.set_len(kept).map_err(unwritable)?;
        let total = kept + response.content_length().unwrap_or(0);
        let progress = Some(&self.options.progress).filter(|_| total >= MIN_BYTES_FOR_PROGRESS);
        if let Some(progress) = progress {
            progress.begin(&format!("Downloading {name} of {}", self.options.model), total);
            progress.advance(kept);
        }
        let copied = async {
            let interrupted = |error| ModelError::transient(root_cause(&error));
            while let Some(chunk) = response.chunk().await.map_err(interrupted)? {
                file.write_all(&chunk).map_err(unwritable)?;
                progress.inspect(|progress| progress.advance(chunk.len() as u64));
            }
            Ok(())
        }
        .await;
        progress.inspect(|progress| progress.end());
        copied
    }
}

/// The SHA-256 of a large file, which is the hub's ETag for it. A storage server that the hub
/// redirects to has ETags of the same length that mean something else.
fn stated_digest(headers: &HeaderMap) -> Option<Digest> {
    let own_etag = header(headers, "etag").filter(|_| headers.contains_key("x-repo-commit"));
    header(headers, "x-linked-etag").or(own_etag)?.trim_matches('"').parse().ok()
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}
