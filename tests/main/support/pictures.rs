//! Generated pictures.

use super::{Rng, rng, write};
use forebay::rand::RngExt;
use forebay::{Cropping, Dataset, EncodedImage, ImageBatch, Layout, Rect, Result, SeekIndex};
use image::{ImageFormat, Rgb, RgbImage};
use std::io::Cursor;
use tempfile::TempDir;

/// Gradients with noise, so that a shift, a flip or a swap of channels shows.
pub fn picture(width: u32, height: u32, seed: u64) -> RgbImage {
    let mut rng = rng(seed);
    RgbImage::from_fn(width, height, |x, y| {
        let smooth = [x * 200 / width, y * 200 / height, (x + 2 * y) % 200];
        Rgb(smooth.map(|level| level as u8 + rng.random_range(0..56)))
    })
}

pub fn encode(picture: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub fn lossy_webp(picture: &RgbImage) -> Vec<u8> {
    let ((width, height), mut file) = (picture.dimensions(), std::ptr::null_mut());
    let (width, height) = (width as i32, height as i32);
    // SAFETY: the picture has that size, and the file is copied before it is freed.
    unsafe {
        let len =
            libwebp_sys::WebPEncodeRGB(picture.as_ptr(), width, height, 3 * width, 60.0, &mut file);
        let copy = std::slice::from_raw_parts(file, len).to_vec();
        libwebp_sys::WebPFree(file.cast());
        copy
    }
}

/// 120 by 90 pixels. `jpegtran -progressive` has made it of golden/sequential.jpg, without loss.
pub fn progressive_jpeg() -> Vec<u8> {
    include_bytes!("../../golden/progressive.jpg").to_vec()
}

pub fn jpeg(seed: u64) -> Vec<u8> {
    encode(&picture(24 + (seed % 17) as u32, 20 + (seed % 13) as u32, seed), ImageFormat::Jpeg)
}

/// `count` JPEGs in three classes, with names that URLs must escape.
pub fn awkward_files(count: u64) -> Vec<(String, Vec<u8>)> {
    let classes = ["cat", "dog's café", "50% #1"];
    let stems = ["plain", "with space", "it's", "a%20b", "100%", "#tag", "é ü", "a+b&c=d", "[1]~?"];
    let file =
        |n: u64| format!("{}/{} {n}.jpg", classes[n as usize % 3], stems[n as usize / 3 % 9]);
    (0..count).map(|n| (file(n), jpeg(n))).collect()
}

pub fn folder_of(files: &[(String, Vec<u8>)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| write(folder.path(), name, bytes));
    folder
}

pub fn random_rect(width: u32, height: u32, rng: &mut Rng) -> Rect {
    let [(left, width), (top, height)] = [width, height].map(|side| {
        let len = rng.random_range(1..=side as usize);
        (rng.random_range(0..=side as usize - len), len)
    });
    Rect { left, top, width, height }
}

/// The RGB pixels that the fused collator decodes for `rect`.
pub fn cropped(file: &EncodedImage, rect: Rect, index: Option<&SeekIndex>) -> Result<Vec<u8>> {
    let collator = ImageBatch::new(rect.height, rect.width, Cropping::custom(move |_, _| rect));
    let collator = index.cloned().into_iter().fold(collator, ImageBatch::seek_index);
    let batches = Dataset::from_vec(vec![file.clone()])
        .batch(1)
        .collate(collator.dtype::<u8>().layout(Layout::Nhwc));
    Ok(batches.blocking().next().unwrap()?.as_slice().to_vec())
}
