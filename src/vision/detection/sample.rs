//! The sample of a detection dataset.

use crate::error::Result;
use crate::image::Resolution;
use crate::transform::{BoundingBoxes, Image, KeyPoints, Labels, Mask, Sample, Visit};
use std::sync::Arc;

/// An image and its `N` objects.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// The image's `id`; or its place in the list, if that is not a number.
    pub id: i64,
    /// The image's size before any transform.
    pub original_size: Resolution,
    /// In RGB.
    pub image: Image,
    /// As [`Xyxy`](crate::transform::BoxFormat::Xyxy).
    pub boxes: BoundingBoxes,
    /// Indices into [`Dataset::classes`](crate::Dataset::classes), from 0, in the order of the categories' ids.
    pub labels: Labels,
    /// The category id of each class.
    pub categories: Arc<[i64]>,
    /// 1 for a crowd.
    pub crowd: Labels<u8>,
    /// `[N, H, W]` of 0 and 1, after [`Coco::masks`](super::Coco::masks).
    pub masks: Option<Mask>,
    /// `K` for each object, after [`Coco::keypoints`](super::Coco::keypoints).
    pub keypoints: Option<KeyPoints>,
    /// `[N, K]`, beside the keypoints: 0 for not labelled, 1 for hidden and 2 for visible.
    pub visibility: Option<Labels<u8>>,
}

impl Detection {
    /// A sample from another source, with no crowds, masks or keypoints so far.
    pub fn new(id: i64, image: Image, boxes: BoundingBoxes, labels: Vec<i64>) -> Self {
        let (original_size, crowd, labels) =
            (image.size(), vec![0; labels.len()].into(), labels.into());
        let (categories, masks, keypoints, visibility) = Default::default();
        Self {
            id,
            original_size,
            image,
            boxes,
            labels,
            categories,
            crowd,
            masks,
            keypoints,
            visibility,
        }
    }
}

impl Sample for Detection {
    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        visit(&mut self.image)?;
        visit(&mut self.boxes)?;
        visit(&mut self.labels)?;
        visit(&mut self.crowd)?;
        self.masks.visit(visit)?;
        let was_swapped = self.keypoints.as_ref().map(KeyPoints::is_swapped);
        self.keypoints.visit(visit)?;
        if let (Some(points), Some(flags)) = (&self.keypoints, &mut self.visibility)
            && was_swapped != Some(points.is_swapped())
        {
            points.swap_pairs_of(flags);
        }
        self.visibility.visit(visit)
    }
}
