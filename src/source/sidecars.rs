//! The files that lie beside a folder's pictures and have their stems, such as captions.

use super::layout::{
    ARRAYS_BESIDE_DATA, Findings, NO_CLASS_FOLDERS, NOT_A_PICTURE, TEXT_BESIDE_DATA, UNKNOWN_FORMAT,
};
use crate::dataset::Source;
use crate::error::Result;
use crate::image::{is_image, is_other_image};
use crate::record::{Value, is_wanted};
use crate::row::{Phase, Row, Rows};
use crate::store::{Listing, Object, Store, TableKey, TableWriter};
use bytes::Bytes;
use futures::future::try_join_all;
use std::collections::BTreeMap;

/// Beyond this many extensions, only the commonest are fields.
const MAX_FIELDS: usize = 16;

#[derive(Clone)]
pub(super) struct Sidecars {
    store: Store,
    /// Both are sorted.
    files: Listing,
    pictures: Listing,
    /// The extensions, in lower case.
    pub fields: Vec<String>,
}

/// A file's path up to and including its last dot, and its extension.
fn split(name: &[u8]) -> Option<(&[u8], &[u8])> {
    let dot = memchr::memrchr2(b'.', b'/', name).filter(|&place| name[place] == b'.')?;
    Some(name.split_at(dot + 1))
}

/// The files of a sorted listing that differ from `name` only in their extensions, each with that.
fn namesakes<'a>(
    files: &'a Listing,
    name: &'a [u8],
) -> impl Iterator<Item = (Object<'a>, &'a [u8])> {
    split(name).into_iter().flat_map(|(stem, _)| {
        let with_extension = |file: Object<'a>| (file, &file.name[stem.len()..]);
        files.with_prefix(stem).map(with_extension).filter(|own| !own.1.contains(&b'.'))
    })
}

/// The field that a file would be, if it had a picture.
fn field_of(file: Object) -> Option<String> {
    let is_picture = is_image(file.name) || is_other_image(file.name);
    let field = String::from_utf8_lossy(split(file.name).filter(|_| !is_picture)?.1).to_lowercase();
    Some(field).filter(|field| !matches!(field.as_str(), "image" | "label" | ""))
}

/// Whether `1.txt` or `1.jpg.txt` has a picture such as `1.jpg` among `files`.
fn has_picture_in(files: &Listing, file: Object) -> bool {
    let whole = split(file.name).and_then(|(stem, _)| files.find(&stem[..stem.len() - 1]));
    namesakes(files, file.name).map(|own| own.0).chain(whole).any(|own| is_image(own.name))
}

impl Sidecars {
    /// Finds those of `pictures` among all the `files`, and with `warns` names what lacks a partner.
    /// `key` stands for both. It blocks.
    pub fn find(
        store: Store,
        [files, pictures]: [Listing; 2],
        key: &TableKey,
        warns: bool,
        findings: &mut Findings,
    ) -> Result<Option<Self>> {
        if files.len() == pictures.len() {
            return Ok(None);
        }
        let mut own = Self { store, files: files.sorted()?, pictures, fields: vec![] };
        let build = || {
            let (fields, mut findings) = (own.common_fields(), findings.clone());
            if !fields.is_empty() {
                own.report(&fields, warns, &mut findings);
            }
            Ok(((fields, findings), TableWriter::default()))
        };
        ((own.fields, *findings), _) = key.named("sidecars-1", &warns).get_or_build(build)?;
        Ok(Some(own).filter(|own| !own.fields.is_empty()))
    }

    fn common_fields(&self) -> Vec<String> {
        let mut counts = BTreeMap::<_, u64>::new();
        for (file, field) in self.files.iter().filter_map(|file| Some((file, field_of(file)?))) {
            if has_picture_in(&self.pictures, file) {
                *counts.entry(field).or_default() += 1;
            }
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|count| std::cmp::Reverse(count.1));
        let mut fields = Vec::from_iter(counts.into_iter().take(MAX_FIELDS).map(|count| count.0));
        fields.sort_unstable();
        fields
    }

    fn report(&self, fields: &[String], warns: bool, findings: &mut Findings) {
        const REMEDY: &str = "the format \"files\" makes that an error, and `Records::skip_unpaired` leaves such files out";
        let reasons = [NOT_A_PICTURE, TEXT_BESIDE_DATA, ARRAYS_BESIDE_DATA, UNKNOWN_FORMAT];
        findings.passed_over.retain(|group| !reasons.contains(&group.0.reason.as_str()));
        for (file, field) in self.files.iter().filter_map(|file| Some((file, field_of(file)?))) {
            match fields.contains(&field) {
                true if has_picture_in(&self.files, file) => {}
                true if warns && !file.key().to_lowercase().contains("readme") => {
                    findings.leave_out(file, "no picture has its name", REMEDY)
                }
                _ => findings.pass_over(file, NOT_A_PICTURE),
            }
        }
        for field in fields.iter().filter(|_| warns) {
            findings.retract(NO_CLASS_FOLDERS);
            let mut lacking =
                self.pictures.iter().filter(|&picture| self.file(picture, field).is_none());
            if let Some(first) = lacking.next() {
                let (first, count) = (first.key(), 1 + lacking.count());
                findings.warn(format!("{count} pictures, such as {first}, have no .{field} file, so that field is null; {REMEDY}"));
            }
        }
    }

    fn file<'a>(&'a self, picture: Object<'a>, field: &str) -> Option<Object<'a>> {
        let mut files = namesakes(&self.files, picture.name);
        let by_stem =
            files.find(|own| own.1.eq_ignore_ascii_case(field.as_bytes())).map(|own| own.0);
        by_stem.or_else(|| self.files.find(&[picture.name, b".", field.as_bytes()].concat()))
    }

    /// The source of those that the `wanted` paths lead into.
    pub fn only(&self, wanted: Option<&[String]>) -> Self {
        let fields = self.fields.iter().filter(|field| is_wanted(wanted, field)).cloned().collect();
        Self { fields, ..self.clone() }
    }

    fn of(&self, index: u64) -> impl Iterator<Item = Option<Object<'_>>> {
        self.fields.iter().map(move |field| self.file(self.pictures.get(index as usize), field))
    }
}

impl Source for Sidecars {
    /// For each of the fields.
    type Sample = Vec<Value>;
    /// Each row's files. It is empty if the workers are to read them.
    type Fetched = Vec<Vec<Option<Bytes>>>;

    fn len(&self) -> u64 {
        self.pictures.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<Self::Fetched> {
        if !self.store.is_read_ahead() {
            return Ok(vec![]);
        }
        let mut reads = Vec::new();
        for (slot, index) in rows.indices().enumerate() {
            let mut own = Vec::new();
            for file in self.of(index) {
                own.push(async move {
                    let Some(file) = file else { return Ok(None) };
                    let _mark = rows.mark(slot, Phase::Reading);
                    let read = self.store.read_whole(file, rows.run().meter()).await;
                    read.map(Some)
                        .map_err(|error| rows.blame(slot, "read", error.context(file.key())))
                });
            }
            reads.push(try_join_all(own));
        }
        try_join_all(reads).await
    }

    fn load(&self, fetched: &Self::Fetched, row: &mut Row) -> Result<Vec<Value>> {
        let read = |file: Object| {
            self.store.read_blocking(file, 0..file.size).map_err(|error| error.context(file.key()))
        };
        let files = match fetched.get(row.slot()) {
            Some(files) => files.clone(),
            None => self
                .of(row.index())
                .map(|file| file.map(read).transpose())
                .collect::<Result<_>>()?,
        };
        Ok(files.into_iter().map(|file| file.map_or(Value::Null, Value::Bytes)).collect())
    }
}
