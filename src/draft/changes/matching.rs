//! Each of today's objects beside what the change makes of it.

use std::path::Path;

use serde_json::json;

use super::incoming::{Incoming, Mode};
use crate::error::{Error, Place, Result, did_you_mean};
use crate::formats::settings::objects::{ObjectKind, SettingsObject};
use crate::platforms::apply::{self, Described, OwnSettings};
use crate::scenario::Resolved;

pub(super) struct ObjectChange {
    /// None for one that is added.
    pub(super) before: Option<SettingsObject>,
    pub(super) after: SettingsObject,
    /// As `Described` has them; none for one that is added.
    pub(super) tables: Vec<String>,
    /// A file of the user's gave `before`. Otherwise today's scenario implies it.
    pub(super) is_own: bool,
    /// Some file of the change has it.
    pub(super) is_touched: bool,
}

impl ObjectChange {
    pub(super) fn table(&self) -> Option<&str> {
        self.tables.first().map(String::as_str)
    }
}

pub(super) fn of_kind(all: &[ObjectChange], kind: ObjectKind) -> Vec<&ObjectChange> {
    all.iter().filter(|change| change.after.kind == kind).collect()
}

pub(super) fn pair(
    today: &Resolved,
    own: &OwnSettings,
    incoming: &Incoming,
) -> Result<Vec<ObjectChange>> {
    let unchanged = |Described { object, tables }: Described, is_own| ObjectChange {
        before: Some(object.clone()),
        after: object,
        tables,
        is_own,
        is_touched: false,
    };
    let mut all = Vec::from_iter(own.objects.iter().map(|it| unchanged(it.clone(), true)));
    all.extend(apply::implied(today, own).into_iter().map(|it| unchanged(it, false)));
    for (object, mode) in &incoming.objects {
        match place_of(object, &all) {
            Some(place) => take(&mut all[place], object, *mode)?,
            None if object.is_complete => all.push(ObjectChange {
                before: None,
                after: object.clone(),
                tables: Vec::new(),
                is_own: false,
                is_touched: true,
            }),
            None => return Err(no_such_object(object, &all)),
        }
    }
    for (file, formula) in &incoming.formulas {
        let pools = all.iter_mut().filter(|it| it.after.kind == ObjectKind::AzurePool);
        let Some(pool) =
            pools.min_by_key(|it| (!it.is_own, it.after.body["autoScaleFormula"].is_null()))
        else {
            let error = Error::new("today's set-up has no pool that a formula could size");
            return Err(error.at(Place::whole(file)).help("add the Azure Batch pool to --from"));
        };
        let patch = SettingsObject::new(
            ObjectKind::AzurePool,
            "",
            file,
            json!({"autoScaleFormula": formula}),
        );
        (pool.after, pool.is_touched) = (pool.after.patched(&patch), true);
    }
    Ok(all)
}

fn place_of(object: &SettingsObject, all: &[ObjectChange]) -> Option<usize> {
    let like = || all.iter().enumerate().filter(|(_, known)| known.after.kind == object.kind);
    // Values that give no name have that of their file, which `apply/` names after their table.
    let stem = Path::new(&object.file).file_stem().unwrap_or_default().to_string_lossy();
    let table = stem.strip_suffix("-values").filter(|_| !object.is_named);
    let is_it = |known: &ObjectChange| {
        let namespaces = known.after.namespace().zip(object.namespace());
        (known.after.name == object.name || (table.is_some() && known.table() == table))
            && namespaces.is_none_or(|(one, other)| one == other)
    };
    if let Some((place, _)) = like().find(|(_, known)| is_it(known)) {
        return Some(place);
    }
    let [(place, only)] = like().collect::<Vec<_>>()[..] else { return None };
    let is_the_only_one = match object.kind {
        ObjectKind::ScaleSet => !object.is_named && (!object.is_complete || !only.after.is_named),
        // A history does not tell the name of its pool.
        ObjectKind::AzurePool => object.is_complete && !only.is_own && !only.is_touched,
        _ => false,
    };
    is_the_only_one.then_some(place)
}

fn take(known: &mut ObjectChange, object: &SettingsObject, mode: Mode) -> Result<()> {
    if mode == Mode::Replace && !object.is_complete && known.after.is_complete {
        let error = object.refuse("this is only a part of one, so it cannot replace today's");
        return Err(error.help("give the file to --patch, which merges it"));
    }
    // There is nothing of the user's to keep in an object that no file gave.
    if mode == Mode::Replace || (object.is_complete && !known.is_own) {
        known.after = SettingsObject { name: known.after.name.clone(), ..object.clone() };
    } else {
        known.after = known.after.patched(object);
    }
    known.is_touched = true;
    Ok(())
}

fn no_such_object(object: &SettingsObject, all: &[ObjectChange]) -> Error {
    let names = Vec::from_iter(of_kind(all, object.kind).into_iter().map(|it| &it.after.name));
    let remedy = if names.is_empty() {
        "add today's to --from".to_owned()
    } else {
        did_you_mean(&object.name, names)
    };
    object
        .refuse("today's set-up has none of this name to patch")
        .help(format!("{remedy}\nto add one, give it whole"))
}
