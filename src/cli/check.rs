//! `poolsim check`

use std::path::{self, Path};

use super::options::Overrides;
use super::{Status, print, tell, warn};
use crate::error::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  poolsim check my.toml --set pools.spot.nodes=40")]
pub(super) struct Args {
    /// A scenario file, or the name of an example
    scenario: String,
    #[command(flatten)]
    overrides: Overrides,
}

pub(super) fn execute(args: Args) -> Result<Status> {
    let source = args.overrides.open(&args.scenario)?;
    let variants = if args.overrides.variant.is_empty() { source.variants() } else { Vec::new() };

    let base = source.resolve()?;
    let mut warnings = base.warnings.clone();
    for name in &variants {
        let variant = source.with_variant(name).and_then(|variant| variant.resolve());
        let variant = variant.map_err(|error| error.about(format!("in the variant `{name}`")))?;
        let its_own = variant.warnings.iter().filter(|warning| !base.warnings.contains(warning));
        warnings.extend(
            its_own.map(|warning| warning.clone().led_by(format!("in the variant `{name}`"))),
        );
    }

    // With full paths, what is printed loads from any folder.
    let in_full =
        |file: &Path| path::absolute(file).as_deref().unwrap_or(file).display().to_string();
    print(source.to_toml_with_variants(&variants, &in_full)?)?;
    warnings.iter().for_each(warn);
    tell(&match variants.len() {
        0 => format!("{} is valid", args.scenario),
        1 => format!("{} is valid, and so is its variant", args.scenario),
        count => format!("{} is valid, and so are its {count} variants", args.scenario),
    });
    Ok(Status::Fine)
}
