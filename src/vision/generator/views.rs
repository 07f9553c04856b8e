//! The generator's collator: decodes a picture once, and draws each output from it.

use super::degrade::shift_colours;
use super::geometry::{Pose, Ranges, Warp, resample};
use super::output::{Channels, Output};
use crate::array::{Array, Slots};
use crate::collate::Collate;
use crate::error::{Error, Result};
use crate::image::{
    Conversion, DecodeOptions, EncodedImage, Filter, Picture, Plane, Resizer, Size, with_scratch,
};
use crate::rng::Key;
use crate::row::{Row, Rows};
use crate::transform::{Grayscale, Image, Interpolation, Registry, Resize};
use std::borrow::Cow;

/// A file, and the seed of all that is drawn for it.
pub(super) struct Seeded(pub EncodedImage, pub u64);

#[derive(Clone, Debug)]
pub(super) struct Views {
    pub outputs: Vec<Output>,
    pub ranges: Ranges,
    pub decode: DecodeOptions,
}

/// The picture's three planes, at each working size.
struct Resized(Vec<(Size, Vec<u8>)>);

/// What each of an output's generators is for.
enum Draw {
    Pose,
    Warp,
    Colour,
    Degradations,
}

impl Views {
    pub fn check(&self) -> Result<()> {
        if self.outputs.is_empty() {
            return Err(Error::config("the generator has no outputs")
                .help("add one with `.output(Output::new(256))`"));
        }
        self.ranges.draw(&mut Key::from_bits(0).rng())?;
        let check = |(number, output): (usize, &Output)| {
            output.check().map_err(|error| error.context(format!("output {number}")))
        };
        self.outputs.iter().enumerate().try_for_each(check)
    }

    fn resized(&self, file: &EncodedImage) -> Result<Resized> {
        let picture = Picture::open(file.as_bytes(), self.decode)?;
        with_scratch(picture.scratch_bytes(picture.size().whole()), |scratch, _| {
            let (whole, mut all) = (picture.size(), Vec::<(Size, _)>::new());
            let planes = picture.decode(whole.whole(), scratch)?;
            for size in self.outputs.iter().map(Output::working_size) {
                if all.iter().all(|known| known.0 != size) {
                    let mut pixels = vec![0; 3 * size.pixels()];
                    Resizer::whole(whole, size, Filter::Bicubic).resize(&planes, &mut pixels)?;
                    all.push((size, pixels));
                }
            }
            Ok(Resized(all))
        })
    }

    fn draw(&self, output: &Output, resized: &Resized, seed: u64, out: &mut [f32]) -> Result<()> {
        let rng = |draw: Draw, shift| Key::from_bits(seed).with(draw as u64).with(shift).rng();
        let (size, pixels) = resized
            .0
            .iter()
            .find(|known| known.0 == output.working_size())
            .expect("each size was made");
        let (mut pixels, shift) = (Cow::from(pixels), output.seed_shift);
        if output.color_shift > 0.0 {
            shift_colours(pixels.to_mut(), output.color_shift, &mut rng(Draw::Colour, shift));
        }
        let pose = self.ranges.draw(&mut rng(Draw::Pose, shift))?;
        let mut flip = pose.flips && output.flips;
        if output.warps || output.is_affine {
            let warp = output
                .warps
                .then(|| Warp::draw(&mut rng(Draw::Warp, output.warp_seed_shift.unwrap_or(shift))));
            let pose = Pose {
                flips: std::mem::take(&mut flip),
                ..if output.is_affine { pose } else { Pose::STILL }
            };
            let mut moved = vec![0; pixels.len()];
            resample(Plane::three(&pixels, *size), warp.as_ref(), pose, &mut moved);
            pixels = moved.into();
        }

        let is_grey = matches!(output.channels, Channels::Gray | Channels::TripleGray);
        if *size != output.size() || is_grey || !output.degradations.is_empty() {
            let mut image =
                Image::new(Array::from_vec(&[3, size.height, size.width], pixels.into_owned())?)?;
            Registry::shared().call(
                &Resize::to(output.size().into()).interpolation(Interpolation::Bicubic),
                &mut image,
            )?;
            let rng = &mut rng(Draw::Degradations, shift);
            for degradation in &output.degradations {
                if rng.chance(0.25) {
                    degradation.apply(&mut image, rng)?;
                }
            }
            if is_grey {
                Registry::shared().call(&Grayscale(3), &mut image)?;
            }
            pixels = image.into_values().into_vec().into();
        }

        let ([r, g, b], (black, white)) =
            (Plane::three(&pixels, output.size()), output.range.clone().into_inner());
        let planes = match output.channels {
            Channels::Bgr => &[b, g, r][..],
            Channels::Gray => &[r],
            Channels::Rgb | Channels::TripleGray => &[r, g, b],
        };
        let (mut scale, bias) = (((white - black) / 255.0) as f32, black as f32);
        if 255.0 * scale + bias > white as f32 {
            scale = scale.next_down();
        }
        Conversion { scale: [scale; 3], bias: [bias; 3], layout: output.layout, flip }
            .write(planes, out);
        Ok(())
    }

    /// A batch of one row, on this thread.
    pub fn draw_alone(&self, Seeded(file, seed): &Seeded) -> Result<Vec<Array<f32>>> {
        let resized = self.resized(file)?;
        let draw = |output: &Output| {
            let shape = [&[1][..], &output.row_shape()].concat();
            let mut values = vec![0.0; shape.iter().product()];
            self.draw(output, &resized, *seed, &mut values)?;
            Array::from_vec(&shape, values)
        };
        self.outputs.iter().map(draw).collect()
    }
}

impl Collate<Seeded> for Views {
    type Buffer = Vec<Slots<f32>>;
    type Part = ();
    type Output = Vec<Array<f32>>;

    fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
        self.outputs.iter().map(|output| rows.slots(&output.row_shape())).collect()
    }

    fn write(
        &self,
        buffer: &Self::Buffer,
        Seeded(file, seed): Seeded,
        row: &mut Row,
    ) -> Result<()> {
        let (resized, mut all) = (self.resized(&file)?, self.outputs.iter().zip(buffer));
        all.try_for_each(|(output, slots)| {
            slots.overwrite(row.slot(), |out| self.draw(output, &resized, seed, out))
        })
    }

    fn finish(&self, buffer: Self::Buffer, _: Vec<()>, _: &Rows) -> Result<Self::Output> {
        Ok(buffer.into_iter().map(Slots::finish).collect())
    }
}
