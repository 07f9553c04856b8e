//! Text files of any format, as one table.

use super::index::Column;
use super::interface::Table;
use super::shards::Shards;
use super::sheet::{RowHasher, Sheet};
use crate::dataset::{Dataset, Source};
use crate::error::Result;
use crate::record::{Names, Record, Value, is_wanted};
use crate::row::{Row, Rows};
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};
use xxhash_rust::xxh3::Xxh3;

pub(super) struct Sheets {
    shards: Shards,
    /// The columns of all the files.
    names: Vec<String>,
    fingerprint: OnceLock<u64>,
}

impl Sheets {
    pub fn table(shards: Shards) -> Arc<dyn Table> {
        let mut seen = HashSet::new();
        let names = shards.sheets().flat_map(|sheet| &sheet.names);
        let names = names.filter(|&name| seen.insert(name)).cloned().collect();
        Arc::new(Self { shards, names, fingerprint: OnceLock::new() })
    }
}

impl Table for Sheets {
    fn shards(&self) -> &Shards {
        &self.shards
    }

    fn columns(&self) -> Vec<Column> {
        self.names.iter().map(|name| Column::new(name, "text")).collect()
    }

    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        let mut names: Vec<_> =
            self.names.iter().filter(|name| is_wanted(wanted, name)).cloned().collect();
        names.sort_unstable();
        let columns = self.shards.indexes.iter().map(|_| OnceLock::new()).collect();
        Ok(Dataset::new(Projected {
            table: self,
            wanted: wanted.map(<[_]>::to_vec),
            names,
            columns,
        }))
    }
}

struct Projected {
    table: Arc<Sheets>,
    wanted: Option<Vec<String>>,
    /// The wanted columns, sorted.
    names: Vec<String>,
    /// For each file that is not JSON, the names and places of the wanted columns that it has.
    columns: Vec<OnceLock<(Arc<Names>, Vec<usize>)>>,
}

impl Projected {
    /// A row of JSON may have fields besides the columns.
    fn wants(&self, name: &String) -> bool {
        self.names.binary_search(name).is_ok() || is_wanted(self.wanted.as_deref(), name)
    }

    fn of_json(&self, key: String, sheet: &Sheet, row: usize) -> Record {
        let mut fields = sheet.fields(row);
        fields.retain(|field| self.wants(&field.0));
        // As in any table, a row has every column.
        let lacks = |name: &&String| fields.binary_search_by(|field| field.0.cmp(name)).is_err();
        let nulls: Vec<_> =
            self.names.iter().filter(lacks).map(|name| (name.clone(), Value::Null)).collect();
        fields.extend(nulls);
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        let record = Record::new(key, fields);
        #[cfg(feature = "tokenizer")]
        let record = record.with_json_text(Some(sheet.stored_cell(row)));
        record
    }
}

impl Source for Projected {
    type Sample = Record;
    type Fetched = ();

    fn len(&self) -> u64 {
        self.table.shards.samples()
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn load(&self, _: &(), row: &mut Row) -> Result<Record> {
        let (shard, number) = self.table.shards.find(row.index());
        let sheet = self.table.shards.indexes[shard].sheet.as_ref().expect("the file is text");
        let (key, row) = (self.key(row.index()), number as usize);
        if sheet.is_json {
            return Ok(self.of_json(key, sheet, row));
        }
        let (names, places) = self.columns[shard].get_or_init(|| {
            let wanted = sheet.names.iter().cloned().zip(0..).filter(|(name, _)| self.wants(name));
            let (names, places) = wanted.unzip();
            (Names::new(names).into(), places)
        });
        Ok(Record::of_cells(key, names.clone(), sheet.cells(row, places)?))
    }

    fn fingerprint(&self) -> u64 {
        let shards = &self.table.shards;
        let compute = || {
            shards.sheets().fold(0, |before, sheet| {
                let (hasher, mut hash) = (RowHasher::new(sheet, None), Xxh3::with_seed(before));
                (0..sheet.len()).for_each(|row| hasher.hash(&sheet.fields(row), &mut hash));
                hash.digest()
            })
        };
        *self.table.fingerprint.get_or_init(|| {
            let saved = shards
                .key
                .named("fingerprint-1", &())
                .get_or_build(|| Ok((compute(), Default::default())));
            saved.map_or_else(|_| compute(), |(fingerprint, _)| fingerprint)
        })
    }

    fn key(&self, index: u64) -> String {
        self.table.shards.row_key(index)
    }

    fn locate(&self, index: u64) -> String {
        self.table.shards.locate_row(index)
    }
}
