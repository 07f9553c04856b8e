//! Generated shards.

use super::pictures::jpeg;
use forebay::{EncodedImage, LabeledImage};

pub type Files = Vec<(String, Vec<u8>)>;

pub fn tar<N: AsRef<str>, B: AsRef<[u8]>>(members: impl IntoIterator<Item = (N, B)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        // The builder's own `set_path` would tidy the name.
        let (mut header, name, bytes) = (tar::Header::new_ustar(), name.as_ref(), bytes.as_ref());
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(if name.ends_with('/') {
            tar::EntryType::Directory
        } else {
            tar::EntryType::Regular
        });
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).and_then(|()| encoder.finish()).unwrap()
}

/// Each JPEG has `padding` more bytes after its end.
pub fn samples(count: u64, padding: usize) -> Vec<LabeledImage> {
    let image = |n| EncodedImage::new([jpeg(n), vec![n as u8; padding]].concat());
    (0..count).map(|n| LabeledImage { image: image(n), label: n as i64 % 5 }).collect()
}

/// Files `train-00.EXTENSION` and so on, each of which `write` makes from up to `each` samples.
pub fn sharded(
    samples: &[LabeledImage],
    each: usize,
    extension: &str,
    write: impl Fn(&[LabeledImage]) -> Vec<u8>,
) -> Files {
    let shard = |(number, samples)| (format!("train-{number:02}.{extension}"), write(samples));
    samples.chunks(each).enumerate().map(shard).collect()
}

/// Every shard has the same keys, which must not merge its samples with its neighbour's.
pub fn webdataset(samples: &[LabeledImage]) -> Vec<u8> {
    tar(samples.iter().enumerate().flat_map(|(n, LabeledImage { image, label })| {
        [
            (format!("{n}.cls"), label.to_string().into_bytes()),
            (format!("{n}.jpg"), image.as_bytes().to_vec()),
        ]
    }))
}
