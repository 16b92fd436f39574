//! One launch, from an occupancy file or a parameter file, whoever wrote it.

use super::{ARCHITECTURE, COLUMNS, Value};
use crate::rcp::UNKNOWN;
use std::collections::BTreeMap;

/// By the keys of [`COLUMNS`].
type Values = BTreeMap<String, String>;

pub struct Entry {
    values: Values,
    pub(crate) architecture: Option<String>,
}

/// Without the quotes that a spreadsheet adds.
fn bare(cell: &str) -> String {
    cell.trim().trim_matches('"').into()
}

/// The launch at `index` among `rows`, or the only one.
fn launch<'a>(
    titles: &str,
    rows: impl Iterator<Item = &'a str> + Clone,
    index: Option<usize>,
) -> Result<Values, String> {
    let separator = titles.chars().find(|c| ",;\t|".contains(*c)).unwrap_or(',');
    let key = |title| COLUMNS.iter().find(|column| column.title == bare(title)).map(|it| it.key);
    let keys: Vec<_> = titles.split(separator).map(key).collect();
    if !keys.contains(&Some("KernelName")) {
        return Err("it is neither an .occupancy file nor a file of NAME=VALUE".into());
    }
    let mut rows = rows.filter(|line| !line.chars().all(|c| c == separator));
    let count = rows.clone().count();
    let row = index.or((count == 1).then_some(0)).and_then(|index| rows.nth(index));
    let row = row.ok_or_else(|| match count {
        0 => "it has no launches".into(),
        _ => format!("choose a launch with --occupancyindex, from 0 to {}", count - 1),
    })?;
    if row.split(separator).count() != keys.len() {
        return Err("the launch does not have a field for each column".into());
    }
    let cells = keys.into_iter().zip(row.split(separator));
    Ok(cells.filter_map(|(key, cell)| Some((key?.into(), bare(cell)))).collect())
}

fn check(values: &Values) -> Result<(), String> {
    for key in ["KernelName", "DeviceName", "Occupancy"] {
        values.get(key).ok_or_else(|| format!("it lacks {key}"))?;
    }
    for column in COLUMNS.iter().filter(|column| !matches!(column.value, Value::Text(_))) {
        let is_wrong = |value: &&String| *value != UNKNOWN && value.parse::<f64>().is_err();
        if let Some(value) = values.get(column.key).filter(is_wrong) {
            return Err(format!("{} is {value:?}, which is no number such as 87.5", column.key));
        }
    }
    Ok(())
}

impl Entry {
    pub fn parse(text: &str, index: Option<usize>) -> Result<Self, String> {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let body = lines.clone().filter(|line| !line.trim_start_matches('"').starts_with('#'));
        let first = body.clone().next().unwrap_or_default();
        let values = if first.contains('=') {
            let pairs = body.filter_map(|line| line.split_once('='));
            pairs.map(|(key, value)| (bare(key), bare(value))).collect()
        } else {
            launch(first, body.skip(1), index)?
        };
        check(&values)?;
        let comment = format!("{ARCHITECTURE}{}=", values["DeviceName"]);
        let named = lines.find_map(|line| line.split_once(&comment));
        let architecture = named.map(|(_, name)| name.trim_end_matches([',', ';', '"']).into());
        Ok(Self { values, architecture })
    }

    pub(crate) fn text(&self, key: &str) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }

    pub(crate) fn number(&self, key: &str) -> Option<u32> {
        self.text(key).parse().ok()
    }

    /// RCP writes a negative one where it does not know.
    pub(crate) fn percent(&self) -> Option<f64> {
        self.text("Occupancy").parse().ok().filter(|percent| (0.0..=100.0).contains(percent))
    }
}
