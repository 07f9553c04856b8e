//! Masks, against pycocotools.

use super::{data, python};
use crate::support::all;
use forebay::detection::Coco;

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn masks_equal_those_of_pycocotools() {
    let real = data("formats/coco/combined_coco.json");
    let [random, theirs] = ["random", "real"].map(|job| python("coco.py", job, &real));
    let made = random.path();
    for (coco, theirs, count) in [
        (Coco::open(made, made.join("coco.json")), made, 60),
        (Coco::open(data("formats/coco"), real), theirs.path(), 2),
    ] {
        let samples = all(coco.masks().blocking().unwrap().blocking());
        assert_eq!(samples.len(), count);
        for sample in samples {
            let due = std::fs::read(theirs.join(format!("{}.masks", sample.id))).unwrap();
            assert!(
                due.contains(&1) && sample.masks.unwrap().values().as_slice() == due,
                "image {}",
                sample.id
            );
        }
    }
}
