//! Environments whose rules an agent must learn from feedback.

mod file_hunt;
mod household;
mod returns_desk;
mod scoring;
mod table_fix;
mod wording;

rase_sdk::export_environments!(
    returns_desk::ReturnsDesk,
    household::Household,
    file_hunt::FileHunt,
    table_fix::TableFix
);
