//! The offerings that Karpenter hands to EC2 Fleet for one node.

use crate::control::provisioners::menu::{Menu, Type};
use crate::control::provisioners::packer::Claim;
use crate::scenario::spec::Purchase;

pub(super) const MOST_TYPES: usize = 60;

pub(super) fn for_claim(menu: &Menu, claim: &Claim) -> Vec<usize> {
    let fitting = menu.by_price().filter(|it| it.shape.suits(claim.request, claim.most_slots));
    let of_option =
        |purchase: &Option<Purchase>| of_types(menu, fitting.clone(), *purchase, MOST_TYPES);
    menu.purchases.iter().map(of_option).find(|offerings| !offerings.is_empty()).unwrap_or_default()
}

/// The offerings of the first `most` of `types`, which come cheapest first.
/// Spot is left out where it costs more than on demand would.
pub(super) fn of_types<'m>(
    menu: &'m Menu,
    types: impl Iterator<Item = &'m Type> + Clone,
    purchase: Option<Purchase>,
    most: usize,
) -> Vec<usize> {
    let mut dearest = f64::INFINITY;
    if purchase == Some(Purchase::Spot) && menu.purchases.len() > 1 {
        for listed in types.clone() {
            if listed.cheapest > dearest {
                break;
            }
            let on_demand = menu.offerings(listed, Some(Purchase::OnDemand));
            dearest = on_demand.map(|index| menu.price(index)).fold(dearest, f64::min);
        }
    }
    let types = types.take(most).take_while(|listed| listed.cheapest <= dearest);
    types
        .flat_map(|listed| menu.offerings(listed, purchase))
        .filter(|index| menu.price(*index) <= dearest)
        .collect()
}
