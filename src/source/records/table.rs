//! Opened files of any format.

#[cfg(feature = "arrow")]
use super::columnar::Columnar;
use super::detect::{Detected, Format, detect};
use super::index::Column;
use super::indexer::{Mode, Shards};
use super::manifest::Manifest;
use super::{Records, tar};
use crate::dataset::{Dataset, Source};
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::record::{Record, Value, first_step, missing};
use crate::source::folder::Files;
use futures::TryStreamExt;
use std::sync::Arc;

pub(super) enum Table {
    Images(Arc<Files>),
    Tar(Arc<Shards>),
    #[cfg(feature = "arrow")]
    Columnar(Arc<Columnar>),
    Manifest(Arc<Manifest>),
}

/// Whether `wanted` asks for the field `name`, or for something inside it.
pub(super) fn is_wanted(wanted: Option<&[String]>, name: &str) -> bool {
    wanted
        .is_none_or(|paths| paths.iter().any(|path| first_step(path, [name].into_iter()).is_some()))
}

impl Table {
    /// `labeled` is for image folders. Needs the I/O runtime.
    pub async fn open(records: &Records, labeled: bool) -> Result<Self> {
        let Detected { format, store, listing, .. } = detect(records).await?;
        Ok(match format {
            Format::Images => Self::Images(
                runtime::blocking(move || Files::new(store, listing, labeled)).await?.into(),
            ),
            Format::Manifest => {
                Self::Manifest(Manifest::open(records, store, listing).await?.into())
            }
            Format::Tar => {
                Self::Tar(Shards::open(records, format, store, listing, Mode::Open).await?.into())
            }
            #[cfg(feature = "arrow")]
            Format::Parquet | Format::Arrow => {
                let shards = Shards::open(records, format, store, listing, Mode::Open).await?;
                Self::Columnar(Columnar::new(format, shards).into())
            }
            #[cfg(not(feature = "arrow"))]
            Format::Parquet | Format::Arrow => return Err(format.not_built()),
        })
    }

    /// The fields that every record has, if they are known before any is read.
    pub fn columns(&self) -> Option<Vec<Column>> {
        let column =
            |name: &str, kind: &str| Column { name: name.into(), kind: kind.into(), bytes: 0 };
        match self {
            Self::Images(_) => Some(vec![column("image", "binary"), column("label", "integer")]),
            Self::Tar(_) => None,
            #[cfg(feature = "arrow")]
            Self::Columnar(columnar) => Some(columnar.shards.schemas[0].1.clone()),
            Self::Manifest(manifest) => {
                Some(manifest.fields().map(|(name, kind)| column(name, kind)).collect())
            }
        }
    }

    /// The column that `path` names, or leads into.
    pub fn column(&self, path: &str) -> Result<Option<Column>> {
        let Some(mut columns) = self.columns() else { return Ok(None) };
        let names = || columns.iter().map(|column| column.name.as_str());
        let (place, _) =
            first_step(path, names()).ok_or_else(|| Error::config(missing(path, names())))?;
        Ok(Some(columns.swap_remove(place)))
    }

    pub fn records(&self, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        wanted.into_iter().flatten().try_for_each(|path| self.column(path).map(drop))?;
        let wanted = wanted.map(<[_]>::to_vec);
        Ok(match self {
            Self::Images(files) => {
                let files = files.clone();
                Dataset::shared(files.clone()).converted(
                    files.classes().to_vec(),
                    move |sample, index| {
                        let image = Value::Bytes(sample.image.into_bytes());
                        let mut fields = vec![
                            ("image".to_owned(), image),
                            ("label".into(), Value::Integer(sample.label.into())),
                        ];
                        fields.retain(|field| is_wanted(wanted.as_deref(), &field.0));
                        Ok(Record::new(files.key(index), fields))
                    },
                )
            }
            Self::Tar(shards) => Dataset::new(tar::Tars::new(shards.clone(), wanted)),
            #[cfg(feature = "arrow")]
            Self::Columnar(columnar) => Dataset::new(columnar.project(wanted.as_deref())?),
            Self::Manifest(manifest) => Dataset::new(manifest.project(wanted)),
        })
    }

    /// Reads `fields` of every record in order, and gives `take` what `look` makes of each.
    pub async fn scan<T: Send + 'static>(
        &self,
        fields: &[String],
        look: impl Fn(Record) -> Result<T> + Send + Sync + 'static,
        mut take: impl FnMut(u64, T),
    ) -> Result<()> {
        let records = self.records(Some(fields))?;
        let records = match fields {
            [] => {
                let keys = records.keys();
                Dataset::from_fn(records.samples(), move |index| {
                    Ok(Record::new(keys(index), vec![]))
                })
            }
            _ => records,
        };
        let (mut looked, mut index) =
            (records.converted(vec![], move |record, _| look(record)), 0..);
        let remedy = |error: Error| {
            error.help_instead(
                "these fields are read while opening; an `Option` takes a missing one",
            )
        };
        while let Some(value) = looked.try_next().await.map_err(remedy)? {
            take(index.next().expect("it has no end"), value);
        }
        Ok(())
    }
}
