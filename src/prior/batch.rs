//! Collating datasets into a batch.

use super::request::StepParams;
use super::table::{Origin, Table};
use crate::array::{Array, Columns};
use crate::collate::Collate;
use crate::error::{Error, Result};
use crate::row::{Row, Rows};
use std::collections::BTreeMap;
use std::sync::Arc;

/// B datasets of T rows, sequence-first as TabPFN has them: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tables<A = Array<f32>> {
    /// `[T, B, F]`
    pub x: A,
    /// `[T, B]`
    pub y: A,
    /// `[T, B]`: what is to be predicted. It equals `y` unless a prior says otherwise.
    pub target_y: A,
    /// `[B, S]`
    pub style: Option<A>,
    /// How many rows are context.
    pub split: Option<usize>,
    /// Which prior made each dataset.
    pub origins: Vec<Origin>,
    /// Each dataset's [extras](Table::extras). They stay on the host.
    pub extras: Vec<BTreeMap<String, Array<f32>>>,
}

pub(super) struct TableCollator {
    pub features: usize,
}

impl Collate<Table> for TableCollator {
    /// x, y and the targets.
    type Buffer = [Columns<f32>; 3];
    /// The table's metadata, once its values have been written.
    type Part = Table;
    type Output = Tables;

    fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
        let (len, batch) = (rows.params::<Arc<StepParams>>()?.rows, rows.len());
        let columns = |shape: &[usize]| rows.array(shape).map(Columns::new);
        Ok([
            columns(&[len, batch, self.features])?,
            columns(&[len, batch])?,
            columns(&[len, batch])?,
        ])
    }

    fn write(
        &self,
        [x, y, targets]: &Self::Buffer,
        mut table: Table,
        row: &mut Row,
    ) -> Result<Table> {
        /// Rows that are transposed together, so that each cache line of a column is read once.
        const BAND: usize = 16;
        let (len, features, mut band) =
            (table.y.len(), self.features, vec![0.0; BAND * self.features]);
        x.overwrite(row.slot(), |t, out| {
            if t % BAND == 0 {
                for (feature, column) in table.columns.chunks_exact(len).enumerate() {
                    band[feature..]
                        .iter_mut()
                        .step_by(features)
                        .zip(&column[t..])
                        .for_each(|(out, value)| *out = *value);
                }
            }
            out.copy_from_slice(&band[t % BAND * features..][..features]);
        });
        y.overwrite(row.slot(), |t, out| out[0] = table.y[t]);
        targets.overwrite(row.slot(), |t, out| {
            out[0] = table.target_y.as_ref().unwrap_or(&table.y)[t]
        });
        (table.columns, table.y, table.target_y) = (vec![], vec![], None);
        table.split = table.split.or(row.params::<Arc<StepParams>>()?.split);
        Ok(table)
    }

    fn finish(&self, buffer: Self::Buffer, tables: Vec<Table>, rows: &Rows) -> Result<Tables> {
        let fields = |table: &Table| (table.style.as_ref().map(Vec::len), table.split);
        if let Some(other) = tables.iter().find(|table| fields(table) != fields(&tables[0])) {
            let describe = |table: &Table| {
                let style =
                    fields(table).0.map_or("no style".into(), |len| format!("a style of {len}"));
                let split =
                    table.split.map_or("no split".into(), |split| format!("a split at {split}"));
                format!("`{}` gave {style} and {split}", table.origin.name)
            };
            return Err(Error::config(format!(
                "its priors disagree: {}, but {}",
                describe(&tables[0]),
                describe(other)
            )));
        }
        let (len, split) = fields(&tables[0]);
        let mut style = len.map(|len| rows.unwritten(&[len])).transpose()?;
        let styles = tables.iter().flat_map(|table| table.style.iter().flatten());
        style
            .iter_mut()
            .flat_map(Array::as_mut_slice)
            .zip(styles)
            .for_each(|(out, value)| *out = *value);
        let [x, y, target_y] = buffer.map(Columns::finish);
        let (origins, extras) =
            tables.into_iter().map(|table| (table.origin, table.extras)).unzip();
        Ok(Tables { x, y, target_y, style, split, origins, extras })
    }
}
