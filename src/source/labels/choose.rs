//! Settles on a table's labels.

use super::census::{Census, look_alikes};
use super::numbering::Labels;
use super::stated::Stated;
use crate::error::{Error, Result};
use crate::format::Column;
use crate::record::{Record, first_step, missing};
use crate::source::layout::{
    Candidate, Evidence, Findings, folders_in_keys, image_member, label_candidates, usual_labels,
};
use crate::source::opened::Opened;
use crate::source::read::glance;
use crate::source::settings::LabelSettings;
use crate::source::tabular::Tabular;

const REMEDY: &str = "name a field with `ImageRecords::label_field`, or say that there is none with `ImageRecords::unlabeled`";

struct Chooser<'a> {
    opened: &'a Opened,
    table: &'a Tabular,
    settings: &'a LabelSettings,
    findings: &'a mut Findings,
    /// The fields beside the picture and its path.
    others: Vec<Column>,
    stated: Stated,
    /// A tar's first samples. Its members have no types, and reading all of them is slow.
    first: Vec<Record>,
}

impl Chooser<'_> {
    fn has_members(&self) -> bool {
        self.table.table.has_members()
    }

    fn by_folders(&self) -> Result<Option<Labels>> {
        if let Some(split) = &self.table.inner_split {
            return Ok(split.classes.clone().map(Labels::folders));
        }
        let records = self.opened.records(Some(&[]))?;
        let folders =
            folders_in_keys(records.samples(), records.keys(), self.settings.classes.as_deref())?;
        Ok(folders
            .filter(|folders| self.settings.from_folders || !folders.look_like_splits())
            .map(Labels::folders))
    }

    /// The field that the first release took, whose checkpoints hold no trace of the choice.
    fn released_field(&self) -> Option<String> {
        let added = self.table.added_columns();
        let names = self.others.iter().map(|column| column.name.as_str());
        let names: Vec<_> =
            names.filter(|&name| added.iter().all(|column| column.name != name)).collect();
        let is_manifest = self.table.table.shards().sheets().next().is_some();
        let fallback = if is_manifest { names.clone() } else { self.stated.columns() };
        usual_labels(&names)
            .first()
            .or(fallback.first().filter(|_| fallback.len() == 1))
            .map(|&name| name.to_owned())
    }

    /// Whether the values of a field that nothing else speaks for are classes.
    fn look_like_classes(&self, field: &str, census: &Census) -> Result<bool> {
        let is_mixed =
            census.word.is_some() && !census.integers.is_empty() && !self.settings.as_names;
        let is_index = census.is_an_index() && (census.count > 2 || field.starts_with("column_"));
        let are_hashes = is_mixed && census.are_all_different();
        if census.count == 0
            || census.fraction.is_some()
            || census.is_prose()
            || is_index
            || are_hashes
        {
            return Ok(false);
        }
        match census.are_all_different() {
            true if self.released_field().is_some() => Err(Error::config(format!(
                "the field `{field}` could hold labels or ids: no value comes twice"
            ))
            .help(REMEDY)),
            are_ids => Ok(!are_ids),
        }
    }

    fn numbered(&self, fields: Vec<String>, census: Census) -> Result<Labels> {
        let field = &fields[0];
        let at = |(value, index): (String, u64)| {
            Ok::<_, Error>(format!("{value} for {}", self.opened.records(Some(&[]))?.locate(index)))
        };
        const AS_NAMES: &str = "if all are names of classes, use `ImageRecords::labels_as_names`";
        match census {
            Census { count: 0, compound: Some(compound), .. } => Err(Error::corrupt(format!(
                "the field `{field}` is {}, which is not one class",
                at(compound)?
            ))
            .help(REMEDY)),
            Census { count: 0, .. } if self.settings.field.is_some() => {
                let record = glance_names(&self.first, &self.others);
                Err(Error::config(format!(
                    "no record has a value in it: {}",
                    missing(field, record.iter())
                )))
            }
            Census { names, .. } if self.settings.as_names && !names.is_empty() => {
                Ok(Labels::names(fields, Vec::from_iter(names)))
            }
            Census { word: None, fraction: Some(fraction), .. } => Err(Error::corrupt(format!(
                "the field `{field}` holds fractions, not classes: it is {}",
                at(fraction)?
            ))
            .help(format!("read them as records for a regression; {AS_NAMES}"))),
            Census { word: Some(word), integers, .. } if !integers.is_empty() => Err(
                Error::corrupt(format!("the field `{field}` holds integers, but is {}", at(word)?))
                    .help(format!("mend it; {AS_NAMES}")),
            ),
            Census { has_booleans: true, names, .. } if names.len() == 1 => {
                Ok(Labels::names(fields, vec!["false".into(), "true".into()]))
            }
            Census { word: Some(_), names, .. } => Ok(Labels::names(fields, Vec::from_iter(names))),
            _ => Ok(Labels::numbers(fields, vec![])),
        }
    }

    /// `None` if the field turns out not to hold classes.
    async fn by_field(
        &mut self,
        Candidate { field, evidence }: Candidate,
    ) -> Result<Option<Labels>> {
        let LabelSettings { as_names, as_numbers, classes, field: given, .. } = self.settings;
        let names: Vec<_> = self.others.iter().map(|column| column.name.as_str()).collect();
        // Shards from two sources may call it `cls` and `label`.
        let synonyms = usual_labels(&names)
            .into_iter()
            .filter(|&name| self.has_members() && given.is_none() && name != field);
        let fields: Vec<_> =
            [field.clone()].into_iter().chain(synonyms.map(str::to_owned)).collect();
        if *as_numbers {
            return Ok(Some(self.stated.as_numbers(&field)));
        } else if let Some((labels, renumbers)) = self.stated.unified(&field, classes.as_deref())? {
            if renumbers && classes.is_none() {
                self.findings.warn(format!("the shards number the classes of `{field}` differently, so they are matched by name"));
                self.findings.correct_unseen("classes by name", "shards' classes are matched by name, unless `ImageRecords::labels_as_numbers` is set");
            }
            return Ok(Some(labels));
        } else if let Some(classes) = classes {
            return Ok(Some(Labels::names(fields, classes.clone())));
        }

        let is_integer = match first_step(&field, names.iter().copied()) {
            _ if self.has_members() => {
                let has_integer =
                    |record: &Record| fields.iter().any(|field| record.get::<i64>(field).is_ok());
                !as_names
                    && (is_indexed_integer(self.table, &field)
                        || self.first.iter().any(has_integer))
            }
            Some((place, None)) => self.others[place].kind == "integer",
            _ => false,
        };
        if is_integer && evidence != Evidence::Leftover {
            return Ok(Some(Labels::numbers(fields, vec![])));
        }
        let census = Census::of(self.opened, &field).await?;
        let is_name_made_up =
            given.is_none() && self.table.table.shards().sheets().any(|sheet| sheet.is_headless);
        if evidence == Evidence::Leftover && !self.look_like_classes(&field, &census)?
            || is_name_made_up && census.is_prose()
        {
            return Ok(None);
        }
        let labels = self.numbered(fields, census)?;
        if let Some([one, other]) = look_alikes(&labels.classes) {
            self.findings.warn(format!(
                "{one:?} and {other:?} in `{field}` are two classes; if they should be, list them in `ImageRecords::classes`"
            ));
        }
        Ok(Some(labels))
    }

    async fn by_guess(&mut self) -> Result<Labels> {
        let candidate = label_candidates(&self.others, &self.stated.columns(), &self.first)?;
        let is_certain =
            candidate.as_ref().is_some_and(|candidate| candidate.evidence == Evidence::Certain);
        let is_doubtful =
            candidate.as_ref().is_some_and(|candidate| candidate.evidence == Evidence::Leftover);
        let labels = match candidate {
            Some(candidate) => self.by_field(candidate).await?,
            None if self.has_members() && self.others.is_empty() => self.by_folders()?,
            None => None,
        };
        let labels = Labels { is_doubtful, ..labels.unwrap_or_default() };
        match labels.origin() {
            Some(_) if is_certain => {}
            Some(origin) => self
                .findings
                .warn(format!("the labels are taken from `{origin}`; to be sure, {REMEDY}")),
            None => {
                let names: Vec<_> = self.others.iter().map(|column| &column.name).collect();
                self.findings.warn(format!(
                    "none of the fields {names:?} looks like a label, so all labels are 0; {REMEDY}"
                ));
            }
        }
        let released = self.released_field();
        if labels.origin() != released.as_deref() {
            let now =
                labels.origin().map_or("all 0".into(), |origin| format!("taken from `{origin}`"));
            let old = released.map_or("`ImageRecords::unlabeled` is set".into(), |field| {
                format!("`ImageRecords::label_field` names `{field}`")
            });
            self.findings.correct_unseen(
                labels.origin().unwrap_or(""),
                format!("the labels are {now}, unless {old}"),
            );
        }
        Ok(labels)
    }
}

/// Whether the first shard's index says that `field` holds integers.
fn is_indexed_integer(table: &Tabular, field: &str) -> bool {
    let first = table.table.shards().details().next().flatten();
    first.is_some_and(|details| details.integer_fields.iter().any(|known| known == field))
}

/// The fields that a label could be in, with those in the JSON of the `first` records.
fn glance_names(first: &[Record], columns: &[Column]) -> Vec<String> {
    let json = first
        .first()
        .and_then(|record| record.find("json").ok()?.ok()?.into_owned().into_struct().ok());
    let members = json.into_iter().flatten().map(|member| format!("json.{}", member.0));
    columns.iter().map(|column| column.name.clone()).chain(members).collect()
}

/// `image` is the picture's field, unless each sample has its own. Needs the I/O runtime.
pub(in crate::source) async fn choose(
    opened: &Opened,
    table: &Tabular,
    image: Option<&str>,
    settings: &LabelSettings,
    findings: &mut Findings,
) -> Result<Labels> {
    if settings.is_off {
        return Ok(Labels::default());
    }
    let build = async {
        let mut findings = findings.clone();
        let labels = choose_anew(opened, table, image, settings, &mut findings).await?;
        Ok(((labels, findings), Default::default()))
    };
    let key = opened.key().named("labels-1", &(image, settings)).at(&*findings);
    let ((labels, found), _) = key.get_or_await(build).await?;
    *findings = found;
    Ok(labels)
}

async fn choose_anew(
    opened: &Opened,
    table: &Tabular,
    image: Option<&str>,
    settings: &LabelSettings,
    findings: &mut Findings,
) -> Result<Labels> {
    let mut others = opened.columns();
    let names: Vec<_> = others.iter().map(|column| column.name.as_str()).collect();
    let likeliest = settings.field.as_deref().or(usual_labels(&names).first().copied());
    let is_settled = table.table.knows_all_columns()
        && likeliest.is_some_and(|field| is_indexed_integer(table, field));
    let needs_glance = table.table.has_members() && !is_settled;
    let first = if needs_glance { glance(opened.records(None)?).await } else { vec![] };
    if !table.table.knows_all_columns() {
        for name in first.iter().flat_map(Record::fields) {
            others.extend(
                others
                    .iter()
                    .all(|column| column.name != name)
                    .then(|| Column::new(name, "binary")),
            );
        }
    }
    let path = table.manifest.as_ref().map(|manifest| manifest.column.as_str());
    let is_picture =
        |name: &str| table.table.has_members() && image_member([name].into_iter()).is_ok();
    let is_folders_label = |name: &str| table.labeled_by.is_some() && name == "label";
    others.retain(|Column { name, .. }| {
        ![image, path].contains(&Some(name)) && !is_picture(name) && !is_folders_label(name)
    });
    let stated = Stated::of(table.table.clone()).await?;
    let mut chooser = Chooser { opened, table, settings, findings, others, stated, first };
    match &settings.field {
        _ if settings.from_folders => chooser.by_folders()?.ok_or_else(|| {
            Error::config("`ImageRecords::labels_from_folders` is set, but not every sample is in a class folder")
        }),
        Some(field) => {
            opened.check_fields(std::slice::from_ref(field))?;
            let given = Candidate { field: field.clone(), evidence: Evidence::Certain };
            Ok(chooser.by_field(given).await?.unwrap_or_default())
        }
        None => chooser.by_guess().await,
    }
}
