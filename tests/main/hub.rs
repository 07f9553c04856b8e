//! `hf://` URLs, against a loopback stand-in for the Hugging Face Hub and its CDN.

use crate::support::command::Shell;
use crate::support::http::{Reply, Request, Server};
use crate::support::keys::ranged;
use crate::support::pictures::folder_of;
use crate::support::shards::{Files, samples, sharded, webdataset};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const URL: &str = "hf://datasets/lab/photos.v2";
const TRACE: &str = "--batch 3 --workload eval";

fn files() -> Files {
    let shards = sharded(&samples(15, 0), 5, "tar", webdataset).into_iter();
    let shards = shards.map(|(name, bytes)| (format!("my data/en/{name}"), bytes));
    shards.chain([("README.md".into(), b"# Photos".into())]).collect()
}

struct Hub {
    hub: Server,
    cdn: Server,
}

fn tree(files: &Files, request: &Request, folder: &str) -> Reply {
    let (path, query) = request.target().split_once('?').unwrap();
    let page: usize = query.split_once("cursor=").map_or(0, |split| split.1.parse().unwrap());
    let below: Vec<_> = files.iter().filter(|file| file.0.starts_with(folder)).collect();
    let Some(shown) = below.chunks(2).nth(page) else {
        return Reply::with(404, "x-error-code: EntryNotFound\r\n", "");
    };
    let entry = |(name, bytes): &&(String, Vec<u8>)| {
        format!(r#",{{"type":"file","oid":"1","size":{},"path":"{name}"}}"#, bytes.len())
    };
    let entries: String = shown.iter().map(entry).collect();
    let host = request.header("host").unwrap();
    let link =
        format!("link: <http://{host}{path}?recursive=true&cursor={}>; rel=\"next\"\r\n", page + 1);
    let json = format!(r#"[{{"type":"directory","oid":"1","size":0,"path":"my data"}}{entries}]"#);
    Reply::with(200, if 2 * page + 2 < below.len() { &link } else { "" }, json)
}

impl Hub {
    /// A signed URL expires after `uses` requests. `limit` may answer in the Hub's place.
    fn start(
        uses: usize,
        limit: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let (files, served) = (Arc::new(files()), Arc::new(AtomicUsize::new(0)));
        let (stored, clock) = (files.clone(), served.clone());
        let cdn = Server::start(move |request| {
            let (file, signed) = request.target()[1..].split_once("?signed=").unwrap();
            let age = clock.fetch_add(1, SeqCst) - signed.parse::<usize>().unwrap();
            match age < uses && request.method() == "GET" {
                true => {
                    ranged(request, "etag: \"cdn\"\r\n", &stored[file.parse::<usize>().unwrap()].1)
                }
                false => Reply::s3_error(403, "AccessDenied"),
            }
        });
        let cdn_url = cdn.url();
        let hub = Server::start(move |request| {
            if request.header("authorization") != Some("Bearer hf_dummy") {
                return Reply::with(401, "x-error-code: RepoNotFound\r\n", "");
            } else if let Some(reply) = limit(request) {
                return reply;
            }
            let path = request.target().split('?').next().unwrap();
            let api = path.strip_prefix("/api/datasets/lab/photos.v2/");
            let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
            let rest = decoded.split_once(COMMIT).map(|split| split.1.trim_start_matches('/'));
            match (api, rest) {
                (Some("revision/main" | "revision/refs%2Fconvert%2Fparquet"), _) => {
                    Reply::with(200, "", format!(r#"{{"id":"lab/photos.v2","sha":"{COMMIT}"}}"#))
                }
                (Some(api), Some(folder)) if api.starts_with("tree/") => {
                    tree(&files, request, folder)
                }
                (None, Some(name)) => {
                    let Some(file) = files.iter().position(|file| file.0 == name) else {
                        return Reply::with(404, "x-error-code: EntryNotFound\r\n", "");
                    };
                    let (bytes, commit) = (&files[file].1, format!("x-repo-commit: {COMMIT}\r\n"));
                    let linked =
                        format!("x-linked-size: {}\r\nx-linked-etag: \"{file:064}\"", bytes.len());
                    let signed =
                        format!("location: {cdn_url}/{file}?signed={}", served.load(SeqCst));
                    match name {
                        "README.md" if path.starts_with("/cache") => {
                            ranged(request, &format!("{commit}etag: \"1\"\r\n"), bytes)
                        }
                        "README.md" => Reply::with(307, &format!("location: /cache{path}\r\n"), ""),
                        _ => Reply::with(302, &format!("{commit}{linked}\r\n{signed}\r\n"), ""),
                    }
                }
                _ => Reply::with(404, "x-error-code: RevisionNotFound\r\n", ""),
            }
        });
        Self { hub, cdn }
    }

    fn shell(&self) -> Shell {
        Shell::new().set("HF_ENDPOINT", &self.hub.url()).set("HF_TOKEN", "hf_dummy")
    }
}

#[test]
fn a_repository_reads_as_its_clone_does_and_the_token_stays_with_the_hub() {
    let (hub, clone) = (Hub::start(usize::MAX, |_| None), folder_of(&files()));
    for (revision, path) in [
        ("", ""),
        ("@main", "/my data/en"),
        ("@refs/convert/parquet", "/my data/*/train-0[01].tar"),
        ("@refs%2Fconvert%2Fparquet", "/my data/en/train-02.tar"),
    ] {
        let expected = Shell::new().trace(TRACE, format!("{}{path}", clone.path().display()));
        assert_eq!(hub.shell().trace(TRACE, format!("{URL}{revision}{path}")), expected);
        let (asked, fetched) = (hub.hub.take_requests(), hub.cdn.take_requests());
        let is_download =
            |request: &&Request| request.method() == "GET" && request.target().ends_with(".tar");
        let redirects = asked.iter().filter(is_download).count();
        assert!(redirects <= 3 && fetched.len() > redirects, "{redirects} for {}", fetched.len());
        assert!(fetched.iter().all(|request| !request.head.contains("hf_dummy")));
    }
}

#[test]
fn expired_redirects_and_the_rate_limit_are_ridden_out() {
    let (began, refused) = (std::sync::OnceLock::new(), Arc::new(AtomicUsize::new(0)));
    let count = refused.clone();
    let hub = Hub::start(6, move |request| {
        let is_limited = request.target().contains("/tree/")
            && began.get_or_init(Instant::now).elapsed() < Duration::from_secs(1);
        count.fetch_add(is_limited.into(), SeqCst);
        is_limited.then(|| Reply::with(429, "ratelimit: \"api\";r=0;t=1\r\n", ""))
    });
    let flags = format!("{TRACE} --epochs 4");
    assert_eq!(
        hub.shell().trace(&flags, URL),
        Shell::new().trace(&flags, folder_of(&files()).path())
    );
    assert_eq!(refused.load(SeqCst), 1);
}

#[test]
fn what_is_missing_is_named() {
    let hub = Hub::start(usize::MAX, |_| None);
    hub.shell().set("HF_TOKEN", "").run("scan", URL).fails(1, &["private or gated", "HF_TOKEN"]);
    hub.shell().run("scan --anonymous", URL).fails(1, &["private or gated"]);
    hub.shell().run("scan", format!("{URL}@v9")).fails(1, &["the revision does not exist"]);
    hub.shell().run("scan", format!("{URL}/absent")).fails(1, &["does not exist"]);
    hub.shell().run("index --publish", URL).fails(1, &["does not write to the Hub"]);
    assert!(hub.shell().run("scan", "hf://lab/photos").err.contains("hf://datasets/OWNER/NAME"));

    let logged_in = hub.shell().set("HF_TOKEN", "");
    crate::support::write(logged_in.home.path(), ".cache/huggingface/token", "hf_dummy\n");
    logged_in.run("scan", URL).succeeds();
}

#[test]
#[ignore = "needs huggingface_hub"]
fn huggingface_hub_takes_the_stand_in_for_the_hub() {
    const SCRIPT: &str = "import huggingface_hub as hub
repository = dict(repo_id='lab/photos.v2', repo_type='dataset')
repository['revision'] = hub.dataset_info('lab/photos.v2', revision='refs/convert/parquet').sha
for name in hub.list_repo_files(**repository):
    hub.hf_hub_download(filename=name, local_dir='clone', **repository)";
    let hub = Hub::start(usize::MAX, |_| None);
    let shell = hub.shell().set("HF_HUB_DISABLE_TELEMETRY", "1");
    let python = std::env::var_os("FOREBAY_TEST_PYTHON").unwrap_or("python3".into());
    assert!(shell.program(python).args(["-c", SCRIPT]).status().unwrap().success());
    for (name, bytes) in files() {
        assert_eq!(std::fs::read(shell.home.path().join("clone").join(name)).unwrap(), bytes);
    }
}
