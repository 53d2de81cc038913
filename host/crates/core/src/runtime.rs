//! The Python runtimes, and what only the larger one can import.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The scientific runtime's packages that a program is likely to import.
const SCIENTIFIC_PACKAGES: &str = "PIL attr attrs bs4 dateutil jinja2 joblib lxml matplotlib \
    more_itertools mpmath networkx numpy openpyxl packaging pandas pypdf regex scipy seaborn six \
    sklearn statsmodels sympy tabulate toolz tqdm typing_extensions xmltodict yaml";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Runtime {
    /// CPython with its standard library.
    Default,
    /// CPython with numpy, scipy and other packages.
    Scientific,
}

impl Runtime {
    /// The package that the default runtime could not import, if `text` quotes that error and the
    /// scientific runtime has the package.
    pub fn missing_package(text: &str) -> Option<&'static str> {
        let (before, _) = text.rsplit_once("': only the standard library")?;
        let (_, module) = before.rsplit_once("No module named '")?;
        SCIENTIFIC_PACKAGES.split(' ').find(|&package| package == module)
    }
}
