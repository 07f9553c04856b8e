//! An S3 server on loopback with one bucket: s3s-fs, or the MinIO that `FOREBAY_TEST_MINIO` names.

use super::eventually;
use forebay::Location;
use forebay::object_store::aws::{AmazonS3, AmazonS3Builder};
use forebay::object_store::{ObjectStoreExt, path::Path};
use futures::{StreamExt, TryStreamExt, stream};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub const KEY: &str = "dummy-access";
pub const SECRET: &str = "dummy-secret";
/// Where the files are put.
pub const URL: &str = "s3://photos/train";

pub struct Bucket {
    pub address: SocketAddr,
    pub client: AmazonS3,
    runtime: Runtime,
    minio: Option<Child>,
    _folder: TempDir,
}

async fn serve(listener: TcpListener, root: std::path::PathBuf) -> std::io::Result<()> {
    let mut builder = s3s::service::S3ServiceBuilder::new(s3s_fs::FileSystem::new(root).unwrap());
    builder.set_auth(s3s::auth::SimpleAuth::from_single(KEY, SECRET));
    let service = builder.build();
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let http = auto::Builder::new(TokioExecutor::new());
        tokio::spawn(http.serve_connection(TokioIo::new(socket), service.clone()).into_owned());
    }
}

fn start_minio(program: &std::ffi::OsStr, address: SocketAddr, root: &std::path::Path) -> Child {
    let switched_off = ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"];
    let child = Command::new(program)
        .env_clear()
        .envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)])
        .envs(switched_off.map(|name| (name, "off")))
        .env("HOME", root)
        .args(["server", "--quiet", "--address", &address.to_string()])
        .arg(root)
        .stdout(Stdio::null())
        .spawn();
    eventually("MinIO started", || child.is_err() || TcpStream::connect(address).is_ok());
    child.expect("FOREBAY_TEST_MINIO should name MinIO's program")
}

/// Every client gets dummy keys and a loopback endpoint, so that none looks for a cloud.
pub fn location(endpoint: &str, url: &str) -> Location {
    Location::new(url).endpoint(endpoint).region("us-east-1").access_key(KEY, SECRET)
}

impl Bucket {
    pub fn with(files: &[(String, Vec<u8>)]) -> Self {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
        std::fs::create_dir(folder.path().join("photos")).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let minio = match std::env::var_os("FOREBAY_TEST_MINIO").filter(|path| !path.is_empty()) {
            Some(program) => {
                drop(listener);
                Some(start_minio(&program, address, folder.path()))
            }
            None => {
                runtime.spawn(serve(listener, folder.path().into()));
                None
            }
        };

        let client = AmazonS3Builder::new()
            .with_bucket_name("photos")
            .with_endpoint(format!("http://{address}"))
            .with_allow_http(true)
            .with_access_key_id(KEY)
            .with_secret_access_key(SECRET);
        let bucket =
            Self { address, client: client.build().unwrap(), runtime, minio, _folder: folder };
        bucket.put(files);
        bucket
    }

    pub fn put(&self, files: &[(String, Vec<u8>)]) {
        let put = async |(name, bytes): &(String, Vec<u8>)| {
            self.client.put(&Path::parse(format!("train/{name}"))?, bytes.clone().into()).await
        };
        let puts = stream::iter(files).map(put).buffer_unordered(8).try_collect::<Vec<_>>();
        self.runtime.block_on(puts).unwrap();
    }

    pub fn delete(&self, name: &str) {
        self.runtime
            .block_on(self.client.delete(&Path::parse(format!("train/{name}")).unwrap()))
            .unwrap();
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A file or pattern among the files that were put.
    pub fn at(&self, name: &str) -> Location {
        location(&self.endpoint(), &format!("{URL}/{name}"))
    }

    pub fn location(&self) -> Location {
        location(&self.endpoint(), URL)
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        if let Some(minio) = &mut self.minio {
            let _ = minio.kill().and_then(|()| minio.wait());
        }
    }
}
