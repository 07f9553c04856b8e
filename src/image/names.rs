//! The names of files that hold pictures.

/// Those that torchvision's `ImageFolder` takes, and other spellings of JPEG.
pub(crate) const EXTENSIONS: [&str; 11] =
    ["jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "bmp", "ppm", "pgm"];
const OTHER_EXTENSIONS: [&str; 6] = ["gif", "avif", "heic", "heif", "jxl", "jp2"];

pub(crate) fn has_extension(name: &[u8], extensions: &[&str]) -> bool {
    let extension = memchr::memrchr(b'.', name).map(|dot| &name[dot + 1..]);
    extension.is_some_and(|given| {
        extensions.iter().any(|known| given.eq_ignore_ascii_case(known.as_bytes()))
    })
}

pub(crate) fn is_image(name: &[u8]) -> bool {
    has_extension(name, &EXTENSIONS)
}

/// Whether a file is a picture of a kind that torchvision leaves out of a folder.
pub(crate) fn is_other_image(name: &[u8]) -> bool {
    has_extension(name, &OTHER_EXTENSIONS)
}
