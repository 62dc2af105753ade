//! Reports of small registries. `INSTA_UPDATE=always` refreshes the snapshots.

mod baseline;
mod explain;
mod formats;
mod registries;
mod status;
