//! Which folders are classes.

use super::findings::{FileGroup, Findings};
use super::splits::{self, Split};
use super::words::{common_folders, has_word, quoted, stem};
use crate::error::{Error, ErrorKind, Result};
use crate::image::{EXTENSIONS, has_extension, is_image, is_other_image};
use crate::source::settings::Settings;
use crate::store::{Listing, Selection};
use std::collections::{BTreeSet, HashSet};

pub(in crate::source) const NO_CLASS_FOLDERS: &str = "the pictures are in no class folders, so every label is 0; `unlabeled` says that this is meant";

/// The folder that is `depth` below the root in `path`, if the path is that deep.
fn folder_at(path: &[u8], depth: usize) -> Option<&[u8]> {
    let mut parts = path.split(|&byte| byte == b'/');
    parts.nth(depth).filter(|_| parts.next().is_some())
}

/// The labels that paths have by one of their folders.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(in crate::source) struct ClassFolders {
    depth: usize,
    /// Sorted, each with its label.
    folders: Vec<(Vec<u8>, i64)>,
    pub classes: Vec<String>,
}

/// The class folders in the keys of records: the first in which any two differ.
pub(in crate::source) fn folders_in_keys(
    count: u64,
    key: impl Fn(u64) -> String,
    given: Option<&[String]>,
) -> Result<Option<ClassFolders>> {
    let shared = common_folders((0..count).map(&key));
    let depth = if count == 0 { 0 } else { key(0)[..shared].matches('/').count() };
    let folders: Option<BTreeSet<_>> =
        (0..count).map(|index| folder_at(key(index).as_bytes(), depth).map(Vec::from)).collect();
    folders.map(|folders| ClassFolders::new(depth, Vec::from_iter(folders), given)).transpose()
}

/// The class folders of one split of `keys`, unless one of its `samples` is in none.
pub(in crate::source) fn classes_in_split(
    mut keys: Listing,
    split: String,
    samples: usize,
    settings: &Settings,
) -> Result<Option<ClassFolders>> {
    let chosen = Settings { split: Some(split), ..settings.clone() };
    let Ok((depth, folders)) = keep_split(&mut keys, &chosen, &mut Findings::default()) else {
        return Ok(None);
    };
    let has_classes =
        keys.len() == samples && keys.iter().all(|key| folder_at(key.name, depth).is_some());
    has_classes
        .then(|| ClassFolders::new(depth, folders, settings.labels.classes.as_deref()))
        .transpose()
}

impl ClassFolders {
    fn new(depth: usize, folders: Vec<Vec<u8>>, given: Option<&[String]>) -> Result<Self> {
        let names: Vec<String> =
            folders.iter().map(|name| String::from_utf8_lossy(name).into()).collect();
        let Some(given) = given else {
            return Ok(Self {
                depth,
                folders: folders.into_iter().zip(0..).collect(),
                classes: names,
            });
        };
        let labels: std::collections::HashMap<_, _> = given.iter().zip(0..).collect();
        let label = |(folder, name): (Vec<u8>, &String)| match labels.get(name) {
            Some(&label) => Ok((folder, label)),
            None => Err(Error::config(format!(
                "the folder `{name}` is not among `ImageRecords::classes`"
            ))),
        };
        Ok(Self {
            depth,
            folders: folders.into_iter().zip(&names).map(label).collect::<Result<_>>()?,
            classes: given.to_vec(),
        })
    }

    /// 0 if there are no classes.
    pub fn label(&self, path: &[u8]) -> i64 {
        let search =
            |name: &[u8]| self.folders.binary_search_by(|folder| folder.0[..].cmp(name)).ok();
        folder_at(path, self.depth).and_then(search).map_or(0, |place| self.folders[place].1)
    }

    /// Whether the folders are rather a dataset's splits.
    pub fn look_like_splits(&self) -> bool {
        let splits = self.classes.iter().filter(|name| Split::of_folder(name).is_some()).count();
        splits > 0 && splits * 2 >= self.classes.len() && (splits > 1 || self.classes.len() == 1)
    }

    /// Keeps the pictures of a tree that are wanted, in torchvision's order, and finds their classes.
    pub fn of_tree(
        selection: Selection,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Result<(Listing, Self)> {
        let (root, mut listing) = (selection.store.locate(""), selection.listing.sorted()?);
        let (mut folders, is_sharded) = (listing.top_folders(), is_img2dataset(&listing));
        keep_pictures(&mut listing, &root, settings.is_shallow && selection.is_folder, findings)?;
        let mut depth = 0;
        if settings.split.is_some() {
            (depth, folders) = keep_split(&mut listing, settings, findings)
                .map_err(|error| error.context(format!("cannot open {root}")))?;
        }
        findings.taken = FileGroup::of("pictures", listing.iter());

        let is_sorted = |file: &crate::store::Object| folder_at(file.name, depth).is_some();
        let (sorted, loose) =
            (listing.iter().find(is_sorted), listing.iter().find(|file| !is_sorted(file)));
        let classes = match (sorted, loose) {
            _ if settings.labels.is_off => Self::default(),
            (None, _) => {
                findings.warn(NO_CLASS_FOLDERS);
                Self::default()
            }
            _ if is_sharded && !settings.labels.from_folders => {
                findings.warn("its folders are img2dataset's shards, not classes, so every label is 0; `ImageRecords::labels_from_folders` overrides that");
                findings.correct("img2dataset's folders are not classes, unless `ImageRecords::labels_from_folders` is set");
                Self::default()
            }
            (Some(sorted), Some(loose)) => {
                let (loose, sorted) = (loose.key(), sorted.key());
                return Err(Error::config(format!(
                    "{root} has images in class folders, such as {sorted}, but {loose} is in none"
                ))
                .help("move it, or open the folder as unlabeled"));
            }
            (Some(_), None) => Self::new(depth, folders, settings.labels.classes.as_deref())?,
        };
        if !settings.labels.from_folders && settings.labels.classes.is_none() {
            classes.warn_of_doubts(&listing, findings);
        }
        Ok((listing, classes))
    }

    fn warn_of_doubts(&self, pictures: &Listing, findings: &mut Findings) {
        let names = quoted(&self.classes);
        if self.look_like_splits() {
            findings.splits =
                self.classes.iter().filter_map(|name| Some(Split::of_folder(name)?.name)).collect();
            findings.warn(format!(
                "its folders {names} look like splits, but are read as classes; open one of them, or choose one with `Records::split`"
            ));
        } else if self.classes.len() <= 3
            && ["image images img imgs jpegimages", "mask masks annotations labels gt"]
                .iter()
                .all(|words| self.classes.iter().any(|name| has_word(name, words)))
        {
            findings.warn(format!(
                "its folders {names} look like pictures and their masks, but are read as classes; `Records::files` joins them"
            ));
        } else if self.classes.len() == 1 {
            findings.warn(format!("its only class is {names}, so every label is 0; if the classes are within that folder, open it"));
        }
        let mut used = vec![self.classes.is_empty(); self.classes.len().max(1)];
        pictures.iter().for_each(|file| used[self.label(file.name) as usize] = true);
        if let Some(label) = used.iter().position(|used| !used) {
            findings.warn(format!(
                "the class folder {} holds no images; it still takes label {label}",
                self.classes[label]
            ));
        }
    }
}

/// Whether each folder is a number, with a Parquet file of that name beside it.
fn is_img2dataset(listing: &Listing) -> bool {
    let beside = listing.iter().take_while(|file| file.top_folder().is_none());
    let tables: HashSet<_> = beside
        .filter(|file| file.name.ends_with(b".parquet"))
        .map(|file| stem(file.name))
        .collect();
    let is_shard =
        |name: &Vec<u8>| name.iter().all(u8::is_ascii_digit) && tables.contains(&name[..]);
    !tables.is_empty() && listing.top_folders().iter().all(is_shard)
}

/// GIFs count only where there is no other picture.
fn keep_pictures(
    listing: &mut Listing,
    root: &str,
    is_shallow: bool,
    findings: &mut Findings,
) -> Result<()> {
    let (files, has_usual) = (listing.len(), listing.iter().any(|file| is_image(file.name)));
    listing.retain(|file| {
        let is_taken = is_image(file.name) || !has_usual && has_extension(file.name, &["gif"]);
        if !is_taken && is_other_image(file.name) {
            findings.leave_out(
                file,
                "a format that torchvision leaves out too",
                "convert it, or open GIFs with a pattern of their own",
            );
        }
        is_taken
    })?;
    if listing.len() == 0 {
        let why = match files {
            0 => "it is empty or does not exist".to_owned(),
            _ => format!("none of its {files} files ends in .{}", EXTENSIONS.join(", .")),
        };
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("there are no images in {root}: {why}"),
        ));
    }
    listing.retain(|file| !is_shallow || file.top_folder().is_none())?;
    match listing.len() {
        0 => Err(Error::config(format!("{root} has images only in its subfolders"))
            .help("`recursive` takes those")),
        _ => Ok(()),
    }
}

/// Keeps one split's pictures. Gives the depth of its class folders, and those of all the splits,
/// so that each split numbers them alike.
fn keep_split(
    pictures: &mut Listing,
    settings: &Settings,
    findings: &mut Findings,
) -> Result<(usize, Vec<Vec<u8>>)> {
    let names_at = |depth| -> BTreeSet<Vec<u8>> {
        let names: BTreeSet<_> =
            pictures.iter().filter_map(|file| folder_at(file.name, depth)).collect();
        names.into_iter().map(Vec::from).collect()
    };
    let split_of = |name: &[u8]| Split::of_folder(&String::from_utf8_lossy(name));
    let shared = &pictures.get(0).name[..common_folders(pictures.iter().map(|file| file.name))];
    let mut depths = (0..=shared.iter().filter(|&&byte| byte == b'/').count()).rev();
    let depth = depths
        .find(|&depth| names_at(depth).iter().any(|name| split_of(name).is_some()))
        .unwrap_or(0);
    let (folders, mut classes) = (Vec::from_iter(names_at(depth)), BTreeSet::new());
    let splits: Vec<_> = folders.iter().map(|name| split_of(name)).collect();
    let selected = splits::select(&splits, settings, findings)?;
    let place =
        |path| folders.binary_search_by(|name| Some(&name[..]).cmp(&folder_at(path, depth))).ok();
    // Kaggle's test sets lie in one folder such as `test/unknown`, which is no class of the others.
    let mut of_each = vec![BTreeSet::new(); folders.len()];
    for file in pictures.iter() {
        if let Some((split, class)) = place(file.name).zip(folder_at(file.name, depth + 1)) {
            of_each[split].insert(class);
        }
    }
    let shared_with_another =
        |own: &BTreeSet<&[u8]>| of_each.iter().filter(|other| !other.is_disjoint(own)).count() > 1;
    for (split, own) in of_each.iter().enumerate() {
        if selected[split] || splits[split].is_some() && shared_with_another(own) {
            classes.extend(own.iter().map(|&class| Vec::from(class)));
        }
    }
    let kept: Vec<_> =
        pictures.iter().map(|file| place(file.name).is_some_and(|split| selected[split])).collect();
    let mut kept = kept.into_iter();
    pictures.retain(|file| {
        let is_kept = kept.next() == Some(true);
        if !is_kept {
            findings.pass_over(file, "not in the chosen split");
        }
        is_kept
    })?;
    Ok((depth + 1, Vec::from_iter(classes)))
}
