//! A typed client for the HTTP API, and a lease that renews itself. It runs on Tokio.
//!
//! ```no_run
//! use lessor::client::Client;
//! use lessor::wire::LeaseRequest;
//!
//! # async fn train(devices: &[lessor::wire::LeasedDevice]) {}
//! # async fn example() -> Result<(), lessor::client::Error> {
//! let mut request = LeaseRequest::default();
//! request.count = Some(2);
//!
//! let guard = Client::from_env()?.acquire(&request).await?;
//! let devices = guard.lease().devices;
//! tokio::select! {
//!     () = train(&devices) => {}
//!     lease = guard.ended() => eprintln!("the lease was {}", lease.state),
//! }
//! guard.release().await?;
//! # Ok(())
//! # }
//! ```

mod address;
mod builder;
mod call;
mod cluster;
mod error;
mod events;
mod guard;
mod keeper;
mod leases;
mod limits;
mod machine;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use self::address::Address;
pub use self::builder::ClientBuilder;
pub use self::error::{Error, Result};
pub use self::events::{EventFilter, Events};
pub use self::guard::{LeaseGuard, Standing};
pub use self::leases::{LeaseFilter, StateFilter};
pub use self::machine::{ClosestPolicy, DeviceFilter};
#[cfg(feature = "server")]
pub(crate) use self::{builder::install_cryptography, error::root_cause};

/// A way to one server. Clones share their connections.
///
/// A call that fails on the way is repeated for a while: see [`ClientBuilder::retry_for`].
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    http: reqwest::Client,
    address: Address,
    settings: ClientBuilder,
    /// Tells a server that is restarting from one that was never there.
    has_answered: AtomicBool,
}

impl Client {
    /// A client with no token. [`ClientBuilder::address`] lists the forms of `address`.
    pub fn new(address: &str) -> Result<Self> {
        Self::builder().address(address).build()
    }

    /// A client set up as the command line is, by `LESSOR_URL`, `LESSOR_TOKEN` and
    /// `LESSOR_CA_CERT`.
    pub fn from_env() -> Result<Self> {
        ClientBuilder::from_env().build()
    }

    /// Settings that start from the defaults, whatever the environment says.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Where the server is, in a form that [`Client::new`] takes.
    pub fn address(&self) -> String {
        self.0.address.to_string()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Client").field(&self.address()).finish()
    }
}
