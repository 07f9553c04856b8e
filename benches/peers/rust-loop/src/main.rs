//! What a Rust user would write instead: threads that each fill batches with libjpeg-turbo and
//! fast_image_resize. It takes measure.py's order, and keeps no order of samples and no checkpoint.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use std::time::Instant;
use turbojpeg::{Decompressor, PixelFormat};

const SIDE: usize = 224;
const BATCH: usize = 64;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const STD: [f32; 3] = [0.229, 0.224, 0.225];

/// RandomResizedCrop's left, top, width and height.
fn random_box(width: f64, height: f64) -> [f64; 4] {
    for _ in 0..10 {
        let area = width * height * (0.08 + 0.92 * fastrand::f64());
        let ratio = (4.0f64 / 3.0).powf(2.0 * fastrand::f64() - 1.0);
        let (w, h) = ((area * ratio).sqrt().ceil(), (area / ratio).sqrt().ceil());
        if w <= width && h <= height {
            let [left, top] = [width - w, height - h].map(|free| (free * fastrand::f64()).round());
            return [left, top, w, h];
        }
    }
    let (w, h) = (width.min(height * 4.0 / 3.0).floor(), height.min(width * 4.0 / 3.0).floor());
    [((width - w) / 2.0).floor(), ((height - h) / 2.0).floor(), w, h]
}

fn normalize(pixels: &mut [[u8; 4]], out: &mut [f32]) {
    if fastrand::bool() {
        pixels.chunks_exact_mut(SIDE).for_each(<[_]>::reverse);
    }
    for (channel, out) in out.chunks_exact_mut(SIDE * SIDE).enumerate() {
        let (scale, bias) = (1.0 / (255.0 * STD[channel]), -MEAN[channel] / STD[channel]);
        for (out, &pixel) in out.iter_mut().zip(&*pixels) {
            *out = (u32::from_le_bytes(pixel) >> (8 * channel) & 255) as i32 as f32 * scale + bias;
        }
    }
}

/// One thread's images a second. Four channels are faster than three in both libraries.
fn run(files: &[&str], seconds: f64) -> f64 {
    let (mut decoder, mut resizer) = (Decompressor::new().unwrap(), Resizer::new());
    let mut resized = Image::new(SIDE as u32, SIDE as u32, PixelType::U8x4);
    let (mut decoded, mut batch) = (Vec::new(), vec![0.0; BATCH * 3 * SIDE * SIDE]);
    let mut fill = || {
        for out in batch.chunks_exact_mut(3 * SIDE * SIDE) {
            let file = std::fs::read(files[fastrand::usize(..files.len())]).unwrap();
            let turbojpeg::DecompressHeader { width, height, .. } =
                decoder.read_header(&file).unwrap();
            decoded.resize(decoded.len().max(4 * width * height), 0);
            let (pixels, format) = (&mut decoded[..], PixelFormat::RGBX);
            let image = turbojpeg::Image { pixels, width, pitch: 4 * width, height, format };
            decoder.decompress(&file, image).unwrap();
            let whole = ImageRef::new(width as u32, height as u32, &decoded, PixelType::U8x4);
            let [left, top, width, height] = random_box(width as f64, height as f64);
            let options = ResizeOptions::new()
                .resize_alg(ResizeAlg::Convolution(FilterType::Bilinear))
                .use_alpha(false)
                .crop(left, top, width, height);
            resizer.resize(&whole.unwrap(), &mut resized, &options).unwrap();
            normalize(resized.buffer_mut().as_chunks_mut().0, out);
        }
        std::hint::black_box(&batch);
    };
    (0..8).for_each(|_| fill());
    let (began, mut samples) = (Instant::now(), 0);
    while began.elapsed().as_secs_f64() < seconds {
        fill();
        samples += BATCH;
    }
    samples as f64 / began.elapsed().as_secs_f64()
}

fn main() {
    let order: serde_json::Value = serde_json::from_reader(std::io::stdin().lock()).unwrap();
    assert!(order["augment"] == true && order["uint8"] == false, "it runs only `train` in floats");
    let files = order["files"].as_array().unwrap().iter().map(|file| file.as_str().unwrap());
    let (files, seconds) = (files.collect::<Vec<_>>(), order["seconds"].as_f64().unwrap());
    let rate: f64 = std::thread::scope(|scope| {
        let start = |_| scope.spawn(|| run(&files, seconds));
        let threads: Vec<_> = (0..order["threads"].as_u64().unwrap()).map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    let megabytes = peak.parse::<f64>().unwrap() / 1e3;
    println!("{}", serde_json::json!({"samples_per_s": rate, "peak_rss_mb": megabytes}));
}
