//! Where a dataset is, and how to reach it.

use super::remote::{CacheSettings, RetryConfig};
use super::url::without_secrets;
use object_store::ObjectStore;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// Where a dataset is: a path, a URL, or a prefix in your own [`ObjectStore`].
///
/// Strings and paths convert into it, so you need this type only for its settings.
///
/// | URL | Feature |
/// |---|---|
/// | `file:///data/train` | none |
/// | `s3://bucket/train` | `s3`, a default |
/// | `gs://bucket/train` | `gcs` |
/// | `az://container/train`, `abfss://container@account.dfs.core.windows.net/train` | `azure` |
/// | `https://host/train` | `http` |
/// | `hf://datasets/OWNER/NAME@REVISION/train` | `http` |
///
/// It names a folder, one file, or a pattern such as `train-{0000..1023}.tar` or `**/*.parquet`.
///
/// A bucket's prefix is taken literally, as the clouds' own tools take it; `file` and `http` URLs
/// are percent-decoded.
///
/// ```no_run
/// use forebay::{ImageFolder, Location};
/// use std::time::Duration;
///
/// let location = Location::new("s3://photos/train")
///     .endpoint("http://127.0.0.1:9000")
///     .retry_for(Duration::from_secs(3600));
/// let photos = ImageFolder::open(location).blocking()?;
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Location {
    pub(super) address: Address,
    pub(super) access: Access,
    pub(super) retry: RetryConfig,
    pub(super) listing: ListingSource,
    pub(super) cache: Option<CacheSettings>,
    pub(super) publishes_tables: bool,
}

#[derive(Clone)]
pub(super) enum Address {
    Path(PathBuf),
    Url { scheme: String, rest: String },
    Store(Arc<dyn ObjectStore>, String),
}

/// Settings that take precedence over a cloud's environment variables and profiles.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "s3"), allow(dead_code))]
pub(super) struct Access {
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub key: Option<(String, String)>,
    pub anonymous: bool,
}

#[derive(Clone)]
pub(super) enum ListingSource {
    SavedIfAny,
    Fresh,
    File(PathBuf),
}

impl Location {
    /// A URL, or else a local path.
    pub fn new(text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        let is_scheme =
            |s: &str| !s.is_empty() && s.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'+');
        Self::at(match text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) {
            Some((scheme, rest)) => {
                Address::Url { scheme: scheme.to_ascii_lowercase(), rest: rest.into() }
            }
            None => Address::Path(text.into()),
        })
    }

    /// The objects below `prefix` in a store that you have configured.
    pub fn in_store(store: Arc<dyn ObjectStore>, prefix: impl Into<String>) -> Self {
        Self::at(Address::Store(store, prefix.into()))
    }

    fn at(address: Address) -> Self {
        let (access, retry) = Default::default();
        Self {
            address,
            access,
            retry,
            listing: ListingSource::SavedIfAny,
            cache: None,
            publishes_tables: false,
        }
    }

    /// Sends a bucket's requests to this server, such as MinIO's, instead of the cloud's own.
    pub fn endpoint(mut self, url: impl Into<String>) -> Self {
        self.access.endpoint = Some(url.into());
        self
    }

    /// Sets an S3 bucket's region. A wrong one is corrected when the server names the right one.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.access.region = Some(region.into());
        self
    }

    /// Signs S3 requests with this key, instead of looking for credentials.
    pub fn access_key(mut self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        self.access.key = Some((id.into(), secret.into()));
        self
    }

    /// Sends unsigned requests, for a public bucket.
    pub fn anonymous(mut self) -> Self {
        self.access.anonymous = true;
        self
    }

    /// Sets how long a request may keep failing before the stream does. The default is 10
    /// minutes, or 30 seconds while the server has never answered.
    pub fn retry_for(mut self, time: Duration) -> Self {
        self.retry.retry_for = Some(time);
        self
    }

    /// Sets how long a request may receive nothing before it is sent again. The default is 15
    /// seconds. A download that is progressing never times out.
    pub fn idle_timeout(mut self, time: Duration) -> Self {
        self.retry.idle_timeout = time;
        self
    }

    /// Caps the requests in flight, whose number is otherwise found automatically. The default is
    /// 512, and all such locations together take at most a quarter of the open-file limit.
    pub fn max_requests(mut self, requests: usize) -> Self {
        self.retry.max_requests = Some(requests);
        self
    }

    /// Takes the list of files from `path`, which [`save_listing_to`](Self::save_listing_to)
    /// wrote.
    pub fn listing(mut self, path: impl Into<PathBuf>) -> Self {
        self.listing = ListingSource::File(path.into());
        self
    }

    /// Lists the files afresh, even if a listing has been saved.
    pub fn fresh_listing(mut self) -> Self {
        self.listing = ListingSource::Fresh;
        self
    }

    /// Also writes the tables that are built from this data to `.forebay/` beside it, from where
    /// other hosts fetch them instead of building their own. They hold a large dataset's parsed
    /// manifests, indexes and labels, and the filters and lengths that you have tagged.
    ///
    /// Set it in one process. Opening fails if a table cannot be written.
    pub fn publish_tables(self) -> Self {
        Self { publishes_tables: true, ..self }
    }

    /// Keeps up to `bytes` of remote data in the cache folder, which is `FOREBAY_CACHE_DIR` or else
    /// the platform's. The processes of a host share it. Local data is never cached.
    pub fn cache(self, bytes: u64) -> Self {
        Self { cache: Some(CacheSettings { folder: None, limit: bytes }), ..self }
    }

    /// As [`cache`](Self::cache), in a folder of your choice.
    pub fn cache_in(self, folder: impl Into<PathBuf>, bytes: u64) -> Self {
        Self { cache: Some(CacheSettings { folder: Some(folder.into()), limit: bytes }), ..self }
    }
}

/// The path or URL, without any credential.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.address {
            Address::Path(path) => path.display().fmt(f),
            Address::Url { scheme, rest } => {
                write!(f, "{scheme}://{}", without_secrets(scheme, rest))
            }
            Address::Store(store, prefix) => write!(f, "{store}/{}", prefix.trim_matches('/')),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Location({self})")
    }
}

impl From<&Path> for Location {
    /// Arguments often arrive as paths, so one that reads as a URL is taken as one.
    fn from(path: &Path) -> Self {
        path.to_str().map_or_else(|| Self::at(Address::Path(path.into())), Self::new)
    }
}

macro_rules! from_path_like {
    ($($type:ty),*) => {$(
        impl From<$type> for Location {
            fn from(path: $type) -> Self {
                Path::new(&path).into()
            }
        }
    )*};
}

from_path_like!(&str, String, &String, PathBuf, &PathBuf);
