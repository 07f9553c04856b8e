//! Reads scenes, and of each only the frames that are chosen.

use super::pose::{Matrix, Pose};
use super::select::{ViewSelection, Views};
use super::{Frame, Scene};
use crate::dataset::{Dataset, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{TakeCells, runtime};
use crate::image::EncodedImage;
use crate::row::{Phase, Row, Rows, SOURCE};
use crate::store::{Listing, ListingBuilder, Location, Selection, Store, resolve_path};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all, try_join_all};
use serde::Deserialize;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// Opens multi-view scenes as a [`Dataset`]: await it, or call [`blocking`](Self::blocking).
///
/// Each `.json` file is a scene, with a `scene_name` and `frames`. A frame has a `file_path`
/// relative to that file, `fx`, `fy`, `cx`, `cy`, and a 4×4 world-to-camera matrix `w2c`.
///
/// A scene with too few frames, or whose chosen frames have a missing image or a pose that is not
/// rigid, is a [corrupt](crate::OnCorrupt) sample.
///
/// ```no_run
/// use forebay::scenes::{SceneBatch, Scenes, Views};
/// use forebay::DynamicBatches;
///
/// let sampler = DynamicBatches::new()
///     .pool([Views::new(6, 6), Views::new(12, 6), Views::new(24, 6), Views::new(32, 1)])
///     .size_by_table(0, [4, 2, 1, 1])
///     .per_rank();
/// let scenes = Scenes::open("s3://my-bucket/scenes").blocking()?;
/// let batches = scenes.shuffle(42).sample(sampler).collate(SceneBatch::new(224, 224));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "the scenes are opened when this is awaited"]
pub struct Scenes {
    location: Location,
    views: Views,
    selection: ViewSelection,
    scene_scale: Option<f64>,
}

fn is_json(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("json"))
}

impl Scenes {
    /// The scenes at `location`: a folder, or a pattern such as `scenes/*/cameras.json`.
    pub fn open(location: impl Into<Location>) -> Self {
        Self {
            location: location.into(),
            views: Views::new(6, 6),
            selection: Default::default(),
            scene_scale: Some(1.0),
        }
    }

    /// Sets the numbers of views for steps whose sampler draws none. The default is 6 and 6.
    pub fn views(self, views: Views) -> Self {
        Self { views, ..self }
    }

    /// Sets how the frames are chosen.
    pub fn selection(self, selection: ViewSelection) -> Self {
        Self { selection, ..self }
    }

    /// Poses are expressed in the frame of the mean input camera, and positions are divided by
    /// `scale` times the inputs' largest absolute coordinate. The default is 1. `None` leaves the
    /// poses in the scene's own coordinates.
    pub fn scene_scale(self, scale: impl Into<Option<f64>>) -> Self {
        Self { scene_scale: scale.into(), ..self }
    }

    /// Opens the scenes without an async runtime.
    pub fn blocking(self) -> Result<Dataset<Scene>> {
        runtime::block_on(self.into_future())
    }

    async fn list(self) -> Result<Files> {
        self.selection.check()?;
        if let Some(scale) = self.scene_scale.filter(|scale| !(scale.is_finite() && *scale > 0.0)) {
            return Err(Error::config(format!("the scene scale {scale} must be above 0")));
        }
        let Selection { store, listing: all, .. } = self.location.select(is_json).await?;
        // The frames are most of a listing, and are found by name.
        let (mut listing, mut hash, mut frames) = (ListingBuilder::default(), Xxh3::new(), (0, 0));
        for object in all.iter() {
            if is_json(&object.key()) {
                listing.push(object);
                hash.update(
                    [object.name.len() as u64, object.size].map(u64::to_le_bytes).as_flattened(),
                );
                hash.update(object.name);
            } else {
                frames = (frames.0 + object.size, frames.1 + 1);
            }
        }
        if listing.len() == 0 {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("there are no .json scenes in {}", self.location),
            ));
        }
        let frame_bytes = frames.0.checked_div(frames.1).unwrap_or(256 << 10);
        Ok(Files(Arc::new(Shared {
            roots: store.full_names(),
            store,
            listing: listing.finish()?,
            fingerprint: hash.digest(),
            frame_bytes,
            settings: self,
        })))
    }
}

impl IntoFuture for Scenes {
    type Output = Result<Dataset<Scene>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async { runtime::spawn(self.list())?.await.map(Dataset::new) }.boxed()
    }
}

#[derive(Deserialize)]
struct StoredScene {
    scene_name: Option<String>,
    frames: Vec<StoredFrame>,
}

#[derive(Deserialize)]
struct StoredFrame {
    file_path: String,
    fx: f64,
    fy: f64,
    cx: f64,
    cy: f64,
    w2c: Matrix,
}

struct Files(Arc<Shared>);

struct Shared {
    store: Store,
    roots: Vec<String>,
    listing: Listing,
    fingerprint: u64,
    /// The mean size of a frame's file.
    frame_bytes: u64,
    settings: Scenes,
}

impl Shared {
    /// The scene with its frames chosen, and no images yet.
    fn plan(&self, json: &[u8], row: &mut Row) -> Result<Scene> {
        let key = self.listing.get(row.index() as usize).key();
        let StoredScene { scene_name, frames } =
            serde_json::from_slice(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json))
                .map_err(|error| Error::corrupt(error).context("it is not a scene"))?;
        let views = row.params::<Views>().copied().unwrap_or(self.settings.views);
        let chosen = self.settings.selection.choose(frames.len(), views, row.rng())?.concat();

        let folder = key.rsplit_once('/').map_or("", |split| split.0);
        let checked = |&index: &usize| {
            let StoredFrame { ref file_path, fx, fy, cx, cy, ref w2c } = frames[index];
            let named = |error: Error| {
                Error::corrupt(format!("{}: {error:#}", Frame::name(index, file_path)))
            };
            if fx <= 0.0 || fy <= 0.0 {
                return Err(named(Error::corrupt(format!("its focal lengths are {fx} and {fy}"))));
            }
            let (path, image) = (
                resolve_path(file_path, folder, &self.roots, false).map_err(named)?,
                EncodedImage::new(vec![]),
            );
            let pose = Pose::from_w2c(w2c).map_err(named)?;
            Ok((
                Frame { index, path, image, intrinsics: [fx, fy, cx, cy], pose: pose.matrix(1.0) },
                pose,
            ))
        };
        let (mut inputs, poses): (Vec<_>, Vec<_>) =
            chosen.iter().map(checked).collect::<Result<_>>()?;

        if let Some(scale) = self.settings.scene_scale {
            let origin = Pose::mean(&poses[..views.inputs]);
            let poses: Vec<_> = poses.iter().map(|pose| pose.seen_from(&origin)).collect();
            let reach = poses[..views.inputs].iter().map(Pose::reach).fold(0.0, f64::max);
            // One input, or several in one place, set no scale.
            let scale = scale * if reach > 1e-9 { reach } else { 1.0 };
            inputs.iter_mut().zip(poses).for_each(|(frame, pose)| frame.pose = pose.matrix(scale));
        }
        let targets = inputs.split_off(views.inputs);
        Ok(Scene { name: scene_name.unwrap_or_else(|| key.into_owned()), inputs, targets })
    }
}

impl Files {
    async fn read(&self, rows: &Rows, slot: usize) -> Result<Scene> {
        let (shared, mut row, meter) = (self.0.clone(), rows.row(slot, SOURCE), rows.run().meter());
        let (_mark, object) =
            (rows.mark(slot, Phase::Reading), self.0.listing.get(row.index() as usize));
        let json = shared.store.read_whole(object, meter).await?;
        let mut scene = rows.decode(move || shared.plan(&json, &mut row)).await?;

        // A frame that is both an input and a target is read once.
        let mut wanted: Vec<_> =
            scene.inputs.iter().chain(&scene.targets).map(|f| (f.index, f.path.clone())).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let images =
            join_all(wanted.iter().map(|(_, path)| self.0.store.read_named(path, meter))).await;
        for ((index, path), image) in wanted.into_iter().zip(images) {
            let image = image.map_err(|error| match error.kind() {
                ErrorKind::NotFound => Error::corrupt("its image is missing"),
                _ => error,
            });
            let image =
                EncodedImage::new(image.map_err(|error| error.context(Frame::name(index, &path)))?);
            let uses = scene
                .inputs
                .iter_mut()
                .chain(&mut scene.targets)
                .filter(|frame| frame.index == index);
            uses.for_each(|frame| frame.image = image.clone());
        }
        Ok(scene)
    }
}

impl Source for Files {
    type Sample = Scene;
    type Fetched = TakeCells<Scene>;

    fn len(&self) -> u64 {
        self.0.listing.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<TakeCells<Scene>> {
        let read = |slot| async move {
            match self.read(rows, slot).await.map_err(|error| rows.blame(slot, "read", error)) {
                Err(error) if error.kind() != ErrorKind::Corrupt => Err(error),
                read => Ok(read),
            }
        };
        try_join_all((0..rows.len()).map(read)).await.map(TakeCells::new)
    }

    fn load(&self, fetched: &TakeCells<Scene>, row: &mut Row) -> Result<Scene> {
        fetched.take(row.slot())
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }

    fn key(&self, index: u64) -> String {
        self.0.listing.get(index as usize).key().into_owned()
    }

    fn locate(&self, index: u64) -> String {
        self.0.store.locate(&self.key(index))
    }

    /// The step's views are not known here, so it allows for many.
    fn bytes(&self, _: u64) -> u64 {
        let Views { inputs, targets } = self.0.settings.views;
        self.0.frame_bytes.saturating_mul(inputs.saturating_add(targets).max(32) as u64)
    }
}
