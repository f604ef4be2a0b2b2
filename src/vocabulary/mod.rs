//! The words that the server's insides and its clients share.

mod device;
mod event;
mod lease;
mod placement;
mod warning;

pub use self::device::*;
pub use self::event::*;
pub use self::lease::*;
pub use self::placement::*;
pub use self::warning::*;

/// An enum that travels as a string, and to which later releases may add values.
macro_rules! open_enum {
    (
        #[doc = $doc:literal]
        $name:ident { $(#[doc = $meaning:literal] $variant:ident = $text:literal,)+ }
    ) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = $meaning] #[serde(rename = $text)] $variant,)+
            /// A value from a later release.
            #[serde(other, rename = "unrecognized")]
            Unrecognized,
        }

        impl $name {
            /// Every value that this release knows.
            pub const KNOWN: &[Self] = &[$(Self::$variant),+];

            /// The value as it is written in JSON.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                    Self::Unrecognized => "unrecognized",
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let description = concat!(
                    $doc, " Later releases may add values. Today's:\n",
                    $("\n- `", $text, "`:", $meaning,)+
                );
                utoipa::openapi::ObjectBuilder::new()
                    .schema_type(utoipa::openapi::Type::String)
                    .description(Some(description.trim_start()))
                    .examples([Self::KNOWN[0].as_str()])
                    .into()
            }
        }

        impl utoipa::ToSchema for $name {}
    };
}
pub(crate) use open_enum;
