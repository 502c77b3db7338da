//! The unit of length of a STEP file, as ISO 10303-41 defines it.

use std::collections::HashMap;

/// A unit may be defined by another, as a foot is by inches. A longer chain is a cycle.
const MOST_CONVERSIONS: usize = 8;
const PREFIXES: [(&str, f64); 8] = [
    ("$", 1.0),
    (".KILO.", 1e3),
    (".DECI.", 1e-1),
    (".CENTI.", 1e-2),
    (".MILLI.", 1e-3),
    (".MICRO.", 1e-6),
    (".NANO.", 1e-9),
    (".PICO.", 1e-12),
];

/// The metres in the unit of the first context that has one. `copy` has one statement to a line, without white space.
pub(super) fn of(copy: &str) -> Option<f64> {
    let statements = || copy.lines().filter(|line| line.contains("UNIT")).filter_map(|line| line.split_once('='));
    let entities: HashMap<&str, &str> = statements().collect();
    let contexts = statements().filter_map(|(_, entity)| after(entity, "GLOBAL_UNIT_ASSIGNED_CONTEXT(("));
    let mut units = contexts.flat_map(|list| list.split(')').next().unwrap_or_default().split(','));
    units.find_map(|unit| metres(unit, &entities)).filter(|metres| (1e-12..=1e6).contains(metres))
}

/// Returns `None` for a unit that is no length.
fn metres<'a>(mut unit: &'a str, entities: &HashMap<&str, &'a str>) -> Option<f64> {
    let mut factor = 1.0;
    for _ in 0..MOST_CONVERSIONS {
        let entity = entities.get(unit)?;
        if let Some((before, _)) = entity.split_once(",.METRE.") {
            let (_, scale) = PREFIXES.iter().find(|(prefix, _)| before.ends_with(prefix))?;
            return Some(factor * scale);
        }
        // As in CONVERSION_BASED_UNIT('INCH',#2) and #2=LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#3).
        let measure = after(after(entity, "CONVERSION_BASED_UNIT(")?, "',")?.split(')').next()?;
        let (value, base) = after(entities.get(measure)?, "MEASURE_WITH_UNIT(")?.split_once(',')?;
        factor *= value.rsplit('(').next()?.trim_end_matches(')').parse::<f64>().ok()?;
        unit = base.split(')').next()?;
    }
    None
}

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1)
}
