//! Boxes and labels in ragged batches.

use super::types::{BoundingBoxes, Coordinate, KeyPoints, Labels};
use crate::array::{Array, Element};
use crate::collate::IntoRows;

impl<C: Coordinate> IntoRows for BoundingBoxes<C> {
    type Element = C;

    fn into_rows(self) -> Array<C> {
        Array::from_vec(&[self.boxes.len(), 4], self.boxes.into_flattened()).expect("each has four")
    }
}

impl<C: Coordinate> IntoRows for KeyPoints<C> {
    type Element = C;

    fn into_rows(self) -> Array<C> {
        let shape = [self.objects(), self.per_object, 2];
        Array::from_vec(&shape, self.points.into_flattened()).expect("the objects are whole")
    }
}

impl<E: Element> IntoRows for Labels<E> {
    type Element = E;

    fn into_rows(self) -> Array<E> {
        self.0
    }
}
