//! A stand-in for S3 and GCS that holds any keys, and lists them in short pages.

use super::http::{Reply, Request};
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub type Objects = BTreeMap<String, Vec<u8>>;

pub const OBJECT_HEADERS: &str = "etag: \"1\"\r\nlast-modified: Tue, 01 Dec 2026 00:00:00 GMT\r\n";

/// The whole of `bytes`, or the range that `request` asks for.
pub fn ranged(request: &Request, headers: &str, bytes: &[u8]) -> Reply {
    let Some((first, last)) = request.header("range").and_then(|range| range[6..].split_once('-'))
    else {
        return Reply::with(200, headers, bytes);
    };
    let (first, last): (usize, _) =
        (first.parse().unwrap(), last.parse().unwrap_or(bytes.len() - 1));
    let range = format!("content-range: bytes {first}-{last}/{}\r\n{headers}", bytes.len());
    Reply::with(206, &range, &bytes[first..=last])
}

/// Answers for the bucket `photos`.
pub fn answer(objects: &Objects, request: &Request) -> Reply {
    answer_in_pages(objects, request, 20)
}

pub fn answer_in_pages(objects: &Objects, request: &Request, page_len: usize) -> Reply {
    let (path, query) = request.target().split_once('?').unwrap_or((request.target(), ""));
    if !query.contains("list-type") {
        let key =
            percent_encoding::percent_decode_str(&path["/photos/".len()..]).decode_utf8_lossy();
        let found = objects.get(&*key).map(|bytes| ranged(request, OBJECT_HEADERS, bytes));
        return found.unwrap_or_else(|| Reply::s3_error(404, "NoSuchKey"));
    }
    let query: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
    let prefix = query.get("prefix").map_or("", |prefix| prefix);
    // Each is a key, or a folder.
    let entries = objects.keys().filter_map(|key| {
        let folder =
            key.strip_prefix(prefix)?.find('/').filter(|_| query.contains_key("delimiter"));
        Some((folder.map_or(&key[..], |end| &key[..=prefix.len() + end]), folder.is_some()))
    });
    let entries: BTreeSet<_> = entries.collect();
    let first = query.get("continuation-token").map_or(0, |token| token.parse().unwrap());
    let mut xml = String::from("<ListBucketResult>");
    for is_folder in [false, true] {
        for (key, _) in
            entries.iter().skip(first).take(page_len).filter(|entry| entry.1 == is_folder)
        {
            let text = key.replace('&', "&amp;").replace('\r', "&#13;");
            xml += &match is_folder {
                true => format!("<CommonPrefixes><Prefix>{text}</Prefix></CommonPrefixes>"),
                false => format!(
                    "<Contents><Key>{text}</Key><Size>{}</Size><ETag>\"1\"</ETag>\
                     <LastModified>2026-12-01T00:00:00Z</LastModified></Contents>",
                    objects[*key].len()
                ),
            };
        }
    }
    if first + page_len < entries.len() {
        xml += &format!("<NextContinuationToken>{}</NextContinuationToken>", first + page_len);
    }
    Reply::with(200, "", xml + "</ListBucketResult>")
}
