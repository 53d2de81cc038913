//! Decodes a component's imports and exports without running it.

use rase_sandbox::{LoadError, World, is_inert, own_interface};
use wit_component::DecodedWasm;

pub struct Outline {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

/// The world of a component, or `None` if it has none of ours or cannot be decoded.
pub fn world_of(bytes: &[u8]) -> Option<World> {
    Outline::of(bytes).ok()?.world()
}

impl Outline {
    pub fn of(bytes: &[u8]) -> Result<Self, LoadError> {
        rase_sandbox::check_header(bytes)?;
        // The decoder panics on some input that its own encoder would not have written.
        let decoded = std::panic::catch_unwind(|| wit_component::decode(bytes));
        let decoded =
            decoded.map_err(|_| LoadError::Damaged("its types cannot be read".to_owned()))?;
        match decoded.map_err(|error| LoadError::Damaged(error.root_cause().to_string()))? {
            DecodedWasm::Component(resolve, world) => {
                let world = &resolve.worlds[world];
                let [imports, exports] = [&world.imports, &world.exports]
                    .map(|items| items.keys().map(|key| resolve.name_world_key(key)).collect());
                Ok(Self { imports, exports })
            }
            DecodedWasm::WitPackage(..) => {
                Err(LoadError::Unfit("it is a WIT package".to_owned(), World::Task))
            }
        }
    }

    pub fn world(&self) -> Option<World> {
        World::of(self.exports.iter().map(String::as_str))
    }

    /// Lists the imports for a reader. This project's interfaces get their short names, the inert
    /// WASI interfaces share one name, and any other is given in full.
    pub fn capabilities(&self) -> Vec<String> {
        let mut names: Vec<&str> = self
            .imports
            .iter()
            .map(|import| match own_interface(import) {
                Some(own) => own,
                None if is_inert(import) => "wasi (inert)",
                None => import,
            })
            .collect();
        names.retain(|name| *name != "types");
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(str::to_owned).collect()
    }
}
