//! Registering new types and operations, from outside the crate.

use super::{apply, image, ramp};
use crate::support::{all, assert_error};
use forebay::transform::*;
use forebay::{Array, Dataset, ErrorKind, Resolution, Result};

/// Motion along x, which changes sign in a mirror and is otherwise an image.
#[derive(Clone, Debug, PartialEq)]
struct Flow {
    image: Image,
    sign: i32,
}

#[derive(Clone, Debug, PartialEq)]
struct Named(Flow, &'static str);

#[derive(Clone, Debug, PartialEq)]
struct Heading(i32);

#[derive(Clone, Debug, PartialEq)]
struct Scene {
    flow: Named,
    heading: Heading,
}

impl Sample for Scene {
    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        visit(&mut self.flow).and(visit(&mut self.heading))
    }
}

fn turn(heading: &mut Heading) -> Result<()> {
    heading.0 = -heading.0;
    Ok(())
}

fn extended_registry() -> Registry {
    let (mut registry, plain) = (Registry::new(), Registry::new());
    registry.inherit(|flow: &mut Flow| &mut flow.image).unwrap();
    registry.inherit(|named: &mut Named| &mut named.0).unwrap();
    let mirror = move |flow: &mut Flow, flip: &HorizontalFlip| {
        flow.sign = -flow.sign;
        plain.call(flip, &mut flow.image)
    };
    registry.register(mirror).unwrap();
    registry.register_named("horizontal_flip", |heading, _| turn(heading)).unwrap();
    registry
}

fn scene() -> Scene {
    Scene { flow: Named(Flow { image: image(4, 4), sign: 1 }, "wind"), heading: Heading(30) }
}

#[test]
fn new_types_go_through_a_pipeline_with_one_draw_for_all_parts() {
    let (registry, steps) =
        (extended_registry(), (RandomHorizontalFlip(0.5), CenterCrop(Resolution::new(1, 2))));
    let scenes = Dataset::from_vec(vec![scene(); 400]).par_map(move |mut scene, row| {
        registry.apply(&steps, &mut scene, row.rng()).map(|()| scene)
    });
    let (scenes, mut flipped) = (all(scenes.blocking()), 0usize);
    for Scene { flow: Named(Flow { image, sign }, name), heading } in scenes {
        assert_eq!(
            (name, heading.0, image.values().as_slice()),
            ("wind", 30 * sign, &if sign == 1 { [9, 10] } else { [10, 9] }[..])
        );
        flipped += usize::from(sign == -1);
    }
    assert!(flipped.abs_diff(200) < 40);
}

#[test]
fn ten_crop_keeps_each_inputs_own_type() {
    let crops: [Scene; 10] = extended_registry().ten_crop(&scene(), Resolution::new(2, 2)).unwrap();
    assert_eq!(
        crops.each_ref().map(|crop| crop.flow.0.image.values().as_slice()[0]),
        [0, 2, 8, 10, 5, 3, 1, 11, 9, 6]
    );
    assert_eq!(crops.map(|crop| crop.heading.0), [30, 30, 30, 30, 30, -30, -30, -30, -30, -30]);
    let error = extended_registry().five_crop(&scene(), Resolution::new(5, 2)).unwrap_err();
    assert_error(&error, ErrorKind::Config, &["2×5", "does not fit in 4×4"]);
}

#[test]
fn a_direct_call_lists_the_supported_types_where_a_transform_passes_through() {
    let error = extended_registry().call(&VerticalFlip, &mut Heading(1)).unwrap_err();
    assert_error(
        &error,
        ErrorKind::Config,
        &["`vertical_flip` does not support Heading", "BoundingBoxes", "Flow, Image", "Named"],
    );
    assert_eq!(apply(&extended_registry(), VerticalFlip, scene()).unwrap().heading, Heading(30));
    assert_eq!(apply(&Registry::new(), HorizontalFlip, scene()).unwrap(), scene());
}

#[test]
fn an_operation_of_the_users_needs_a_kernel_and_may_act_on_built_in_types() {
    struct Blank;

    impl Operation for Blank {
        const NAME: &'static str = "blank";
    }

    let mut registry = extended_registry();
    assert_error(
        &apply(&registry, Blank, scene()).unwrap_err(),
        ErrorKind::Config,
        &["`blank` has no kernel"],
    );
    registry
        .register(|picture: &mut Image, _: &Blank| {
            Image::new(ramp(1, 1)).map(|blank| *picture = blank)
        })
        .unwrap();
    assert_eq!(apply(&registry, Blank, scene()).unwrap().flow.0.image, image(1, 1));
}

#[test]
fn duplicates_overrides_and_bad_parents_are_refused() {
    struct Wrapped(Array<u8>);
    struct Outer(Box<Inner>);
    struct Inner(Box<Outer>);

    let mut registry = extended_registry();
    registry.inherit(|outer: &mut Outer| &mut *outer.0).unwrap();
    for (outcome, message) in [
        (
            registry.register(|heading, _: &HorizontalFlip| turn(heading)),
            "has a kernel for Heading already",
        ),
        (registry.register(|_: &mut Image, _: &Resize| Ok(())), "built-in type Image"),
        (registry.register(|_: &mut Mask, _: &Clamp| Ok(())), "built-in type Mask"),
        (
            registry.register_named("resise", |heading, _| turn(heading)),
            "no operation `resise`, only adjust_brightness",
        ),
        (registry.inherit(|flow: &mut Flow| &mut flow.image), "has a parent already"),
        (registry.inherit(|image: &mut Image| image), "it is built in"),
        (registry.inherit(|wrapped: &mut Wrapped| &mut wrapped.0), "plain array"),
        (registry.inherit(|inner: &mut Inner| &mut *inner.0), "its own ancestor"),
    ] {
        assert_error(&outcome.unwrap_err(), ErrorKind::Config, &[message]);
    }
}
