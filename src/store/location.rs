//! Where a dataset is, and how to reach it.

use super::Store;
use super::cache::{CacheSettings, DiskCache};
use super::local::Local;
use super::remote::{Client, Remote};
use super::retry::Patience;
use crate::error::{Error, Result};
use crate::exec::runtime;
use object_store::ObjectStore;
use std::fmt;
use std::path::{Path, PathBuf, is_separator};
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
    target: Target,
    pub(super) access: Access,
    pub(super) patience: Patience,
    pub(super) listing: ListingChoice,
    cache: Option<CacheSettings>,
}

#[derive(Clone)]
enum Target {
    Path(PathBuf),
    Url { scheme: String, rest: String },
    Store(Arc<dyn ObjectStore>, String),
}

/// What overrides a cloud's usual configuration.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "s3"), allow(dead_code))]
pub(super) struct Access {
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub key: Option<(String, String)>,
    pub anonymous: bool,
}

#[derive(Clone)]
pub(super) enum ListingChoice {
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
                Target::Url { scheme: scheme.to_ascii_lowercase(), rest: rest.into() }
            }
            None => Target::Path(text.into()),
        })
    }

    /// The objects below `prefix` in a store that you have configured.
    pub fn in_store(store: Arc<dyn ObjectStore>, prefix: impl Into<String>) -> Self {
        Self::at(Target::Store(store, prefix.into()))
    }

    fn at(target: Target) -> Self {
        let (access, patience) = Default::default();
        Self { target, access, patience, listing: ListingChoice::SavedIfAny, cache: None }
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
        self.patience.retry_for = Some(time);
        self
    }

    /// Sets how long a request may receive nothing before it is sent again. The default is 15
    /// seconds. A download that is progressing never times out.
    pub fn idle_timeout(mut self, time: Duration) -> Self {
        self.patience.idle_timeout = time;
        self
    }

    /// Caps the requests in flight, whose number is otherwise found automatically. The default is
    /// 512, or a quarter of the open-file limit if that is less.
    pub fn max_requests(mut self, requests: usize) -> Self {
        self.patience.max_requests = Some(requests);
        self
    }

    /// Takes the list of files from `path`, which [`save_listing_to`](Self::save_listing_to)
    /// wrote.
    pub fn listing(mut self, path: impl Into<PathBuf>) -> Self {
        self.listing = ListingChoice::File(path.into());
        self
    }

    /// Lists the files afresh, even if a listing has been saved.
    pub fn fresh_listing(mut self) -> Self {
        self.listing = ListingChoice::Fresh;
        self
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

    /// The folder above the file or the pattern that this may name, the rest of the name, and
    /// whether that is a pattern.
    pub(super) fn split(&self, is_file: fn(&str) -> bool) -> Option<(Self, String, bool)> {
        let cut = |text: &str, is_file: bool| {
            let special = super::pattern::first_special(text);
            let before = &text[..special.or(is_file.then_some(text.len()))?];
            let (root, name) = text.split_at(before.rfind(is_separator).map_or(0, |end| end + 1));
            Some((root.to_owned(), name.replace(is_separator, "/"), special.is_some()))
        };
        let on_disk = |path: &Path| {
            let (root, name, is_pattern) = match path.exists() {
                true if path.is_dir() => return None,
                true => (path.parent()?.into(), path.file_name()?.to_str()?.into(), false),
                false => {
                    // A folder that exists is no pattern, whatever its name holds.
                    let known =
                        path.ancestors().find(|above| above.is_dir()).unwrap_or("".as_ref());
                    let (root, name, is_pattern) =
                        cut(path.strip_prefix(known).ok()?.to_str()?, false)?;
                    (known.join(root), name, is_pattern)
                }
            };
            let root = if root.as_os_str().is_empty() { ".".into() } else { root };
            Some((Target::Path(root), name, is_pattern))
        };
        let (target, name, is_pattern) = match &self.target {
            Target::Path(path) => on_disk(path)?,
            Target::Url { scheme, rest } if scheme == "file" => on_disk(&file_path(rest).ok()?)?,
            Target::Url { scheme, rest } if without_secrets(scheme, rest) != *rest => return None,
            Target::Url { scheme, rest } => {
                let (host, path) = rest.split_once('/')?;
                let (root, mut name, is_pattern) = cut(path, is_file(path))?;
                if scheme.starts_with("http") {
                    name = percent_encoding::percent_decode_str(&name).decode_utf8_lossy().into();
                }
                (
                    Target::Url { scheme: scheme.clone(), rest: format!("{host}/{root}") },
                    name,
                    is_pattern,
                )
            }
            Target::Store(store, prefix) => {
                let (root, name, is_pattern) = cut(prefix, is_file(prefix))?;
                (Target::Store(store.clone(), root), name, is_pattern)
            }
        };
        Some((Self { target, ..self.clone() }, name, is_pattern))
    }

    /// Needs the I/O runtime.
    pub(crate) async fn connect(&self) -> Result<Store> {
        self.try_connect().await.map_err(|error| error.context(format!("cannot open {self}")))
    }

    async fn try_connect(&self) -> Result<Store> {
        if self.patience.max_requests == Some(0) || self.patience.idle_timeout.is_zero() {
            return Err(Error::config("`max_requests` and `idle_timeout` must be above 0"));
        }
        let mut remote = match &self.target {
            Target::Path(path) => return local(path.clone()).await,
            Target::Url { scheme, rest } if scheme == "file" => {
                return local(file_path(rest)?).await;
            }
            Target::Url { scheme, rest } => self.cloud(scheme, rest).await?,
            Target::Store(store, prefix) => {
                let client = Client { store: store.clone(), pages: None, relocate: None };
                Remote::new(client, parse_prefix(prefix)?, self.to_string(), None, self.patience)
            }
        };
        if let Some(settings) = self.cache.clone() {
            let origin = remote.origin().unwrap_or(remote.root()).to_owned();
            remote.cache =
                Some(runtime::blocking(|| DiskCache::open(settings, origin)).await?.into());
        }
        Ok(Store::Remote(Arc::new(remote)))
    }

    async fn cloud(&self, scheme: &str, rest: &str) -> Result<Remote> {
        let feature = match scheme {
            "s3" | "s3a" => "s3",
            "gs" | "gcs" => "gcs",
            "az" | "azure" | "abfs" | "abfss" => "azure",
            "http" | "https" => "http",
            _ => {
                return Err(Error::config(format!("`{scheme}` is not a known scheme"))
                    .help("use a path, or a file, s3, gs, az, abfss, http or https URL"));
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

fn file_path(rest: &str) -> Result<PathBuf> {
    // In a file's name these are characters like any other.
    let url = format!("file://{}", rest.replace('#', "%23").replace('?', "%3F"));
    let path = url::Url::parse(&url).ok().and_then(|url| url.to_file_path().ok());
    path.ok_or_else(|| Error::config("a file URL needs an absolute path, as in file:///data/train"))
}

pub(super) fn parse_prefix(prefix: &str) -> Result<object_store::path::Path> {
    object_store::path::Path::parse(prefix.trim_matches('/'))
        .map_err(|error| Error::config(error.to_string()))
}

/// What follows a URL's scheme, with any password or signature left out.
pub(super) fn without_secrets(scheme: &str, rest: &str) -> String {
    let is_web = scheme.starts_with("http");
    let rest = if is_web { rest.split('?').next().unwrap_or(rest) } else { rest };
    // A secret key can hold a slash, so a colon in the first part counts as well.
    let first = rest.split('/').next().unwrap_or(rest);
    let has_password = first.split('@').next().is_some_and(|user| user.contains(':'));
    match rest.split_once('@') {
        Some((_, after)) if is_web && first.contains('@') || !is_web && has_password => {
            after.into()
        }
        _ => rest.into(),
    }
}

/// The path or URL, without any credential.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            Target::Path(path) => path.display().fmt(f),
            Target::Url { scheme, rest } => {
                write!(f, "{scheme}://{}", without_secrets(scheme, rest))
            }
            Target::Store(store, prefix) => write!(f, "{store}/{}", prefix.trim_matches('/')),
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
        path.to_str().map_or_else(|| Self::at(Target::Path(path.into())), Self::new)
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
