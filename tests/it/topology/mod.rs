//! The real driver code against the stand-in: identity, links, and CUDA.

mod check;
mod choice;
mod identity;
mod libraries;
mod links;
mod target;
