//! An S3 server on loopback that computes its listings, so that it can hold any number of pictures.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const PICTURE: &[u8] = b"P5 2 2 255 abcd";
const CLASSES: u64 = 1000;
const PAGE_LEN: u64 = 1000;

pub fn photo(n: u64) -> String {
    format!("n{0:08}/n{0:08}_{1:06}.jpg", n % CLASSES, n / CLASSES)
}

/// The bucket `photos` has so many pictures in class folders. It also serves the files of `folder`,
/// which it does not list.
pub struct Bucket {
    pub photos: u64,
    pub folder: PathBuf,
    /// How many keys have been listed.
    pub listed: AtomicU64,
}

impl Bucket {
    /// Gives the endpoint.
    pub fn serve(self: Arc<Self>) -> io::Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let endpoint = format!("http://{}", listener.local_addr()?);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let bucket = self.clone();
                std::thread::spawn(move || bucket.converse(&stream));
            }
        });
        Ok(endpoint)
    }

    fn converse(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        while let Some(first) = lines.next() {
            let headers: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
            let range =
                headers.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
            let range = range
                .and_then(|(first, last)| first.parse::<u64>().ok().zip(last.parse::<u64>().ok()));
            let target = first.split(' ').nth(1).unwrap_or_default();
            let (mut status, mut extra) = (200, String::new());
            let (len, mut body): (u64, Box<dyn Read>) = match target.split_once('?') {
                Some((_, query)) => {
                    let xml = self.list(query);
                    (xml.len() as u64, Box::new(io::Cursor::new(xml)))
                }
                None if target.ends_with(".jpg") => (PICTURE.len() as u64, Box::new(PICTURE)),
                None => match File::open(self.folder.join(&target["/photos/".len()..])) {
                    Ok(mut file) => {
                        let size = file.metadata()?.len();
                        let (first, last) = range.unwrap_or((0, size - 1));
                        if range.is_some() {
                            (status, extra) =
                                (206, format!("content-range: bytes {first}-{last}/{size}\r\n"));
                        }
                        file.seek(SeekFrom::Start(first))?;
                        (last + 1 - first, Box::new(file.take(last + 1 - first)))
                    }
                    Err(_) => {
                        status = 404;
                        (0, Box::new(io::empty()))
                    }
                },
            };
            let version = "etag: \"1\"\r\nlast-modified: Tue, 01 Dec 2026 00:00:00 GMT";
            let head =
                format!("HTTP/1.1 {status} X\r\ncontent-length: {len}\r\n{extra}{version}\r\n\r\n");
            stream.write_all(head.as_bytes())?;
            if !first.starts_with("HEAD") {
                io::copy(&mut body, &mut stream)?;
            }
        }
        Ok(())
    }

    fn list(&self, query: &str) -> String {
        let query: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
        let (per_class, mut xml) = (self.photos / CLASSES, String::from("<ListBucketResult>"));
        let class = query.get("prefix").and_then(|prefix| prefix.get(1..9)?.parse::<u64>().ok());
        let places =
            class.map_or(0..self.photos, |class| class * per_class..(class + 1) * per_class);
        if query.contains_key("delimiter") {
            xml.extend((0..CLASSES).map(|class| {
                format!("<CommonPrefixes><Prefix>n{class:08}/</Prefix></CommonPrefixes>")
            }));
            return xml + "</ListBucketResult>";
        }
        let token = query.get("continuation-token").and_then(|token| token.parse().ok());
        let (first, size) = (token.unwrap_or(places.start), PICTURE.len());
        let end = places.end.min(first + PAGE_LEN);
        self.listed.fetch_add(end - first, Relaxed);
        for key in (first..end).map(|place| photo(place / per_class + place % per_class * CLASSES))
        {
            let _ = write!(
                xml,
                "<Contents><Key>{key}</Key><Size>{size}</Size><ETag>\"1\"</ETag>\
                 <LastModified>2026-12-01T00:00:00Z</LastModified></Contents>"
            );
        }
        xml.extend(
            (end < places.end)
                .then(|| format!("<NextContinuationToken>{end}</NextContinuationToken>")),
        );
        xml + "</ListBucketResult>"
    }
}
