//! The ECMP groups of a routing table, however a system prints it.

use std::collections::BTreeSet;

use crate::Metric;
use crate::sheet::Sheet;

/// Puts each different set of ports that a route is spread over. `et-0/0/1.0` is on `et-0/0/1`.
pub(crate) fn put_groups<'a, R: IntoIterator<Item = &'a str>>(
    sheet: &mut Sheet,
    routes: impl IntoIterator<Item = R>,
) {
    let is_a_name = |port: &&str| !port.is_empty() && !port.contains([',', ';']);
    let ports = |route: R| -> BTreeSet<&str> {
        route.into_iter().filter_map(|hop| hop.split('.').next()).filter(is_a_name).collect()
    };
    let groups: BTreeSet<_> = routes.into_iter().map(ports).filter(|it| it.len() > 1).collect();
    let groups: Vec<String> = groups.into_iter().map(|it| Vec::from_iter(it).join(",")).collect();
    sheet.put(Metric::RoutingGroups, (!groups.is_empty()).then(|| groups.join(";")));
}
