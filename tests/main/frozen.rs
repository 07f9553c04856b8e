//! What releases have stored must open in every later one. The files in tests/frozen never change:
//! a new kind or version of something gets a new file.

use crate::support::counting::Counting;
use crate::support::fixtures::{
    Run, array_runs, frozen, in_memory, read, revised_runs, runs, text_runs,
};
use crate::support::pictures::cropped;
use crate::support::readers::{INDEXED_ARRAYS, indexed_array, with_token_index};
use crate::support::{all, write};
use forebay::tokens::{Packing, Tasks};
use forebay::{Checkpoint, EncodedImage, ImageFolder, Records, Rect, SeekIndex};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Resumed {
    run: String,
    checkpoint: Checkpoint,
    following: Vec<String>,
}

/// Each run resumes from its checkpoint in `file` to the stored steps. If `is_current`, a run that
/// starts afresh gives those steps too.
fn assert_resumed(file: &str, runs: Vec<(&str, Run)>, is_current: bool) {
    let text = String::from_utf8(read(file)).unwrap();
    let mut stored: Vec<Resumed> =
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut lacking = String::new();
    for (name, run) in runs {
        let (checkpoints, unbroken): (Vec<_>, Vec<_>) = all(run(None).take(8)).into_iter().unzip();
        let Some(place) = stored.iter().position(|old| old.run == name) else {
            let (checkpoint, following) = (checkpoints[1].clone(), unbroken[2..].into());
            let line = serde_json::to_string(&Resumed { run: name.into(), checkpoint, following });
            lacking += &(line.unwrap() + "\n");
            continue;
        };
        let Resumed { checkpoint, following, .. } = stored.remove(place);
        // The second checkpoint is written by this release, and must keep to the first one's order.
        let (next, first) = all(run(Some(checkpoint)).take(1)).remove(0);
        let rest = all(run(Some(next)).take(5)).into_iter().map(|step| step.1);
        let resumed: Vec<_> = [first].into_iter().chain(rest).collect();
        assert_eq!((resumed.len(), &resumed), (6, &following), "{name}");
        assert_eq!(unbroken[2..] == following, is_current, "{name}: {unbroken:?}");
    }
    assert!(lacking.is_empty(), "freeze these lines:\n{lacking}");
    assert!(stored.is_empty(), "{} has no run", stored[0].run);
}

#[test]
fn each_kind_of_checkpoint_goes_on_with_the_same_samples() {
    assert_resumed("checkpoints-v1.jsonl", runs(), true);
    assert_resumed("checkpoints-v2.jsonl", revised_runs(), true);
    assert_resumed("checkpoints-v3.jsonl", text_runs(), true);
    assert_resumed("checkpoints-v1-arrays.jsonl", array_runs(), true);
}

#[test]
fn a_run_that_began_before_a_revision_keeps_its_order() {
    assert_resumed("checkpoints-v1-revised.jsonl", revised_runs(), false);
}

#[test]
fn a_listing_stands_in_for_the_stores_own() {
    let (listing, photo) = (read("listing-v1"), read("data/photos/cat/1.png"));
    let files =
        [(".forebay/listing", &listing[..]), ("cat/1.png", &photo), ("unlisted/0.png", &photo)];
    let photos = ImageFolder::open(in_memory("", &files)).blocking().unwrap();
    assert_eq!(
        (photos.labels().unwrap(), photos.classes()),
        (vec![0, 0, 0, 1, 1, 1], &["cat", "dog"].map(String::from)[..])
    );
    assert_eq!(all(photos.subset([1]).blocking())[0].image.as_bytes(), photo);
}

#[test]
fn shard_indexes_are_used_as_they_are() {
    let tables =
        [("shard.tar", 6), ("shard.tar.gz", 12), ("table.parquet", 12), ("table.arrow", 12)];
    let tables = tables.map(|(name, samples)| (name, read(&format!("data/{name}")), samples));
    assert_index_is_used(read("shards-v1"), &tables);
    assert_index_is_used(read("shards-v2"), &tables);
    let arrays = INDEXED_ARRAYS
        .map(|name| (name, indexed_array(name), if name.ends_with("mds") { 6 } else { 9 }));
    assert_index_is_used(read("shards-v2-arrays"), &arrays);
}

fn assert_index_is_used(index: Vec<u8>, shards: &[(&str, Vec<u8>, u64)]) {
    for &(name, ref shard, samples) in shards {
        let open = |files: &[(&str, &[u8])]| Records::open(in_memory(name, files)).blocking();
        // Zeros cannot be indexed, so only the stored index can open them.
        let zeros = vec![0; shard.len()];
        assert!(open(&[(name, &zeros)]).map_or(true, |none| none.samples() == 0));
        assert_eq!(
            open(&[(name, &zeros), (".forebay/shards", &index)]).unwrap().samples(),
            samples
        );

        let [fresh, stored] = [1, 2].map(|files| {
            let records =
                open(&[(name, &shard[..]), (".forebay/shards", &index)][..files]).unwrap();
            let records = all(records.shuffle_blocks(7).blocking()).into_iter();
            records.map(|record| (record.key(), record.to_json().unwrap())).collect::<Vec<_>>()
        });
        assert_eq!((stored.len() as u64, stored), (samples, fresh));
    }
}

#[test]
fn a_token_index_is_used_as_it_is() {
    let tokenizer = Counting::default();
    let open = |index: Option<&[u8]>| {
        let text = Records::open(with_token_index(index)).text(tokenizer.clone());
        text.end_token(0).packing(Packing::Split(900)).blocking().unwrap()
    };
    let stored = open(Some(&read("tokens-v1")));
    assert_eq!(tokenizer.made.load(std::sync::atomic::Ordering::Relaxed), 0);
    let [stored, fresh] = [stored, open(None)].map(|rows| {
        let ids = |pack: &forebay::tokens::Pack| {
            Vec::from_iter(pack.segments().iter().map(|one| one.tokens.clone()))
        };
        Vec::from_iter(all(rows.shuffle(7).blocking()).iter().map(ids))
    });
    assert!(stored.len() > 100 && stored == fresh);
}

#[test]
fn a_seek_index_leads_to_the_same_pixels() {
    let (folder, stored) = (tempfile::tempdir().unwrap(), read("seek-v1"));
    write(folder.path(), "index", &stored);
    let (index, image) = (
        SeekIndex::at(folder.path().join("index")).unwrap(),
        EncodedImage::new(read("data/photos/dog/5.jpg")),
    );
    for top in (0..48).step_by(8) {
        let rect = Rect { left: 56, top, width: 8, height: 8 };
        assert_eq!(
            cropped(&image, rect, Some(&index)).unwrap(),
            cropped(&image, rect, None).unwrap()
        );
    }
    assert_eq!(std::fs::read(index.path()).unwrap(), stored, "it needed no new entry");
}

#[test]
fn the_disk_cache_still_answers() {
    let (folder, photo) = (tempfile::tempdir().unwrap(), read("data/photos/cat/1.png"));
    for entry in walkdir::WalkDir::new(frozen("cache"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let name = entry.path().strip_prefix(frozen("cache")).unwrap();
        write(folder.path(), name.to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    let zeros = in_memory("", &[("1.png", &vec![0; photo.len()])]).cache_in(folder.path(), 1 << 20);
    assert_eq!(
        all(ImageFolder::open(zeros).blocking().unwrap().blocking())[0].image.as_bytes(),
        photo
    );
}

#[test]
fn tasks_keep_their_classes_and_settings() {
    let (stored, folder) =
        (Tasks::load(frozen("tasks-v1.json")).unwrap(), tempfile::tempdir().unwrap());
    let made =
        Tasks::new().class_of("kind", ["b", "a"]).integer("age").float("dose").integers("pair", 2);
    let saved = [stored, made.floats("place", 3).ignore(-1, f32::NAN)].map(|tasks| {
        tasks.save(folder.path().join("tasks")).unwrap();
        std::fs::read_to_string(folder.path().join("tasks")).unwrap()
    });
    assert_eq!(saved[0], saved[1]);
}
