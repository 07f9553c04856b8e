//! Files that are joined by their stems, and manifests that name several.

use super::{files, folder, lines, refusal};
use crate::conformance::conform_source;
use crate::support::bucket::Bucket;
use crate::support::pictures::folder_of;
use crate::support::{all, assert_error, assert_mentions, warnings};
use forebay::ErrorKind::{Config, NotFound};
use forebay::{Location, Record, Records};

fn pairs(place: impl Into<Location>) -> Records {
    Records::open(place).files("image", "images").files("mask", "masks/*_mask")
}

#[test]
fn each_way_of_joining_gives_each_sample_its_own_files_from_a_disk_and_a_bucket() {
    let (mut stored, mut manifest) = (files([("masks/README.md", "")]), "image,mask\n".to_owned());
    let mut stems = Vec::from_iter((1..=12).map(|n| n.to_string()));
    stems.sort_by_key(|stem| format!("{stem}."));
    for (n, stem) in stems.iter().enumerate() {
        let (image, mask) =
            (format!("images/{stem}.{}", ["jpg", "PNG"][n % 2]), format!("masks/{stem}_mask.png"));
        manifest += &format!("{image},{mask}\n");
        stored.extend([
            (image, format!("image {stem}").into()),
            (mask, format!("mask {stem}").into()),
        ]);
        stored.push((format!("images/{stem}.txt"), format!("mask {stem}").into()));
    }
    stored.push(("list.csv".into(), manifest.into()));
    let (folder, bucket) = (folder_of(&stored), Bucket::with(&stored));
    let expected =
        Vec::from_iter(stems.iter().map(|stem| [format!("image {stem}"), format!("mask {stem}")]));
    let places: [&dyn Fn(&str) -> Location; 2] =
        [&|name| folder.path().join(name).into(), &|name| bucket.at(name)];
    for at in places {
        for (records, second) in [
            (
                Records::open(at(""))
                    .files("image", "images")
                    .files("txt", "images/*.txt")
                    .files("mask", "masks/*_mask"),
                "mask",
            ),
            (Records::open(at("images")).format("files"), "txt"),
            (Records::open(at("images")), "txt"),
            (Records::open(at("list.csv")).file_columns(["image", "mask"]), "mask"),
        ] {
            let text = |record: &Record, name| record.get::<String>(name);
            let both = records
                .blocking()
                .unwrap()
                .par_map(move |record, _| Ok([text(&record, "image")?, text(&record, second)?]));
            conform_source(&both, &expected);
        }
    }
}

#[test]
fn a_sample_that_a_pattern_narrowly_misses_is_a_warning() {
    warnings::listen();
    let folder = folder([("x/kept.jpg", "a"), ("x/kept.txt", "b"), ("x/missed.jpeg", "c")]);
    assert_eq!(lines(Records::open(folder.path()).files("image", "x/*.jpg")), ["kept image=a"]);
    assert_mentions(warnings::lines_with("x/missed.jpeg").concat(), &["leaving out 1 files"]);
}

#[test]
fn a_file_with_no_partner_is_an_error_unless_that_is_allowed() {
    let folder = folder([
        ("images/1.jpg", "a"),
        ("images/10.jpg", "b"),
        ("masks/10_mask.png", "c"),
        ("masks/2_mask.png", "d"),
    ]);
    assert_error(
        &refusal(pairs(folder.path())),
        NotFound,
        &["masks/2_mask.png has no partner", "`image`", "skip_unpaired"],
    );
    assert_eq!(lines(pairs(folder.path()).skip_unpaired()), ["10 image=b mask=c"]);
    assert_eq!(
        lines(pairs(folder.path()).keep_unpaired()),
        ["1 image=a mask=null", "10 image=b mask=c", "2 image=null mask=d"]
    );
    let error =
        refusal(Records::open(folder.path()).files("image", "images").files("mask", "masks"));
    assert_error(&error, NotFound, &["has no partner"]);
    assert_error(
        &refusal(pairs(folder.path()).files("depth", "depths")),
        NotFound,
        &["no file matches `depths`"],
    );
}

#[test]
fn a_stray_file_is_named_and_can_be_skipped() {
    let folder = folder([
        ("1.wav", "a"),
        ("1.txt", "b"),
        ("2.flac", "c"),
        ("2.txt", "d"),
        ("3.wav", "e"),
        ("3.txt", "f"),
        ("notes.xml", ""),
        ("LICENSE", ""),
    ]);
    assert_error(&refusal(Records::open(folder.path())), NotFound, &["notes.xml has no partner"]);
    assert_eq!(
        lines(Records::open(folder.path()).skip_unpaired()),
        ["1 audio=a txt=b", "2 audio=c txt=d", "3 audio=e txt=f"]
    );
}

#[test]
fn dots_in_names_split_them_only_where_files_share_what_comes_before() {
    let groups = |folder: tempfile::TempDir| lines(Records::open(folder.path()).format("files"));
    assert_eq!(
        groups(folder([("cat.1.jpg", "a"), ("cat.2.jpg", "b"), ("st.paul.jpg", "c")])),
        ["cat.1 image=a", "cat.2 image=b", "st.paul image=c"]
    );
    assert_eq!(
        groups(folder([("1.jpg", "a"), ("1.seg.png", "b"), ("1.jpg.json", "c")])),
        ["1 image=a jpg.json=c seg.png=b"]
    );
    assert_eq!(groups(folder([("1.in.png", "a"), ("1.out.png", "b")])), ["1 in.png=a out.png=b"]);
    assert_eq!(groups(folder([("1.jpg", "a"), ("1.png", "b")])), ["1 jpg=a png=b"]);
    assert_eq!(groups(folder([("a/1", "a"), ("b/1", "b")])), ["a/1 content=a", "b/1 content=b"]);
    let one = folder([("1.jpg", "a"), ("1_mask.png", "b")]);
    assert_eq!(
        lines(Records::open(one.path()).files("image", "*").files("mask", "*_mask")),
        ["1 image=a mask=b"]
    );
    let twice = folder([("images/1.jpg", "a"), ("images/1.png", "b"), ("masks/1_mask.png", "c")]);
    assert_error(&refusal(pairs(twice.path())), Config, &["both images/1.jpg and images/1.png"]);
}

#[test]
fn splits_are_not_mixed() {
    let folder = folder([
        ("images/train/1.jpg", "a"),
        ("images/val/1.jpg", "b"),
        ("masks/train/1_mask.png", "c"),
        ("masks/val/1_mask.png", "d"),
    ]);
    assert_error(&refusal(pairs(folder.path())), Config, &["the splits `train`, `val`"]);
    assert_eq!(lines(pairs(folder.path()).split("val")), ["val/1 image=b mask=d"]);
    let named = Records::open(folder.path())
        .files("image", "images/train")
        .files("mask", "masks/train/*_mask");
    assert_eq!(lines(named), ["1 image=a mask=c"]);
    let outer = super::folder([
        ("train/images/1.jpg", "a"),
        ("val/images/1.jpg", "b"),
        ("train/masks/1_mask.png", "c"),
        ("val/masks/1_mask.png", "d"),
    ]);
    assert_eq!(lines(pairs(outer.path()).all_splits()), ["1 image=a mask=c", "1 image=b mask=d"]);
}

#[test]
fn captions_join_a_folder_of_pictures_and_leave_its_checkpoints_alone() {
    warnings::listen();
    let plain = [("cat/1.jpg", "a"), ("dog/1.b.jpg", "b"), ("dog/1.jpg", "c")];
    let mut stored = files(plain);
    stored.extend(files([("cat/1.txt", "d"), ("dog/1.b.jpg.txt", "e"), ("dog/7.txt", "f")]));
    let (before, after) = (folder(plain), folder_of(&stored));
    assert_eq!(
        lines(Records::open(after.path())),
        [
            "cat/1.jpg image=a label=0 txt=d",
            "dog/1.b.jpg image=b label=1 txt=e",
            "dog/1.jpg image=c label=1 txt=null"
        ]
    );
    assert_mentions(
        warnings::lines_with(after.path().to_str().unwrap()).concat(),
        &["such as dog/1.jpg, have no .txt", "leaving out dog/7.txt"],
    );
    let [before, after] = [&before, &after].map(|folder| {
        all(Records::open(folder.path()).blocking().unwrap().batch(2).blocking())[0]
            .checkpoint()
            .clone()
    });
    assert_eq!(before, after);
}

#[test]
fn a_manifests_missing_file_is_named_whichever_column_has_it() {
    let folder = folder([
        ("list.csv", "photo,mask,n\na.jpg,b.png,1\na.jpg,,2\na.jpg,gone.png,3"),
        ("a.jpg", "a"),
        ("b.png", "b"),
    ]);
    let records = Records::open(folder.path().join("list.csv")).file_columns(["photo", "mask"]);
    let paths = records
        .clone()
        .blocking()
        .unwrap()
        .subset([0, 1])
        .par_map(|record, _| record.get::<Option<String>>("mask.path"));
    assert_eq!(all(paths.blocking()), [Some("b.png".into()), None]);
    assert_error(&refusal(records.clone()), NotFound, &["gone.png", "line 4"]);
    assert_eq!(lines(records.clone().columns(["n"])), ["a.jpg n=1", "a.jpg n=2", "a.jpg n=3"]);
    assert_error(&refusal(records.file_columns(["depth"])), Config, &["no field `depth`"]);
}
