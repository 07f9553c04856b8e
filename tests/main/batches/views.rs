//! Channels, geometry and several views in the fused collator.

use super::{collated, refusal};
use crate::support::assert_error;
use crate::support::pictures::{encode, picture, progressive_jpeg};
use forebay::ErrorKind::Config;
use forebay::transform::{Interpolation, Invert, RandomErasing};
use forebay::{
    Cropping, Dataset, DecodeOptions, EncodedImage, IMAGENET, ImageBatch, Layout, Normalize,
    PixelCache, Rect, ViewBatch,
};
use image::{ImageFormat, Rgba, RgbaImage};

fn photos() -> Vec<EncodedImage> {
    let files = [
        encode(&picture(400, 310, 1), ImageFormat::Jpeg),
        encode(&picture(70, 90, 2), ImageFormat::Png),
        progressive_jpeg(),
    ];
    files.iter().cycle().take(9).cloned().map(EncodedImage::new).collect()
}

#[test]
fn each_view_equals_its_own_crop_decoded_alone() {
    let filters = [Interpolation::Bilinear, Interpolation::Bicubic, Interpolation::Lanczos];
    for options in [DecodeOptions::new(), DecodeOptions::new().reduced_scale()] {
        // These sizes keep every view of the large JPEG at one scale.
        let view = |crop, filter| {
            ImageBatch::new(8, 9, crop).interpolation(filter).decode_options(options)
        };
        let random = |filter| view(Cropping::random(0.3..=0.6, 0.9..=1.1), filter).flip(0.5);
        let collator =
            filters.iter().fold(ViewBatch::new(), |views, &filter| views.views(2, random(filter)));
        let views = collated(&photos(), collator.clone().with_geometry());
        assert!(collated(&photos(), collator).iter().eq(views.iter().map(|view| &view.0)));
        assert_ne!(views[0].1.crops, views[1].1.crops);
        for (number, (images, geometry)) in views.iter().enumerate() {
            for (row, photo) in photos().into_iter().enumerate() {
                let [top, left, height, width] =
                    [0, 1, 2, 3].map(|n| geometry.crops.row(row)[n] as usize);
                let alone = view(
                    Cropping::custom(move |_, _| Rect { left, top, width, height }),
                    filters[number / 2],
                );
                let size = photo.size().unwrap();
                assert_eq!(
                    geometry.original_sizes.row(row),
                    [size.height as i64, size.width as i64]
                );
                assert_eq!(
                    images.row(row),
                    collated(&[photo], alone.flip(geometry.flips.row(row)[0] as f64)).as_slice()
                );
            }
        }
    }
}

#[test]
fn geometry_gives_sdxls_coordinates() {
    let wide = [EncodedImage::new(encode(&picture(300, 100, 0), ImageFormat::Png))];
    let (images, central) =
        collated(&wide, ImageBatch::new(50, 50, Cropping::cover()).with_geometry());
    assert_eq!(images, collated(&wide, ImageBatch::new(50, 50, Cropping::cover())));
    assert_eq!(
        (central.crops.as_slice(), central.offsets.as_slice()),
        (&[0.0, 100.0, 100.0, 100.0][..], &[0, 50][..])
    );
    let corner = Cropping::custom(|_, _| Rect { left: 20, top: 40, width: 100, height: 50 });
    let (_, flipped) = collated(&wide, ImageBatch::new(25, 50, corner).flip(1.0).with_geometry());
    assert_eq!((flipped.offsets.as_slice(), flipped.flips.as_slice()), (&[20, 90][..], &[1][..]));
}

#[test]
fn one_and_four_channels_hold_the_pictures_own_levels() {
    let (width, height) = (37, 21);
    let rgba = RgbaImage::from_fn(width, height, |x, y| {
        Rgba([x * 6, y * 11, x + y, 1 + x * y / 3].map(|level| level as u8))
    });
    let whole =
        ImageBatch::new(height as usize, width as usize, Cropping::whole()).dtype::<u8>().flip(1.0);
    let mirrored = image::imageops::flip_horizontal(&rgba);
    for format in [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Tiff] {
        let mut file = std::io::Cursor::new(Vec::new());
        rgba.write_to(&mut file, format).unwrap();
        let file = [EncodedImage::new(file.into_inner())];
        let cache = PixelCache::of(&Dataset::from_vec(vec![0; 77]), 1 << 20).unwrap();
        for collator in [
            whole.clone(),
            whole.clone().pixel_cache(cache.clone()),
            whole.clone().pixel_cache(cache),
            whole.clone().transform((Invert, Invert)),
        ] {
            let planar = |channels| {
                (0..channels).flat_map(|channel| mirrored.pixels().map(move |pixel| pixel[channel]))
            };
            assert!(collated(&file, collator.clone()).as_slice().iter().copied().eq(planar(3)));
            assert!(
                collated(&file, collator.clone().channels(4))
                    .as_slice()
                    .iter()
                    .copied()
                    .eq(planar(4)),
                "{format:?}"
            );
            assert_eq!(
                collated(&file, collator.clone().channels(4).layout(Layout::Nhwc)).as_slice(),
                mirrored.as_raw()
            );
            let grey = collated(&file, collator.channels(1));
            let luma = |pixel: &Rgba<u8>| {
                [0.299, 0.587, 0.114]
                    .iter()
                    .zip(pixel.0)
                    .map(|(share, level)| share * f64::from(level))
                    .sum::<f64>()
            };
            assert_eq!(grey.shape(), [1, 1, 21, 37]);
            assert!(
                grey.as_slice()
                    .iter()
                    .zip(mirrored.pixels())
                    .all(|(&own, pixel)| (f64::from(own) - luma(pixel)).abs() < 0.51)
            );
        }
    }
    let opaque = collated(
        &photos(),
        ImageBatch::train(8).channels(4).normalize(Normalize::new([0.0, 0.0, 0.0, 0.5], [0.25])),
    );
    assert!(
        (0..9).all(|row| opaque.row(row)[3 * 64..].iter().all(|alpha| (alpha - 2.0).abs() < 1e-5))
    );
}

#[test]
fn erasing_covers_every_channel_in_either_layout() {
    for channels in [1, 4] {
        let collator = ImageBatch::train(16)
            .channels(channels)
            .normalize(Normalize::new([-1.0], [1.0]))
            .erase(RandomErasing::new());
        let [planar, packed] = [Layout::Nchw, Layout::Nhwc]
            .map(|layout| collated(&photos(), collator.clone().layout(layout)));
        assert!(planar.as_slice().contains(&0.0));
        for (row, channel, pixel) in
            (0..9 * channels * 256).map(|n| (n / 256 / channels, n / 256 % channels, n % 256))
        {
            assert_eq!(
                planar.row(row)[channel * 256 + pixel],
                packed.row(row)[pixel * channels + channel]
            );
            assert_eq!(
                planar.row(row)[channel * 256 + pixel] == 0.0,
                planar.row(row)[pixel] == 0.0
            );
        }
    }
}

#[test]
fn settings_that_cannot_be_met_are_refused() {
    let (plain, on_white) = (ImageBatch::train(8), DecodeOptions::new().background([255; 3]));
    for (collator, cause) in [
        (plain.clone().channels(2), "not 2"),
        (plain.clone().channels(1).normalize(IMAGENET), "1 channels"),
        (plain.clone().channels(4).decode_options(on_white), "background"),
        (plain.clone().interpolation(Interpolation::Nearest), "Nearest"),
    ] {
        assert_error(&refusal(&photos(), collator), Config, &[cause]);
    }
    assert_error(&refusal(&photos(), ViewBatch::<f32>::new()), Config, &["needs a view"]);
    let mixed = ViewBatch::new().views(1, plain.clone()).views(1, plain.decode_options(on_white));
    assert_error(&refusal(&photos(), mixed), Config, &["`decode_options`"]);
}
