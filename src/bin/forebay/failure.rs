//! The ways in which a command can end early.

use forebay::ErrorKind;
use std::fmt::Display;
use std::path::Path;

pub enum Failure {
    Data(String),
    Usage(String),
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

/// The library's remedies name its methods; here the flags that call them are more use.
const FLAGS: &[(&str, &str)] = &[
    ("`Records::split`", "--split"),
    ("`Records::format`", "--format"),
    ("`Records::include_hidden`", "--include-hidden"),
    ("`Records::config`", "--config"),
    ("`Records::all_splits`", "--all-splits"),
    ("`Records::plain_table`", "--plain-table"),
    ("`Records::path_suffix`", "--path-suffix"),
    ("`Records::header`", "--header"),
    ("`Records::delimiter`", "--delimiter"),
    ("`Records::quoting`", "--quoting"),
    ("`Records::max_inflated_bytes`", "--max-inflated-bytes"),
    ("`Records::files`", "--files"),
    ("`Records::file_columns`", "--file-columns"),
    ("`Records::skip_unpaired`", "--skip-unpaired"),
    ("`Records::keep_unpaired`", "--keep-unpaired"),
    ("`Records::features_except`", "--features-except"),
    ("`Records::features`", "--features"),
    ("`Batches::allow_changes`", "--allow-changes"),
    ("`Corpus::field`", "--text-field"),
    ("`Corpus::documents`", "--documents"),
    ("`Corpus::skip_bad_documents`", "--skip-bad-documents"),
    ("`Corpus::max_document_bytes`", "--max-document-bytes"),
    ("`TokenFiles::dtype`", "--dtype"),
    ("`TokenFiles` reads", "--workload tokens reads"),
    ("`Records::columns`", "--columns"),
    ("`ImageRecords::label_field`", "--label-field"),
    ("`ImageRecords::unlabeled`", "--unlabeled"),
    ("`ImageRecords::classes`", "--classes"),
    ("`ImageRecords::labels_as_numbers`", "--labels-as-numbers"),
    ("`ImageRecords::labels_from_folders`", "--labels-from-folders"),
    ("`unlabeled`", "--unlabeled"),
    ("`Records` reads it", "forebay reads it"),
    ("`Records::path_column`", "--path-column"),
    ("`ImageRecords::labels_as_names`", "--labels-as-names"),
    ("`Records::page_blocks`", "--page-blocks"),
    ("`Records::root`", "--root"),
    ("`Records::allow_outside_root`", "--allow-outside-root"),
    ("`ImageRecords::image_field`", "--image-field"),
    ("`.on_corrupt(OnCorrupt::ReplaceUpTo(100))` trains", "`trace --on-corrupt replace` goes"),
    ("`DecodeOptions::max_pixels`", "--max-pixels"),
    ("`Location::anonymous`", "--anonymous"),
    ("`Location::retry_for`", "--retry-for"),
    ("open the folder as unlabeled", "pass --unlabeled"),
    ("`.tail(Tail::Short)`", "--workload eval"),
    ("; `batch_per_rank` counts each rank's", ""),
];

pub fn with_flags(message: &str) -> String {
    let text = FLAGS.iter().fold(message.to_owned(), |text, (api, flag)| text.replace(api, flag));
    let lanes = text.split_once("`BlockShuffle::lanes(").and_then(|(before, rest)| {
        let (count, after) = rest.split_once(")`")?;
        Some(format!("{before}--lanes {count}{after}"))
    });
    lanes.unwrap_or(text)
}

impl From<forebay::Error> for Failure {
    fn from(error: forebay::Error) -> Self {
        let message = with_flags(&error.to_string());
        match error.kind() {
            ErrorKind::Config => Self::Usage(message),
            _ => Self::Data(message),
        }
    }
}

pub fn cannot_write(path: &Path, cause: impl Display) -> Failure {
    Failure::Data(format!("cannot write {}: {cause}", path.display()))
}
