//! The options that are about fields.

use clap::Args;
use cyclorama::Error;
use cyclorama::graph::{ColorMap, Coloring};

/// Which values of a file are read.
#[derive(Args)]
#[command(next_help_heading = "Fields")]
pub struct FieldSource {
    /// The field that colours a model, or that a volume shows. Add :x, :y or :z for one component of a vector, or say none
    /// [default: the one that the file makes active]
    #[arg(long, value_name = "NAME", alias = "scalars")]
    pub field: Option<String>,
    /// The number of the series that is shown of a DICOM folder [default: the largest]
    #[arg(long, value_name = "N")]
    pub series: Option<u32>,
}

/// How a field's values become colours.
#[derive(Args)]
#[command(next_help_heading = "Fields")]
pub struct FieldColors {
    #[arg(long, value_name = "NAME", aliases = ["colourmap", "cmap"], help = color_map_help())]
    colormap: Option<ColorMap>,
    /// The values at the two ends of the colour map [default: the field's least and greatest]
    #[arg(long, value_name = "LOW,HIGH", alias = "clim", value_parser = parse_range, allow_hyphen_values = true)]
    range: Option<[f64; 2]>,
    /// Use a logarithmic scale
    #[arg(long)]
    log: bool,
    /// Show no legend on the wall
    #[arg(long)]
    no_legend: bool,
}

fn color_map_help() -> String {
    let names = Vec::from_iter(ColorMap::names()).join(", ");
    format!("The colour map: {names}. Add _r to reverse one [default: viridis]")
}

fn parse_range(text: &str) -> Result<[f64; 2], &'static str> {
    let number = |word: &str| word.trim().parse().ok().filter(|number: &f64| number.abs() < 1e30);
    let range = text.split_once(',').and_then(|(low, high)| Some([number(low)?, number(high)?]));
    range.filter(|[low, high]| low < high).ok_or("expected two rising numbers, as in -5,40")
}

impl FieldColors {
    /// Fails if the options contradict each other.
    pub fn check(&self) -> Result<(), Error> {
        let mut coloring = Coloring::default();
        self.apply(&mut coloring);
        Ok(coloring.check()?)
    }

    /// Fills in what a show file has not said.
    pub fn apply(&self, coloring: &mut Coloring) {
        coloring.map = coloring.map.take().or_else(|| self.colormap.clone());
        coloring.log |= self.log && coloring.range.is_none_or(|[low, _]| low > 0.0);
        let suits = |[low, _]: &[f64; 2]| self.log || !coloring.log || *low > 0.0;
        coloring.range = coloring.range.or(self.range.filter(suits));
        coloring.legend = coloring.legend.or(self.no_legend.then_some(false));
    }
}
