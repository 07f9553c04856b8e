//! The `forebay` command.

use crate::support::bucket::{Bucket, URL};
use crate::support::command::{Shell, join, parse_lines};
use crate::support::pictures::{awkward_files, encode, folder_of, jpeg, picture};
use crate::support::proxy::proxy;
use crate::support::shards::{samples, sharded, tar, webdataset};
use crate::support::{all, assert_mentions, write};
use forebay::{IMAGENET, ImageBatch, ImageFolder};
use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

#[test]
fn trace_prints_the_same_from_a_folder_and_a_bucket_on_any_threads() {
    let files = awkward_files(1100);
    let (folder, bucket) = (folder_of(&files), Bucket::with(&files));
    let shell = Shell::for_bucket(&bucket.endpoint());
    let local = shell.trace("--batch 100 --seed 3 --threads 1", folder.path());
    assert_eq!(shell.trace("--batch 100 --seed 3 --threads 5", URL), local);

    let keys: HashSet<_> = local.iter().flat_map(|line| &line.keys).collect();
    assert_eq!(keys, files.iter().map(|file| &file.0).collect());
    assert_eq!(local.iter().flat_map(|line| &line.hashes).collect::<HashSet<_>>().len(), 1100);
}

#[test]
fn the_seek_index_and_the_scalar_kernels_change_no_pixel() {
    let large =
        |seed| (format!("{seed}.jpg"), encode(&picture(150, 110, seed), image::ImageFormat::Jpeg));
    let files: Vec<_> = (0..4).map(large).chain([("small.jpg".into(), jpeg(0))]).collect();
    let (folder, shell, flags) = (folder_of(&files), Shell::new(), "--batch 5 --epochs 2");
    let plain = shell.trace(flags, folder.path());
    assert_mentions(
        shell.run("index --jpeg", folder.path()).succeeds(),
        &["4 of 5 images", "seek-v1"],
    );
    assert_eq!(shell.trace(&format!("{flags} --seek-index"), folder.path()), plain);
    assert_eq!(shell.set("FOREBAY_SIMD", "off").trace(flags, folder.path()), plain);
}

#[test]
fn every_instruction_set_gives_the_same_pixels_for_every_format() {
    use crate::support::pictures::{lossy_webp, progressive_jpeg};

    let files = [
        ("subsampled.jpg", include_bytes!("../golden/sequential.jpg").to_vec()),
        ("progressive.jpg", progressive_jpeg()),
        ("wide.jpg", encode(&picture(1500, 40, 0), image::ImageFormat::Jpeg)),
        ("large.png", encode(&picture(420, 330, 1), image::ImageFormat::Png)),
        ("lossy.webp", lossy_webp(&picture(90, 70, 2))),
    ];
    let folder = folder_of(&files.map(|(name, bytes)| (name.to_owned(), bytes)));
    let [best, avx2, plain] = ["", "avx2", "off"].map(|set| {
        Shell::new().set("FOREBAY_SIMD", set).trace("--batch 5 --epochs 3", folder.path())
    });
    assert!(best == plain && avx2 == plain);
}

#[test]
fn ranks_join_to_the_one_rank_trace_and_any_step_replays() {
    let (folder, shell) = (folder_of(&awkward_files(22)), Shell::new());
    write(folder.path(), "cat/torn.jpg", &jpeg(0)[..700]);
    for (workload, rows) in [("train", 2 * 21), ("eval", 2 * 22)] {
        let flags = format!("--batch 7 --epochs 2 --on-corrupt replace --workload {workload}");
        let trace = |more: &str| shell.trace(&format!("{flags} {more}"), folder.path());
        let whole = trace("");
        assert_eq!(whole.iter().map(|line| line.keys.len()).sum::<usize>(), rows);
        assert_eq!(join(&[0, 1, 2].map(|rank| trace(&format!("--rank {rank} --world 3")))), whole);
        assert_eq!(trace("--from-step 4 --steps 1"), whole[4..5]);
    }
}

#[test]
fn a_run_killed_again_and_again_prints_every_line() {
    let (folder, shell) = (folder_of(&awkward_files(12)), Shell::new());
    let flags = "--batch 1 --epochs 8";
    let (expected, mut printed) = (shell.trace(flags, folder.path()), Vec::new());
    for attempt in 0.. {
        let mut command = shell.command(&format!("trace {flags} --checkpoint ckpt"), folder.path());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut text: Vec<_> = lines.by_ref().take(2).collect();
        // Each line is followed by a save, which is what the kill mostly lands in.
        std::thread::sleep(std::time::Duration::from_micros(attempt % 7 * 150));
        child.kill().and_then(|()| child.wait()).unwrap();
        text.extend(lines);
        printed.extend(parse_lines(&text.join("\n")));
        if text.len() < 2 {
            break;
        }
    }
    printed.dedup();
    assert_eq!(printed, expected);
}

#[test]
fn save_writes_the_batch_as_numpy_does() {
    let (folder, shell) = (folder_of(&awkward_files(3)), Shell::new());
    shell.trace("--batch 2 --workload eval --save out", folder.path());
    let file = std::fs::read(shell.home.path().join("out/1.npy")).unwrap();
    let (header, values) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
    assert!(header.starts_with(b"\x93NUMPY\x01\x00") && header.ends_with(b"\n"));
    assert_mentions(
        String::from_utf8_lossy(header),
        &["'descr': '<f4'", "'shape': (1, 3, 224, 224)"],
    );

    let batches = ImageFolder::open(folder.path()).blocking().unwrap().batch(2);
    let batches = all(batches.collate(ImageBatch::eval(224).normalize(IMAGENET)).blocking());
    assert!(values == bytemuck::cast_slice::<f32, u8>(batches[1].images.as_slice()));
}

#[test]
fn scan_lists_every_bad_file() {
    let (folder, shell) = (folder_of(&awkward_files(9)), Shell::new());
    assert_eq!(shell.run("scan", folder.path()).succeeds(), "");

    write(folder.path(), "cat/empty.png", "");
    write(folder.path(), "cat/page.jpg", "<html>");
    write(folder.path(), "cat/torn.jpg", &jpeg(0)[..700]);
    let outcome = shell.run("scan", folder.path());
    outcome.fails(1, &["3 of 12 samples are bad"]);
    let causes =
        [["cat/empty.png", "empty"], ["cat/page.jpg", "<html>"], ["cat/torn.jpg", "truncated"]];
    assert_eq!(outcome.out.lines().count(), 3);
    outcome.out.lines().zip(causes).for_each(|(line, phrases)| assert_mentions(line, &phrases));
    shell
        .run("trace --batch 12", folder.path())
        .fails(1, &["cannot decode sample", "--on-corrupt replace"]);
}

#[test]
fn bench_reports_its_figures_and_counts_no_padding() {
    let folder = folder_of(&awkward_files(70));
    let json =
        Shell::new().run("bench --workload eval --epochs 2 --json", folder.path()).succeeds();
    let figures: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(figures["samples"], 140);
    for key in ["samples_per_s", "first_batch_s", "cpu_s_per_1000", "peak_rss_mb"] {
        assert!(figures[key].as_f64().unwrap() > 0.0, "{json}");
    }
}

#[test]
fn preview_draws_the_batch() {
    let (folder, shell) = (folder_of(&awkward_files(1)), Shell::new());
    shell.run("preview --workload eval --out sheet.png", folder.path()).succeeds();
    let sheet = image::open(shell.home.path().join("sheet.png")).unwrap().into_rgb8();
    let batches = ImageFolder::open(folder.path()).blocking().unwrap().batch(1);
    let collator = ImageBatch::eval(224).dtype::<u8>().layout(forebay::Layout::Nhwc);
    let batch = all(batches.collate(collator).blocking()).remove(0);
    assert!(
        *image::imageops::crop_imm(&sheet, 4, 4, 224, 224).to_image() == *batch.images.as_slice()
    );
}

#[test]
fn preview_draws_masks_captions_and_views() {
    let png = |width, level| {
        let picture = image::RgbImage::from_fn(256, 256, |x, _| {
            image::Rgb([if x < width { level } else { 0 }; 3])
        });
        crate::support::pictures::encode(&picture, image::ImageFormat::Png)
    };
    let files = [
        ("images/1.png", png(256, 100)),
        ("masks/1.png", png(128, 1)),
        ("texts/1.txt", "a grey square".into()),
    ];
    let (folder, shell) =
        (folder_of(&files.map(|(name, bytes)| (name.into(), bytes))), Shell::new());
    let sheet = |flags: &str| {
        shell
            .run(
                &format!("preview --workload eval --out a.png --files image=images {flags}"),
                folder.path(),
            )
            .succeeds();
        image::open(shell.home.path().join("a.png")).unwrap().into_rgb8()
    };
    let (plain, full) = (sheet(""), sheet("--files mask=masks --files caption=texts --views 2"));
    assert_eq!((plain.dimensions(), full.dimensions()), ((232, 244), (460, 256)));
    assert_eq!(
        [10, 200, 240, 440].map(|x| full.get_pixel(x, 50).0),
        [[177, 70, 70], [100; 3], [177, 70, 70], [100; 3]]
    );
    assert!((4..100).any(|x| full.get_pixel(x, 247).0 == [235; 3]));
    shell
        .run("preview --out a.png --files image=images --mask-field depth", folder.path())
        .fails(1, &["no field `depth`"]);

    let scan = || shell.run("scan --files image=images --files mask=masks", folder.path());
    scan().succeeds();
    let small = image::GrayImage::new(4, 4);
    small.save(folder.path().join("masks/1.png")).unwrap();
    assert_mentions(scan().out, &["`mask` is 4×4, but `image` is 256×256"]);
}

#[test]
fn a_trace_goes_on_at_another_batch_size_only_on_request() {
    let (folder, shell) = (folder_of(&awkward_files(12)), Shell::new());
    let rows = |lines: Vec<crate::support::command::Line>| {
        Vec::from_iter(lines.into_iter().flat_map(|line| line.hashes))
    };
    let head = rows(shell.trace("--batch 3 --steps 2 --checkpoint ckpt", folder.path()));
    shell
        .run("trace --batch 2 --checkpoint ckpt", folder.path())
        .fails(1, &["batch size 3", "--allow-changes"]);
    let tail = rows(shell.trace("--batch 2 --checkpoint ckpt --allow-changes", folder.path()));
    assert_eq!([head, tail].concat(), rows(shell.trace("--batch 4", folder.path())));
}

#[test]
fn index_caches_the_listing() {
    let bucket = Bucket::with(&awkward_files(4));
    let server = proxy(&bucket, |_| None);
    let shell = Shell::for_bucket(&server.url()).set("FOREBAY_CACHE_DIR", "kept");
    let before = shell.trace("--batch 2", URL);
    assert_mentions(shell.run("index", URL).succeeds(), &["listed 4 files", "kept"]);
    assert!(
        server.take_requests().iter().all(|request| ["GET", "HEAD"].contains(&request.method()))
    );
    assert_eq!(shell.trace("--batch 2", URL), before);
    assert!(server.take_requests().iter().all(|request| !request.target().contains("list-type")));
}

#[test]
fn shards_are_shown_indexed_scanned_and_shuffled() {
    let mut files = sharded(&samples(30, 200_000), 10, "tar", webdataset);
    let (folder, shell) = (folder_of(&files), Shell::new());
    let expected =
        format!("{{\"cls\":{{\"bytes\":1}},\"jpg\":{{\"bytes\":{}}}}}\n", jpeg(0).len() + 200_000);
    assert_eq!(shell.run("head -n 1", folder.path()).succeeds(), expected);
    assert_eq!(shell.run("head", folder.path().join("*.tar")).succeeds().lines().count(), 10);
    assert_mentions(
        shell.run("index", folder.path()).succeeds(),
        &["listed 3 files", "30 samples in 3 shards"],
    );

    let trace = |flags: &str| shell.trace(&format!("--batch 6 {flags}"), folder.path());
    let blocks = trace("--shuffle blocks");
    assert_ne!(blocks, trace("--shuffle full"));
    assert_eq!(
        join(&[0, 1].map(|rank| trace(&format!("--shuffle blocks --rank {rank} --world 2")))),
        blocks
    );

    files.push(("train-03.tar".into(), tar([("a.cls", "1"), ("b.jpg", "torn"), ("b.cls", "1")])));
    let outcome = shell.run("scan", folder_of(&files).path());
    outcome.fails(1, &["2 of 32 samples are bad"]);
    assert_mentions(outcome.out, &["a in ", "no image", "b in ", "train-03.tar", "torn"]);
}

#[test]
fn bad_usage_exits_with_2_and_bad_data_with_1() {
    let (folder, shell) = (folder_of(&awkward_files(6)), Shell::new());
    shell.trace("--batch 2 --steps 1 --checkpoint ckpt", folder.path());
    let checkpoint = std::fs::read(shell.home.path().join("ckpt")).unwrap();
    write(shell.home.path(), "cut", &checkpoint[..50]);
    for (words, status, message) in [
        ("trace", 2, "--batch"),
        ("trace --batch 0", 2, "at least 1"),
        ("trace --batch 7", 2, "6 samples do not fill one batch of 7"),
        ("trace --batch 2 --rank 2 --world 2", 2, "rank 2 is out of range"),
        ("trace --batch 2 --rank 0 --world 3", 2, "too small for 3 ranks"),
        ("trace --batch 2 --checkpoint ckpt --from-step 1", 2, "contradicts"),
        (
            "trace --batch 2 --checkpoint ckpt --seed 1",
            1,
            "ckpt: the checkpoint belongs to another run: the seed",
        ),
        ("trace --batch 2 --checkpoint cut", 1, "cannot load cut: the checkpoint is truncated"),
        ("trace --batch 2 --max-pixels 10", 1, "--max-pixels raises"),
        ("preview --out nowhere/a.png", 1, "cannot write nowhere/a.png"),
    ] {
        shell.run(words, folder.path()).fails(status, &[message]);
    }
    assert_eq!(std::fs::read(shell.home.path().join("ckpt")).unwrap(), checkpoint);
    shell.run("scan", "missing").fails(1, &["cannot open missing"]);
    let torn =
        shell.set("RANK", "0").set("WORLD_SIZE", "2").set("PMI_RANK", "1").set("PMI_SIZE", "4");
    torn.run("trace --batch 4", folder.path()).fails(2, &["contradict", "PMI_RANK=1"]);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (folder, shell) = (folder_of(&awkward_files(3)), Shell::new());
    let mut command = shell.command("trace --batch 1 --epochs 1000000", folder.path());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
