//! The names of stages, as people say them.

/// A name such as `RNASEQ:ALIGN:STAR`, with only as many of its last parts as tell it from the
/// others of `all`.
pub(crate) fn short_stage_name<'a>(
    name: &str,
    all: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let tails = name.rmatch_indices(':').map(|(at, _)| &name[at..]).filter(|tail| tail.len() > 1);
    let mut own = tails.filter(|tail| {
        all.clone().all(|other| other == name || !format!(":{other}").ends_with(tail))
    });
    own.next().map_or(name, |tail| &tail[1..]).to_owned()
}

pub(crate) fn short_stage_names<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    names.clone().map(|name| short_stage_name(name, names.clone())).collect()
}
