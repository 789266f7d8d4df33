//! Azure's retail prices. They give no sizes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::listing::CatalogListing;
use super::{Quote, TypeShape, checked_price, json};
use crate::error::{Result, quoted};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RetailItem {
    arm_sku_name: String,
    retail_price: f64,
    #[serde(default)]
    arm_region_name: String,
    #[serde(default)]
    product_name: String,
    #[serde(default)]
    sku_name: String,
    #[serde(default)]
    effective_start_date: String,
    #[serde(rename = "type", alias = "priceType")]
    kind: Option<String>,
}

impl RetailItem {
    /// A reservation's price is that of its whole term, though its unit says an hour.
    fn is_hourly_linux_vm(&self) -> bool {
        let is_vm =
            self.product_name.is_empty() || self.product_name.starts_with("Virtual Machines");
        let is_hourly = self.kind.as_deref().is_none_or(|kind| kind == "Consumption");
        is_vm
            && is_hourly
            && !self.product_name.contains("Windows")
            && !self.arm_sku_name.is_empty()
    }
}

#[derive(Default)]
struct RetailPrices {
    on_demand: Option<f64>,
    spot: Option<f64>,
    low_priority: Option<f64>,
}

pub(super) fn read_retail_prices(
    listing: &mut CatalogListing,
    name: &str,
    text: &str,
) -> Result<()> {
    let mut items = json::records::<RetailItem>(listing, name, text)?;
    let all = items.len();
    items.retain(RetailItem::is_hourly_linux_vm);
    listing.count_left_out(
        all - items.len(),
        "Windows, reservations, and what else is no Linux VM by the hour",
    );
    let hourly = items.len();
    items.retain(|item| item.retail_price != 0.0);
    listing.count_left_out(hourly - items.len(), "no price");
    // So that the latest price of each meter stands.
    items.sort_by(|one, other| one.effective_start_date.cmp(&other.effective_start_date));

    let mut sizes: BTreeMap<(String, String), RetailPrices> = BTreeMap::new();
    for item in items {
        let price = checked_price(item.retail_price)
            .map_err(|error| error.about(quoted(&item.arm_sku_name)))?;
        let prices =
            sizes.entry((item.arm_sku_name.replace(' ', "_"), item.arm_region_name)).or_default();
        if item.sku_name.ends_with("Spot") {
            prices.spot = Some(price);
        } else if item.sku_name.ends_with("Low Priority") {
            prices.low_priority = Some(price);
        } else {
            prices.on_demand = Some(price);
        }
    }
    for ((size, region), prices) in sizes {
        let spot = prices.spot.or(prices.low_priority);
        listing.add(
            &size,
            TypeShape::default(),
            Some(Quote { region, on_demand: prices.on_demand, spot, ..Quote::default() }),
        )?;
    }
    Ok(())
}
