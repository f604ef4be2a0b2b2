//! Leases a machine's best-connected free and healthy GPUs over HTTP.

#[warn(missing_docs)]
mod vocabulary;
#[warn(missing_docs)]
pub mod wire;

#[cfg(feature = "client")]
#[warn(missing_docs)]
pub mod client;
#[cfg(feature = "cuda")]
#[warn(missing_docs)]
pub mod cuda;

#[cfg(feature = "server")]
mod api;
#[cfg(feature = "server")]
mod broker;
#[cfg(feature = "server")]
mod cli;
#[cfg(feature = "server")]
mod clock;
#[cfg(feature = "server")]
mod cluster;
#[cfg(feature = "server")]
mod driver;
#[cfg(feature = "server")]
mod health;
#[cfg(feature = "server")]
mod ledger;
#[cfg(feature = "server")]
mod limits;
#[cfg(feature = "server")]
mod machine;
#[cfg(feature = "server")]
mod placement;
#[cfg(feature = "server")]
mod simulate;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod time;

#[cfg(feature = "server")]
#[doc(hidden)]
pub use self::cli::main;

/// The server's insides, for the benchmarks and fuzzers. No promise covers them.
#[cfg(feature = "unstable")]
#[doc(hidden)]
pub mod unstable {
    macro_rules! open {
        ($($name:ident),+) => {$(pub mod $name { pub use crate::$name::*; })+};
    }
    open!(
        broker, ledger, store, clock, driver, health, limits, machine, placement, simulate, time,
        vocabulary
    );
}
