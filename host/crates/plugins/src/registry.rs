//! OCI registries, in the CNCF's Wasm artifact layout: one `application/wasm` layer under a Wasm
//! config.

use std::{collections::BTreeMap, io::Cursor, time::Duration};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol, Config, ImageLayer},
    errors::OciDistributionError,
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest},
    secrets::RegistryAuth,
};
use rase_core::text::{clip, one_line};
use rase_policy::Policy;
use rase_sandbox::MAX_COMPONENT_BYTES;
use serde_json::json;

use crate::{
    error::{PluginError, Result},
    outline::Outline,
};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

pub struct Repository {
    pub reference: Reference,
    client: Client,
    auth: RegistryAuth,
}

impl Repository {
    /// As in Docker, a registry on this machine is reached without TLS.
    pub fn open(policy: &Policy, reference: &str, plain_http: bool) -> Result<Self> {
        policy.check_may_connect("a registry")?;
        let reference = parse(reference)?;
        let registry = reference.resolve_registry();
        let local = rase_model::is_loopback_address(registry).then(|| format!("http://{registry}"));
        rase_model::install_tls();
        let client = Client::try_from(ClientConfig {
            protocol: match plain_http || local.is_some() {
                true => ClientProtocol::HttpsExcept(vec![registry.to_owned()]),
                false => ClientProtocol::Https,
            },
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(120)),
            user_agent: concat!("rase-host/", env!("CARGO_PKG_VERSION")),
            // The only way to turn off the system's proxy is to name another, which `no_proxy` skips.
            no_proxy: Some("localhost,127.0.0.0/8,::1".to_owned()),
            http_proxy: local,
            ..ClientConfig::default()
        });
        let auth = credentials(registry)?;
        Ok(Self { client: client.map_err(PluginError::failed)?, reference, auth })
    }

    /// Returns the manifest's digest.
    pub async fn push(&self, bytes: Vec<u8>, outline: Outline, title: &str) -> Result<String> {
        let titled =
            BTreeMap::from([("org.opencontainers.image.title".to_owned(), title.to_owned())]);
        let layers = [ImageLayer::new(bytes, LAYER_TYPE.to_owned(), Some(titled))];
        let config = json!({
            "created": jiff::Timestamp::now().to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layers[0].sha256_digest()],
            "component": { "exports": outline.exports, "imports": outline.imports },
        });
        let config = Config::new(config.to_string().into_bytes(), CONFIG_TYPE.to_owned(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.to_owned());
        let Self { client, reference, auth } = self;
        client
            .push(reference, &layers, config, auth, Some(manifest))
            .await
            .map_err(|e| self.explain(e))?;
        client.fetch_manifest_digest(reference, auth).await.map_err(|error| self.explain(error))
    }

    /// Returns the component and the digest of its manifest. The client checks both hashes.
    pub async fn pull(&self, pinned: Option<&str>) -> Result<(Vec<u8>, String)> {
        let Self { client, reference, auth } = self;
        let wanted = pinned.map_or_else(
            || reference.clone(),
            |digest| reference.clone_with_digest(digest.to_owned()),
        );
        let (manifest, digest) =
            client.pull_image_manifest(&wanted, auth).await.map_err(|e| self.explain(e))?;
        let layer = match manifest.layers.as_slice() {
            [layer] if layer.media_type == LAYER_TYPE => layer,
            _ => {
                return Err(PluginError::input(format!(
                    "{reference} is no Wasm artifact. Check the reference"
                )));
            }
        };
        let size = usize::try_from(layer.size).ok().filter(|size| *size <= MAX_COMPONENT_BYTES);
        let size = size.ok_or_else(|| {
            PluginError::input(format!("{reference} {}", rase_sandbox::LoadError::TooLarge))
        })?;
        // A registry that sends more than it stated meets the end of the buffer.
        let mut bytes = vec![0; size];
        let mut buffer = Cursor::new(bytes.as_mut_slice());
        client.pull_blob(&wanted, layer, &mut buffer).await.map_err(|error| self.explain(error))?;
        let received = buffer.position() as usize;
        bytes.truncate(received);
        Ok((bytes, digest))
    }

    fn explain(&self, error: OciDistributionError) -> PluginError {
        use OciDistributionError::{
            AuthenticationFailure, DigestError, IoError, RequestError, ServerError,
            UnauthorizedError,
        };
        let (reference, registry) = (&self.reference, self.reference.registry());
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let cause = clip(&one_line(&causes.last().unwrap_or(&error).to_string()), 300);
        PluginError::failed(match error {
            AuthenticationFailure(_)
            | UnauthorizedError { .. }
            | ServerError { code: 401 | 403, .. } => {
                format!(
                    "{registry} refuses access to {reference}. Sign in with `docker login {registry}`"
                )
            }
            DigestError(_) | IoError(_) => {
                format!(
                    "{registry} sent bytes that do not match their digest, and nothing was kept. Tell its operator"
                )
            }
            RequestError(_) => format!(
                "cannot reach {registry} ({cause}). Check the address; one without TLS needs --plain-http"
            ),
            _ => format!("{reference}: {cause}. Check the reference"),
        })
    }
}

/// Parses a reference. It must name its registry, since a bare name would go to a public one.
pub fn parse(reference: &str) -> Result<Reference> {
    let text = reference.trim_start_matches("oci://");
    let has_registry = text
        .split_once('/')
        .is_some_and(|(host, _)| host.contains(['.', ':']) || host == "localhost");
    text.parse().ok().filter(|_| has_registry).ok_or_else(|| {
        PluginError::input(format!("`{reference}` is no reference. Give one in lower case, such as registry.example.org/lab/my-task:1"))
    })
}

fn credentials(registry: &str) -> Result<RegistryAuth> {
    use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, NoCredentialConfigured};
    match docker_credential::get_credential(registry) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => Err(PluginError::input(format!(
            "Docker holds an identity token for {registry}, which cannot be used here. Sign in with \
             a password or an access token: `docker login {registry}`"
        ))),
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured) => {
            Ok(RegistryAuth::Anonymous)
        }
        // A helper fails for a registry that it does not know, and what it says may hold a secret.
        Err(_) => {
            tracing::info!("Docker gave no credentials for {registry}");
            Ok(RegistryAuth::Anonymous)
        }
    }
}
