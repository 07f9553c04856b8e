//! Opens a location as a store.

use super::backend::Store;
use super::local::Local;
use super::location::{Address, Location};
use super::remote::{Client, Remote};
use super::url::{file_path, parse_prefix, without_secrets};
use crate::error::{Error, Result};
use crate::exec::runtime;
use std::path::PathBuf;
use std::sync::Arc;

impl Location {
    /// Needs the I/O runtime.
    pub(crate) async fn connect(&self) -> Result<Store> {
        self.try_connect().await.map_err(|error| error.context(format!("cannot open {self}")))
    }

    async fn try_connect(&self) -> Result<Store> {
        if self.retry.max_requests == Some(0) || self.retry.idle_timeout.is_zero() {
            return Err(Error::config("`max_requests` and `idle_timeout` must be above 0"));
        }
        let mut remote = match &self.address {
            Address::Path(path) => return local(path.clone()).await,
            Address::Url { scheme, rest } if scheme == "file" => {
                return local(file_path(rest)?).await;
            }
            Address::Url { scheme, rest } => self.cloud(scheme, rest).await?,
            Address::Store(store, prefix) => {
                let client = Client::new(store.clone());
                Remote::new(client, parse_prefix(prefix)?, self.to_string(), None, self.retry)
            }
        };
        if let Some(settings) = self.cache.clone() {
            remote.open_cache(settings).await?;
        }
        Ok(Store::Remote(Arc::new(remote)))
    }

    async fn cloud(&self, scheme: &str, rest: &str) -> Result<Remote> {
        let feature = match scheme {
            "s3" | "s3a" => "s3",
            "gs" | "gcs" => "gcs",
            "az" | "azure" | "abfs" | "abfss" => "azure",
            "http" | "https" | "hf" => "http",
            _ => {
                return Err(Error::config(format!("`{scheme}` is not a known scheme"))
                    .help("use a path, or a file, s3, gs, az, abfss, hf, http or https URL"));
            }
        };
        if without_secrets(scheme, rest) != rest {
            return Err(Error::config("a URL may not hold a password or a query")
                .help("give credentials through the environment, or use `Location::in_store`"));
        }
        #[cfg(feature = "_cloud")]
        if let Some(remote) = super::cloud::connect(self, feature, scheme, rest).await? {
            return Ok(remote);
        }
        Err(Error::config(format!("forebay was built without its feature `{feature}`")))
    }
}

async fn local(path: PathBuf) -> Result<Store> {
    runtime::blocking(|| Ok(Store::Local(Arc::new(Local::open(path)?)))).await
}
