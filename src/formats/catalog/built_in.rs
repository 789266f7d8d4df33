//! A few common families of each cloud, at list prices for Linux.
//! Within a family, price and memory go with the CPUs.

use super::reserved::usual_pods;
use super::{Catalog, Quote, TypeShape, gibibytes};
use crate::error::Result;
use crate::note::{AssumedKey, Code, Note};
use crate::units::{Share, Slots};

pub(super) struct Cloud {
    name: &'static str,
    region: &'static str,
    zones: [&'static str; 3],
    /// When the prices held.
    date: &'static str,
    /// Assumed.
    spot_discount: Share,
    families: &'static [Family],
}

/// A name with `#` for the size, the GiB and the US dollars an hour for each CPU, and the CPUs of
/// each size.
struct Family(&'static str, f64, f64, &'static [u32]);

const AWS_5: &[u32] = &[2, 4, 8, 16, 32, 48, 64, 96];
const AWS_6_INTEL: &[u32] = &[2, 4, 8, 16, 32, 48, 64, 96, 128];
const AWS_6_AMD: &[u32] = &[2, 4, 8, 16, 32, 48, 64, 96, 128, 192];
const AWS_7_INTEL: &[u32] = &[2, 4, 8, 16, 32, 48, 64, 96, 192];
const AWS_GRAVITON: &[u32] = &[1, 2, 4, 8, 16, 32, 48, 64];

const AWS: Cloud = Cloud {
    name: "aws",
    region: "us-east-1",
    zones: ["us-east-1a", "us-east-1b", "us-east-1c"],
    date: "July 2026",
    spot_discount: Share(0.6),
    families: &[
        Family("c5.#", 2.0, 0.0425, &[2, 4, 8, 16, 36, 48, 72, 96]),
        Family("m5.#", 4.0, 0.048, AWS_5),
        Family("r5.#", 8.0, 0.063, AWS_5),
        Family("c6i.#", 2.0, 0.0425, AWS_6_INTEL),
        Family("m6i.#", 4.0, 0.048, AWS_6_INTEL),
        Family("r6i.#", 8.0, 0.063, AWS_6_INTEL),
        Family("c6a.#", 2.0, 0.03825, AWS_6_AMD),
        Family("m6a.#", 4.0, 0.0432, AWS_6_AMD),
        Family("c7i.#", 2.0, 0.044625, AWS_7_INTEL),
        Family("m7i.#", 4.0, 0.0504, AWS_7_INTEL),
        Family("c7g.#", 2.0, 0.03625, AWS_GRAVITON),
        Family("m7g.#", 4.0, 0.0408, AWS_GRAVITON),
        Family("r7g.#", 8.0, 0.05355, AWS_GRAVITON),
    ],
};

const AZURE_D4: &[u32] = &[2, 4, 8, 16, 32, 48, 64];
const AZURE_D5: &[u32] = &[2, 4, 8, 16, 32, 48, 64, 96];
const AZURE_E4: &[u32] = &[2, 4, 8, 16, 20, 32, 48];
const AZURE_E5: &[u32] = &[2, 4, 8, 16, 20, 32, 48, 64];

const AZURE: Cloud = Cloud {
    name: "azure",
    region: "francecentral",
    zones: ["francecentral-1", "francecentral-2", "francecentral-3"],
    date: "December 2021",
    spot_discount: Share(0.8),
    families: &[
        Family("Standard_F#s_v2", 2.0, 0.0505, &[2, 4, 8, 16, 32, 48, 64, 72]),
        Family("Standard_D#_v3", 4.0, 0.056, AZURE_D4),
        Family("Standard_D#s_v3", 4.0, 0.056, AZURE_D4),
        Family("Standard_D#d_v4", 4.0, 0.066, AZURE_D4),
        Family("Standard_D#s_v5", 4.0, 0.056, AZURE_D5),
        Family("Standard_D#ds_v5", 4.0, 0.066, AZURE_D5),
        Family("Standard_D#ads_v5", 4.0, 0.0605, AZURE_D5),
        Family("Standard_E#d_v4", 8.0, 0.0845, AZURE_E4),
        Family("Standard_E#ds_v5", 8.0, 0.0845, AZURE_E5),
        Family("Standard_E#ads_v5", 8.0, 0.0765, AZURE_E5),
    ],
};

const GCP_N2: &[u32] = &[2, 4, 8, 16, 32, 48, 64, 80, 96];

const GCP: Cloud = Cloud {
    name: "gcp",
    region: "us-central1",
    zones: ["us-central1-a", "us-central1-b", "us-central1-f"],
    date: "July 2026",
    spot_discount: Share(0.6),
    families: &[
        Family("e2-standard-#", 4.0, 0.033506, &[2, 4, 8, 16, 32]),
        Family("n1-standard-#", 3.75, 0.0475, &[1, 2, 4, 8, 16, 32, 64, 96]),
        Family("n2-highcpu-#", 1.0, 0.035848, GCP_N2),
        Family("n2-standard-#", 4.0, 0.048559, GCP_N2),
        Family("n2-highmem-#", 8.0, 0.065507, GCP_N2),
        Family("n2d-highcpu-#", 1.0, 0.031188, GCP_N2),
        Family("n2d-standard-#", 4.0, 0.042246, GCP_N2),
        Family("n2d-highmem-#", 8.0, 0.05699, GCP_N2),
        Family("c2-standard-#", 4.0, 0.052202, &[4, 8, 16, 30, 60]),
        Family("t2a-standard-#", 4.0, 0.0385, &[1, 2, 4, 8, 16, 32, 48]),
    ],
};

const CLOUDS: [&Cloud; 3] = [&AWS, &AZURE, &GCP];

pub(crate) const BUILT_IN: &[&str] = &[AWS.name, AZURE.name, GCP.name];

pub(super) fn find(name: &str) -> Option<&'static Cloud> {
    CLOUDS.into_iter().find(|cloud| cloud.name == name)
}

/// Gives sizes to the types that have only a price, and prices to a catalog that has none at all.
pub(super) fn fill_gaps(catalog: &mut Catalog) -> Result<()> {
    let has_prices = catalog.entries.values().flat_map(|entry| &entry.quotes).any(Quote::has_price);
    for cloud in CLOUDS {
        let known: Vec<BuiltInRow> =
            cloud.rows().filter(|row| catalog.entries.contains_key(&row.key())).collect();
        for row in &known {
            let shape = &mut catalog.entries[&row.key()].shape;
            if shape.slots.is_none() && shape.memory.is_none() {
                *shape = shape.clone().or(&row.shape);
            }
        }
        if !has_prices && !known.is_empty() {
            catalog.warn(
                Code::PricesStandIn,
                &format!(
                    "it has no prices, so those of the built-in catalog `{}` stand in",
                    cloud.name
                ),
            );
            let unshaped =
                known.into_iter().map(|row| BuiltInRow { shape: TypeShape::default(), ..row });
            cloud.add_rows(catalog, unshaped)?;
        }
    }
    Ok(())
}

struct BuiltInRow {
    name: String,
    shape: TypeShape,
    price: f64,
}

impl BuiltInRow {
    fn key(&self) -> String {
        self.name.to_lowercase()
    }
}

impl Cloud {
    pub(super) fn add_to(&self, catalog: &mut Catalog) -> Result<()> {
        self.add_rows(catalog, self.rows())
    }

    fn add_rows(
        &self,
        catalog: &mut Catalog,
        rows: impl Iterator<Item = BuiltInRow>,
    ) -> Result<()> {
        let Self { name, region, date, .. } = self;
        catalog.sources.push((*name).to_owned());
        catalog.spot_discount = Some(self.spot_discount);
        catalog.assumptions.push(Note::assuming(
            Code::ListPrices,
            vec![AssumedKey::new("catalog", Some((*name).to_owned()))],
            format!(
                "the catalog `{name}` has the list prices of {region} in {date}, in US dollars"
            ),
        ));
        for row in rows {
            for zone in self.zones {
                let quote = Quote {
                    region: (*region).to_owned(),
                    zone: zone.to_owned(),
                    on_demand: Some(row.price),
                    ..Quote::default()
                };
                catalog.add(&row.name, row.shape.clone(), Some(quote))?;
            }
        }
        Ok(())
    }

    fn rows(&self) -> impl Iterator<Item = BuiltInRow> {
        self.families
            .iter()
            .flat_map(move |family| family.3.iter().map(move |cpus| self.row(family, *cpus)))
    }

    fn row(
        &self,
        &Family(pattern, gib_per_cpu, price_per_cpu, _): &Family,
        cpus: u32,
    ) -> BuiltInRow {
        let is_aws = self.name == AWS.name;
        let size = if is_aws { aws_size(cpus) } else { cpus.to_string() };
        let shape = TypeShape {
            slots: Some(Slots::whole(cpus)),
            memory: Some(gibibytes(gib_per_cpu * f64::from(cpus))),
            pods: is_aws.then(|| usual_pods(Slots::whole(cpus))),
            ..TypeShape::default()
        };
        BuiltInRow {
            name: pattern.replace('#', &size),
            shape,
            price: super::prices::rounded(price_per_cpu * f64::from(cpus)),
        }
    }
}

fn aws_size(cpus: u32) -> String {
    match cpus {
        1 => "medium".to_owned(),
        2 => "large".to_owned(),
        4 => "xlarge".to_owned(),
        _ => format!("{}xlarge", cpus / 4),
    }
}
