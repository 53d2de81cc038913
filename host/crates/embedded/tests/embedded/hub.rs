//! Getting a model from a hub, or from its cache.

use std::{fs, path::Path};

use rase_core::Digest;
use rase_embedded::{Embedded, HubSettings, Options, is_at_hand};
use rase_model::Backend;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

use crate::support::folder_model;

const COMMIT: &str = "0123abcd";

/// A hub that redirects to a storage server, as the real one does. Its `main` has only the config.
async fn hub(local: &Options, stated: Option<Digest>) -> (Options, [MockServer; 2]) {
    let (hub, storage) = (MockServer::start().await, MockServer::start().await);
    for file in fs::read_dir(&local.model).unwrap().map(Result::unwrap) {
        let (name, bytes) =
            (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap());
        let redirect = ResponseTemplate::new(302)
            .insert_header("location", format!("{}/{name}", storage.uri()))
            .insert_header("x-repo-commit", COMMIT)
            .insert_header(
                "x-linked-etag",
                format!("\"{}\"", stated.unwrap_or(Digest::of_bytes(&bytes))),
            );
        for revision in [COMMIT].into_iter().chain((name == "config.json").then_some("main")) {
            let route = path(format!("/maker/tiny/resolve/{revision}/{name}"));
            Mock::given(route).respond_with(redirect.clone()).mount(&hub).await;
        }
        let stored =
            ResponseTemplate::new(200).insert_header("etag", Digest::of_bytes("other").to_string());
        Mock::given(path(format!("/{name}")))
            .respond_with(stored.set_body_bytes(bytes))
            .mount(&storage)
            .await;
    }
    let settings =
        HubSettings { endpoint: hub.uri(), token: Some("secret".into()), ..HubSettings::default() };
    (Options { model: "maker/tiny".into(), hub: settings, ..local.clone() }, [hub, storage])
}

async fn digest(options: &Options) -> Option<String> {
    Embedded::load(options).await.unwrap().identity().digest.clone()
}

#[tokio::test]
async fn one_commit_is_downloaded_once_and_only_the_hub_sees_the_token() {
    let (_root, local) = folder_model("qwen2");
    let (online, servers) = hub(&local, None).await;
    assert!(!is_at_hand(&online));
    let downloaded = digest(&online).await;
    for (server, has_token) in servers.iter().zip([true, false]) {
        let requests = server.received_requests().await.unwrap();
        assert!(
            requests
                .iter()
                .all(|request| request.headers.contains_key("authorization") == has_token)
        );
    }
    assert_eq!(digest(&Options { hub: local.hub.clone(), ..online }).await, downloaded);
    assert_eq!(digest(&local).await, downloaded);
}

#[tokio::test]
async fn a_redirected_download_that_does_not_match_its_hash_is_refused() {
    let (_root, local) = folder_model("llama");
    let (online, _servers) = hub(&local, Some(Digest::of_bytes("other"))).await;
    let error = Embedded::load(&online).await.err().unwrap().to_string();
    assert!(error.contains("its hash is not the one that the hub gave"), "{error}");
}

#[tokio::test]
async fn a_whole_model_in_the_hubs_cache_loads_offline_by_its_branch_or_its_commit() {
    let (root, local) = folder_model("llama");
    let (expected, repository) = (digest(&local).await, root.path().join("models--maker--tiny"));
    let snapshot = repository.join("snapshots").join(COMMIT);
    ["refs", "snapshots"]
        .iter()
        .for_each(|name| fs::create_dir_all(repository.join(name)).unwrap());
    fs::write(repository.join("refs/main"), COMMIT).unwrap();
    fs::rename(Path::new(&local.model), &snapshot).unwrap();
    let hub = HubSettings { cache: Some(root.path().into()), ..local.hub.clone() };
    let named = |model: &str| Options { model: model.into(), hub: hub.clone(), ..local.clone() };
    assert_eq!(digest(&named("maker/tiny")).await, expected);
    assert_eq!(digest(&named("maker/tiny@0123abcd")).await, expected);

    fs::remove_file(snapshot.join("model.safetensors")).unwrap();
    let error = Embedded::load(&named("maker/tiny@main")).await.err().unwrap().to_string();
    assert!(error.contains("is not in the cache"), "{error}");
}
