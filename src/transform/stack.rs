//! Images, videos and masks in stacked batches.

use super::types::{Image, Level, Mask, Video};
use crate::array::Array;
use crate::collate::{Collate, Stack};
use crate::error::Result;
use crate::row::{Row, Rows};

macro_rules! rasters {
    ($($raster:ident),*) => {$(
        impl<E: Level> Collate<$raster<E>> for Stack {
            type Buffer = ();
            type Part = Array<E>;
            type Output = Array<E>;

            fn start(&self, _: &Rows) -> Result<()> {
                Ok(())
            }

            fn write(&self, _: &(), sample: $raster<E>, _: &mut Row) -> Result<Array<E>> {
                Ok(sample.into_values())
            }

            fn finish(&self, _: (), arrays: Vec<Array<E>>, rows: &Rows) -> Result<Array<E>> {
                Collate::<Array<E>>::finish(self, (), arrays, rows)
            }
        }
    )*};
}

rasters!(Image, Video, Mask);
