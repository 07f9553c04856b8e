//! The compiler's messages for common mistakes name the remedy.

use crate::support::assert_mentions;
use std::process::Command;

/// What rustc says of `body`, against the library that was built last.
fn message(body: &str) -> String {
    let deps = std::env::current_exe().unwrap().parent().unwrap().to_owned();
    let files = std::fs::read_dir(&deps).unwrap().map(|entry| entry.unwrap().path());
    let libraries = files.filter(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libforebay-") && name.ends_with(".rlib")
    });
    let library =
        libraries.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let program = format!("use forebay::*; fn main() {{ let _ = {body}; }}");
    std::fs::write(folder.path().join("main.rs"), program).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.current_dir(&folder).args(["--edition=2024", "--emit=metadata", "main.rs"]);
    rustc.arg(format!("--extern=forebay={}", library.display())).arg("-L").arg(deps);
    String::from_utf8(rustc.output().unwrap().stderr).unwrap()
}

#[test]
fn mistakes_are_answered_with_their_remedy() {
    let numbers = "Dataset::from_vec(vec![(1u8, 2u8)])";
    assert_eq!(message(&format!("{numbers}.batch(1).collate((Stack, Stack))")), "");
    let records = "Records::open(\"x\").blocking().unwrap()";
    for (body, remedy) in [
        (format!("{records}.batch(1).collate(ImageBatch::train(8))"), "Records::open(..).images()"),
        (format!("{records}.batch(1).collate(Stack)"), "a `Record` needs `NamedBatch`"),
        (format!("{numbers}.batch(1).collate(Stack)"), "such as `(Stack, Stack)`"),
        (format!("{numbers}.batch(1).collate((Stack, Stack, Stack))"), "as many collators"),
        (format!("{numbers}.filter(|_| true).batch(1)"), "`Dataset::subset(indices)`"),
        (format!("{numbers}.batch(1).prefetch_to(\"cuda\", 2)"), "Candle::new(&device)"),
    ] {
        let message = message(&body);
        assert_mentions(&message, &[remedy]);
        assert!(!message.contains("Fn(Vec<") && !message.contains("not a future"), "{message}");
    }
}
