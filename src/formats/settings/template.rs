//! The expressions of an ARM template that only name one of its parameters or variables.

use super::document::SettingNode;

/// The value that an expression stands for.
pub(super) struct TemplateValue<'a> {
    pub(super) node: &'a SettingNode,
    /// A parameter whose default it is.
    pub(super) parameter: Option<&'a str>,
}

/// Follows `[parameters('a')]`, `[variables('a').b]` and the like.
/// Any other node stands for itself.
pub(super) fn resolve<'a>(template: &'a SettingNode, node: &'a SettingNode) -> TemplateValue<'a> {
    // A variable may name another, or even itself.
    const MOST_STEPS: usize = 8;
    let mut resolved = TemplateValue { node, parameter: None };
    for _ in 0..MOST_STEPS {
        let Some(next) = resolved.node.text().and_then(|text| look_up(template, text)) else {
            break;
        };
        resolved =
            TemplateValue { node: next.node, parameter: next.parameter.or(resolved.parameter) };
    }
    resolved
}

fn look_up<'a>(template: &'a SettingNode, expression: &'a str) -> Option<TemplateValue<'a>> {
    let expression = expression.trim().strip_prefix('[')?.strip_suffix(']')?.trim();
    let unconverted = ["int(", "string(", "bool("]
        .iter()
        .find_map(|call| expression.strip_prefix(call)?.strip_suffix(')'));
    let (section, rest) = unconverted.unwrap_or(expression).split_once("('")?;
    let (name, properties) = rest.split_once("')")?;
    let declared = template.get(section)?.get(name)?;
    let (value, parameter) = match section {
        "parameters" => (declared.get("defaultValue")?, Some(name)),
        "variables" => (declared, None),
        _ => return None,
    };
    let node = match properties.strip_prefix('.') {
        Some(path) => path.split('.').try_fold(value, SettingNode::get)?,
        None if properties.is_empty() => value,
        None => return None,
    };
    Some(TemplateValue { node, parameter })
}
