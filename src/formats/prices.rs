//! Price histories.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::files::{Extract, Files};
use super::json::{self, JsonText, Object};
use super::table::number::{self, Marks};
use super::table::{Header, Layout, RecordTable};
use super::text::Reader;
use super::timeline::{self, TIME};
use super::{PriceSeries, capacity};
use crate::error::{Error, Place, Result, quoted};
use crate::limits;
use crate::note::{Code, Note};
use crate::units::Span;

const PRICE: [&str; 5] = ["spotprice", "price", "priceperhour", "hourlyprice", "priceusd"];
/// The spellings of a series' zone, instance type and product.
const NAMES: [&[&str]; 3] = [
    &["availabilityzone", "zone", "az", "region"],
    &["instancetype", "type", "machinetype"],
    &["productdescription", "product"],
];
/// What `--output text` prints after each line's tag. Newer versions add the zone's id.
const TEXT_COLUMNS: [&str; 7] = ["tag", "zone", "zone_id", "type", "product", "price", "timestamp"];

/// The prices of one instance type in one zone. A name that the file does not give is empty.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Series {
    pub(crate) zone: String,
    pub(crate) instance_type: String,
    pub(crate) product: String,
    pub(crate) prices: PriceSeries,
    /// The times that have several prices, of which the last in the file holds.
    clashes: usize,
}

/// Every series of a file, in order of their names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PriceHistory {
    pub(crate) series: Vec<Series>,
    /// The file is one page of a longer reply.
    pub(crate) is_partial: bool,
}

type Records = BTreeMap<[String; 3], Vec<(Span, f64)>>;

pub(crate) fn read(files: &Files, path: &Path) -> Result<Arc<PriceHistory>> {
    files.parsed(path, limits::DATA_BYTES, |name, text| {
        let history = Arc::new(parse(name, text)?);
        let kept = history.clone();
        files.keep(path, Extract::new("csv", move |out| write(&kept, out)));
        Ok(history)
    })
}

fn write(history: &PriceHistory, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["time_s", "zone", "type", "product", "price"])?;
    for series in &history.series {
        let [zone, instance_type, product] = series.names();
        for (at, price) in &series.prices.steps {
            table.write_record([
                &at.exact_secs().to_string(),
                zone,
                instance_type,
                product,
                &price.to_string(),
            ])?;
        }
    }
    table.flush()
}

pub(crate) fn parse(name: &str, text: &str) -> Result<PriceHistory> {
    let here = |error: Error| error.at(Place::whole(name));
    let (records, is_partial) = match json::body(text) {
        Some(_) => from_json(&JsonText::new(name, text)).map_err(here)?,
        None => (from_table(name, text).map_err(here)?, false),
    };
    if records.is_empty() {
        return Err(here(
            Error::new("the file holds no prices").help("check the export's dates and filters"),
        ));
    }
    let series = records.into_iter().map(|([zone, instance_type, product], mut records)| {
        let clashes = timeline::count_clashes(&mut records);
        Ok(Series {
            zone,
            instance_type,
            product,
            clashes,
            prices: PriceSeries { steps: timeline::steps(records)? },
        })
    });
    Ok(PriceHistory { series: series.collect::<Result<_>>().map_err(here)?, is_partial })
}

impl Series {
    /// What the user should know of this series; a sentence with no full stop.
    pub(crate) fn note(&self) -> Option<Note> {
        let times = match self.clashes {
            0 => return None,
            1 => "one time".to_owned(),
            count => format!("each of {count} times"),
        };
        Some(Note::new(
            Code::PricesClash,
            format!(
                "the file has two prices or more at {times}, and the last holds; \
             if they are of several zones or types, add a `zone` or `type` column"
            ),
        ))
    }

    fn names(&self) -> [&str; 3] {
        [&self.zone, &self.instance_type, &self.product]
    }
}

impl PriceHistory {
    /// What the user should know of the whole file.
    pub(crate) fn note(&self) -> Option<Note> {
        let cure = "export it again without --max-items or --no-paginate";
        self.is_partial.then(|| {
            Note::new(
                Code::PartialReply,
                format!("the price file is one page of a longer reply; {cure}"),
            )
        })
    }

    /// The keys that choose `series` in a scenario.
    /// A name that it lacks, and another series has, is given as empty.
    pub(crate) fn keys<'a>(&self, series: &'a Series) -> Vec<(&'static str, &'a str)> {
        let is_used = |part: &usize| self.series.iter().any(|any| !any.names()[*part].is_empty());
        (0..3)
            .filter(is_used)
            .map(|part| (["zone", "type", "product"][part], series.names()[part]))
            .collect()
    }

    /// The one series with this zone, instance type and product, as far as they are given.
    /// Case only settles a tie.
    pub(crate) fn select(&self, wanted: [Option<&str>; 3]) -> Result<&Series> {
        const LISTED: usize = 20;
        let matching = |is_same: fn(&str, &str) -> bool| -> Vec<&Series> {
            let agrees = |(name, wanted): (&str, Option<&str>)| {
                wanted.is_none_or(|wanted| is_same(wanted, name))
            };
            self.series
                .iter()
                .filter(|series| series.names().into_iter().zip(wanted).all(agrees))
                .collect()
        };
        let (cause, choices) =
            match (&matching(str::eq)[..], &matching(str::eq_ignore_ascii_case)[..]) {
                ([only], _) | (_, [only]) => return Ok(only),
                (_, []) => ("no price series matches".to_owned(), self.series.iter().collect()),
                (_, several) => (format!("{} price series match", several.len()), several.to_vec()),
            };
        let line = |series: &&Series| {
            let keys: Vec<String> =
                self.keys(series).iter().map(|(key, name)| format!("{key} = {name:?}")).collect();
            if keys.is_empty() {
                "no `zone`, `type` or `product`".to_owned()
            } else {
                keys.join(", ")
            }
        };
        let mut lines = vec!["choose one with:".to_owned()];
        lines.extend(choices.iter().take(LISTED).map(line));
        lines.extend(
            (choices.len() > LISTED).then(|| format!("and {} more", choices.len() - LISTED)),
        );
        Err(Error::new(cause).help(lines.join("\n")))
    }
}

fn unknown_form() -> Error {
    Error::new("this is not a price history")
        .help("give what `aws ec2 describe-spot-price-history` prints, or a table of `time,price`")
}

fn hourly_price(text: &str, marks: Marks) -> Result<f64> {
    let price = number::parse(text.trim_matches(['$', '€', '£', ' ', '\u{a0}']), marks)?;
    if !(0.0..=limits::HOURLY_PRICE).contains(&price) {
        return Err(Error::new(format!("{} is not a price", quoted(text)))
            .help("write the price of an hour, like 0.31"));
    }
    Ok(price)
}

fn from_json(document: &JsonText) -> Result<(Records, bool)> {
    let mut records = Records::new();
    let mut is_partial = false;
    document.for_each_object(|page| {
        is_partial = page.text(&["nexttoken"])?.is_some();
        if page.has(&["spotpricehistory"]) {
            return page
                .for_each("spotpricehistory", |item| add_record(&item.object()?, &mut records));
        }
        if page.has(&PRICE) {
            return add_record(&page, &mut records);
        }
        let gap = capacity::tick_length(&page)?
            .filter(|_| page.has(&["prices"]))
            .ok_or_else(unknown_form)?;
        page.for_each("prices", |price| {
            let ticks = records.entry(Default::default()).or_default();
            ticks.push((
                gap * ticks.len() as u64,
                price.parse(|text| hourly_price(text, Marks::POINT))?,
            ));
            Ok(())
        })
    })?;
    Ok((records, is_partial))
}

fn add_record(record: &Object, records: &mut Records) -> Result<()> {
    let price = record.parse(&PRICE, |text| hourly_price(text, Marks::POINT))?;
    let Some(step) = record.moment(&TIME)?.zip(price) else {
        let error = Error::new("this record lacks its `Timestamp` or its `SpotPrice`")
            .at(record.whole.place());
        return Err(error.help("mend or delete it"));
    };
    let [zone, instance_type, product] =
        NAMES.map(|names| record.text(names).map(|name| name.unwrap_or_default().into_owned()));
    records.entry([zone?, instance_type?, product?]).or_default().push(step);
    Ok(())
}

pub(super) fn layout(text: &str) -> Option<Layout> {
    let is_header = |header: &Header| header.find_duration(&TIME).is_some() && header.has(&PRICE);
    Layout::with_header(text, is_header).or_else(|| {
        let is_tagged =
            |cells: &[String]| matches!(cells.len(), 6 | 7) && cells[0] == "SPOTPRICEHISTORY";
        let layout = Layout::headless(text, |cells| is_tagged(cells).then_some(0))?;
        let has_zone_id = layout.header.names().len() == TEXT_COLUMNS.len();
        Some(layout.named(TEXT_COLUMNS.iter().filter(|name| has_zone_id || **name != "zone_id")))
    })
}

fn from_table(name: &str, text: &str) -> Result<Records> {
    let mut table =
        RecordTable::new(Reader::from_text(name, text), layout(text).ok_or_else(unknown_form)?)?;
    let price = table.header().find(&PRICE).ok_or_else(unknown_form)?;
    let names = NAMES.map(|names| table.header().find(names));
    let rows = timeline::read(&mut table, |table| {
        let names = names.map(|column| table.text(column).unwrap_or_default().to_owned());
        Ok((names, table.required(price, table.value(price, hourly_price)?)?))
    })?;
    let mut records = Records::new();
    for (at, (names, price)) in rows {
        records.entry(names).or_default().push((at, price));
    }
    Ok(records)
}
