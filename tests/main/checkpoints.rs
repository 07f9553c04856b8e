//! The stored form of checkpoints, the order that they depend on, and what they refuse.

use crate::support::{all, assert_error, failure};
use forebay::rand::Rng;
use forebay::{Batches, Checkpoint, Dataset, ErrorKind, Tail};

/// As format version 1 wrote it. It must load, and go on with the same samples, for good.
const STORED: &str = r#"{"forebay_checkpoint":1,"step":4,"epoch":1,"epoch_step":1,"offset":3,"samples":10,"fingerprint":"0000000000000000","seed":"42","shuffle":"full","sampler":"batch size 3, tail dropped","tag":"v1"}"#;

fn run() -> Batches<Vec<u64>> {
    Dataset::from_fn(10, Ok).shuffle(42).epochs(2).tag("v1").batch(3)
}

fn rows(batches: Batches<Vec<u64>>) -> Vec<Vec<u64>> {
    all(batches.blocking()).into_iter().map(|batch| batch.into_inner()).collect()
}

#[test]
fn the_order_and_the_random_numbers_are_frozen() {
    assert_eq!(rows(run()), [[0, 8, 2], [5, 7, 1], [9, 3, 6], [5, 0, 7], [6, 1, 4], [2, 9, 3]]);
    let billion = Dataset::from_fn(1_000_000_000, Ok).shuffle(42).batch(3);
    assert_eq!(
        **billion.start_at_step(330_000_000).blocking().next().unwrap().unwrap(),
        [520332884, 92397392, 103941840]
    );
    let draws = Dataset::from_fn(2, Ok).seed(42).par_map(|_, row| Ok(row.rng().next_u64()));
    assert_eq!(all(draws.blocking()), [18225712118261855746, 9213180942048373179]);
}

#[test]
fn the_stored_form_is_frozen() {
    assert_eq!(all(run().blocking())[3].checkpoint().to_string(), STORED);
    assert_eq!(rows(run().resume(STORED.parse::<Checkpoint>().unwrap())), rows(run())[4..]);
}

#[test]
fn it_travels_inside_the_programs_own_state() {
    #[derive(serde::Serialize, serde::Deserialize, PartialEq, Debug)]
    struct State {
        loss: f32,
        data: Checkpoint,
    }
    let state = State { loss: 0.5, data: STORED.parse().unwrap() };
    let text = serde_json::to_string_pretty(&state).unwrap();
    assert_eq!(serde_json::from_str::<State>(&text).unwrap(), state);
}

#[test]
fn long_tags_keep_it_small_and_still_count() {
    let tagged = |end| run().tag(format!("{}{end}", "\u{1}é".repeat(5000)));
    let checkpoint = all(tagged('a').blocking())[0].checkpoint().clone();
    assert!(checkpoint.to_string().len() < 1000);
    assert_eq!(rows(tagged('a').resume(checkpoint.clone())).len(), 5);
    assert_error(
        &failure(tagged('b').resume(checkpoint).blocking()),
        ErrorKind::Checkpoint,
        &["tag"],
    );
}

#[test]
fn other_data_or_settings_are_refused_by_name() {
    let data = |samples| Dataset::from_fn(samples, Ok).tag("v1");
    for (batches, difference) in [
        (data(11).shuffle(42).batch(3), "the number of samples was 10 and is now 11"),
        (data(10).shuffle(43).batch(3), "the seed was 42 and is now 43"),
        (
            data(10).seed(42).batch(3).tail(Tail::Drop),
            r#"the shuffle was "full" and is now "none""#,
        ),
        (data(10).shuffle(42).batch(4), "batch size 4"),
        (data(10).shuffle(42).batch_per_rank(2), "per rank"),
        (run().tail(Tail::Pad), "tail padded"),
        (run().tag("v2"), r#"the tag was "v1" and is now "v2""#),
    ] {
        let error = failure(batches.resume(STORED.parse::<Checkpoint>().unwrap()).blocking());
        assert_error(&error, ErrorKind::Checkpoint, &[difference]);
        assert_eq!(error.to_string().matches(" and is now ").count(), 1, "{error}");
    }
}

#[test]
fn a_finished_run_goes_on_with_more_epochs_and_ends_without() {
    let last = all(run().blocking()).pop().unwrap().checkpoint().clone();
    assert_eq!(rows(run().epochs(3).resume(last.clone())), rows(run().epochs(3))[6..]);
    assert!(rows(run().resume(last.clone())).is_empty());
    assert!(rows(run().epochs(1).resume(last)).is_empty());
}

#[test]
fn damaged_files_are_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.ckpt");
    assert_eq!(Checkpoint::load_if_exists(&path).unwrap(), None);

    let cuts = (0..STORED.len()).map(|end| (STORED[..end].to_owned(), "truncated"));
    for (text, fault) in cuts.chain([
        (STORED.replace("checkpoint\":1", "checkpoint\":99"), "format version 99"),
        (STORED.replace("\"offset\":3,", ""), "missing field `offset`"),
        (STORED.replace("\"step\":4", "\"step\":0"), "contradict"),
        ("{}".into(), "not a forebay checkpoint"),
        ("PK\u{3}\u{4}".into(), "not JSON"),
    ]) {
        std::fs::write(&path, &text).unwrap();
        let error = Checkpoint::load_if_exists(&path).unwrap_err();
        assert_error(&error, ErrorKind::Checkpoint, &["data.ckpt", fault]);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn a_reader_never_sees_half_a_save() {
    let folder = tempfile::tempdir().unwrap();
    let (path, batches) = (folder.path().join("new folder/data.ckpt"), all(run().blocking()));
    let checkpoints: Vec<_> = batches.iter().map(|batch| batch.checkpoint()).collect();
    checkpoints[0].save(&path).unwrap();
    std::thread::scope(|scope| {
        let save = || checkpoints.iter().cycle().take(60).for_each(|c| c.save(&path).unwrap());
        let ranks = [scope.spawn(save), scope.spawn(save)];
        while !ranks.iter().all(|rank| rank.is_finished()) {
            assert!(checkpoints.contains(&&Checkpoint::load(&path).unwrap()));
        }
    });
    assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}
